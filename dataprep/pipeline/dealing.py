"""Random splits: copies go to one split, and a row stays in the split that it was dealt to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from dataprep.duplicates.copies import connect
from dataprep.errors import DataprepError, listing
from dataprep.inputs.stamps import digest_of
from dataprep.parallel.sharing import Sharing
from dataprep.pipeline.part import Part
from dataprep.pipeline.row_contents import Roles, RowContents
from dataprep.pipeline.row_keys import FileHashes, by_file_name
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.recipe.geometry import kind_of
from dataprep.recipe.sources import Derived
from dataprep.splits.assign import UNDEALT
from dataprep.splits.history import ATTACHMENT, Deal, Lock, RowIds
from dataprep.store.description import Record
from dataprep.table import Array
from dataprep.table.equality import UNPAIRED

Assign = Callable[[Array | None], Array]
"""Deals the input rows: gives each the number of its *share*, which is a split or a fold. Its
argument has the share that each row must keep, or `UNDEALT`."""


@dataclass
class History:
    """The splits that earlier builds gave the rows. `deal` adds this build's to `attachments`."""

    lock: Lock
    replaced: Record | None
    """Of the dataset that this build replaces."""
    replaced_path: Path
    file_hashes: Callable[[], FileHashes]
    trial: bool = False
    attachments: dict[str, bytes] = field(default_factory=dict)

    def deal(self, contents: RowContents, assign: Assign) -> Array:
        """The share of each input row that is dealt, in the input's order."""
        locked, earlier = self.lock.deal, None if self.trial else self._earlier()
        by_lock = self._recall(locked, contents)
        shares = assign(by_lock)
        by_dataset = self._recall(earlier, contents)
        if self.replaced and ATTACHMENT not in self.replaced.attachments and not self.trial:
            from dataprep.pipeline.stored_deal import shares_in

            by_dataset = shares_in(self.replaced_path, self.lock.rule, contents)
        kept = by_dataset if by_lock is None else by_lock
        if by_lock is not None and by_dataset is not None:
            kept = np.where(by_lock == UNDEALT, by_dataset, by_lock)
        if kept is None:
            self._refuse_unknown_rows(locked or earlier, contents)
        outdated = by_lock is not None and (by_lock != shares).any()
        outdated |= locked is not None and not contents.has(locked.content)
        if kept is not None and _moved(kept, shares):
            steadier = assign(kept)
            outdated |= (steadier != shares).any()
            shares = steadier
        if kept is not None and np.count_nonzero(np.bincount(shares)) < self._share_count:
            _require_every_share(shares, assign)
        if by_dataset is not None and (count := _moved(by_dataset, shares)):
            why = f"as {self.lock.path} says, or " * (by_lock is not None)
            note(f"{count:,} rows change their split, {why}to be with their copies or their group")
        deal = self._describe(contents, shares)
        if outdated and not self.trial:
            self.lock.write(deal.with_rows_of(locked).with_rows_of(earlier))
        self.attachments[ATTACHMENT] = deal.to_bytes()
        return shares

    @property
    def _share_count(self) -> int:
        return int(self.lock.rule.get("folds") or len(self.lock.rule["fractions"]))

    @cached_property
    def hashes_by_name(self) -> Mapping[str, str]:
        return by_file_name(self.file_hashes())

    @cached_property
    def _inputs(self) -> list[str]:
        return [
            digest_of([hash for _, hash in files])[:12] for files in self.file_hashes().values()
        ]

    def _earlier(self) -> Deal | None:
        data = self.replaced.attachments.get(ATTACHMENT) if self.replaced else None
        deal = Deal.from_bytes(data) if data else None
        return deal if deal and deal.rule == self.lock.rule and len(deal.shares) else None

    def _recall(self, deal: Deal | None, contents: RowContents) -> Array | None:
        """The share that each row had in a deal, or `UNDEALT`. None if no row was in it."""
        if deal is None:
            return None
        now = contents.basis()
        content = deal.content if contents.has(deal.content) else now[0]
        detail = deal.detail if contents.has(deal.detail) else now[1]
        places = contents.ids(content, detail).among(deal.ids)
        same_input = len(deal.dealt) == len(contents.dealt) and {*deal.inputs} & {*self._inputs}
        if same_input and (places == UNPAIRED).mean() > 0.5:
            # The recipe reads other values from the same files, so a row is known by its position.
            places = np.where(deal.dealt, np.cumsum(deal.dealt) - 1, UNPAIRED)[contents.dealt]
        elif content != deal.content and 2 * np.count_nonzero(places != UNPAIRED) < len(places):
            return None  # By other columns, a few rows match by chance.
        if (places == UNPAIRED).all():
            return None
        return np.where(places == UNPAIRED, UNDEALT, deal.shares[places])

    def _refuse_unknown_rows(self, deal: Deal | None, contents: RowContents) -> None:
        """Stop if no row of the deal was recognised, but the columns suggest that it is the same
        table."""
        if deal is None or contents.has(deal.content):
            return
        columns = [*deal.content, *deal.detail]
        dropped = [name for name in columns if not contents.has([name])]
        if 2 * len(dropped) <= len(columns):
            raise DataprepError(
                f"the rows cannot keep their splits: they were known by {listing(dropped)}, which "
                "the recipe no longer selects, and the data has changed too. For one build, add a "
                "source that selects it, with `stored: false`. To deal the rows anew, give "
                "`splits` another `seed`."
            )

    def _describe(self, contents: RowContents, shares: Array) -> Deal:
        if self.trial:  # A trial lacks most rows, so it records none.
            none = np.empty(0, np.uint64)
            ids = RowIds(none, none, none)
            return Deal(self.lock.rule, [], [], contents.by_chance, [], none > 0, ids, none)
        content, detail = contents.basis()
        ids, by_chance = contents.ids(content, detail), contents.by_chance
        return Deal(
            self.lock.rule, content, detail, by_chance, self._inputs, contents.dealt, ids, shares
        )


