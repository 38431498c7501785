"""Which cells are numbers, and what numbers they are."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.formats.csv.grid import PADDING
from dataprep.table import Array
from dataprep.table.arrow_buffers import (
    Strings,
    either,
    mask,
    numbers,
    offsets_of,
    only,
    pick,
    strings,
)
from dataprep.table.placeholders import PLACEHOLDERS

TRUTH_WORDS = ("false", "true")
"""For 0 and 1, where a source asks for numbers."""
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
# Padding, a sign, a digit or decimal mark, `nan`, `inf`, a no-break space, a typeset minus, or a
# full-width digit.
_MAY_START_NUMBER = np.isin(np.arange(256), list(b" \t+-0123456789.,nNiI\xc2\xe2\xef"))
_FULL_WIDTH = r"^[-+.,0-9\x{FF0B}-\x{FF0E}\x{FF10}-\x{FF19}]+$"
"""Digits and signs as Chinese and Japanese keyboards type them."""
_LONGEST_NUMBER = 1100  # No float takes more digits, and longer cells are slow to copy.
_NUMBER = r"(?i)^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|nan|inf|infinity)$"
_HEXADECIMAL = r"^[0-9]{4,}[eE][0-9]+$"
"""An id such as `73928e03`. No program writes a number so."""
_FOREIGN = (
    rf"(?i)^[+-]?([1-9][0-9]{{0,2}}([.,'{SPACES}][0-9]{{3}})+([.,][0-9]+)?"
    r"|[0-9]*[.,][0-9]+(e[+-]?[0-9]+)?)$"
)


class CellKind(IntEnum):
    MISSING = 0
    WHOLE = 1
    FRACTION = 2
    CODE = 3
    """Digits that a number would not give back, such as `010` or an id past 2**63."""
    FOREIGN = 4
    """A number, if the decimal or thousands mark were another."""
    WORD = 5
    PLACEHOLDER = 6
    """One of `PLACEHOLDERS`: a missing value among numbers, but a word among words."""


@dataclass(frozen=True)
class ParsedNumbers:
    kinds: Array
    values: Array
    """Integers if all the cells are whole; else floats, with NaN for what is no number."""


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    thousands: str | None = None
    missing: tuple[str, ...] = ()
    padded: bool = False
    """Whether cells keep their spaces. Those around a number or a missing value mean nothing."""
    unit: str | None = None

    def read(self, cells: Strings) -> ParsedNumbers:
        cells = self._without_unit(cells)
        if self.padded:
            cells = pc.utf8_trim(cells, PADDING)
        lengths, first, second = _heads(cells)
        # First set aside what is plainly no number, so that one `NA` does not slow a whole column.
        filled = lengths > 0
        kinds = filled * np.uint8(CellKind.WORD)  # The others are 0, which is `CellKind.MISSING`.
        candidates = filled & (lengths <= _LONGEST_NUMBER)
        if ((first > ord("9")) | (first == ord("#"))).any():
            placeholders = mask(pc.is_in(cells, strings(PLACEHOLDERS)))
            kinds[placeholders] = CellKind.PLACEHOLDER
            candidates &= _MAY_START_NUMBER.take(first) & ~placeholders
        if self.missing:
            listed = mask(pc.is_in(cells, strings(self.missing)))
            kinds[listed] = CellKind.MISSING
            candidates &= ~listed
        # Arrow would read `010` and `0x1F` as integers, and `+1` as a float.
        odd_start = _zero_led(first, second) | (first == ord("+"))
        if len(cells) and not candidates.any():
            return ParsedNumbers(kinds, np.full(len(cells), np.nan))
        if not (odd_start & candidates).any():
            plain = _plain_numbers(only(self._with_python_marks(cells), candidates))
            if plain is not None:
                return ParsedNumbers(np.where(candidates, plain.kinds, kinds), plain.values)
        if candidates.all():
            return self._sort_out(_tidied(cells))
        places, values = np.flatnonzero(candidates), np.full(len(cells), np.nan)
        parsed = self._sort_out(_tidied(pick(cells, places)))
        kinds[places], values[places] = parsed.kinds, parsed.values
        return ParsedNumbers(kinds, values)

    def normalise(self, cells: Strings) -> Strings:
        """Cells that are numbers, as Python would read them."""
        return pc.utf8_ltrim(self._with_python_marks(_tidied(self._without_unit(cells))), "+")

    def _without_unit(self, cells: Strings) -> Strings:
        if self.unit is None:
            return cells
        unit = f"[{SPACES}]?{re.escape(self.unit)}[{SPACES}]?"
        return pc.replace_substring_regex(cells, rf"^(-?){unit}(-?[\d.,])|(\d){unit}$", r"\1\2\3")

    def _with_python_marks(self, cells: Strings) -> Strings:
        if self.thousands:
            mark = f"[{SPACES}]" if self.thousands == " " else re.escape(self.thousands)
            grouped = rf"^[+-]?[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+({re.escape(self.decimal)}\d*)?$"
            joined = pc.replace_substring_regex(cells, mark, "")
            cells = either(_matches(cells, grouped), joined, cells)
        if self.decimal == "," and (text := cells.buffers()[2]):
            swapped = text.to_pybytes().translate(bytes.maketrans(b",.", b".,"))
            buffers = [*cells.buffers()[:2], pa.py_buffer(swapped)]
            cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
        return cells

    def _sort_out(self, cells: Strings) -> ParsedNumbers:
        normalised = self._with_python_marks(cells)
        number = _matches(normalised, _NUMBER)
        normalised = pc.utf8_ltrim(only(normalised, number), "+")
        values = numbers(normalised.cast(pa.float64()))
        whole = _is_whole(normalised)
        code = _zero_led(*_heads(normalised)[1:]) | _matches(normalised, _HEXADECIMAL)
        for at in np.flatnonzero(np.abs(values) >= 2**63).tolist():
            cell = normalised[at].as_py()
            if np.isinf(values[at]):
                number[at] = cell[-1].isalpha()  # `12e4567` is an id, not infinity.
            elif whole[at]:
                code[at] |= len(cell) > 20 or not -(2**63) <= int(cell) < 2**63
        kinds = np.select(
            [number & code, number & whole, number, _matches(cells, _FOREIGN)],
            [CellKind.CODE, CellKind.WHOLE, CellKind.FRACTION, CellKind.FOREIGN],
            CellKind.WORD,
        )
        kinds[_heads(cells)[0] == 0] = CellKind.PLACEHOLDER  # Nothing but spaces, in quotes.
        if (kinds == CellKind.WHOLE).all():
            values = numbers(normalised.cast(pa.int64()))
        return ParsedNumbers(kinds.astype(np.uint8), values)


def _tidied(cells: Strings) -> Strings:
    cells = pc.replace_substring(pc.utf8_trim(cells, PADDING), "\N{MINUS SIGN}", "-")
    if 0xEF in np.frombuffer(cells.buffers()[2] or b"", np.uint8):
        return either(_matches(cells, _FULL_WIDTH), pc.utf8_normalize(cells, "NFKC"), cells)
    return cells


def _matches(cells: Strings, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, pattern))


def _plain_numbers(cells: Strings) -> ParsedNumbers | None:
    """The fast path, which most files take. None if any cell needs a closer look."""
    kinds = np.full(len(cells), CellKind.WHOLE, np.uint8)
    if (values := _cast(cells, pa.int64())) is not None:
        return ParsedNumbers(kinds, values)
    if (values := _cast(cells, pa.float64())) is None:
        return None
    kinds[:] = CellKind.FRACTION
    if len(integers := np.flatnonzero(np.rint(values) == values)):  # Such as `2` and `2.0`.
        if np.abs(values[integers]).max() >= 2**53:
            return None
        whole = _is_whole(pick(cells, integers))
        large = integers[~whole & (values[integers] >= 1000)]
        if len(large) and _matches(pick(cells, large), _HEXADECIMAL).any():
            return None
        kinds[integers[whole]] = CellKind.WHOLE
    return ParsedNumbers(kinds, values)


def _cast(cells: Strings, dtype: pa.DataType) -> Array | None:
    try:
        cells[:16].cast(dtype)  # A cast that fails is slow to give up, so try a few first.
        return numbers(cells.cast(dtype))
    except pa.ArrowInvalid:
        return None


def _is_whole(normalised: Strings) -> Array:
    return mask(pc.ascii_is_decimal(pc.ascii_ltrim(normalised, "-")))


def _heads(cells: Strings) -> tuple[Array, Array, Array]:
    """Each cell's length, and its first two bytes, with 0 for those that it lacks."""
    offsets = offsets_of(cells)
    text = np.frombuffer(cells.buffers()[2] or b"\0", np.uint8)
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets)
    first = text.take(starts, mode="clip") * (lengths > 0)
    starts += 1
    return lengths, first, text.take(starts, mode="clip") * (lengths > 1)


def _zero_led(first: Array, second: Array) -> Array:
    """Which cells start as `010` and `0x1F` do, unlike `0.5` and `0e0`."""
    follows = (second >= ord("0")) & (second != ord("e")) & (second != ord("E"))
    return np.asarray((first == ord("0")) & follows)
