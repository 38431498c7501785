"""Decides which rows to drop as copies, and groups rows into families: chains of copies."""

from typing import TYPE_CHECKING

import numpy as np

from dataprep.duplicates.matches import NO_ROW, Matches
from dataprep.table import Array

if TYPE_CHECKING:
    from dataprep.duplicates.index import Index

_ONE_BY_ONE = 128


def find_copies(index: "Index", protected: int = 0) -> Matches:
    """For each row to drop, the earlier row that is kept in its place.

    The first `protected` rows are all kept. Any other is dropped only if it is close to a kept row:
    if B is like A, and C is like B but not like A, then only B is dropped.
    """
    count = len(index.first_equal)
    originals = Matches.none(count)
    everything, rows = np.arange(count), np.arange(protected, count)
    rows = rows[index.first_equal[rows] == rows]
    if index.sketches is not None:
        matches = _closest_earlier(rows, everything, index)
        suspect = index.are_copies(matches)
        stays = index.first_equal == everything
        stays[rows[suspect]] = False
        settled = suspect & stays[matches.rows]
        originals.offer(rows[settled], matches.rows[settled], matches.similarity[settled])
        # The rest are closest to a row that may itself be dropped.
        left = _drop_copies_of(np.flatnonzero(stays), rows[suspect & ~settled], index, originals)
        _thin(left, index, originals)
    # A row that equals an earlier one is a copy of that row, or of whatever replaced it.
    repeats = np.flatnonzero((index.first_equal != everything) & (everything >= protected))
    firsts = index.first_equal[repeats]
    replaced = originals.rows[firsts] != NO_ROW
    originals.rows[repeats] = np.where(replaced, originals.rows[firsts], firsts)
    originals.similarity[repeats] = np.where(replaced, originals.similarity[firsts], 1)
    return originals


def _closest_earlier(rows: Array, references: Array, index: "Index") -> Matches:
    """For each row, the closest earlier reference.

    In a large cluster of copies, the approximate search seldom compares the first few rows with
    each other. So the rows that others matched are searched again by themselves.
    """
    matches = index.closest(rows, references, np.greater)
    copies = index.are_copies(matches)
    originals = np.setdiff1d(matches.rows[copies], rows[copies])
    if len(places := np.flatnonzero(np.isin(rows, originals))):
        again = _closest_earlier(rows[places], originals, index)
        matches.offer(places, again.rows, again.similarity)
    return matches


def _drop_copies_of(staying: Array, rows: Array, index: "Index", originals: Matches) -> Array:
    """Note in `originals` which of the rows are close to one that stays, and return the others."""
    matches = index.closest(rows, staying, np.greater)
    goes = index.are_copies(matches)
    originals.offer(rows[goes], matches.rows[goes], matches.similarity[goes])
    return np.asarray(rows[~goes])


def _thin(rows: Array, index: "Index", originals: Matches) -> Array:
    """Drop the copies among rows that may resemble each other, and return the kept rows.

    Halving takes few searches even for one long chain, such as the frames of a video.
    """
    if len(rows) > _ONE_BY_ONE:
        first = _thin(rows[: len(rows) // 2], index, originals)
        second = _drop_copies_of(first, rows[len(rows) // 2 :], index, originals)
        return np.concatenate([first, _thin(second, index, originals)])
    assert index.sketches is not None
    similarity = index.sketches.similarity(rows[:, None], rows[None, :])
    stays = np.zeros(len(rows), bool)
    for place, row in enumerate(rows):
        best = (to_staying := similarity[place] * stays).argmax()
        if to_staying[best] >= index.threshold:
            originals.rows[row], originals.similarity[row] = rows[best], to_staying[best]
        else:
            stays[place] = True
    return np.asarray(rows[stays])


def find_families(index: "Index") -> Array:
    """For each row, the first of all the rows that a chain of copies connects it with."""
    family = index.first_equal.copy()
    rows = distinct = np.unique(family)

    def in_other_family(queries: Array, references: Array) -> Array:
        return np.asarray((queries > references) & (family[queries] != family[references]))

    while index.sketches is not None and len(rows):
        matches = index.closest(rows, distinct, in_other_family)
        linked = index.are_copies(matches)
        rows = rows[linked]  # Only these can be close to yet another family.
        family[:] = connect(family, rows, matches.rows[linked])
    return family


def merge_groups(first: Array, *others: Array) -> Array:
    """Number the groups that form when rows that share a number in any of these stay together."""
    family = np.arange(len(first))
    for numbers in (first, *others):
        _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
        family = connect(family, np.arange(len(family)), firsts[inverse])
    return np.asarray(np.unique(family, return_inverse=True)[1])


def connect(family: Array, first: Array, second: Array) -> Array:
    """Each row's family, named by its first row, once these pairs of rows are joined."""
    family = family.copy()
    while (apart := family[first] != family[second]).any():
        first, second = first[apart], second[apart]
        ends = family[first], family[second]
        np.minimum.at(family, np.maximum(*ends), np.minimum(*ends))
        while not np.array_equal(family, shorter := family[family]):
            family = shorter
    return family
