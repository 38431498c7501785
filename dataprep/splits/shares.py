"""Whole numbers of rows for fractional shares."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from math import lcm

import numpy as np

from dataprep.table import Array


def apportion(sizes: Array, fractions: Sequence[Fraction], training: int | None = None) -> Array:
    """How many rows of each class (down) go to each split (across).

    Every cell, and every split's total, is within one row of its exact share. As far as that
    allows, the `training` split has a row of every class.
    """
    unit = lcm(*(fraction.denominator for fraction in fractions))
    exact = np.outer(sizes.astype(object), [int(fraction * unit) for fraction in fractions])
    floors, remainders = (exact // unit).astype(np.int64), (exact % unit / unit).astype(float)
    # Largest remainders first, class by class.
    ranks = np.argsort(np.argsort(-remainders, axis=1, kind="stable"), axis=1)
    raised = ranks < (sizes - floors.sum(axis=1))[:, np.newaxis]
    # Then trade those extra rows between splits until the totals are right too.
    extra = exact.sum(axis=0) - floors.sum(axis=0).astype(object) * unit
    low, high = (extra // unit).astype(np.int64), (-(-extra // unit)).astype(np.int64)

    def balance(raised: Array, kept: Array) -> Array:
        for bound in (high, low):
            while _trade(raised, remainders, raised.sum(axis=0) - bound, sizes, kept):
                pass
        return raised

    nothing_kept = np.zeros_like(raised)
    raised = balance(raised, nothing_kept)
    rare = floors[:, training or 0] == 0
    if training is not None and len(lacking := np.flatnonzero(rare & ~raised[:, training])):
        moved, kept = raised.copy(), nothing_kept.copy()
        moved[lacking, moved[lacking].argmax(axis=1)] = False
        moved[lacking, training] = kept[rare, training] = True
        # The totals come first: if they cannot hold otherwise, some of those rows go back.
        moved = balance(balance(moved, kept), nothing_kept)
        if moved[rare, training].sum() > raised[rare, training].sum():
            raised = moved
    return np.asarray(floors + raised)


def _trade(raised: Array, remainders: Array, excess: Array, sizes: Array, kept: Array) -> bool:
    """Move extra rows from a split with too many to one with too few, by the shortest chain."""

    def movable(giver: int, taker: int) -> Array:
        spare = raised[:, giver] & ~kept[:, giver]
        return np.flatnonzero(spare & ~raised[:, taker] & (remainders[:, taker] > 0))

    if not (excess < 0).any():
        return False
    chains = [[int(split)] for split in np.flatnonzero(excess > 0)]
    reached = {chain[0] for chain in chains}
    for chain in chains:
        if excess[chain[-1]] < 0:
            moves = [(giver, taker, movable(giver, taker)) for giver, taker in pairwise(chain)]
            count = min(excess[chain[0]], -excess[chain[-1]], *(len(each) for *_, each in moves))
            for giver, taker, classes in moves:
                # A large class misses a row least.
                chosen = classes[np.argsort(-sizes[classes], kind="stable")[:count]]
                raised[chosen, giver], raised[chosen, taker] = False, True
            return True
        for taker in range(len(excess)):
            if taker not in reached and len(movable(chain[-1], taker)):
                reached.add(taker)
                chains.append([*chain, taker])
    return False
