"""Runs a build's steps: each is fitted when it is reached, and the rows are split on the way."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.inputs.input_table import Inputs, InputTable
from dataprep.pipeline import tasks
from dataprep.pipeline.agreement import ALLOW_DIFFERENCES
from dataprep.pipeline.choose import unsplittable
from dataprep.pipeline.dealing import Dealer
from dataprep.pipeline.divide import divide, training_split
from dataprep.pipeline.fitted import (
    FittedSource,
    Like,
    learnt,
    require_storable,
    with_fitted_parameters,
)
from dataprep.pipeline.part import Part
from dataprep.pipeline.run import Columns, Run
from dataprep.pipeline.tasks import RECIPE, Task
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.recipe.model import WHOLE
from dataprep.recipe.sources import SourceSpec, serialise_step
from dataprep.splits.overlaps import trains
from dataprep.splits.segments import (
    Segment,
    following,
    growing_among,
    one_a_split,
    training_among,
    with_rows_before,
    without,
)
from dataprep.steps import AnyStep, Outcome, TableStep, name_of
from dataprep.steps.step import Setting, Stage
from dataprep.steps.training import Training
from dataprep.table import Array, Column, Rows, Table, Workspace, fail
from dataprep.table.blocks import as_range
from dataprep.table.rows import as_array
from dataprep.table.spiller import Spiller


@dataclass
class SourceFit:
    """The steps that one source has taken so far."""

    spec: SourceSpec
    known: FittedSource | None = None
    """The same source in another dataset, which lends its classes and fitted parameters."""
    fits_float32: bool = False
    """Whether the source's values fitted in float32 before its steps."""
    declared: list[AnyStep] = field(default_factory=list)
    done: list[AnyStep] = field(default_factory=list)
    """The steps that it has taken: as the recipe gave them, and as they were fitted."""
    learned: list[Mapping[str, Any]] = field(default_factory=list)
    rewritten_by: list[TableStep] = field(default_factory=list)
    """The table steps that have given it new values."""


