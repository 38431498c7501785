"""The `dedupe` stage. Unlike other table steps, it looks at all the splits at once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, product

import numpy as np

from dataprep.duplicates.chance import named_like_label
from dataprep.duplicates.copies import find_copies, find_families, merge_groups
from dataprep.duplicates.index import Index, read_index, require_comparable
from dataprep.duplicates.matches import NO_ROW
from dataprep.duplicates.record import Deduplication, Dropped, announce, warn_of_labels
from dataprep.errors import DataprepError, about, choices
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.recipe.combinations import losing_split
from dataprep.recipe.dedupe import Dedupe
from dataprep.splits.segments import Segment
from dataprep.table import Array, Table
from dataprep.table.blocks import as_range, indices, rows_of
from dataprep.table.equality import codes, column_hashes
from dataprep.table.spiller import Spiller


@dataclass(frozen=True)
class Comparison:
    """The rows of some tables, numbered one after another, and which of them are copies."""

    tables: Sequence[Table]
    by: list[str]
    index: Index
    spiller: Spiller

    @classmethod
    def of(
        cls, tables: Sequence[Table], by: list[str], near: bool | float, spiller: Spiller
    ) -> "Comparison":
        sources = [[table[source] for table in tables] for source in by]
        return cls(tables, by, read_index(sources, near, spiller.sharing), spiller)

    @property
    def threshold(self) -> float | None:
        return None if self.index.sketches is None else self.index.threshold

    def copies_in_last(self, labels: Collection[str]) -> tuple[Array, list[Dropped]]:
        """The rows to drop from the last table, and what each is a copy of."""
        protected = sum(map(rows_of, self.tables[:-1]))
        originals = find_copies(self.index, protected)
        rows = np.flatnonzero(originals.rows != NO_ROW)
        others, similarity = originals.rows[rows], originals.similarity[rows].round(4).tolist()
        differ = self.labels_differ(rows, others, labels).tolist()
        dropped = map(Dropped, self.places(rows), self.places(others), similarity, differ)
        return rows - protected, list(dropped)

    def places(self, rows: Array) -> list[str]:
        columns = [table[self.by[0]] for table in self.tables]
        numbers, table_rows = self.locate(rows)
        return [
            columns[n].origin(row)
            for n, row in zip(numbers.tolist(), table_rows.tolist(), strict=True)
        ]

    def labels_differ(self, rows: Array, others: Array, labels: Collection[str]) -> Array:
        wanted, inverse = np.unique([rows, others], return_inverse=True)
        first, second = inverse.reshape(2, -1)
        numbers, table_rows = self.locate(wanted)
        differ = np.zeros(len(rows), bool)
        for label in labels:
            hashes, known = np.zeros(len(wanted), np.uint64), np.zeros(len(wanted), bool)
            for number, table in enumerate(self.tables):
                if label in table and (here := numbers == number).any():
                    column = self.spiller.seekable(table[label]).pick(table_rows[here])
                    hashes[here], known[here] = column_hashes(column), True
            differ |= known[first] & known[second] & (hashes[first] != hashes[second])
        return differ

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """Each row's table, and its number there."""
        starts = np.array([*accumulate(map(rows_of, self.tables), initial=0)])
        numbers = starts.searchsorted(rows, "right") - 1
        return numbers, rows - starts[numbers]


def require_sources(dedupe: Dedupe, parts: Mapping[str, Part]) -> None:
    """Refuse a source that `dedupe` cannot compare, before any example is read for it."""
    with about("dedupe"):
        for part, name in product(parts.values(), dedupe.by):
            if name not in part.table:
                raise DataprepError(f"'{name}' is no source. {choices(name, part.table)}")
            if dedupe.near:
                require_comparable(name, part.table[name].field)


def labels_among(
    table: Table, by: Collection[str], with_classes: Collection[str] = ()
) -> list[str]:
    """The sources that are most likely what a model is to predict."""
    names = [name for name in table if name not in by]
    classified = [name for name in names if name in with_classes or table[name].field.classes]
    return [name for name in names if named_like_label(name)] or classified


def _labels(dedupe: Dedupe, fitting: Fitting) -> list[str]:
    table = {name: column for p in fitting.parts.values() for name, column in p.table.items()}
    classified = [name for name, fit in fitting.sources.items() if fit.spec.classes]
    return labels_among(table, dedupe.by, classified)


def drop_copies(
    recipe: Recipe, dedupe: Dedupe, fitting: Fitting, spiller: Spiller
) -> Deduplication:
    """Only the training split loses rows."""
    parts, split, labels = fitting.parts, losing_split(recipe), _labels(dedupe, fitting)
    assert split is not None
    segments = fitting.segments or [Segment(n, range(p.rows), (n,)) for n, p in parts.items()]
    training = [each for each in segments if each.splits == (split,)]
    protected = [each for each in segments if each.splits not in ((), (split,)) and len(each.rows)]
    name = next(each.part for each in segments if split in each.splits)
    rows = np.sort(np.concatenate([np.empty(0, np.int64), *(indices(s.rows) for s in training)]))
    if not len(rows):
        return Deduplication(dedupe.by, None, dedupe.keep, [])
    tables = [
        _pick(parts[each.part], each, [*dedupe.by, *labels], spiller)
        for each in [*protected, Segment(name, as_range(rows), (split,))]
    ]
    comparison = Comparison.of(tables, dedupe.by, dedupe.near, spiller)
    copies, dropped = comparison.copies_in_last(labels)
    if len(copies) == len(rows):
        raise DataprepError(
            f"dedupe: every row of '{split}' is a copy of a row in another split, as "
            f"{dropped[0].row} is of {dropped[0].copy_of}"
        )
    announce(dropped, f"the {len(rows):,} rows" + (f" of '{split}'" if protected else ""))
    fitting.leave_out(name, rows[copies].tolist(), {})
    return Deduplication(dedupe.by, comparison.threshold, dedupe.keep, dropped)


def group_copies(
    recipe: Recipe, dedupe: Dedupe, fitting: Fitting, spiller: Spiller
) -> tuple[Array, Deduplication]:
    """A number for each row, shared by those that have to be in one split."""
    assert recipe.splits is not None and recipe.divided is not None
    part, group = fitting.parts[recipe.divided], recipe.splits.group
    labels = _labels(dedupe, fitting)
    comparison = Comparison.of([part.table], dedupe.by, dedupe.near, spiller)
    families = find_families(comparison.index)
    copies = np.flatnonzero(families != np.arange(part.rows))
    sizes = np.bincount(families)
    if len(copies):
        note(
            f"dedupe keeps {sizes[sizes > 1].sum():,} rows together with their copies; "
            f"the largest family has {sizes.max():,}"
        )
    differing = copies[comparison.labels_differ(copies, families[copies], labels)]
    places = comparison.places(differing), comparison.places(families[differing])
    warn_of_labels([*zip(*places, strict=True)])
    if group is not None and group not in part.table:
        raise DataprepError(f"the group '{group}' is no source")
    groups = [] if group is None else [codes(part.table[group], group)]
    merged = merge_groups(families, indices(part.origins), *groups)
    return merged, Deduplication(dedupe.by, comparison.threshold, dedupe.keep, [])


def _pick(part: Part, segment: Segment, sources: Collection[str], spiller: Spiller) -> Table:
    present = (name for name in sources if name in part.table)
    return {name: spiller.seekable(part.table[name]).pick(segment.rows) for name in present}
