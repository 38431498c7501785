"""Decides what the output holds: which examples, transformed how, in which order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dataprep.duplicates.record import Deduplication
from dataprep.errors import about, warn
from dataprep.formats.volumes.orientation import uneven_spacings
from dataprep.inputs.input_table import SERIES_PLACE, Inputs, SourceReading
from dataprep.origins.lineage import Stretch
from dataprep.pipeline.cut_pairs import drop_pairs_cut_alike
from dataprep.pipeline.dealing import History
from dataprep.pipeline.fitted import FittedSource, Like, Pipeline
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.labels import check_labels
from dataprep.pipeline.origins import traced
from dataprep.pipeline.part import Part
from dataprep.pipeline.repeated_files import RepeatedFiles
from dataprep.pipeline.reuse import Reuse
from dataprep.pipeline.run import Columns
from dataprep.pipeline.shared_files import leave_out_shared_files
from dataprep.pipeline.split_files import SplitFiles
from dataprep.pipeline.splitting import dedupe_and_split
from dataprep.pipeline.tasks import RECIPE
from dataprep.recipe import Loaded, Recipe
from dataprep.recipe.geometry import kind_of, with_geometry
from dataprep.recipe.series import Series
from dataprep.recipe.tokens import with_tokens
from dataprep.splits import segments as arrange
from dataprep.splits.holdings import Holdings
from dataprep.splits.segments import Segment, training_among
from dataprep.steps import AnyStep
from dataprep.steps.step import Stage
from dataprep.steps.where import RejectBad, RequireFiles, Where
from dataprep.store.description import Splits
from dataprep.table import Array, Column, concatenate_columns
from dataprep.table.spiller import Spiller

_SHOWN = 20


@dataclass(frozen=True)
class Plan:
    columns: Mapping[str, Column]
    splits: Splits
    skipped: list[str]
    pipeline: Pipeline
    deduplication: Deduplication | None
    written: Callable[[], None]
    """Call this once the dataset has been written."""
    origins: Sequence[Stretch]
    split_files: SplitFiles | None
    """None unless rows name their files, or are cut from them."""
    series_rows: Holdings | None
    """For a dataset that can grow, the rows of `series` that each split was made from."""
    repeated: Array | None
    """For `append`, whether the split has each of its examples already, if `series` tells."""
    parts: Mapping[str, Part]
    segments: Sequence[Segment]
    """The rows of the `parts` that are stored, in order."""
    copied_files: int
    """How many files training has lost, as copies of held-out ones."""
    file_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of each pattern's files, which the origins refer to."""


