"""What the rows of an input hold, as hashes: to find copies, and to know a row in a later build.

Files are compared by the hashes of their bytes without tags, so they are not decoded for it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from dataprep.duplicates.chance import (
    MOST_COPIES,
    WIDE_ROW,
    Content,
    are_rows_copied,
    blank_among,
    content_of,
    named_like_label,
    of_one_value,
)
from dataprep.errors import about
from dataprep.formats import Input, one_example
from dataprep.formats.decoded import Decoded
from dataprep.inputs.hashes import hashes_of_contents, hashes_of_recordings
from dataprep.parallel.sharing import Sharing
from dataprep.pipeline.part import Part
from dataprep.randomness import scramble
from dataprep.splits.history import RowIds
from dataprep.table import Array, Column, Field
from dataprep.table.blocks import apart_from_bad, as_range, indices
from dataprep.table.equality import Hashes, cell_hashes, combined, first_equal, hash_texts, hashes
from dataprep.table.summaries import summaries

_OTHERS_SAMPLED = 3


@dataclass(frozen=True)
class Roles:
    """What a recipe says of its sources, beyond their names and fields."""

    labels: Collection[str] = ()
    annotations: Collection[str] = ()
    """Masks and boxes."""
    from_names: Collection[str] = ()
    """Taken from the name or folder of a file."""
    positions: Collection[str] = ()
    """Row numbers, which change as rows come and go."""
    changed_texts: Collection[str] = ()
    """Texts that their steps may have made equal, and that are cheap to read as they now are."""
    cut: Collection[str] = ()
    """Parts of recordings. Two parts of one recording have no value in common."""

    def examples(self, part: Part) -> list[str]:
        others = {*self.labels, *self.annotations, *self.from_names, *self.positions}
        return [
            name
            for name, column in {**part.table, **part.input.sources}.items()
            if not (name in others or named_like_label(name) or column.field.classes)
        ]


@dataclass
class RowContents:
    part: Part
    rows: Array
    """The rows of the part that are dealt."""
    roles: Roles = field(default_factory=Roles)
    file_hashes: Callable[[], Mapping[str, str]] = dict
    """By name, those that are known."""
    sharing: Sharing = field(default_factory=Sharing)
    _hashed: dict[tuple[str, ...], tuple[Hashes, Array]] = field(default_factory=dict)

    @property
    def threads(self) -> int:
        return self.sharing.threads

    @cached_property
    def dealt(self) -> Array:
        """For each row of the input, whether a row that is dealt was made of it."""
        dealt = np.zeros(self.part.input.rows, bool)
        dealt[self._origins] = True
        return dealt

    @cached_property
    def copied(self) -> list[str]:
        """The sources, as they were read, in which equal examples are copies."""
        return [name for name in self._examples if self._is_copied(name)]

    @property
    def by_chance(self) -> list[str]:
        read = self.part.input.sources
        return [name for name in self._examples if name in read and name not in self.copied]

    def copies(self) -> Iterator[tuple[Array, Array]]:
        """For each source, pairs of input rows that are copies."""
        inputs = np.flatnonzero(self.dealt)
        yield from self._sharing_files(inputs)
        for name in self.copied:
            numbers, one_value = self._hash(self._parts_of(name))
            firsts = first_equal(numbers)
            repeats = np.flatnonzero(firsts != np.arange(len(firsts)))
            if (same_file := self._first_of_file(name)) is not None:
                repeats = repeats[same_file[repeats] == repeats]
            if self._is_encoded(name):
                blank = self._blank_files(name, inputs, np.unique(firsts[repeats]))
            else:
                blank = blank_among(one_value)
            repeats = repeats[~blank[firsts[repeats]]]
            yield inputs[repeats], inputs[firsts[repeats]]
        for name in self._examples:
            made = name not in self.part.input.sources
            if name in self.part.table and (made or name in self.roles.changed_texts):
                yield from self._copies_after_steps(name)
        if not self.copied and (firsts_of_rows := self._first_of_equal_rows()) is not None:
            repeats = np.flatnonzero(firsts_of_rows != np.arange(len(firsts_of_rows)))
            yield inputs[repeats], inputs[firsts_of_rows[repeats]]

    def basis(self) -> tuple[list[str], list[str]]:
        """The columns and sources that a row's content is, and those that its detail is."""
        sources, roles = self.part.input.sources, self.roles
        usable = [name for name in sources if name not in {*roles.annotations, *roles.positions}]
        main = self.copied[:1] or [name for name in usable if name in self._examples] or usable
        content = [*dict.fromkeys(each for name in main for each in self._parts_of(name))]
        cells = (
            self._parts_of(n) for n in usable if sources[n].field.shape == () or self._cells(n)
        )
        return content, [*dict.fromkeys(c for each in cells for c in each if c not in content)]

    def has(self, parts: Sequence[str]) -> bool:
        return {*parts} <= {each for n in self.part.input.sources for each in self._parts_of(n)}

    def ids(self, content: Sequence[str], detail: Sequence[str]) -> RowIds:
        """For each row of the input that is dealt."""
        return RowIds.of(self._hash(content)[0], self._hash(detail)[0], self._name_hashes)

    @cached_property
    def _origins(self) -> Array:
        return np.asarray(indices(self.part.origins)[self.rows])

    @cached_property
    def _examples(self) -> list[str]:
        return self.roles.examples(self.part)

    @cached_property
    def _name_hashes(self) -> Hashes:
        for name in self.part.input.sources:
            if (files := self._files(name)) is not None:
                return hash_texts(file if isinstance(file, str) else file.name for file in files)
        return np.empty(0, np.uint64)

    def _sharing_files(self, inputs: Array) -> Iterator[tuple[Array, Array]]:
        """Pairs of the `inputs` that name one file, or copies of one, in whichever sources."""
        number_of: dict[str, int] = {}
        by_source = {}
        for name, reading in self.part.input.readings.items():
            if reading.file_numbers is not None:
                files = reading.numbered_files
                numbers = [number_of.setdefault(file.name, len(number_of)) for file in files]
                by_source[name] = np.array(numbers)[reading.file_numbers[inputs]]
        if not by_source:
            return
        firsts = first_equal(np.concatenate([*by_source.values()]))
        repeats = np.flatnonzero(firsts != np.arange(len(firsts)))
        yield inputs[repeats % len(inputs)], inputs[firsts[repeats] % len(inputs)]
        encoded = [name for name in self.copied if name in by_source and self._is_encoded(name)]
        for one, other in combinations(encoded, 2):
            ours, theirs = (self._hash(self._parts_of(name))[0] for name in (one, other))
            _, rows, copies = np.intersect1d(ours, theirs, return_indices=True)
            renamed = by_source[one][rows] != by_source[other][copies]
            rows, copies = rows[renamed], copies[renamed]
            has_content = ~self._blank_files(one, inputs, rows)[rows]
            yield inputs[rows[has_content]], inputs[copies[has_content]]

    def _first_of_file(self, name: str) -> Array | None:
        """If rows name their files: for each that is dealt, the first that names the same."""
        reading = self.part.input.readings.get(name)
        if reading is None or reading.file_numbers is None:
            return None
        return first_equal(reading.file_numbers[self.dealt].astype(np.uint64))

    def _first_of_equal_rows(self) -> Array | None:
        """For a table of short rows, if those that are equal in every column are copies."""
        content, detail = self.basis()
        detail = [name for name in detail if name not in self.roles.from_names]
        if len(columns := [*content, *detail]) < 2:
            return None
        if _distinct(of_content := self._hash(content)[0]) == len(of_content):
            return None
        firsts = first_equal(combined([of_content, self._hash(detail)[0]]))
        rows = np.flatnonzero(firsts == np.arange(len(firsts)))

        def repeats_in_half() -> int:
            halves = columns[: len(columns) // 2], columns[len(columns) // 2 :]
            return len(rows) - max(_distinct(self._hash(half)[0][rows]) for half in halves)

        usual = np.bincount(firsts)[firsts] > MOST_COPIES
        firsts = np.where(usual, np.arange(len(firsts)), firsts)
        repeats = int(np.count_nonzero(firsts != np.arange(len(firsts))))
        return firsts if are_rows_copied(repeats, len(rows), repeats_in_half) else None

    def _is_copied(self, name: str) -> bool:
        if (column := self.part.input.sources.get(name)) is None:
            return False
        alone = len(self._examples) == 1
        joined = name in self.part.input.readings and self.part.input.readings[name].joined
        if self._is_encoded(name):
            if joined:
                return True  # However few the files are that the rows name.
            content, alone = Content.LARGE, True
        else:
            with about(f"source '{name}'"):
                content = content_of(column, alone, joined)
        if not content.can_be_copied:
            return False
        numbers, _ = self._hash(self._parts_of(name))
        return not content.is_category(_distinct(numbers), len(numbers), alone)

    def _copies_after_steps(self, name: str) -> Iterator[tuple[Array, Array]]:
        column, alone = self.part.table[name], len(self._examples) == 1
        content = content_of(column, alone)
        if not content.can_be_copied or name in self.by_chance:
            return
        hashed = _hash_rows(column, None, True, self.sharing.about("after its steps", name))
        numbers, one_value = (each[self.rows] for each in hashed)
        if not content.is_category(_distinct(numbers), len(numbers), alone):
            firsts = first_equal(numbers)
            repeats = np.flatnonzero((firsts != np.arange(len(firsts))) & ~blank_among(one_value))
            yield self._origins[repeats], self._origins[firsts[repeats]]

    def _blank_files(self, name: str, inputs: Array, repeated: Array) -> Array:
        """For each of the input rows, whether it is blank. Only the `repeated` ones are decoded."""
        blank, column = np.zeros(len(inputs), bool), self.part.table.get(name)
        if column is None or not column.seekable or not len(repeated):
            return blank

        def one_value(places: Array) -> Array:
            rows = np.flatnonzero(np.isin(self._origins, inputs[places]))
            sharing = self.sharing.about("blank", name, self.rows[rows])
            constant = summaries([[column.pick(self.rows[rows])]], of_one_value, sharing)
            with about(f"source '{name}'"):
                varied = rows[~np.concatenate([*constant])]
            return ~np.isin(inputs[places], self._origins[varied])

        blank[repeated] = one_value(repeated)
        others = np.linspace(0, len(inputs) - 1, _OTHERS_SAMPLED).astype(np.int64)
        is_content = blank[repeated].all() and one_value(others).all()
        return blank & (not is_content)

    def _is_encoded(self, name: str) -> bool:
        """Whether each example is a picture, a recording or the like, in the bytes of a file."""
        column = self.part.input.sources[name]
        if column.field.text or column.field.shape in ((), (1,)):
            return False
        return self._files(name) is not None or isinstance(self._as_read(name), Decoded)

    def _as_read(self, name: str) -> Column:
        """Before even the steps of its split."""
        reading = self.part.input.readings.get(name)
        return reading.column if reading else self.part.input.sources[name]

    def _files(self, name: str) -> Iterator[Input | str] | None:
        """The file of each input row that is dealt, or after a join or a gap, its name."""
        if (reading := self.part.input.readings.get(name)) is None:
            return None
        rows = np.flatnonzero(self.dealt) if reading.file_reading or reading.joined else None
        if rows is not None and (files := reading.files):
            return (files[row] for row in rows.tolist())
        if rows is not None and one_example(reading.format.make()):
            for behind in reading.column.file_rows()[-1:]:
                if len(behind.names) == sum(behind.sizes):
                    return (behind.names[at] for at in indices(behind.positions)[rows])
        return None

    def _cells(self, name: str) -> tuple[str, ...]:
        return _cell_names(self._as_read(name).field)

    def _parts_of(self, name: str) -> tuple[str, ...]:
        """A table's cells go by their columns, so that a recipe may take more of them later."""
        return self._cells(name) or (name,)

    def _hash(self, parts: Sequence[str]) -> tuple[Hashes, Array]:
        """For each input row that is dealt: a hash of these parts, and if they are constant."""
        if (parts := tuple(parts)) not in self._hashed:
            count = np.count_nonzero(self.dealt)
            total, one_value = np.zeros(count, np.uint64), np.ones(count, bool)
            factors = scramble(np.arange(len(parts), dtype=np.uint64), "part") | np.uint64(1)
            waiting = dict(zip(parts, factors, strict=True))
            for name in self.part.input.sources:
                weights = np.array(
                    [waiting.pop(each, 0) for each in self._parts_of(name)], np.uint64
                )
                if weights.any():
                    with about(f"source '{name}'"):
                        numbers, constant = self._weighted_sums(name, weights)
                    total += numbers
                    one_value &= constant
                    del numbers  # Before the next source's are made.
            self._hashed[parts] = scramble(total, "row"), one_value
        return self._hashed[parts]

    def _weighted_sums(self, name: str, weights: Hashes) -> tuple[Hashes, Array | bool]:
        sharing = self.sharing.about("as read", name, self.dealt, weights)
        if self._is_encoded(name) and (files := self._files(name)) is not None:
            hashes_of = hashes_of_recordings if name in self.roles.cut else hashes_of_contents
            return hash_texts(hashes_of(files, self.file_hashes(), sharing)) * weights, False
        column, count = self._as_read(name), np.count_nonzero(self.dealt)
        column = column.encoded if isinstance(column, Decoded) else column
        cells = _cell_names(column.field)
        may_be_blank = column.field.text or not 0 < len(cells) < WIDE_ROW
        picks = 2 * count < column.rows and column.seekable
        chosen = slice(None) if picks or count == column.rows else np.flatnonzero(self.dealt)
        column = column.pick(as_range(np.flatnonzero(self.dealt))) if picks else column
        sums, constant = _hash_rows(column, weights if cells else None, may_be_blank, sharing)
        if not cells:
            sums *= weights
        return sums[chosen], constant[chosen]


def _hash_rows(
    column: Column, cell_weights: Hashes | None, may_be_blank: bool, sharing: Sharing
) -> tuple[Hashes, Array]:
    """A hash of each example, or of its cells, and whether the example is constant."""
    summarise = partial(_hash_block, column.field, cell_weights, may_be_blank)
    numbers, constant = zip(*summaries([[column]], summarise, sharing), strict=True)
    return np.concatenate(numbers), np.concatenate(constant)


def _hash_block(
    field: Field, cell_weights: Hashes | None, may_be_blank: bool, block: Array
) -> tuple[Hashes, Array]:
    block, _ = apart_from_bad(block, field)
    numbers = hashes(block) if cell_weights is None else cell_hashes(block, cell_weights)
    return numbers, of_one_value(block) if may_be_blank else np.zeros(len(block), bool)


def _cell_names(field: Field) -> tuple[str, ...]:
    columns = field.columns or ()
    return columns if field.shape in ((), (len(columns),)) and field.dtype.kind != "c" else ()


def _distinct(numbers: Hashes) -> int:
    ordered = np.sort(numbers)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
