"""Which row of which input file each row of a column is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from dataprep.table.blocks import Array, Rows, indices, narrow

NO_ROW = -1


@dataclass(frozen=True, eq=False)
class FileRows:
    """One input row for each row of a column. A column that joins several inputs has several."""

    names: Sequence[str]
    sizes: Sequence[int]
    """How many rows each file has. A file that is one example has one."""
    positions: Rows
    """For each row, its place among the files' rows laid end to end, or `NO_ROW`."""

    @classmethod
    def whole(cls, names: Sequence[str], sizes: Sequence[int]) -> "FileRows":
        return cls(names, sizes, range(sum(sizes)))

    @classmethod
    def none(cls, rows: int) -> "FileRows":
        return cls([], [], np.full(rows, NO_ROW))

    @classmethod
    def end_to_end(cls, parts: Sequence["FileRows"]) -> "FileRows":
        names = [name for part in parts for name in part.names]
        sizes = [size for part in parts for size in part.sizes]
        totals = [sum(part.sizes) for part in parts]
        if all(_same(p.positions, range(n)) for p, n in zip(parts, totals, strict=True)):
            return cls.whole(names, sizes)
        starts = accumulate(totals, initial=0)
        moved = (_moved(indices(p.positions), by) for p, by in zip(parts, starts, strict=False))
        return cls(names, sizes, np.concatenate(list(moved)))

    def pick(self, rows: Rows) -> "FileRows":
        return replace(self, positions=narrow(self.positions, rows))

    def equals(self, other: "FileRows") -> bool:
        same_files = (self.names, self.sizes) == (other.names, other.sizes)
        return same_files and _same(self.positions, other.positions)


def distinct(several: Iterable[FileRows]) -> list[FileRows]:
    """Without repeats: the columns of one table all come from the same rows."""
    kept: list[FileRows] = []
    for each in several:
        if not any(map(each.equals, kept)):
            kept.append(each)
    return kept


def _same(first: Rows, second: Rows) -> bool:
    if isinstance(first, range) and isinstance(second, range):
        return first == second
    return len(first) == len(second) and np.array_equal(indices(first), indices(second))


def _moved(positions: Array, by: int) -> Array:
    return np.where(positions == NO_ROW, NO_ROW, positions + by)
