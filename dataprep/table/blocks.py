"""Blocks: runs of examples in memory.

A block is an array with an example for each index of its first axis. If the examples are ragged,
or some are `Bad`, it is a one-dimensional array of objects. If the field has `types`, it is
`TypedRows`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from dataprep.errors import DataprepError
from dataprep.parallel import thread_map
from dataprep.table.field import Array as Array
from dataprep.table.field import Field
from dataprep.table.typed_rows import TypedRow, TypedRows

Rows = range | NDArray[np.int64]
"""Row numbers: a range with step 1, or any numbers in any order."""

BLOCK_BYTES = 4 << 20
_BLOCK_ROWS = 1 << 16
_IN_FLIGHT_BYTES = 8 * BLOCK_BYTES

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Bad:
    """Stands in for an example that could not be read, so that its neighbours keep their rows."""

    reason: str


Reject = Callable[[str], Bad]
"""What to do about a bad example: `fail`, or `Bad` under `on_error: skip`."""


def fail(reason: str) -> NoReturn:
    raise DataprepError(reason)


def fail_or_skip(reason: str) -> NoReturn:
    """`fail`, where a recipe could have chosen otherwise."""
    fail(f"{reason}\nTo leave out bad examples, put `on_error: skip` in the recipe.")


def rows_within(budget: int, row_bytes: int) -> int:
    """How many rows fit in `budget` bytes: a power of two, so small blocks tile large ones."""
    return 1 << min(max(budget // max(row_bytes, 1), 1), _BLOCK_ROWS).bit_length() - 1


def map_blocks(
    function: Callable[[T], R], items: Iterable[T], threads: int, block_bytes: int
) -> Iterator[R]:
    """A parallel map whose memory does not follow the number of cores or the size of a row."""
    ahead = min(2 * threads, _IN_FLIGHT_BYTES // max(block_bytes, 1))
    return thread_map(function, items, min(threads, ahead), ahead)


def as_array_type(rows: TypedRows) -> Array:
    """For the type checker. Code that only moves rows treats `TypedRows` as it does an array."""
    return rows  # type: ignore[return-value]


def indices(rows: Rows) -> NDArray[np.int64]:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def as_range(rows: NDArray[np.int64]) -> Rows:
    """The same rows, as a range if they are one."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return range(rows[0], rows[-1] + 1)
    return rows


def rows_of(table: Mapping[str, Any]) -> int:
    """The length of a table's columns."""
    return int(next(iter(table.values())).rows)


def narrow(rows: Rows, chosen: Rows) -> Rows:
    """`rows[chosen]`, staying a range where it can."""
    if isinstance(chosen, range):
        return rows[chosen.start : chosen.stop]
    if isinstance(rows, range):
        return chosen + rows.start if rows.start else chosen
    return rows[chosen]


def objects(examples: Sequence[Any] | Array) -> Array:
    """A block of objects. `np.array` would merge examples that happen to be equally long."""
    return np.fromiter(examples, dtype=object, count=len(examples))


def stack(examples: Sequence[Any] | Array, field: Field) -> Array:
    if field.ragged or any(isinstance(example, Bad) for example in examples):
        return objects(examples)
    if field.types:
        return as_array_type(TypedRow.stack(list(examples))) if len(examples) else blank(0, field)
    return np.array(list(examples), field.dtype).reshape(len(examples), *field.fixed_shape)


def blank(rows: int, field: Field) -> Array:
    """A block of zeros or empty text, whose examples can stand in for bad ones."""
    if field.types:
        return as_array_type(TypedRows.blank(rows, field.fixed_shape, field.types))
    return np.zeros((rows, *field.fixed_shape), field.dtype)


def concatenate(blocks: Sequence[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    if any(block.dtype == object for block in blocks):
        return objects([example for block in blocks for example in block])
    joiner: Any = TypedRows if isinstance(blocks[0], TypedRows) else np
    joined: Array = joiner.concatenate(blocks)
    return joined


def without_bad(block: Array, field: Field) -> Array:
    """The block without its bad examples."""
    if block.dtype != object:
        return block
    return stack([example for example in block if not isinstance(example, Bad)], field)


def with_bad(block: Array, reasons: Mapping[int, str], reject: Reject) -> Array:
    """The block, with the given rows rejected."""
    if not reasons:
        return block
    return objects([reject(reasons[i]) if i in reasons else row for i, row in enumerate(block)])


def apart_from_bad(block: Array, field: Field) -> tuple[Array, dict[int, str]]:
    """The block with a filler in place of each bad example, and why those rows are bad."""
    if block.dtype != object:
        return block, {}
    reasons = {row: each.reason for row, each in enumerate(block) if isinstance(each, Bad)}
    (filler,) = blank(1, field)
    return stack([filler if isinstance(each, Bad) else each for each in block], field), reasons


def regroup(blocks: Iterable[Array], rows: int) -> Iterator[Array]:
    """The same examples in blocks of exactly `rows`, but for the last."""
    held: list[Array] = []
    count = 0
    for block in blocks:
        while len(block):
            held.append(block[: rows - count])
            block = block[rows - count :]
            count += len(held[-1])
            if count == rows:
                yield concatenate(held)
                held, count = [], 0
    if held:
        yield concatenate(held)
