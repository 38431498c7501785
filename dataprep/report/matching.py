"""Matches the rows of two datasets by their content, wherever they lie."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from dataprep.progress import Advance
from dataprep.report.searching import pick
from dataprep.store.reader import Stored
from dataprep.table import Array, Field, objects
from dataprep.table.blocks import indices
from dataprep.table.equality import UNPAIRED, Hashes, combined, hashes, pair_the_rest, pair_up


@dataclass(frozen=True)
class SplitRows:
    """The rows of a dataset's splits, one split after another."""

    split: Array
    """The number of each row's split."""
    row: Array
    """Counted from the start of its split."""
    stored_row: Array
    """What a row that is in several splits, as with folds, has in common."""
    hashes: Mapping[str, Hashes]
    """By source. They are 0 in a split that is not compared by that source."""

    @classmethod
    def read(
        cls,
        stored: Stored,
        splits: Mapping[str, Collection[str]],
        fields: Mapping[str, Field],
        advance: Advance,
    ) -> "SplitRows":
        """`splits` has the sources to compare each by, and `fields` their common types."""
        places = [stored.description.splits.get(name, {}) for name in splits]
        rows = [indices(next(iter(sources.values()), range(0))) for sources in places]
        lengths = [len(each) for each in rows]
        by_source = {}
        for source, field in fields.items():
            of_all = [np.empty(0, np.uint64)]
            for block in stored.column(source).blocks():
                of_all.append(verbatim_hashes(block, field))
                advance(len(block))
            stored_hashes = np.concatenate(of_all)
            by_source[source] = np.concatenate(
                [
                    pick(stored_hashes, place[source])
                    if source in compared and source in place
                    else np.zeros(length, np.uint64)
                    for compared, place, length in zip(
                        splits.values(), places, lengths, strict=True
                    )
                ]
            )
        split = np.arange(len(splits), dtype=np.uint64).repeat(lengths)
        counted = np.concatenate([np.arange(length) for length in lengths])
        return cls(split, counted, np.concatenate(rows), by_source)

    def count(self, chosen: Array) -> int:
        return len(np.unique(self.stored_row[chosen]))


def verbatim_hashes(block: Array, field: Field) -> Hashes:
    if field.ragged:
        block = objects([example.astype(field.dtype, copy=False) for example in block])
    return hashes(block if field.ragged else block.astype(field.dtype, copy=False), verbatim=True)


def match(old: SplitRows, new: SplitRows) -> Array:
    """For each old row, the new row that it became, or `UNPAIRED`.

    That is an equal row; or else one that is equal in a source that tells rows apart, such as an id
    or a picture; or else the row in its place.
    """
    whole = combined(old.hashes.values()), combined(new.hashes.values())
    partners = pair_up(combined([whole[0], old.split]), combined([whole[1], new.split]))
    pair_the_rest(partners, *whole)
    if (partners != UNPAIRED).all():
        return partners
    telling = [name for name in old.hashes if _tells_apart(name, old, new)]
    for name in telling:
        first, second = old.hashes[name], new.hashes[name]
        pair_the_rest(partners, combined([first, old.split]), combined([second, new.split]))
        pair_the_rest(partners, first, second)
    if len(telling) < 2:  # A row with both another id and another picture is another row.
        _pair_by_place(partners, old, new)
    return partners


def _tells_apart(source: str, *both: SplitRows) -> bool:
    """Whether nearly every row has a value of its own, and some are in both datasets."""
    distinct = [np.unique(rows.hashes[source]) for rows in both]
    return bool(np.isin(distinct[0], distinct[1]).any()) and all(
        10 * len(values) >= 9 * len(np.unique(rows.stored_row))
        for values, rows in zip(distinct, both, strict=True)
    )


def _pair_by_place(partners: Array, old: SplitRows, new: SplitRows) -> None:
    """Pair rows that lie equally far after a pair in one split, or after the start of the split."""
    rows = np.arange(len(partners))
    anchored = (partners != UNPAIRED) & (new.split[partners] == old.split)
    places = np.where(anchored, partners, new.split.searchsorted(old.split))
    anchors = np.maximum.accumulate(np.where(anchored | (old.row == 0), rows, 0))
    places = places[anchors] + rows - anchors
    free = np.ones(len(new.row) + len(rows), bool)
    free[partners[partners != UNPAIRED]] = free[len(new.row) :] = False
    rows = np.flatnonzero((partners == UNPAIRED) & free[places])
    rows = rows[new.split[places[rows]] == old.split[rows]]
    rows = rows[np.unique(places[rows], return_index=True)[1]]
    partners[rows] = places[rows]