def plan(
    loaded: Loaded,
    inputs: Inputs,
    spiller: Spiller,
    like: Like | None = None,
    reuse: Reuse | None = None,
    history: History | None = None,
    against: Column | None = None,
) -> Plan:
    """Run the stages in order. `like` gives another dataset's classes and fitted parameters.
    `against` has the texts that `dedupe` compares with."""
    recipe, output = loaded.recipe, loaded.recipe.output
    defers = recipe.where is not None and recipe.on_error == "fail"
    series = None
    if recipe.series is not None:
        from dataprep.pipeline.series_plan import SeriesPlan

        series = SeriesPlan(recipe, inputs, spiller, like)
    first = _first(recipe, inputs, series.history() if series else {})
    specs = with_tokens(recipe, with_geometry(recipe))
    fitting = Fitting(recipe, inputs, spiller, like, specs, first, [RejectBad()] * defers)
    fitting.advance(Stage.READ)  # Each source's steps as far as they can go, then the recipe's.
    early = {name: len(fit.done) for name, fit in (fitting.sources | fitting.removed).items()}
    late_steps = sum(step.recorded for step in fitting.waiting(RECIPE))
    fitting.advance(Stage.ASSEMBLED)  # Listed classes, shapes and types.
    if reuse:
        reuse.take_rows(fitting)
    drop_pairs_cut_alike(recipe, fitting)
    if recipe.dedupe is not None:
        from dataprep.pipeline.dedupe import require_sources

        require_sources(recipe.dedupe, fitting.parts)
    repeated_files = RepeatedFiles(recipe, fitting)
    if recipe.on_error == "skip":
        repeated_files.before_screening()
        fitting.find_bad_examples()
    classified = fitting.advance(Stage.SCREENED)
    if recipe.on_error == "skip" and classified:
        fitting.find_bad_examples(name for name in fitting.sources if name in classified)
    leave_out_shared_files(recipe, fitting, reuse.earlier.file_hashes if reuse else dict)
    deduplication = dedupe_and_split(recipe, fitting, spiller, history, against)
    series_rows = series.keep_splits_apart(fitting) if series else None
    _warn_of_skipped(fitting.skipped)
    if recipe.is_weighted:
        from dataprep.pipeline.weights import weigh

        weigh(recipe, fitting)
    fitting.allow_any_order(_read_out_of_order(recipe, fitting.segments))
    if reuse:
        reuse.take_fitted_parameters(fitting)
    repeated_files.before_learning()
    fitting.advance(Stage.SPLIT)
    fitting.advance(Stage.STORED)
    if reuse:
        reuse.take_rows(fitting)
        reuse.report()
        reuse.find_keys(fitting)

    stored = {name: fitting.columns(name) for name, f in fitting.sources.items() if f.spec.stored}
    segments = fitting.segments
    if like is None and output.limit is None:
        check_labels({name: fitting.sources[name].spec for name in stored}, stored, segments)
    if output.shuffle is not None:
        segments = arrange.shuffled(segments, output.shuffle)
    if output.limit is not None:
        segments = arrange.limited(segments, output.limit)
    gathered = {name: _gather(name, columns, segments) for name, columns in stored.items()}
    names_files = any(isinstance(step, RequireFiles) for step in first)
    cut = recipe.cut_sources
    return Plan(
        repeated_files.before_writing(gathered, segments),
        arrange.split_table(segments, stored),
        fitting.skipped,
        _freeze(loaded, inputs, fitting, early, late_steps),
        deduplication,
        lambda: reuse.remember(fitting, segments) if reuse else None,
        traced(fitting.parts, fitting.segments, output),
        SplitFiles(fitting.parts, segments, cut) if names_files or cut else None,
        series_rows,
        series.repeated(fitting.parts, segments) if series else None,
        fitting.parts,
        segments,
        fitting.copied_files,
    )


def _first(recipe: Recipe, inputs: Inputs, spared: Mapping[str, Array]) -> list[AnyStep]:
    """The steps behind `where`, joins of files and `sort`."""
    steps: list[AnyStep] = []
    if recipe.where is not None:
        steps.append(Where.before_steps(recipe.where, spared))
    readings = [pair for table in inputs.values() for pair in table.readings.items()]
    if named := [name for name, reading in readings if reading.file_numbers is not None]:
        steps.append(RequireFiles(sources=[*dict.fromkeys(named)]))
    if recipe.sort_keys:
        from dataprep.steps.sort import Sort

        files = [name for name, reading in readings if reading.file_reading]
        files += [name for name, source in recipe.sources.items() if source.follows]
        counted = recipe.divided if recipe.splits and recipe.splits.rows else None
        placed = all(SERIES_PLACE in table.named for table in inputs.values())
        keys = [SERIES_PLACE] if placed else recipe.sort_keys
        steps.append(Sort(by=keys, files=files, counted=counted))
    return steps


def _read_out_of_order(recipe: Recipe, segments: list[Segment]) -> set[str]:
    everywhere = recipe.output.shuffle is not None or recipe.output.shard_rows
    return {each.part for each in segments if everywhere or not isinstance(each.rows, range)}


def _warn_of_skipped(reasons: list[str]) -> None:
    if count := len(reasons):
        more = [f"and {count - _SHOWN:,} more, all listed in the output"] if count > _SHOWN else []
        heading = f"skipped {count:,} bad example{'s' * (count > 1)}:"
        warn("\n  ".join([heading, *reasons[:_SHOWN], *more]))


def _gather(source: str, columns: Columns, segments: list[Segment]) -> Column:
    """The source's rows in their stored order."""
    pieces = []
    for part, rows in arrange.runs_of(segments):
        if (column := columns.get(part)) is not None:
            whole = isinstance(rows, range) and len(rows) == column.rows
            pieces.append(column if whole else column.pick(rows))
    with about(f"source '{source}'"):
        return concatenate_columns(pieces)


