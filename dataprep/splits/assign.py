"""Deals rows out to splits. Classes and groups come as numbers from 0, one for each row."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from dataprep.errors import DataprepError
from dataprep.randomness import permutation, scramble
from dataprep.splits.shares import apportion
from dataprep.table import Array
from dataprep.table.equality import key_hashes


def assign(
    rows: int,
    fractions: Sequence[Fraction],
    seed: int,
    classes: Array | None = None,
    groups: Array | None = None,
    training: int | None = None,
) -> Array:
    """The number of each row's split. The `training` split gets a row of each class if it can."""
    if groups is not None:
        classes = np.zeros(rows, np.int64) if classes is None else classes
        return np.asarray(_assign_groups(groups, classes, fractions, seed)[groups])
    order = permutation(rows, "split", seed)
    if classes is not None:
        narrow = classes.astype(np.min_scalar_type(classes.max()))  # Sorts in linear time.
        order = order[np.argsort(narrow[order], kind="stable")]
    sizes = np.array([rows]) if classes is None else np.bincount(classes)
    counts = apportion(sizes, fractions, None if classes is None else training)
    numbers = np.arange(len(fractions), dtype=np.min_scalar_type(len(fractions)))
    splits = np.empty(rows, numbers.dtype)
    splits[order] = np.tile(numbers, len(counts)).repeat(counts.ravel())
    return splits


def assign_by_key(keys: Array, fractions: Sequence[Fraction], seed: int) -> Array:
    """The number of each key's split, by a hash in which no other row has a say."""
    edges = np.array([int(share * 2**64) for share in accumulate(fractions[:-1])], np.uint64)
    return edges.searchsorted(scramble(key_hashes(keys), "key", seed), side="right")


def _assign_groups(
    groups: Array, classes: Array, fractions: Sequence[Fraction], seed: int
) -> Array:
    """Give each group, in random order, to the split that is furthest behind on its classes.

    This is Webster's method for seats in a parliament.
    """
    sizes, totals = np.bincount(groups), np.bincount(classes).tolist()
    if len(sizes) < len(fractions):
        raise DataprepError(f"{len(sizes)} groups cannot fill {len(fractions)} splits")
    pairs, counts = np.unique(groups * len(totals) + classes, return_counts=True)
    edges = np.searchsorted(pairs // len(totals), np.arange(len(sizes) + 1)).tolist()
    spans = [slice(*span) for span in pairwise(edges)]
    members = list(zip((pairs % len(totals)).tolist(), counts.tolist(), strict=True))
    order = permutation(len(sizes), "split", seed)
    # Groups that could swamp the smallest split go first, while the others can still make up.
    swamping = np.where(sizes > float(min(fractions)) * len(groups), sizes, 0)
    order = order[np.argsort(-swamping[order], kind="stable")]

    shares = [float(fraction) for fraction in fractions]
    held = [[0] * len(totals) for _ in fractions]
    splits = np.empty(len(sizes), np.int64)
    for group in order.tolist():
        mix = members[spans[group]]
        # Sums of integers, since Python's sums of floats differ between versions.
        fullness = [
            sum((n * (2 * has[label] + n) << 32) // totals[label] for label, n in mix) / share
            for has, share in zip(held, shares, strict=True)
        ]
        splits[group] = split = fullness.index(min(fullness))
        for label, n in mix:
            held[split][label] += n
    for empty in np.setdiff1d(np.arange(len(fractions)), splits):
        donors = np.flatnonzero(splits == np.bincount(splits).argmax())
        splits[donors[sizes[donors].argmin()]] = empty
    return splits