def _require_every_share(shares: Array, assign: Assign) -> None:
    """Stop if keeping the earlier splits empties one. The caller reports a split that is empty only
    for lack of rows."""
    if np.count_nonzero(np.bincount(shares)) < np.count_nonzero(np.bincount(assign(None))):
        raise DataprepError(
            "a split would be empty: its rows have left the data, and the others keep the splits "
            "that they had. To deal them all anew, give `splits` another `seed`."
        )


def _moved(before: Array, after: Array) -> int:
    return int(np.count_nonzero((before != UNDEALT) & (before != after)))


@dataclass(frozen=True)
class Dealer:
    """What a random split needs besides the recipe's `splits`."""

    roles: Roles = field(default_factory=Roles)
    sharing: Sharing = field(default_factory=Sharing)
    history: History | None = None
    groups: Array | None = None
    """From `dedupe`, a number for each row that stands in for the splits' `group`."""
    heeds_copies: bool = True
    file_hashes: Mapping[str, str] = field(default_factory=dict)
    """By name, where there is no `history` to give them."""

    def known_hashes(self) -> Mapping[str, str]:
        return self.history.hashes_by_name if self.history else self.file_hashes

    def contents(self, part: Part, rows: Array) -> RowContents:
        return RowContents(part, rows, self.roles, self.known_hashes, self.sharing)


def roles_in(recipe: Recipe, changed_texts: Sequence[str]) -> Roles:
    selects = {
        name: reading.select
        for name in recipe.sources
        if (reading := recipe.readings(name).get(recipe.divided or ""))
    }
    derived = {name: select for name, select in selects.items() if isinstance(select, Derived)}
    return Roles(
        labels=[name for name, source in recipe.sources.items() if source.classes],
        annotations=[name for name in selects if kind_of(recipe, name)],
        from_names=[*derived, *(n for n in selects if selects[n] in ("folder", "filename"))],
        positions=[name for name, select in derived.items() if select.origin == "row"],
        changed_texts=changed_texts,
        cut=recipe.cut_sources,
    )


def families_of(contents: RowContents) -> Array | None:
    """For each row of the input, the first that copies connect it with. None if there are none."""
    families = None
    for rows, originals in contents.copies():
        if len(rows):
            alone = np.arange(len(contents.dealt))
            families = connect(alone if families is None else families, rows, originals)
    return families
