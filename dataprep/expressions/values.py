"""The value of a part of an expression on a block of rows, and its conversions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from dataprep import patterns
from dataprep.table import TEXT, Array, cast
from dataprep.table.placeholders import PLACEHOLDERS

Kind = Literal["a number", "text", "true or false", "an array"]

WHOLE, FLOAT = np.dtype(np.int64), np.dtype(np.float64)
_MOST_ADDED = 50_000_000


class Unsuitable(Exception):
    """An operation cannot take values of this kind, whatever the rows."""


@dataclass(frozen=True)
class Value:
    data: Array
    """An entry for each row. It means nothing where the value is missing."""
    missing: Array
    constant: Any = None
    """The value, if the expression gives it as a literal."""
    rank: int = 0
    """How many axes one example has."""
    only_entry: bool = False
    """Whether it stands for an array of one entry."""
    incomplete: Array | None = None
    """For joined text, the rows in which a part was missing."""
    trimmed: bool = False
    """Whether it is text that lost the spaces around it when it was read."""

    @property
    def kind(self) -> Kind:
        if self.rank:
            return "an array"
        kinds: dict[str, Kind] = {"T": "text", "b": "true or false"}
        return kinds.get(self.data.dtype.kind, "a number")

    @property
    def whole(self) -> bool:
        return self.data.dtype.kind in "biu"


@dataclass
class Faults:
    """The rows that have no result, such as those that divide by zero."""

    reasons: dict[int, str] = field(default_factory=dict)
    subject: Callable[[], str] = str
    """Gives the part of the expression that is being computed."""

    def add(self, failed: Array, reason: str | Callable[[int], str]) -> None:
        for row in np.flatnonzero(failed).tolist():
            why = reason if isinstance(reason, str) else reason(row)
            self.reasons.setdefault(row, f"{self.subject()}: {why}")


def value_of(block: Array, rank: int = 0) -> Value:
    """NaN and empty text are the missing values. A row of one entry counts as that entry."""
    if block.dtype != object and rank == 1 and block.shape[1] == 1:
        return replace(value_of(block[:, 0]), only_entry=True)
    if rank:
        return Value(block, np.zeros(len(block), bool), rank=rank)
    if block.dtype.kind == "c":
        raise Unsuitable("an expression cannot compute with complex numbers")
    if block.dtype.kind in "ST":
        block = cast(block, TEXT)
        return Value(block, block == "")
    return Value(block, block != block)


def numbers(value: Value, faults: Faults) -> Array:
    """As int64 or float64. True counts as 1."""
    if value.kind == "text":
        raise Unsuitable("it needs a number, but this is text. float(x) reads a number from text.")
    require_single(value)
    if value.data.dtype == np.uint64:
        faults.add((value.data >= 2**63) & ~value.missing, "the number overflows 64 bits")
    return value.data.astype(WHOLE if value.whole else FLOAT, copy=False)


def texts(value: Value) -> list[str]:
    require_single(value)
    if value.kind != "text":
        raise Unsuitable(
            f"it needs text, but this is {value.kind}. str(x) turns a number into text."
        )
    return list(value.data.tolist())


def without_placeholders(value: Value) -> Value:
    """For text that is read as a number or a truth value, `NA` and the like are missing."""
    if value.kind != "text":
        return value
    return replace(value, missing=value.missing | np.isin(value.data, PLACEHOLDERS))


def truths(value: Value, faults: Faults) -> Array:
    """A CSV file has no type for them, so the words `true` and `false` will do."""
    require_single(value)
    if value.kind == "a number":
        raise Unsuitable("it needs true or false, but this is a number. Compare it, as in x != 0.")
    if value.kind != "text":
        return value.data
    words = np.strings.lower(value.data)
    other = (words != "true") & (words != "false") & ~value.missing
    faults.add(other, lambda row: f"{value.data[row]!r:.40} is neither true nor false")
    return np.asarray(words == "true")


def require_single(value: Value) -> None:
    if value.rank:
        raise Unsuitable(
            "it needs one value for each row, but this is an array. Take an entry, as in x[0], "
            "or a summary such as len(x) or max(x)."
        )


def composed(value: Value) -> Array:
    """Text with one spelling for each accent, to compare it by."""
    words = texts(value)
    if all(map(str.isascii, words)):
        return value.data
    return text_array(map(patterns.composed, words))


def require_room(added: int) -> None:
    """Call it before lengthening text: each `replace` of several can multiply its length."""
    if added > _MOST_ADDED:
        raise Unsuitable(
            f"it would add {added:,} characters to the text of one block of rows, and the limit "
            f"is {_MOST_ADDED:,}"
        )


def text_array(words: Iterable[str]) -> Array:
    return np.array(list(words), TEXT)
