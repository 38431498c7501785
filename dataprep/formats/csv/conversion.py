"""The type of a source, learnt from its cells, and the cells in that type."""

import re
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dataprep.errors import DataprepError, about, warn
from dataprep.formats.contract import Want
from dataprep.formats.csv.cells import Cells, Words
from dataprep.formats.csv.numbers import TRUTH_WORDS, CellKind
from dataprep.formats.select import Chosen, fold
from dataprep.table import TEXT, Array, Field, Workspace, cast
from dataprep.table.arrow_buffers import either, mask, scalar
from dataprep.table.blocks import as_array_type, with_bad
from dataprep.table.cast import KEEP_OR_ROUND
from dataprep.table.placeholders import AMOUNT, SQL_NULL
from dataprep.table.typed_rows import Categorical, TypedRows, Values

_FLOAT, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)
_MOST_STRAY_WORDS = 3
"""A column of mostly numbers with more distinct words than this holds codes, like ticket ids."""
_NUMBER_WITH_SYMBOLS = re.compile(r"[^\w#]*\d[\d.,]*[^\w]*")
"""A number with symbols around it, such as `(200)`, `<0.5` or `10%`. No code looks like that."""
_NUMBER_WITH_LETTERS = re.compile(r"-?\d[\d.,]* ?([^\W\d]+)")
"""As `33g` or the code `12B`. Unlike codes, amounts all end alike."""
_OTHER_MARKS = (
    "looks like a number with another decimal or thousands mark. Set the format's `decimal` and "
    "`thousands`, or give the source `dtype: str`."
)