def _evens_spacing(steps: Sequence[AnyStep]) -> bool:
    return any(getattr(step, "spacing", None) for step in steps)


def _spacings(source: str, inputs: Inputs) -> list[list[float]]:
    readings = (table.readings[source] for table in inputs.values() if source in table.readings)
    return uneven_spacings([each for reading in readings for each in reading.spacings])


def _freeze(
    loaded: Loaded, inputs: Inputs, fitting: Fitting, early: Mapping[str, int], late_steps: int
) -> Pipeline:
    recipe, sources = loaded.recipe, {}
    for name in dict.fromkeys([*recipe.sources, *fitting.sources]):
        fit = fitting.sources.get(name) or fitting.removed[name]
        readings = recipe.readings(name) if name in recipe.sources else {}
        first = training_among(readings) or (recipe.divided if recipe.divided in readings else None)
        first = first or next(iter(readings), None)
        origin = inputs[first].readings[name] if first else None
        last = next(iter(fitting.columns(name).values()), None)
        sources[name] = FittedSource(
            last.field if last else inputs[first or ""].sources[name].field,
            declared=tuple(fit.declared),
            steps=tuple(fit.done),
            before_recipe_steps=early.get(name, 0),
            split_steps={p: tuple(readings[p].steps) for p in (first, *readings) if p},
            read=origin.field if origin else None,
            columns=(origin and origin.field.columns) or (),
            expressions=tuple(readings[first].expressions) if first else (),
            expression_inputs=origin.columns if origin else {},
            file_reading=origin.file_reading if origin else None,
            format=origin.format if origin and origin.field.columns else None,
            shadowed=origin.shadowed if origin else (),
            dates=readings[first].dates if first else None,
            written=last is not None and fit.spec.stored,
            may_reshape=fit.spec.shape is not None,
            kind=kind_of(recipe, name) if readings else None,
            follows=fit.spec.follows,
            ignore=fit.spec.ignore,
            spacings=() if _evens_spacing(fit.done) else _spacings(name, inputs),
            other_items=_other_items(origin, first) if origin and first else (),
        )
        for step in fit.done:
            sources[name] = replace(sources[name], **step.role)
    of_recipe, code = (
        fitting.of_recipe,
        {function.label: function.hash() for function in loaded.code},
    )
    series, keys = _series(recipe, inputs)
    sources |= {name: key for name, key in keys.items() if name not in sources}
    return Pipeline(
        sources, tuple(of_recipe.done), code, True, tuple(of_recipe.declared), late_steps, series
    )


def _other_items(source: SourceReading, part: str) -> tuple[FittedSource, ...]:
    """One for each further set of columns that the items of its `from` select."""
    by_columns: dict[frozenset[str], FittedSource] = {}
    for item in source.items if len(source.items) > 1 else ():
        fitted = FittedSource(
            source.column.field,
            split_steps={part: tuple(item.reading.steps)},
            read=item.column.field,
            columns=item.column.field.columns or (),
            expressions=tuple(item.reading.expressions),
            expression_inputs=item.expression_inputs,
            format=item.reading.format,
            dates=item.reading.dates,
        )
        by_columns.setdefault(frozenset(fitted.input_columns), fitted)
    return tuple(item for item in [*by_columns.values()][1:] if item.columns)


def _series(recipe: Recipe, inputs: Inputs) -> tuple[Series | None, dict[str, FittedSource]]:
    """What the series functions went by, and its columns as sources, for `preprocessor` to read."""
    part = training_among(inputs) or recipe.divided or next(iter(inputs))
    if (timed := inputs[part].timed) is None:
        return None, {}
    keys = {}
    for name in (name for name in timed.series.keys if name not in recipe.sources):
        read, format = inputs[part].named[name].field, inputs[part].formats[name]
        dates = recipe.top_reading(part).dates
        keys[name] = FittedSource(
            read, read=read, columns=(name,), format=format, dates=dates, written=False
        )
    return timed.series, keys
