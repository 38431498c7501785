"""`append` leaves out the rows that the dataset has already, and those that would be a leak."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import xxhash

from dataprep.api.append_stretches import refuse_stretches_of
from dataprep.duplicates.chance import blank_among, content_of, of_one_value
from dataprep.errors import DataprepError, about, listing
from dataprep.parallel import cores
from dataprep.pipeline.dedupe import labels_among
from dataprep.pipeline.recall import pipeline_of
from dataprep.progress import note
from dataprep.randomness import scramble
from dataprep.splits.holdings import NAMED_FILES, unpack_holdings
from dataprep.splits.overlaps import is_held_out, trains
from dataprep.steps import TableStep
from dataprep.store.description import Description, Record
from dataprep.store.pipeline_facts import column_names, stored_pipeline
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Table
from dataprep.table.blocks import as_range, indices, rows_of
from dataprep.table.combine import Described
from dataprep.table.equality import UNPAIRED, Hashes, cell_hashes, column_hashes, combined, pair_up

_CHANCE = 1e-4
_ALWAYS_READ_BYTES = 10**9
_FEW_VALUES = 10
_RARE, _MANY_ROWS = 0.01, 30
_ALREADY = "are already in the dataset"


@dataclass(frozen=True)
class Dealt:
    """How the recipe's random split dealt the new rows. They are all compared, since it knew
    nothing of the dataset: it dealt old rows and groups anew."""

    to_split: Array
    """For each row, whether it was dealt to the split that grows."""
    movable: bool
    """Whether a row would be the same in any split."""


@dataclass(frozen=True)
class RowFacts:
    """What their recipe tells of the new rows."""

    named_files: tuple[Array, Array] | None = None
    """Rows, and the hashes of the files that they name or are cut from."""
    input_order: Array | None = None
    """The numbers that put them in the order of their input, if they may be in another."""
    dealt: Dealt | None = None
    divided: bool = False
    """Whether the recipe has other splits, whose rows are not among these."""
    weighted: bool = False
    """Whether it repeats rows on purpose."""
    repeated: Array | None = None
    """Whether the split has each of its rows already, if their series and times tell."""


class OverlapCheck:
    """Compares new rows with the dataset's, to choose those that `split` gets."""

    def __init__(self, new: Table, facts: RowFacts, split: str, stored: Stored) -> None:
        self._facts, self._dealt = facts, facts.dealt
        self._new, self._split, self._stored = new, split, stored
        self._splits = stored.description.splits
        self._in_order = np.arange(rows_of(new)) if facts.input_order is None else facts.input_order
        self._hashes = {}
        for name, column in new.items():
            with about(f"source '{name}'"):
                self._hashes[name] = _example_hashes(column)
        self.digest = xxhash.xxh3_128_hexdigest(np.sort(combined(self._hashes.values())).tobytes())
        """A hash of the new rows that does not depend on their order."""
        self._record = stored.description.record or Record("")
        self._recipe = self._record.recipe or {}
        origins = [n for n, spec in self._recipe.get("sources", {}).items() if _is_origin(spec)]
        self._compared = [name for name in new if name not in origins] or [*new]
        """Sources that hold an origin are left out: a repeated row may be in another file now."""
        group = group_of(self._recipe)
        self._group = group if group in new and stores_group(stored.description) else None
        self._old_hashes: dict[tuple[str, str], Hashes] = {}
        self._others = [name for name in self._splits if not self._shares_rows(name)]

    def share(self) -> Array:
        """The new rows that are for this split.

        A row whose group or copy is already stored follows it, wherever the random split put it.
        """
        if (dealt := self._dealt) is None:
            return np.arange(rows_of(self._new))
        old = self._repeated([self._split, *self._others], self._in_order)
        tied_here, tied_elsewhere = self._belonging([self._split]), self._belonging(self._others)
        meant = np.where(tied_here == tied_elsewhere, dealt.to_split, tied_here)
        any_old = old.any() or (self._facts.repeated is not None and self._facts.repeated.any())
        if not dealt.movable and (any_old or (meant != dealt.to_split).any()):
            raise DataprepError(
                "the recipe deals some of the dataset's rows or groups anew, and its `series`, "
                "`weight` or steps make rows for one split alone. Append only new rows, with "
                "`--set splits=`, or build the dataset again from all of them."
            )
        new = self._without(np.arange(len(old)), [(old, _ALREADY)])
        if elsewhere := np.count_nonzero(~meant[new]):
            note(f"{elsewhere:,} of the {len(new):,} new rows are left for the other splits")
        return np.asarray(new[meant[new]])

    def rows_to_add(self, among: Array) -> Array:
        if trains(self._split):
            rivals = [*filter(is_held_out, self._others)]
        else:  # Otherwise a held-out window may well look back into training.
            rivals = [*filter(trains, self._others)] if self._dealt else []
        chosen = {name: column.pick(as_range(among)) for name, column in self._new.items()}
        refuse_stretches_of(rivals, chosen, self._split, self._stored)
        ties = [*self._copying(self._others), *self._in_groups_of(self._others)]
        return self._without(among, ties if self._dealt else [*self._recurring(), *ties])

    def _without(self, among: Array, unwanted: Iterable[tuple[Array, str]]) -> Array:
        count = rows_of(self._new)
        wanted, reasons = np.isin(np.arange(count), among), []
        for applies, why in unwanted:
            if len(rows := np.flatnonzero(applies & wanted)):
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

    def _recurring(self) -> Iterator[tuple[Array, str]]:
        if (repeated := self._facts.repeated) is None:
            rows, itself = self._in_order, [self._split] * self._may_repeat_own_rows()
            if self._facts.divided:  # Other splits' rows are not expected, so they count apart.
                repeated = self._repeated(itself, rows)
                repeated |= self._repeated(self._others, rows[~repeated[rows]])
            else:
                repeated = self._repeated([*itself, *self._others], rows)
        yield repeated, _ALREADY
        if self._facts.repeated is None:
            yield self._equal_to_rows_of(self._others), "equal a row of another split"

    def _belonging(self, splits: list[str]) -> Array:
        """Whether each new row has its group in one of these splits; without groups, a copy."""
        if self._group is not None:
            ties = [rows for rows, _ in self._in_groups_of(splits)]
        else:
            ties = [self._equal_to_rows_of(splits), *(rows for rows, _ in self._copying(splits))]
        return np.asarray(np.any([np.zeros(rows_of(self._new), bool), *ties], axis=0))

    def _in_groups_of(self, splits: list[str]) -> Iterator[tuple[Array, str]]:
        if (group := self._group) and (splits := self._having(splits, [group])):
            held = np.isin(self._hashes[group], self._in_splits(splits, [group]))
            yield held, f"have a value of '{group}' that belongs to {listing(splits)}"

    def _copying(self, splits: list[str]) -> Iterator[tuple[Array, str]]:
        """The rows that share a file or an example with one of these splits."""
        if self._recipe.get("copies") == "ignore":
            return
        if self._facts.named_files is not None:
            rows, hashes = self._facts.named_files
            for name, held in unpack_holdings(self._record.attachments.get(NAMED_FILES)).items():
                if name in splits:
                    naming = np.isin(np.arange(rows_of(self._new)), rows[np.isin(hashes, held)])
                    yield naming, f"name a file that belongs to '{name}'"
        if self._facts.repeated is not None:
            return  # Each example is known by its series and time, whatever its values.
        labels = labels_among(self._new, ())
        examples = [name for name in self._compared if name not in labels]
        for source in filterfalse(self._is_window, examples):
            if (copied := self._copied(splits, source, alone=len(examples) == 1)) is not None:
                yield copied, f"have a copy of their '{source}' in another split"

    def _is_window(self, source: str) -> bool:
        """Equal windows are no copies: one quiet night looks like another."""
        fitted = pipeline_of(self._stored.description).sources.get(source)
        return bool(fitted and any(isinstance(s, TableStep) and s.reach for s in fitted.steps))

    def _repeated(self, splits: list[str], rows: Array) -> Array:
        """Whether each new row is one of `rows` that the splits have. Of equal rows, the first are.

        Short rows may be equal by chance, so they count only if there are too many for that, as
        when a table is appended again after it has grown.
        """
        repeated = np.zeros(rows_of(self._new), bool)
        if (splits := self._having(splits, self._new)) and len(rows):
            old = self._in_splits(splits, self._compared, without_input=True)
            new, places = self._new_rows()[rows], np.arange(len(rows))
            if self._facts.weighted:
                old, (new, places) = np.unique(old), np.unique(new, return_inverse=True)
            paired = pair_up(new, old) != UNPAIRED
            repeated[rows] = paired[places] & _is_beyond_chance(int(paired.sum()), len(new), old)
        return repeated

    def _equal_to_rows_of(self, splits: list[str]) -> Array:
        """Where rows hardly ever repeat, even one that another split has is a leak."""
        new = self._new_rows()
        # The same rows are counted for every split of a deal, so that all their appends agree.
        counted = [self._split, *self._others] if self._dealt else splits
        if splits := self._having(splits, self._new):
            old = self._in_splits(self._having(counted, self._new), self._compared, True)
            repeats = sum(len(each) - len(np.unique(each)) for each in (old, new))
            if repeats <= _RARE * (len(old) + len(new)) and len(old) + len(new) >= _MANY_ROWS:
                return np.isin(new, self._in_splits(splits, self._compared, True))
        return np.zeros(len(new), bool)

    def _copied(self, splits: list[str], source: str, alone: bool) -> Array | None:
        """Whether each new row's `source` has a copy in the splits, by a random split's rule."""
        if not (splits := self._having(splits, [source])):
            return None
        description, column = self._stored.description, self._stored.column(source)
        names = column_names(stored_pipeline(description), description.fields).get(source)
        content = content_of(Described(column, column.field.replace(columns=names)), alone)
        if not content.can_be_copied:
            return None
        old, new = self._in_splits(splits, [source]), self._hashes[source]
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
            firsts.append(_example_hashes(self._stored.column(source).pick(starts)))
        return bool(np.isin(combined(firsts), self._new_rows()).any())

    def _new_rows(self) -> Hashes:
        return combined(self._hashes[name] for name in self._compared)

    def _in_splits(
        self, splits: list[str], sources: list[str], without_input: bool = False
    ) -> Hashes:
        """A hash for each row of these splits, once even if several have it."""
        for source in sources:  # A shard is opened once for all the sources that it knows of.
            self._stored.column(source)
        hashes = [combined(self._hashes_of(name, source) for source in sources) for name in splits]
        numbers = np.concatenate([indices(self._splits[name][sources[0]]) for name in splits])
        firsts = np.unique(numbers, return_index=True)[1]
        if without_input and self._dealt:
            firsts = firsts[~np.concatenate([*map(self._is_of_input, splits)])[firsts]]
        return np.asarray(np.concatenate(hashes)[firsts])

    def _is_of_input(self, split: str) -> Array:
        """For each stored row of a split, whether an append of this same input added it."""
        appends = [each for each in self._record.appended if each["split"] == split]
        sizes = [each["rows"] for each in appends]
        built = len(next(iter(self._splits[split].values()))) - sum(sizes)
        same = [each.get("digest") == self.digest for each in appends]
        return np.repeat([False, *same], [built, *sizes])

    def _hashes_of(self, split: str, source: str) -> Hashes:
        if (key := (split, source)) not in self._old_hashes:
            rows = as_range(indices(self._splits[split][source]))
            column = self._stored.column(source).pick(rows)
            self._old_hashes[key] = _example_hashes(column)
        return self._old_hashes[key]

    def _having(self, splits: list[str], sources: Iterable[str]) -> list[str]:
        return [name for name in splits if self._splits[name].keys() >= {*sources}]

    def _shares_rows(self, other: str) -> bool:
        """Whether the split that grows overlaps another, as `train` does `trainval`."""
        for source, rows in self._splits[self._split].items():
            theirs = indices(self._splits[other].get(source, range(0)))
            if ((rows[0] <= theirs) & (theirs <= rows[-1])).any():
                return True
        return False


def _example_hashes(column: Column) -> Hashes:
    """A row of words and numbers is stored as text, in which one format writes 22 for 22.0."""
    field = column.field
    if not (field.text and len(field.shape) == 1 and not field.ragged):
        return column_hashes(column, cores())
    weights = scramble(np.arange(*field.fixed_shape, dtype=np.uint64), "cell") | np.uint64(1)
    blocks = [cell_hashes(block, weights) for block in column.blocks(cores())]
    return np.concatenate([np.empty(0, np.uint64), *blocks])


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


def stores_group(description: Description) -> bool:
    """Not if it went through a step that learnt, which may give all new values one id."""
    group = group_of((description.record and description.record.recipe) or {})
    return any(name == group and not field.learned for name, field in description.fields.items())
