"""A pipeline while it is being fitted: the tables, how far each source has come, and the splits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from dataprep.errors import DataprepError, about, choices
from dataprep.inputs.input_table import Inputs
from dataprep.pipeline.choose import unsplittable
from dataprep.pipeline.divide import divide, training_split
from dataprep.pipeline.fitted import FittedSource, Pipeline
from dataprep.pipeline.part import Part
from dataprep.pipeline.series import SeriesRows
from dataprep.pipeline.source_fit import Columns, SourceFit, Stage, require_sensible_size
from dataprep.recipe import Recipe
from dataprep.recipe.geometry import with_geometry
from dataprep.recipe.sources import SourceSpec
from dataprep.recipe.splits import Splits
from dataprep.splits.segments import Segment, following, one_a_split, without
from dataprep.steps import Context, Outcome, TableStep, name_of
from dataprep.steps.sort import Sort
from dataprep.table import Array, Column, InMemory, Reject, Rows, fail
from dataprep.table.blocks import as_range
from dataprep.table.combine import Rejecting
from dataprep.table.spiller import Spiller

_GROUP = "group/{}"
"""A source as it was when the splits were made: a step that learns could merge its values."""


class Fitting:
    """Each method is a stage. `plan` calls them in their order."""

    def __init__(
        self, recipe: Recipe, parts: Inputs, spiller: Spiller, known: Pipeline | None
    ) -> None:
        self._recipe, self._spiller, self._known = recipe, spiller, known
        self.parts = {name: Part.of(table) for name, table in parts.items()}
        specs = with_geometry(recipe)
        self.sources = {name: self._start(name, spec) for name, spec in specs.items()}
        self.removed: dict[str, SourceFit] = {}
        """The sources that the recipe's `steps` did not pass on."""
        self.rewritten_by: defaultdict[str, list[TableStep]] = defaultdict(list)
        """For each source, the table steps that have given it new values."""
        self.segments: list[Segment] = []
        """Empty until the splits are made."""
        self._bad: dict[str, dict[int, str]] = {}
        self._skipped: dict[str, list[tuple[int, str]]] = {name: [] for name in parts}

    @property
    def skipped(self) -> list[str]:
        """Why each bad example was left out, in the input's order."""
        return [why for found in self._skipped.values() for _, why in sorted(found)]

    def columns(self, source: str) -> Columns:
        return {name: p.table[source] for name, p in self.parts.items() if source in p.table}

    def advance(self, final: bool = True) -> None:
        """Take every source as far as it can go, running the table steps that they come to."""
        training = self._training if self.segments else None
        spiller = self._spiller
        stage = Stage(
            spiller.work.reject, spiller.threads, final, training, self._as_read, spiller.seekable
        )
        while True:
            for name, fit in self.sources.items():
                self.sources[name], columns = fit.advance(self.columns(name), stage)
                self.replace(name, columns)
            if not (steps := self._next_table_steps()):
                return
            with about(f"source '{next(iter(steps))}'"):
                self.run(next(iter(steps.values())), steps)
            for name, step in steps.items():
                self.sources[name] = self.sources[name].past(step)

    def run(self, step: TableStep, sources: Mapping[str, TableStep] | None = None) -> None:
        """Run a table step of these sources, or else of the recipe, on every part."""
        if step.needs_splits:
            self._make_a_part_of_each_split()
        stored = {name for name, fit in self.sources.items() if fit.spec.stored}
        if step.for_every_source and (added := sorted(stored - set(sources or ()))):
            raise DataprepError(
                f"every stored source needs the {name_of(step)} step, but the recipe's own steps "
                f"add '{added[0]}'"
            )
        made: set[str] = set()
        for name, part in self.parts.items():
            neighbours = partial(self._neighbours, part, step, sources or {})
            as_read = partial(part.as_read, spiller=self._spiller)
            with about(name_of(step)):
                outcome = step.run(
                    part.table, Context(name, sources or {}, self._spiller, neighbours, as_read)
                )
                for source, column in outcome.columns.items():
                    require_sensible_size(column.field, part.table.get(source, column).field)
            made |= outcome.columns.keys()
            unstored = {n for n, fit in self.sources.items() if not fit.spec.stored}
            self._take(name, replace(outcome, removed={*outcome.removed} - unstored))
        for source in made:
            self.rewritten_by[source].append(step)
        self._count_sources(made if step.changes_values else set())

    def sort(self, step: Sort) -> None:
        before = dict(self.parts)
        self.run(step)
        for name, part in before.items():
            kept = partial(part.as_read, spiller=self._spiller)
            order = partial(step.order_with_dropped, part.input.named, kept, self._spiller)
            self.parts[name] = replace(self.parts[name], sorted_order=cache(order))

    def reject_bad_examples(self, reject: Reject) -> None:
        """Those that reading let through, in case `where` would drop them."""
        for name in self.sources:
            self.replace(name, {p: Rejecting(c, reject) for p, c in self.columns(name).items()})

    def find_bad_examples(self, sources: Iterable[str] | None = None) -> None:
        """Read every example once, to learn which are bad before any is counted or split."""
        for source in sources or self.sources:
            for name, column in self.columns(source).items():
                screened, reasons = self._spiller.screen(column, f"reading {source}")
                self.replace(source, {name: screened})
                bad = self._bad[name] = reasons | self._bad.get(name, {})
                if len(bad) == column.rows:
                    raise DataprepError(f"every example is bad. The first: {bad[0]}")
        if (splits := self._recipe.splits) and (divided := self._recipe.divided):
            self._bad[divided] = unsplittable(splits, self.parts[divided]) | self._bad[divided]

    def leave_out_bad_examples(self) -> None:
        for name in self.parts:
            self.leave_out(name, [], self._bad.pop(name, {}))

    def split(self, copies: Array | None = None) -> None:
        """From here on the rows are counted, so a bad example can no longer be skipped.

        `copies` has a number for each row to divide. Rows that share one stay in one split.
        """
        recipe = self._recipe
        self._keep_groups()
        for name, part in self.parts.items():
            bad = self._bad.pop(name, {})
            (valid,) = without([Segment(name, range(part.rows), (name,))], {name: bad})
            if recipe.splits is not None and name == recipe.divided:
                self.segments += self._divide(recipe.splits, name, valid.rows, copies)
            else:
                self.segments.append(valid)
            self.leave_out(name, [], bad)
        self._spiller = replace(self._spiller, work=replace(self._spiller.work, reject=fail))

    def allow_any_order(self, parts: set[str]) -> None:
        """Spill the columns of these parts that can only be read forward."""
        for source, fit in self.sources.items():
            wanted = {
                p: c for p, c in self.columns(source).items() if p in parts and fit.spec.stored
            }
            self.replace(source, {p: self._spiller.seekable(c) for p, c in wanted.items()})

    def _start(self, name: str, spec: SourceSpec) -> SourceFit:
        known: FittedSource | None = None
        if self._known is not None and (spec.stored or name in self._known.sources):
            known = self._known.sources.get(name)
            if known is None and (spec.classes == "auto" or any(s.must_learn for s in spec.steps)):
                raise DataprepError(
                    f"the dataset has no source '{name}' to take classes or figures from. "
                    f"{choices(name, self._known.sources)}"
                )
        return SourceFit.start(name, spec, self.columns(name), known)

    def replace(self, source: str, columns: Columns) -> None:
        for name, column in columns.items():
            self.parts[name] = self.parts[name].with_columns({source: column})

    def _divide(
        self, splits: Splits, name: str, valid: Rows, copies: Array | None
    ) -> list[Segment]:
        part = self.parts[name]
        if copies is not None:
            group = "copies" if splits.group is None else f"copies and {splits.group}"
            part = part.with_columns({group: InMemory(copies)})
            splits = splits.model_copy(update={"group": group})
        return divide(splits, name, part, valid)

    def leave_out(self, name: str, dropped: list[int], bad: Mapping[int, str]) -> None:
        if dropped or bad:
            staying = np.delete(np.arange(self.parts[name].rows), [*dropped, *bad])
            self._take(name, Outcome(as_range(staying), bad=bad))

    def _take(self, name: str, outcome: Outcome) -> None:
        """Move a part, and its splits, on to the rows of an outcome."""
        part = self.parts[name]
        if outcome.bad:
            self._skipped[name] += [(int(part.origins[r]), why) for r, why in outcome.bad.items()]
        self.parts[name] = part.after(outcome, self._spiller)
        self.segments = [
            following(segment, outcome.origins, part.rows) if segment.part == name else segment
            for segment in self.segments
        ]

    def _count_sources(self, computed: set[str]) -> None:
        """After a table step, which may have added and removed some."""
        names = dict.fromkeys(n for part in self.parts.values() for n in part.table if "/" not in n)
        self.removed |= {n: fit for n, fit in self.sources.items() if n not in names}
        self.sources = {n: self.sources.get(n) or self._start(n, SourceSpec()) for n in names}
        for name in computed:  # The type that the step gave is the one that it meant.
            self.sources[name] = replace(self.sources[name], fits_float32=False)

    def _next_table_steps(self) -> dict[str, TableStep]:
        """The table step that can run now, as each of the sources that it is for has it."""
        reached = {n: fit.table_step for n, fit in self.sources.items() if fit.table_step}
        for name, step in sorted(reached.items(), key=lambda each: each[1].joint):
            if not step.joint and (self.segments or not step.needs_splits):
                return {name: step}
            sharing = [n for n, f in self.sources.items() if type(step) in map(type, f.waiting)]
            all_there = all(type(reached.get(other)) is type(step) for other in sharing)
            if all_there and (self.segments or not step.needs_splits):
                return {other: reached[other] for other in sharing}
        if reached and self.segments:
            kinds = " and ".join(sorted({name_of(step) for step in reached.values()}))
            raise DataprepError(f"every source has to have {kinds} in the same order")
        return {}

    def _make_a_part_of_each_split(self) -> None:
        parts = {}
        for segment in one_a_split(self.segments):
            rows = segment.rows if isinstance(segment.rows, range) else np.sort(segment.rows)
            parts[segment.splits[0]] = self.parts[segment.part].pick(rows, self._spiller)
        self.parts = parts
        self.segments = [Segment(name, range(part.rows), (name,)) for name, part in parts.items()]

    def _keep_groups(self) -> None:
        waiting = (step for fit in self.sources.values() for step in fit.waiting)
        if steps := [step for step in waiting if isinstance(step, TableStep) and step.needs_splits]:
            for group in self._groups(steps):
                if group not in self.sources:
                    raise DataprepError(f"'{group}' is no source. {choices(group, self.sources)}")
                self.replace(_GROUP.format(group), self.columns(group))

    def _groups(self, steps: list[TableStep]) -> list[str]:
        splits = self._recipe.splits
        named = [
            splits and splits.kept_together,
            *(group for step in steps for group in step.groups),
        ]
        return [name for name in dict.fromkeys(named) if isinstance(name, str)]

    def _neighbours(self, part: Part, step: TableStep, sources: Mapping[str, TableStep]) -> Array:
        names = self._groups([step, *sources.values()])
        columns = ((g, part.table.get(_GROUP.format(g), part.table.get(g))) for g in names)
        groups = {name: column for name, column in columns if column is not None}
        return SeriesRows(self._recipe, part, groups, sources, self._spiller).neighbours()

    def _as_read(self, source: str) -> Columns:
        """For each present row, the source's value before its steps."""
        return {
            name: self._spiller.seekable(part.input.sources[source]).pick(part.origins)
            for name, part in self.parts.items()
            if source in part.input.sources
        }

    def _training(self, columns: Columns) -> Iterator[Column]:
        """In the input's order, so that shuffling does not change a sum's last digit."""
        split = training_split(self._recipe, self.segments)
        for segment in self.segments:
            if split in segment.splits and segment.part in columns:
                column = columns[segment.part]
                whole = isinstance(segment.rows, range)
                yield (column if whole else self._spiller.seekable(column)).pick(segment.rows)
