"""The `vocabulary` step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import cycle
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator
from pydantic import Field as Option

from dataprep.errors import DataprepError, listing
from dataprep.options import Positive
from dataprep.steps.columns import FLOAT, EncodingStep, column_names, text_columns, width_of
from dataprep.steps.multi_hot import one_list_a_column
from dataprep.steps.step import AnyStep, Setting
from dataprep.steps.training import Training
from dataprep.steps.values import (
    RESERVED,
    composed,
    counted,
    first_spellings,
    index_of,
    is_missing,
    name_for,
    place_of,
    translate,
)
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject, cast, objects
from dataprep.table.counted import Counted
from dataprep.table.typed_rows import TypedRows, Values

_PADDING, _UNKNOWN = 0, 1
_ID = np.dtype(np.int64)


class Vocabulary(EncodingStep):
    """Replace each value with an id: 0 is padding, 1 is unknown, and the commonest value is 2."""

    min_count: Positive = 1
    """A value that the training split has fewer times than this is unknown."""
    size: Annotated[int, Option(gt=len(RESERVED))] | None = None
    """The most ids, 0 and 1 among them."""
    split: Literal["words", "characters"] | None = None
    """Cut a text into these, and give a list of ids."""
    share: str | None = None
    """Use the vocabulary of this source."""
    names: Annotated[list[list[str]], BeforeValidator(one_list_a_column)] | None = None
    """The values that have the ids from 2 on; with `columns`, a list for each. Default: learnt
    from the training split."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.share and (self.min_count > 1 or self.size):
            raise ValueError(f"`min_count` and `size` go in the vocabulary of '{self.share}'")
        if self.split and self.columns:
            raise ValueError("`split` makes a list, so give the text a source of its own")
        if any(len({*RESERVED, *each}) < len(RESERVED) + len(each) for each in self.names or ()):
            raise ValueError(f"`names` has to list each value once, without {listing(RESERVED)}")
        return self

    @property
    def must_learn(self) -> bool:
        return self.names is None

    @property
    def learns_as(self) -> str | None:
        return self.share

    @property
    def handles_missing(self) -> bool:
        return True

    @property
    def parse_as(self) -> Literal["text"] | None:
        return "text" if self.split else None

    def in_setting(self, field: Field, setting: Setting) -> Self:
        """A table's row has columns, which differ in meaning. A list or a window has items."""
        is_row = field.types or (not field.ragged and len(column_names(field)) > 1)
        if self.columns is not None or self.split or not is_row:
            return super().in_setting(field, setting)
        chosen = sorted(text_columns(field)) or range(width_of(field))
        return self.model_copy(update={"columns": [*map(str, chosen)]}).leaving_words(
            field, setting
        )

    def known_texts(self, field: Field) -> Mapping[int, Sequence[str]]:
        return dict(zip(self.chosen(field), cycle(self.names or ())))

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        self._require_text_to_split(field)
        chosen = self.chosen(field) if self.columns else None

        def counts_in(block: Array) -> list[Counter[Any]]:
            if self.split:
                return [Counter(item for items in self._split(block) for item in items)]
            if chosen is None:
                return [counted(_by_name(field, block))]
            return [*map(counted, map(TypedRows.of(block).column, chosen))]

        def merge(totals: list[Counter[Any]], more: list[Counter[Any]]) -> list[Counter[Any]]:
            for total, counts in zip(totals, more, strict=True):
                total.update(counts)
            return totals

        lists = [self._commonest(counts) for counts in training.summary(counts_in, merge)]
        return self.model_copy(update={"names": lists})

    def _commonest(self, by_value: Counter[Any]) -> list[str]:
        """Names that tie are in alphabetical order, so that the order of the rows has no say."""
        counts = Counter[str]()
        truths = {} if self.split else first_spellings(by_value)
        for value, count in by_value.items():
            counts[truths.get(value) or composed(name_for(value))] += count
        kept = sorted(n for n in counts if counts[n] >= self.min_count and n not in RESERVED)
        if not kept:
            often = f" {self.min_count:,} times. Lower `min_count`." if counts else " at all"
            raise DataprepError(f"the training split has no value{often}")
        kept.sort(key=counts.__getitem__, reverse=True)
        return kept[: self.size and self.size - len(RESERVED)]

    def learnt_like(self, steps: Sequence[AnyStep]) -> Self:
        for step in steps:
            if isinstance(step, Vocabulary):
                return self.model_copy(update={"names": step.names})
        raise DataprepError(
            f"'{self.share}' has no vocabulary to share. Give it a `vocabulary` step without "
            "`share`, before any step such as `window`."
        )

    def whole_output(self, field: Field) -> Field:
        self._require_text_to_split(field)
        self._require_lists(1)
        if self.split:
            return Field(_ID, (None,), classes=self._classes[0])
        return field.replace(dtype=_ID, classes=self._classes[0])

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        self._require_lists(len(chosen))
        only_ids = len(chosen) == width_of(field)
        row = self.encoded_row(field, dict.fromkeys(chosen, (_ID,)), _ID if only_ids else FLOAT)
        one_meaning = only_ids and len(self._classes) == 1
        return row.replace(classes=self._classes[0] if one_meaning else None)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field = column.field
        if field.classes and not field.shape:
            column = Mapped(column, partial(_by_name, field), Field(TEXT, columns=field.columns))
        chosen = self.chosen(field) if self.columns else None
        names: Sequence[str] = field.columns or ()
        if chosen and column_names(field):
            names = [names[at] for at in chosen]
        message = "vocabulary: {} of {of} examples have an unknown value"
        message += f" in {listing(names)}" * bool(names)
        return Counted(super().on(column, reject), message, counts=partial(_has_unknown, chosen))

    def apply(self, block: Array) -> Array:
        if self.split:
            return objects([self._ids(0, items) for items in self._split(block)])
        return translate(block, partial(self._ids, 0))

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        lists = (place % len(self._tables) for place in range(places.start, places.stop))
        ids = [translate(values[..., at], partial(self._ids, n)) for at, n in enumerate(lists)]
        return np.stack(ids, axis=-1)

    def _split(self, block: Array) -> list[list[str]]:
        texts = map(composed, cast(block, TEXT).ravel().tolist())
        return [text.split() if self.split == "words" else [*text] for text in texts]

    def _ids(self, which: int, values: Sequence[Any]) -> Array:
        table = self._tables[which]

        def id_of_other(value: Any) -> int:
            if self.split:
                return _UNKNOWN
            return _PADDING if is_missing(value) else place_of(table, value) or _UNKNOWN

        return np.array([table.get(value) or id_of_other(value) for value in values], _ID)

    def _require_text_to_split(self, field: Field) -> None:
        if self.split and (field.dtype.kind not in "ST" or field.shape not in ((), (1,))):
            raise DataprepError(f"`split` needs one text for each example, but they are {field}")

    def _require_lists(self, columns: int) -> None:
        if (lists := len(self._classes)) not in (1, columns):
            raise DataprepError(f"it has {lists} lists of `names`, but needs 1 or one a column")

    @cached_property
    def _classes(self) -> list[tuple[str, ...]]:
        return [(*RESERVED, *names) for names in self.names or ()]

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        if self.split:  # In running text, `true` is not `1`, nor `2.0` `2`.
            return [{composed(word): at for at, word in enumerate(each)} for each in self._classes]
        return [*map(index_of, self._classes)]


def _by_name(field: Field, block: Array) -> Array:
    """Labels that the input has numbered count by their names. A negative one is missing."""
    if not field.classes or field.shape:
        return block
    names = dict(enumerate(field.classes))
    return translate(block, lambda labels: np.array([names.get(n, "") for n in labels], TEXT))


def _has_unknown(chosen: Sequence[int] | None, block: Any) -> Array:
    """For each example, whether any of its ids says so. `chosen` has the columns of ids."""
    if chosen is not None:
        rows = TypedRows.of(block)
        block = np.stack([np.asarray(rows.column(at)) for at in chosen], axis=-1)
    if block.dtype == object:
        return np.array([_UNKNOWN in example for example in block], bool)
    return np.asarray((block.astype(_ID) == _UNKNOWN).any(axis=tuple(range(1, block.ndim))))
