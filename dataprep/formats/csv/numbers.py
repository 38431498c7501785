"""Which cells are numbers, and what numbers they are."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.formats.csv.cells import PADDING
from dataprep.table import Array
from dataprep.table.arrow_buffers import Strings, either, mask, numbers, offsets_of, only, strings

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_LONGEST_NUMBER = 1100  # No float takes more digits, and longer cells are dear to copy.
_NUMBER = r"(?i)^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|nan|inf|infinity)$"
_FOREIGN = (
    rf"(?i)^[+-]?([1-9][0-9]{{0,2}}([.,'{SPACES}][0-9]{{3}})+([.,][0-9]+)?"
    r"|[0-9]*[.,][0-9]+(e[+-]?[0-9]+)?)$"
)


class Kind(IntEnum):
    MISSING = 0
    WHOLE = 1
    FRACTION = 2
    CODE = 3
    """Digits that a number would not give back, such as `010` or an id past 2**63."""
    FOREIGN = 4
    """A number, if the decimal or thousands mark were another."""
    WORD = 5


@dataclass(frozen=True)
class Numbers:
    kinds: Array
    spelled: Strings
    """Each number as Python would read it. Anything else is null."""
    values: Array
    """Integers if all the cells are whole; else floats, with NaN for what is no number."""


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    thousands: str | None = None
    missing: tuple[str, ...] = ()

    def read(self, cells: Strings) -> Numbers:
        lengths = np.diff(offsets_of(cells))
        absent, long = lengths == 0, lengths > _LONGEST_NUMBER
        if self.missing:
            absent |= mask(pc.is_in(cells, strings(self.missing)))
        present = only(cells, ~ignored) if (ignored := absent | long).any() else cells
        spelled = self._respell(present)
        if not long.any() and (plain := _plain_numbers(spelled)) is not None:
            kind, values = plain
            return Numbers(~absent * np.uint8(kind), spelled, values)
        return self._sort_out(pc.utf8_trim(present, PADDING), absent)

    def _respell(self, cells: Strings) -> Strings:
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

    def _sort_out(self, cells: Strings, absent: Array) -> Numbers:
        spelled = self._respell(cells)
        number = _matches(spelled, _NUMBER)
        spelled = pc.utf8_ltrim(only(spelled, number), "+")
        values = numbers(spelled.cast(pa.float64()))
        whole = mask(pc.ascii_is_decimal(pc.utf8_ltrim(spelled, "-")))
        code = _zero_led(*_heads(spelled))
        for at in np.flatnonzero(np.abs(values) >= 2**63).tolist():
            cell = spelled[at].as_py()
            if np.isinf(values[at]):
                number[at] = cell[-1].isalpha()  # `12e4567` is an id, not infinity.
            elif whole[at]:
                code[at] |= len(cell) > 20 or not -(2**63) <= int(cell) < 2**63
        kinds = np.select(
            [absent, number & code, number & whole, number, _matches(cells, _FOREIGN)],
            [Kind.MISSING, Kind.CODE, Kind.WHOLE, Kind.FRACTION, Kind.FOREIGN],
            Kind.WORD,
        )
        if (kinds == Kind.WHOLE).all():
            values = numbers(spelled.cast(pa.int64()))
        return Numbers(kinds, spelled, values)


def _matches(cells: Strings, pattern: str) -> Array:
    return mask(pc.match_substring_regex(cells, pattern))


def _plain_numbers(cells: Strings) -> tuple[Kind, Array] | None:
    """The values, if there is nothing about any cell to look into. Most files end here.

    Arrow would read `010` and `0x1F` as integers, and `+1` and large integers as floats.
    """
    for kind, dtype in ((Kind.WHOLE, pa.int64()), (Kind.FRACTION, pa.float64())):
        try:
            cells[:16].cast(dtype)  # A cast that fails is slow to give up, so try a few first.
            values = numbers(cells.cast(dtype))
        except pa.ArrowInvalid:
            continue
        if values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
            return None
        heads = _heads(cells)
        return None if (_zero_led(*heads) | (heads[0] == ord("+"))).any() else (kind, values)
    return None


def _heads(cells: Strings) -> tuple[Array, Array]:
    """The first two bytes of each cell, with 0 for those that it lacks."""
    offsets = offsets_of(cells)
    text = np.frombuffer(cells.buffers()[2] or b"\0", np.uint8)
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets)
    first, second = (text.take(starts + at, mode="clip") * (lengths > at) for at in (0, 1))
    return first, second


def _zero_led(first: Array, second: Array) -> Array:
    """Which cells start as `010` and `0x1F` do, unlike `0.5` and `0e0`."""
    follows = (second >= ord("0")) & (second != ord("e")) & (second != ord("E"))
    return np.asarray((first == ord("0")) & follows)