class Fitting(Run):
    """A run that fits its steps. `plan.plan` advances it from stage to stage."""

    def __init__(
        self,
        recipe: Recipe,
        inputs: Inputs,
        spiller: Spiller,
        like: Like | None,
        specs: Mapping[str, SourceSpec],
        first: Sequence[AnyStep] = (),
        between: Sequence[AnyStep] = (),
    ) -> None:
        """`first` runs before the sources' steps, and `between` after those and before the
        recipe's own."""
        self._recipe, self.spiller, self._like = recipe, spiller, like
        self.reject = spiller.work.reject
        chains = {name: tasks.steps_of(spec, spiller.work.skips) for name, spec in specs.items()}
        super().__init__(
            {name: Part.of(table) for name, table in inputs.items()},
            [
                *tasks.of_recipe(first),
                *tasks.of_sources(chains),
                *tasks.of_recipe([*between, *recipe.steps]),
            ],
            {name: spec.axes for name, spec in specs.items()},
        )
        self.sources = {name: self._start(name, spec) for name, spec in specs.items()}
        self.removed: dict[str, SourceFit] = {}
        """The sources that the recipe's `steps` did not pass on."""
        self.of_recipe = SourceFit(SourceSpec())
        """The recipe's top-level steps so far."""
        self.segments: list[Segment] = []
        """Empty until the splits are made."""
        self._bad: dict[str, dict[int, str]] = {}
        self.copied_files = 0
        """How many files training has lost, as copies of held-out ones."""
        self._skipped: dict[str, list[tuple[int, str]]] = {name: [] for name in inputs}

    @property
    def skipped(self) -> list[str]:
        """Why each bad example was left out, in the input's order."""
        return [why for of_part in self._skipped.values() for _, why in sorted(of_part)]

    def find_bad_examples(self, sources: Iterable[str] | None = None) -> None:
        """Read every example once, to learn which are bad before any is counted or split."""
        for source in self.sources if sources is None else sources:
            for name, column in self.columns(source).items():
                screened, reasons = self.spiller.screen(column, f"reading {source}")
                self.replace(source, {name: screened})
                bad = self._bad[name] = reasons | self._bad.get(name, {})
                if len(bad) == column.rows:
                    raise DataprepError(f"every example is bad. The first: {bad[0]}")
        if (splits := self._recipe.splits) and (divided := self._recipe.divided):
            bad = self._bad.get(divided, {})
            self._bad[divided] = unsplittable(splits, self.parts[divided]) | bad

    def leave_out_bad_examples(self) -> None:
        for name in self.parts:
            self.leave_out(name, [], self._bad.pop(name, {}))

    def leave_out(self, name: str, dropped: list[int], bad: Mapping[int, str]) -> None:
        if dropped or bad:
            staying = np.delete(np.arange(self.parts[name].rows), [*dropped, *bad])
            self.take(name, Outcome(as_range(staying), bad=bad))

    def split(self, dealer: Dealer | None = None) -> None:
        """From here on the rows are counted, so a bad example can no longer be skipped."""
        recipe = self._recipe
        self._keep_groups()
        for name, part in self.parts.items():
            bad = self._bad.pop(name, {})
            (valid,) = without([Segment(name, range(part.rows), (name,))], {name: bad})
            if recipe.splits is not None and name == recipe.divided:
                growing = self._like.split if self._like else None
                self.segments += divide(recipe.splits, name, part, valid.rows, dealer, growing)
            else:
                self.segments.append(valid)
            self.leave_out(name, [], bad)
        # A random split also goes by the dataset that is replaced, so it may differ on resuming.
        spiller = self.spiller.about(*(fact for s in self.segments for fact in (s.splits, s.rows)))
        self.spiller = replace(spiller, work=replace(spiller.work, reject=fail))
        self.reject = fail

    def allow_any_order(self, parts: set[str]) -> None:
        """Spill the columns of these parts that can only be read forward."""
        for source, fit in self.sources.items():
            wanted = {
                p: c for p, c in self.columns(source).items() if p in parts and fit.spec.stored
            }
            self.replace(source, {p: self.spiller.seekable(c) for p, c in wanted.items()})

    def _start(self, name: str, spec: SourceSpec) -> SourceFit:
        others = self._like.pipeline.sources if self._like else {}
        learns = any(step.must_learn for step in tasks.steps_of(spec))
        if self._like and spec.stored and learns and name not in others:
            raise DataprepError(
                f"the dataset has no source '{name}' to take classes or parameters from. "
                f"{choices(name, others)}"
            )
        dtypes = (column.field.dtype for column in self.columns(name).values())
        return SourceFit(spec, others.get(name), all(np.can_cast(t, np.float32) for t in dtypes))

    # Fitting a step.

    def _settled(self, source: str, step: AnyStep) -> AnyStep:
        if source == RECIPE:
            return step
        first = next(iter(self.columns(source).values()))
        return step.in_setting(first.field, self._setting(source))

    def _setting(self, source: str) -> Setting:
        fit = self.sources[source]
        spec, known = fit.spec, fit.known
        setting = Setting(spec.dtype, spec.selected, self.waiting(source), fit.learned)
        if known is not None:
            setting = replace(setting, other_steps=known.steps, other_read=known.read)
            setting = replace(setting, other_classes=known.stored.decoded.classes)
        return replace(setting, fits_float32=fit.fits_float32)

    def _fitted(self, source: str, step: AnyStep, declared: AnyStep) -> AnyStep:
        fit = self.sources.get(source, self.of_recipe)
        step = step.suited_to(list(self.columns(source).values()))
        if step.must_learn:
            from_training = step.stage == Stage.SPLIT
            if (other := step.learns_as) is not None:
                step = step.learnt_like((self.removed | self.sources)[other].done)
            elif from_training and (lender := self._learnt_by_other_dataset(source)) is not None:
                step = with_fitted_parameters(step, lender, sum(s.must_learn for s in fit.declared))
            else:
                training = self._training(source, step, from_training)
                names = self._setting(source).selected(training.field) if source else ()
                step = step.learn(training.field, training, names)
                require_storable(step)
            fit.learned += [serialise_step(step)] * from_training
        if step.recorded:
            fit.done.append(step)
            fit.declared += [declared] * (not step.implied)
        return step

    def _learnt_by_other_dataset(self, source: str) -> list[tuple[AnyStep, AnyStep]] | None:
        """The steps that learnt in the dataset that lends its parameters, if there is one."""
        if source == RECIPE:
            other = self._like and self._like.pipeline
            return learnt(other.declared, other.steps) if other else None
        known = self.sources[source].known
        return learnt(known.declared, known.steps) if known else None

    def _training(self, source: str, step: AnyStep, only_training: bool) -> Training:
        pieces = []
        for part, rows in self._training_rows() if only_training else self._valid_rows():
            table = self.parts[part].table
            if source in table or source == RECIPE:
                columns_in = [table[source]] if source else []
                columns_in = (
                    columns_in
                    if step.typed_rows
                    else [as_array(each, self.reject) for each in columns_in]
                )
                columns = [*columns_in, *(self._as_read(part, name) for name in step.reads)]
                pieces.append([self._picked(column, rows) for column in columns])
        if not (pieces and pieces[0]):
            raise DataprepError(
                "the training split does not have this source"
                if source
                else "a step on whole examples learns from the sources that it `reads`"
            )
        # A rebuild may take fitted parameters from the earlier dataset, and skip their passes.
        place = len(self.waiting(source)), name_of(step)
        return Training(pieces, self.spiller.sharing.about("learning", source, place))

    def _picked(self, column: Column, rows: Rows) -> Column:
        return (column if isinstance(rows, range) else self.spiller.seekable(column)).pick(rows)

    def _training_rows(self) -> Iterator[tuple[str, Rows]]:
        """In the input's order, so that shuffling does not change a sum's last digit."""
        split = training_split(self._recipe, self.segments)
        return ((each.part, each.rows) for each in self.segments if split in each.splits)

    def _valid_rows(self) -> Iterator[tuple[str, Rows]]:
        for name, part in self.parts.items():
            bad = list(self._bad.get(name, ()))
            yield name, np.delete(np.arange(part.rows), bad) if bad else range(part.rows)

    # Running a table step.

    def _parts_for(self, step: TableStep, sources: Mapping[str, TableStep]) -> list[str]:
        stored = {name for name, fit in self.sources.items() if fit.spec.stored}
        lacking = (n for n in stored if type(step) not in map(type, self.sources[n].done))
        if step.for_every_source and (added := sorted(lacking)):
            raise DataprepError(
                f"every stored source needs the {name_of(step)} step, but the recipe's own steps "
                f"add '{added[0]}'"
            )
        if step.needs_splits or step.training_only:
            spans = [each.reach[0] for each in sources.values() if each.reach]
            looks_back = any(each.looks_back for each in sources.values())
            if spans:
                self._keep_growing_split_alone()
            self._make_a_part_of_each_split(max(spans) - 1 if looks_back else 0)
        return self._training_names() if step.training_only else list(self.parts)

    def training_parts(self) -> list[str]:
        """Makes a part of each split, and names those that are for training."""
        self._make_a_part_of_each_split()
        return self._training_names()

    def _training_names(self) -> list[str]:
        if self._like is None:
            return [training_split(self._recipe, self.segments)]
        lone = list(self.parts) if len(self.parts) == 1 else []
        named = [name for name in self.parts if name == training_among(self.parts)]
        return named if self._like.trains is None or not lone else lone * self._like.trains

    def _follow(self, part: str, step: TableStep, outcome: Outcome) -> None:
        unstored = {name for name, fit in self.sources.items() if not fit.spec.stored}
        self.take(part, replace(outcome, removed={*outcome.removed} - unstored))
        names = dict.fromkeys(name for each in self.parts.values() for name in each.table)
        for name in (name for name in names if name not in self.sources):
            self.sources[name] = self._start(name, SourceSpec())
            self._tasks.extend(Task({name: last}) for last in tasks.steps_of(SourceSpec()))
        self.removed |= {name: fit for name, fit in self.sources.items() if name not in names}
        self.sources = {name: self.sources[name] for name in names}
        for name in outcome.columns.keys() - {*outcome.unchanged}:
            self.sources[name].rewritten_by.append(step)
            # The type that the step gave is the one that it meant.
            self.sources[name].fits_float32 &= not step.changes_values

    def take(self, name: str, outcome: Outcome) -> None:
        """Move a part, and its splits, on to the rows of an outcome."""
        part = self.parts[name]
        if outcome.bad:
            skipped = [(int(part.origins[row]), why) for row, why in outcome.bad.items()]
            self._skipped.setdefault(name, []).extend(skipped)
        self.parts[name] = part.after(outcome, self.spiller)
        self.segments = [
            following(segment, outcome.origins, part.rows) if segment.part == name else segment
            for segment in self.segments
        ]

    def _keep_growing_split_alone(self) -> None:
        """For `append`. The other splits may have only the few rows that a window looks back on."""
        split = self._like.split if self._like else None
        segments = one_a_split(self.segments)
        if len(growing := growing_among(segments, split)) < len(segments):
            sizes = (f"{len(s.rows):,} of '{s.splits[0]}'" for s in segments if s is not growing[0])
            note(f"the rows of the recipe's other splits are not appended: {listing(sizes)}")
            self.segments = [*growing]

    def _make_a_part_of_each_split(self, rows_back: int = 0) -> None:
        """Each held-out split also gets the `rows_back` rows before it. Training gets no others."""
        if rows_back and len(self.parts) > 1:
            raise DataprepError(
                "`look_back` needs the splits to be cut from one table. List the files in one "
                "`from`, and divide them by the `where` of `splits`."
            )
        parts = {}
        for segment in one_a_split(self.segments):
            rows = segment.rows if isinstance(segment.rows, range) else np.sort(segment.rows)
            (name,), borrowed = segment.splits, None
            if rows_back and self._is_held_out(name):
                rows, borrowed = with_rows_before(rows, min(rows_back, rows[-1]))
                self._require_rows_to_look_back_on(borrowed, rows_back)
            part = self.parts[segment.part].pick(rows, self.spiller)
            parts[name] = replace(part, borrowed=borrowed)
        self.parts = parts
        self.segments = [Segment(name, range(part.rows), (name,)) for name, part in parts.items()]

    def _is_held_out(self, split: str) -> bool:
        if self._like and self._like.split:
            return not (self._like.trains or trains(self._like.split))
        return self._recipe.splits is not None and split not in self._recipe.splits.training

    def _require_rows_to_look_back_on(self, borrowed: Array, rows_back: int) -> None:
        """For `append` to a dataset that has no record to tell its own rows from the new ones."""
        like = self._like
        if like and like.split and like.exact and not like.series_rows and not borrowed.any():
            raise DataprepError(
                f"`look_back` needs up to {rows_back:,} rows before the new ones, and there are "
                "none. Put them in `from`, let `where` keep them, and have `splits` give them to "
                f"another split. If these series start here, {ALLOW_DIFFERENCES}."
            )

    def _keep_groups(self) -> None:
        """Keep the group sources as they are now, since a later step could merge their values."""
        waiting = (step for name in self.sources for step in self.waiting(name))
        if steps := [step for step in waiting if isinstance(step, TableStep) and step.needs_splits]:
            groups = self._groups(steps)
            for group in groups:
                if group not in self.sources:
                    raise DataprepError(f"'{group}' is no source. {choices(group, self.sources)}")
            for name, part in self.parts.items():
                kept = {group: part.table[group] for group in groups if group in part.table}
                self.parts[name] = replace(part, groups=kept)

    def _groups(self, steps: Sequence[TableStep]) -> list[str]:
        splits = self._recipe.splits
        named = [
            splits and splits.kept_together,
            *(group for step in steps for group in step.groups),
        ]
        return [name for name in dict.fromkeys(named) if isinstance(name, str)]

    def _neighbours(self, part: Part, step: TableStep, sources: Mapping[str, TableStep]) -> Array:
        from dataprep.pipeline.series import SeriesRows

        columns: Columns = {**part.table, **part.groups}
        groups = {g: columns[g] for g in self._groups([step, *sources.values()]) if g in columns}
        return SeriesRows(self._recipe, part, groups, sources, self.spiller).neighbours()


def in_final_form(table: Table, specs: Mapping[str, SourceSpec], work: Workspace) -> Table:
    """Values that a program gave, with the classes, shapes and types that it asked for."""
    recipe = Recipe.model_construct(sources={name: specs.get(name, SourceSpec()) for name in table})
    fitting = Fitting(recipe, {WHOLE: InputTable(table)}, Spiller(work), None, recipe.sources)
    fitting.advance(Stage.SCREENED)
    return fitting.parts[WHOLE].table
