"""Deals rows out to splits. Classes and groups come as numbers from 0, one for each row."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from dataprep.duplicates.copies import merge_groups
from dataprep.errors import DataprepError
from dataprep.randomness import permutation, scramble
from dataprep.splits.shares import apportion
from dataprep.table import Array
from dataprep.table.equality import key_hashes

UNDEALT = -1


class TooFewGroupsError(DataprepError):
    pass


def assign(
    rows: int,
    fractions: Sequence[Fraction],
    seed: int,
    classes: Array | None = None,
    groups: Array | None = None,
    training: int | None = None,
    copies: Array | None = None,
    kept: Array | None = None,
    fill_all: bool = True,
) -> Array:
    """The number of each row's split. The `training` split gets a row of each class if it can.

    Rows that share a number in `copies` go to one split, as the rows of a group do. `kept` has the
    split that each row is to stay in, or `UNDEALT`. The other rows make up the shares around those.
    With `fill_all`, each split gets at least one group.
    """
    if groups is not None or copies is not None or kept is not None:
        strata = np.zeros(rows, np.int64) if classes is None else classes
        if groups is not None and copies is not None:
            groups = merge_groups(groups, copies)
        families = copies if groups is None else groups
        kept = np.full(rows, UNDEALT) if kept is None else kept
        if families is not None:
            kept = agreed(kept, families, training)
            in_company = np.bincount(families)[families] > 1
            chosen = (kept == UNDEALT) & (in_company | (groups is not None))
            kept = _with_groups(kept, chosen, families, strata, fractions, seed)
            if groups is not None or (kept != UNDEALT).all():
                return _without_empty(kept, chosen, families, len(fractions)) if fill_all else kept
    order = permutation(rows, "split", seed)
    if classes is not None:
        narrow = classes.astype(np.min_scalar_type(classes.max()))  # Sorts in linear time.
        order = order[np.argsort(narrow[order], kind="stable")]
    sizes = np.array([rows]) if classes is None else np.bincount(classes)
    counts = apportion(sizes, fractions, None if classes is None else training)
    numbers = np.arange(len(fractions), dtype=np.min_scalar_type(len(fractions)))
    splits = np.empty(rows, numbers.dtype)
    if kept is not None:
        order, splits[:] = order[kept[order] == UNDEALT], kept.clip(min=0)
        counts = _still_to_deal(counts, _held(kept, strata, len(fractions)).T)
    splits[order] = np.tile(numbers, len(counts)).repeat(counts.ravel())
    return splits


def _held(splits: Array, classes: Array, count: int) -> Array:
    """How many rows each of `count` splits (down) has of each class (across)."""
    dealt, width = splits != UNDEALT, int(classes.max()) + 1
    cells = splits[dealt].astype(np.int64) * width + classes[dealt]
    return np.bincount(cells, minlength=count * width).reshape(count, width)


def _still_to_deal(wanted: Array, held: Array) -> Array:
    """Share out each class's remaining rows in proportion to what each split lacks of it."""
    lacking = (wanted - held).clip(min=0).cumsum(axis=1)
    remaining, total = (wanted - held).sum(axis=1, keepdims=True), lacking[:, -1:].clip(min=1)
    edges = (2 * lacking * remaining + total) // (2 * total)
    return np.asarray(np.diff(edges, axis=1, prepend=0))


def agreed(kept: Array, families: Array, training: int | None) -> Array:
    """`kept`, with all rows of a family (a group, or copies) in the split that one is kept in.

    A family that is kept in two splits goes to training: a row that a model has learnt from is
    no use as a test.
    """
    last = np.iinfo(np.int16).max
    splits = np.full(families.max() + 1, last)
    np.minimum.at(splits, families[kept != UNDEALT], kept[kept != UNDEALT])
    if training is not None:
        splits[families[kept == training]] = training
    return np.asarray(np.where(splits == last, UNDEALT, splits)[families])


def assign_by_key(keys: Array, fractions: Sequence[Fraction], seed: int) -> Array:
    """The number of each key's split, by a hash in which no other row has a say."""
    edges = np.array([int(share * 2**64) for share in accumulate(fractions[:-1])], np.uint64)
    return edges.searchsorted(scramble(key_hashes(keys), "key", seed), side="right")


def _with_groups(
    kept: Array,
    chosen: Array,
    groups: Array,
    classes: Array,
    fractions: Sequence[Fraction],
    seed: int,
) -> Array:
    """Give each group of the `chosen` rows, in random order, to the split that is furthest behind
    on its classes. This is Webster's method for seats in a parliament."""
    totals, held = np.bincount(classes).tolist(), _held(kept, classes, len(fractions)).tolist()
    _, groups, sizes = np.unique(groups[chosen], return_inverse=True, return_counts=True)
    pairs, counts = np.unique(groups * len(totals) + classes[chosen], return_counts=True)
    edges = np.searchsorted(pairs // len(totals), np.arange(len(sizes) + 1)).tolist()
    spans = [slice(*span) for span in pairwise(edges)]
    members = list(zip((pairs % len(totals)).tolist(), counts.tolist(), strict=True))
    order = permutation(len(sizes), "split", seed)
    # Groups that could swamp the smallest split go first, while the others can still make up.
    swamping = np.where(sizes > float(min(fractions)) * len(kept), sizes, 0)
    order = order[np.argsort(-swamping[order], kind="stable")]

    shares = [float(fraction) for fraction in fractions]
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
    dealt = kept.astype(np.int64)
    dealt[chosen] = splits[groups]
    return dealt


def _without_empty(dealt: Array, movable: Array, groups: Array, count: int) -> Array:
    """Give each empty split the smallest movable group of the split that has the most groups."""
    _, firsts, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) < count:
        raise TooFewGroupsError(f"{len(sizes)} groups cannot fill {count} splits")
    splits = dealt[firsts]
    for empty in np.setdiff1d(np.arange(count), splits):
        donors = np.flatnonzero((splits == np.bincount(splits).argmax()) & movable[firsts])
        if len(donors):
            splits[donors[sizes[donors].argmin()]] = empty
    return np.asarray(splits[groups])