class CellConverter:
    def __init__(self, columns: Chosen, want: Want, work: Workspace, placeholders: bool) -> None:
        """`placeholders` says whether `NA` and the like may be taken for missing values."""
        shape, dtype = columns.shape, want.dtype
        self._names, self._want, self._mark = columns.names, want, ""
        self._shape, self._reject, self._trimmed = shape, work.reject, False
        self._width = shape[0] if shape else 1
        self._as_typed = dtype == "str" or (dtype is not None and np.dtype(dtype).kind == "S")
        self._declared = None if self._as_typed or dtype is None else np.dtype(dtype)
        # If the recipe declares numbers and skips bad rows, a row with `NA` is a bad one.
        self._placeholders = placeholders and (self._declared is None or not work.skips)
        self._known_text = np.array([fold(name) in want.text for name in columns.names], bool)
        self._counts = np.zeros((len(CellKind), self._width), np.int64)
        self._examples: dict[tuple[int, int], str] = {}
        """For a kind of cell and a column, the first such cell."""
        self._inexact: dict[int, str] = {}
        """For a column, the first whole number that the source's float type would round."""
        self._words: dict[int, set[str]] = {}
        """For a column that has numbers too, its first few different words."""
        self._has_numbers = np.zeros(self._width, bool)
        self._spellings: dict[float, str] = {}
        """For labels, how each fraction was written."""
        self._decide()

    def learn(self, cells: Cells) -> None:
        if not self._mark:
            self._mark = cells.selection.notation.decimal
            self._trimmed = not cells.selection.notation.padded
            self._decide()
        if self._as_typed or not len(cells.lines):
            return
        kinds = cells.kinds
        if cells.bad:
            kinds = kinds.copy()
            kinds[list(cells.bad)] = len(CellKind)
        known = np.count_nonzero(self._counts), len(self._inexact)
        lowest, highest = int(kinds.min()), int(kinds.max())
        for kind in range(lowest, min(highest + 1, len(CellKind))):
            counts = len(kinds) if lowest == highest else np.count_nonzero(kinds == kind, axis=0)
            if kind not in (CellKind.WHOLE, CellKind.FRACTION):
                describe = cells.place if kind == CellKind.MISSING else cells.quoted
                for column in np.flatnonzero((counts > 0) & (self._counts[kind] == 0)).tolist():
                    row = int((kinds[:, column] == kind).argmax())
                    self._examples[kind, column] = describe(row, column)
            self._counts[kind] += counts
        if lowest <= CellKind.WHOLE <= highest:
            self._find_inexact(cells, kinds)
        if known != (np.count_nonzero(self._counts), len(self._inexact)):
            self._decide()
        if not self._want.words:
            self._note_words(cells, kinds)
        if self._want.labels and not self._field.text:
            self._require_one_spelling(cells, kinds)

    def learnt(self) -> Any:
        examples = self._examples, self._inexact, self._spellings
        return self._mark, self._counts, self._has_numbers, self._words, *examples

    def absorb(self, learnt: Any) -> bool:
        mark, counts, has_numbers, words, examples, inexact, spellings = learnt
        self._mark = self._mark or mark
        self._counts += counts
        self._has_numbers |= has_numbers
        for column, more in words.items():
            if len(known := self._words.setdefault(column, set())) <= _MOST_STRAY_WORDS:
                known.update(more)
        self._examples = examples | self._examples
        self._inexact |= {at: cell for at, cell in inexact.items() if at not in self._inexact}
        self._decide()
        return all(self._spellings.setdefault(n, text) == text for n, text in spellings.items())

    def plan(self) -> tuple[Field, object]:
        return self._field, self._field.marks

    def convert(self, cells: Cells) -> Array:
        bad = dict(cells.bad)
        if self._field.types:
            return with_bad(as_array_type(self._as_typed_rows(cells)), bad, self._reject)
        block = self._as_text(cells) if self._field.text else self._as_numbers(cells, bad)
        return with_bad(block.reshape(-1, *self._shape), bad, self._reject)

    def conclude(self) -> None:
        inferred_text = self._text & ~self._known_text & (not self._as_typed)
        for column in np.flatnonzero(inferred_text).tolist():
            self._explain_text(column)
        if self._field.dtype.kind == "f" or self._field.types:
            self._explain_rounding()
        if self._field.dtype.kind in "fT" and not self._want.quiet:
            self._explain_missing()

    def _decide(self) -> None:
        """Set which columns are text, and the field, by the kinds of cell that have been seen."""
        seen = self._counts > 0
        if self._as_typed or self._declared is not None:
            self._text = np.full(self._width, self._as_typed)
        else:
            among_numbers = (
                seen[[CellKind.WHOLE, CellKind.FRACTION]].any(axis=0) & self._placeholders
            )
            words = seen[[CellKind.CODE, CellKind.FOREIGN, CellKind.WORD]].any(axis=0)
            self._text = words | (seen[CellKind.PLACEHOLDER] & ~among_numbers) | self._known_text
        whole = not seen[[*self._missing_kinds, CellKind.FRACTION, CellKind.CODE]].any()
        if self._text.any():
            dtype = TEXT
        elif self._declared is None or (whole and self._inexact):
            # Whole numbers that a declared float would round are left for the checked cast.
            dtype = np.dtype(np.int64 if whole else np.float64)
        else:
            dtype = self._declared
        marks = tuple("" if text else self._mark or "." for text in self._text)
        self._field = Field(
            dtype, self._shape, columns=self._names, marks=marks, trimmed=self._trimmed
        )
        if (
            self._want.typed
            and not self._as_typed
            and self._declared is None
            and not (whole and dtype != TEXT)
        ):
            # A float holds a column of whole numbers just as well, unless they are very large.
            fractions: Array = np.logical_or.reduce(seen[[*self._missing_kinds, CellKind.FRACTION]])
            exact = [at in self._inexact and not fractions[at] for at in range(self._width)]
            types = [
                TEXT if t else _WHOLE if e else _FLOAT
                for t, e in zip(self._text, exact, strict=True)
            ]
            self._field = self._field.with_types(types)

    @property
    def _missing_kinds(self) -> list[CellKind]:
        """The kinds of cell that count as missing in a column of numbers."""
        return (
            [CellKind.MISSING, CellKind.PLACEHOLDER] if self._placeholders else [CellKind.MISSING]
        )

    def _find_inexact(self, cells: Cells, kinds: Array) -> None:
        dtype = np.dtype(np.float64) if self._declared is None else self._declared
        if dtype.kind != "f":
            return
        limits, values = np.finfo(dtype), cells.values
        exact = 2 ** (limits.nmant + 1)
        if -exact < np.fmin.reduce(values, axis=None) <= np.fmax.reduce(values, axis=None) < exact:
            return
        large = ((values >= exact) | (values <= -exact)) & (kinds == CellKind.WHOLE.value)
        for column in sorted(set(np.flatnonzero(large.any(axis=0)).tolist()) - set(self._inexact)):
            for row in np.flatnonzero(large[:, column]).tolist():
                value = int(cells.number(row, column))
                if abs(value) > float(limits.max) or float(dtype.type(value)) != value:
                    self._inexact[column] = cells.quoted(row, column)
                    break

    def _explain_rounding(self) -> None:
        for column, cell in self._inexact.items():
            if self._field.column_types[column].kind != "f":
                continue
            if self._declared is None:
                raise DataprepError(
                    f"{cell} is too large to stay exact among fractions or missing values. "
                    "Give the source `dtype: str`, or `dtype: float64` to round it."
                )
            if self._counts[CellKind.FRACTION, column]:
                continue
            # Likely an id, a date or a count. Beside gaps, `float64` is itself the way to round.
            if self._declared != _FLOAT or not self._counts[self._missing_kinds, column].any():
                raise DataprepError(f"{cell} would be rounded in {self._declared}. {KEEP_OR_ROUND}")
            warn(f"{cell} was rounded. To keep it exact, give the source `dtype: str`.")

    def _explain_missing(self) -> None:
        filtered = np.array([fold(name) in self._want.filtered for name in self._names], bool)
        for kind in self._missing_kinds:
            if (counts := self._counts[kind] * ~(self._text | filtered)).any():
                first = self._examples[kind, int(counts.nonzero()[0][0])]
                is_empty = kind == CellKind.MISSING
                what = ": the missing value" if is_empty else " means missing here, and"
                warn(f"{first}{what} became NaN ({counts.sum():,} missing in all)")

    def _explain_text(self, column: int) -> None:
        counts = self._counts[:, column]
        kinds = [CellKind.WORD] if self._placeholders else [CellKind.WORD, CellKind.PLACEHOLDER]
        words = counts[kinds].sum()
        if counts[CellKind.FOREIGN] and not words:
            raise DataprepError(f"{self._examples[CellKind.FOREIGN, column]} {_OTHER_MARKS}")
        sample = sorted(self._words.get(column, ()))
        marked = [word for word in sample if _NUMBER_WITH_SYMBOLS.fullmatch(word)]
        endings = [match[1] for word in sample if (match := _NUMBER_WITH_LETTERS.fullmatch(word))]
        if len(endings) == len(sample) and len(set(endings)) == 1:
            marked = sample
        if self._has_numbers[column] and 2 * len(marked) > len(sample) > _MOST_STRAY_WORDS:
            raise DataprepError(
                f"{self._examples[CellKind.WORD, column]} is not a number, though its column has "
                f"numbers, and others such as {marked[-1]!r}. If that is a unit, give it as "
                "the format's `unit`. To keep the column as text, give the source `dtype: str`."
            )
        units = [AMOUNT.fullmatch(word) for word in sample]
        if units and all(units) and (unit := units[0]) and not self._has_numbers[column]:
            raise DataprepError(
                f"{self._examples[CellKind.WORD, column]} is an amount. To read it as a number, "
                f"give the format `unit: '{unit[1] or unit[2]}'`. To keep the column as text, give "
                "the source `dtype: str`."
            )
        few = 0 < len(self._words.get(column, ())) <= _MOST_STRAY_WORDS
        rare = words <= counts[[CellKind.WHOLE, CellKind.FRACTION]].sum()
        # A measurement may be missing more often than not.
        among_fractions = len(sample) == 1 and counts[CellKind.FRACTION] > 1
        if few and self._has_numbers[column] and words and (rare or among_fractions):
            first = next(self._examples[kind, column] for kind in kinds if counts[kind])
            raise DataprepError(
                f"{first} is not a number, though {'most' if rare else 'the rest'} of its column "
                "are. If it means a missing value, list it in the format's `missing`. To keep the "
                "column as text, give the source `dtype: str`."
            )

    def _note_words(self, cells: Cells, kinds: Array) -> None:
        if not self._has_numbers.all():
            self._has_numbers |= np.isfinite(cells.values).any(axis=0)  # `nan` may be a word too.
        wordy = kinds == CellKind.WORD
        wordy |= (kinds == CellKind.PLACEHOLDER) & (not self._placeholders)
        for column in np.flatnonzero(wordy.any(axis=0)).tolist():
            if len(words := self._words.setdefault(column, set())) <= _MOST_STRAY_WORDS:
                texts = cells.categorical(column)
                words.update(texts[wordy[:, column]].occurring()[: _MOST_STRAY_WORDS + 1])

    def _require_one_spelling(self, cells: Cells, kinds: Array) -> None:
        """The codes 250.1 and 250.10 are different diagnoses, but 2.5 and 2.50 are one rating."""
        values = cells.values.ravel()
        places = np.flatnonzero((kinds.ravel() == CellKind.FRACTION) & (values % 1 > 0))
        if not len(places):
            return
        texts = Words(cells.normalised, [0]).categorical(0)
        for at in places[np.unique(texts.codes[places], return_index=True)[1]].tolist():
            text = texts.texts[texts.codes[at]]
            if (other := self._spellings.setdefault(values[at], text)) != text:
                raise DataprepError(
                    f"{cells.quoted(*divmod(at, self._width))} and '{other}' may be one class or "
                    "two. List the classes in `classes`, with both if they are two."
                )

    def _as_typed_rows(self, cells: Cells) -> TypedRows:
        runs: list[Values] = []
        start = 0
        for dtype, run in groupby(self._field.column_types):
            columns = range(start, start := start + len([*run]))
            if dtype == _FLOAT:
                runs.append(
                    cells.values[:, columns.start : columns.stop].astype(_FLOAT, copy=False)
                )
                continue
            for at in columns:
                runs.append(self._text_column(cells, at) if dtype == TEXT else _exact(cells, at))
        return TypedRows.of(*runs)

    def _text_column(self, cells: Cells, column: int) -> Categorical:
        texts, missing = cells.categorical(column), cells.kinds[:, column] == CellKind.MISSING
        blank = np.zeros(len(texts.texts), bool)
        blank[texts.codes[missing]] = True
        blank |= (texts.texts == SQL_NULL) & self._placeholders
        blanked = np.where(blank, "", texts.texts) if blank.any() else texts.texts
        return Categorical(texts.codes, blanked)

    def _as_text(self, cells: Cells) -> Array:
        strings = cells.typed
        if not self._as_typed:
            kinds = cells.kinds.ravel()
            missing = kinds == CellKind.MISSING.value
            placeholders = (kinds == CellKind.PLACEHOLDER.value) & self._placeholders
            if placeholders.any():
                missing |= mask(pc.equal(strings, scalar(SQL_NULL)))
            if missing.any():
                strings = either(missing, scalar(""), strings)
            if not self._text.all():
                numbers = either(missing | placeholders, scalar("nan"), cells.normalised)
                strings = either(np.tile(self._text, len(cells.lines)), strings, numbers)
        return np.array(strings.to_pylist(), TEXT)

    def _as_numbers(self, cells: Cells, bad: dict[int, str]) -> Array:
        """The values in the field's type. Rows that it cannot hold are added to `bad`."""
        kinds, values, dtype = cells.kinds, cells.values, self._field.dtype
        odd = kinds >= CellKind.FOREIGN.value
        if self._placeholders and odd.any():
            odd &= kinds != CellKind.PLACEHOLDER.value
        # Among numbers, a `TRUE` is a stray word like any other.
        if odd.any() and (may_be_truth := cells.selection.holds_words | (dtype.kind == "b")).any():
            lower = pc.ascii_lower(cells.typed)
            for number, word in enumerate(TRUTH_WORDS):
                is_word = mask(pc.equal(lower, scalar(word))).reshape(odd.shape) & may_be_truth
                values, odd = np.where(is_word, number, values), odd & ~is_word
        if dtype.kind not in "fc" and values.dtype.kind == "f":
            odd |= ~(np.abs(values) < 2**53)
        if odd.any():
            values = np.where(odd, 0, values)
        if dtype.kind == "f":
            values = values.astype(np.float64, copy=False)
        try:
            block = cast(values, dtype)
        except DataprepError:
            with np.errstate(all="ignore"):
                block = values.astype(dtype)
            odd |= np.isinf(block) if dtype.kind in "fc" else block != values
        for row, column in np.argwhere(odd).tolist() if odd.any() else ():
            if row not in bad:
                try:
                    block[row, column] = _one_number(cells, row, column, dtype)
                except DataprepError as error:
                    bad[row] = str(error)
        return block


