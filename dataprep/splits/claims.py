"""Splits that choose their own rows, by an expression or a list."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from dataprep.errors import DataprepError
from dataprep.splits.overlaps import in_other_folds, is_declared
from dataprep.splits.segments import Segment
from dataprep.table import Array, Column
from dataprep.table.blocks import as_range


def require_disjoint(claims: Mapping[str, Array], places: Column) -> None:
    """Refuse a row that two splits claim, unless they are folds or a union such as `trainval`."""
    for (first, in_first), (second, in_second) in combinations(claims.items(), 2):
        shared = int((both := in_first & in_second).sum())
        sizes = {first: int(in_first.sum()), second: int(in_second.sum())}
        if shared and not (is_declared(sizes, shared) or in_other_folds(first, second, claims)):
            place = places.origin(int(both.argmax()))
            more = f", and so do {shared - 1:,} more rows" * (shared > 1)
            raise DataprepError(f"{place} belongs to both '{first}' and '{second}'{more}")


def by_claims(
    part: str, rows: Array, names: Sequence[str], claims: Mapping[str, Array]
) -> list[Segment]:
    """A segment for each set of splits that claims some of `rows`, in the order of `names`."""
    segments: list[tuple[Array, tuple[str, ...]]] = []
    taken = np.zeros(len(rows), bool)
    for name in names:
        claimed, earlier = claims[name], segments
        segments = [(held & ~claimed, splits) for held, splits in earlier]
        segments += [(held & claimed, (*splits, name)) for held, splits in earlier]
        segments = [each for each in [*segments, (claimed & ~taken, (name,))] if each[0].any()]
        taken |= claimed
    return [Segment(part, as_range(rows[held]), splits) for held, splits in segments]
