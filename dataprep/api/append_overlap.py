"""`append` leaves out the rows that the dataset has already, and those that would be a leak."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import xxhash

from dataprep.api.append_stretches import refuse_held_out_stretches
from dataprep.duplicates.chance import blank_among, content_of, of_one_value
from dataprep.errors import DataprepError, about, listing
from dataprep.parallel import cores
from dataprep.pipeline.dedupe import labels_among
from dataprep.progress import note
from dataprep.splits.holdings import NAMED_FILES, unpack_holdings
from dataprep.splits.overlaps import is_held_out, trains
from dataprep.store.column_names import column_names, stored_pipeline
from dataprep.store.reader import Stored
from dataprep.table import Array, Table
from dataprep.table.blocks import as_range, indices, rows_of
from dataprep.table.combine import Described
from dataprep.table.equality import UNPAIRED, Hashes, column_hashes, combined, pair_up

_CHANCE = 1e-4
_ALWAYS_READ_BYTES = 10**9
_FEW_VALUES = 10
_RARE, _MANY_ROWS = 0.01, 30


class OverlapCheck:
    """Compares the rows that are meant for `split` with the dataset's."""

    def __init__(
        self,
        new: Table,
        split: str,
        stored: Stored,
        named_files: tuple[Array, Array] | None,
        repeated: Array | None,
    ) -> None:
        """`named_files` has rows of `new`, and the hashes of the files that they name. `repeated`
        says which rows the split has already, if that is known without comparing their values."""
        self._named_files, self._known_repeats = named_files, repeated
        self._new, self._split, self._stored = new, split, stored
        self._splits = stored.description.splits
        self._hashes = {}
        for name, column in new.items():
            with about(f"source '{name}'"):
                self._hashes[name] = column_hashes(column, cores())
        self.digest = xxhash.xxh3_128_hexdigest(np.sort(combined(self._hashes.values())).tobytes())
        """Of the new rows, in whatever order."""
        record = stored.description.record
        self._recipe = (record and record.recipe) or {}
        origins = [n for n, spec in self._recipe.get("sources", {}).items() if _is_origin(spec)]
        self._compared = [name for name in new if name not in origins] or [*new]
        """A row that comes again may be in another file, or further down."""
        self._old_hashes: dict[tuple[str, str], Hashes] = {}
        self._others = [name for name in self._splits if not self._shares_rows(name)]

    def rows_to_add(self, among: Array) -> Array:
        if trains(self._split):
            held_out = [*filter(is_held_out, self._others)]
            refuse_held_out_stretches(self._new, self._split, held_out, self._stored)
        count = rows_of(self._new)
        wanted, reasons = np.isin(np.arange(count), among), []
        for unwanted, why in self._unwanted():
            if len(rows := np.flatnonzero(unwanted & wanted)):
                first = next(iter(self._new.values())).origin(int(rows[0]))
                reasons.append(f"{len(rows):,} of the {count:,} rows {why} (the first: {first})")
                wanted[rows] = False
        if reasons and not wanted.any():
            raise DataprepError(
                f"no row is left to append: {'; '.join(reasons)}. To add them all the same, pass "
                "--force (force=True in Python)."
            )
        for reason in reasons:
            note(f"{reason}, so they are left out")
        return np.flatnonzero(wanted)

    def _unwanted(self) -> Iterator[tuple[Array, str]]:
        recipe = self._recipe
        if (repeated := self._known_repeats) is None:
            itself = [self._split] if self._may_repeat_own_rows() else []
            repeated = self._repeated([*itself, *self._others])
        yield repeated, "are already in the dataset"
        yield self._in_other_splits(), "equal a row of another split"
        labels = labels_among(self._new, ())
        examples = [name for name in self._compared if name not in labels]
        keeps_copies_apart = recipe.get("splits", {}).get("copies") != "ignore"
        if keeps_copies_apart:
            yield from self._naming_files_of_others()
        for source in examples if keeps_copies_apart else ():
            if (copied := self._copied(source, alone=len(examples) == 1)) is not None:
                yield copied, f"have a copy of their '{source}' in another split"
        if (group := group_of(recipe)) and group in self._new and (others := self._having(group)):
            held = np.isin(self._hashes[group], self._in_splits(others, [group]))
            yield held, f"have a value of '{group}' that belongs to {listing(others)}"

    def _naming_files_of_others(self) -> Iterator[tuple[Array, str]]:
        if self._named_files is None or (record := self._stored.description.record) is None:
            return
        rows, hashes = self._named_files
        for other, theirs in unpack_holdings(record.attachments.get(NAMED_FILES)).items():
            if other in self._others:
                naming = np.isin(np.arange(rows_of(self._new)), rows[np.isin(hashes, theirs)])
                yield naming, f"name a file that belongs to '{other}'"

    def _repeated(self, splits: list[str]) -> Array:
        """Short rows may be equal by chance, so they count only if there are too many for that,
        as when a table is appended again after it has grown."""
        new = self._new_rows()
        splits = [name for name in splits if self._splits[name].keys() >= self._new.keys()]
        if not splits:
            return np.zeros(len(new), bool)
        old = self._in_splits(splits, self._compared)
        paired = pair_up(new, old) != UNPAIRED
        return np.asarray(paired & _is_beyond_chance(int(paired.sum()), len(new), old))

    def _in_other_splits(self) -> Array:
        """Where rows hardly ever repeat, even one that another split has is a leak."""
        new = self._new_rows()
        if splits := [n for n in self._others if self._splits[n].keys() >= self._new.keys()]:
            old = self._in_splits(splits, self._compared)
            repeats = sum(len(each) - len(np.unique(each)) for each in (old, new))
            if repeats <= _RARE * (len(old) + len(new)) and len(old) + len(new) >= _MANY_ROWS:
                return np.isin(new, old)
        return np.zeros(len(new), bool)

    def _copied(self, source: str, alone: bool) -> Array | None:
        """As a random split goes by: equal pictures and sentences, unless they are blank."""
        if not (others := self._having(source)):
            return None
        description, column = self._stored.description, self._stored.column(source)
        names = column_names(stored_pipeline(description), description.fields).get(source)
        content = content_of(Described(column, column.field.replace(columns=names)), alone)
        if not content.can_be_copied:
            return None
        old, new = self._in_splits(others, [source]), self._hashes[source]
        both = np.concatenate([old, new])
        copied = np.isin(new, old)
        if not copied.any() or content.is_category(len(np.unique(both)), len(both), alone):
            return None
        one_value = np.concatenate([*map(of_one_value, self._new[source].blocks(cores()))])
        return np.asarray(copied & ~blank_among(one_value))

    def _may_repeat_own_rows(self) -> bool:
        """A large dataset is not read for every few rows. An input that is appended again would
        bring back the first row of some shard."""
        manifest = self._stored.description.manifest
        assert manifest is not None
        if sum(manifest.sizes.values()) <= _ALWAYS_READ_BYTES:
            return True
        firsts = []
        for source in self._compared:
            starts = np.cumsum([0, *(rows for _, rows in manifest.sources[source])])
            rows = self._splits[self._split][source]
            starts = starts[(rows[0] <= starts) & (starts <= rows[-1])]
            firsts.append(column_hashes(self._stored.column(source).pick(starts)))
        return bool(np.isin(combined(firsts), self._new_rows()).any())

    def _new_rows(self) -> Hashes:
        return combined(self._hashes[name] for name in self._compared)

    def _in_splits(self, splits: list[str], sources: list[str]) -> Hashes:
        """A hash for each row of these splits, once even if several have it."""
        hashes = [combined(self._hashes_of(name, source) for source in sources) for name in splits]
        numbers = np.concatenate([indices(self._splits[name][sources[0]]) for name in splits])
        return np.asarray(np.concatenate(hashes)[np.unique(numbers, return_index=True)[1]])

    def _hashes_of(self, split: str, source: str) -> Hashes:
        if (key := (split, source)) not in self._old_hashes:
            rows = as_range(indices(self._splits[split][source]))
            column = self._stored.column(source).pick(rows)
            self._old_hashes[key] = column_hashes(column, cores())
        return self._old_hashes[key]

    def _having(self, source: str) -> list[str]:
        return [name for name in self._others if source in self._splits[name]]

    def _shares_rows(self, other: str) -> bool:
        """As `trainval` does with `train`."""
        for source, rows in self._splits[self._split].items():
            theirs = indices(self._splits[other].get(source, range(0)))
            if ((rows[0] <= theirs) & (theirs <= rows[-1])).any():
                return True
        return False


def _is_origin(spec: object) -> bool:
    select = spec.get("select") if isinstance(spec, Mapping) else None
    return isinstance(select, Mapping) and "origin" in select


def _is_beyond_chance(matches: int, new_rows: int, old: Hashes) -> bool:
    """A fresh row equals an old one about as often as the old ones equal each other (Good and
    Turing). Chernoff's bound then says how unlikely so many matches are."""
    _, counts = np.unique(old, return_counts=True)
    if matches == len(old) >= new_rows / 2 and len(counts) >= _FEW_VALUES:
        return True  # Each row has come back, however often the rows repeat.
    expected, observed = 1 - np.count_nonzero(counts == 1) / (len(old) + 1), matches / new_rows
    if observed <= expected:
        return False
    shares = ((observed, expected), (1 - observed, 1 - expected))
    divergence = sum(share * math.log(share / usual) for share, usual in shares if share)
    return math.exp(-new_rows * divergence) < _CHANCE


def group_of(recipe: Mapping[str, Mapping[str, str]]) -> str | None:
    """The source whose values a dataset's stored recipe kept within one split."""
    splits = recipe.get("splits", {})
    return splits.get("group") or splits.get("key") or splits.get("by")