def _exact(cells: Cells, column: int) -> Array:
    """A column of whole numbers that floats would round."""
    texts = cells.selection.notation.normalise(cells.column(column)).to_pylist()
    return np.array(
        [0 if row in cells.bad else int(text) for row, text in enumerate(texts)], _WHOLE
    )


def _one_number(cells: Cells, row: int, column: int, dtype: np.dtype[Any]) -> Any:
    """The slow way: exact for any integer, and with the reason if it fails."""
    kind = cells.kinds[row, column]
    if kind == CellKind.FOREIGN:
        raise DataprepError(f"{cells.quoted(row, column)} {_OTHER_MARKS}")
    if kind in (CellKind.WORD, CellKind.PLACEHOLDER):
        raise DataprepError(
            f"{cells.quoted(row, column)} is not a number, so it cannot be stored as {dtype}. "
            "If it means a missing value, list it in the format's `missing`. Otherwise `classes`, "
            "or a `map` or `one_hot` step, turns words into numbers."
        )
    if kind == CellKind.MISSING:
        raise DataprepError(
            f"{cells.place(row, column)}: the value is missing, which {dtype} cannot store. "
            "Choose a float dtype, or drop such rows with `on_error: skip`."
        )
    with about(cells.place(row, column)):
        return cast(np.array([cells.number(row, column)], TEXT), dtype)[0]
