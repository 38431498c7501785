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
    """But for folds, and for a union, as `trainval` holds all of `train`."""
    for (first, ours), (second, theirs) in combinations(claims.items(), 2):
        shared = int((both := ours & theirs).sum())
        sizes = {first: int(ours.sum()), second: int(theirs.sum())}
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
        own, earlier = claims[name], segments
        segments = [(held & ~own, splits) for held, splits in earlier]
        segments += [(held & own, (*splits, name)) for held, splits in earlier]
        segments = [each for each in [*segments, (own & ~taken, (name,))] if each[0].any()]
        taken |= own
    return [Segment(part, as_range(rows[held]), splits) for held, splits in segments]
