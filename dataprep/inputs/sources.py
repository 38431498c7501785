"""Reads a recipe's sources, and the further columns that its keys name."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from dataprep import formats
from dataprep.errors import DataprepError, UnknownColumnError, about, cause_of
from dataprep.formats import Input
from dataprep.formats.contract import NamesColumns
from dataprep.formats.select import fold
from dataprep.formats.volumes.format import require_like_scans
from dataprep.inputs.file_sets import file_sets_of
from dataprep.inputs.followers import Leaders, leaders_of, read_followers
from dataprep.inputs.input_table import SERIES_PLACE, Inputs, InputTable, ItemRead, SourceReading
from dataprep.inputs.mixed_chats import as_chats, mixes_chats
from dataprep.inputs.named_files import NamedFiles, find_named_files, read_named_files
from dataprep.inputs.plan import ColumnPlan, Formula, InputPlan, ItemPlan, Read
from dataprep.inputs.read import read_columns
from dataprep.inputs.split_claims import claims_on
from dataprep.inputs.text_columns import (
    TextColumns,
    ask_for_text,
    disputed_text_columns,
    with_truths_as_numbers,
)
from dataprep.recipe import Recipe
from dataprep.recipe.sources import FormatChoice, Join, Reading
from dataprep.recipe.splits import Splits
from dataprep.steps import Step
from dataprep.steps.geometry.step import GeometryStep
from dataprep.table import Bad, Column, Field, Table, Workspace, concatenate_columns
from dataprep.table.combine import Described, Rejecting
from dataprep.table.rows import row_of
from dataprep.table.spiller import Spiller

if TYPE_CHECKING:
    from dataprep.expressions.across_rows import AcrossRows
    from dataprep.expressions.timeline import Timeline
    from dataprep.inputs.join import JoinOnNames
    from dataprep.inputs.lookup import Lookup
    from dataprep.inputs.timeline import Timed


def read_sources(
    recipe: Recipe,
    files: Mapping[str, list[Input]],
    spiller: Spiller,
    text: TextColumns | None = None,
    earlier: Mapping[str, FormatChoice] | None = None,
    numbers: TextColumns | None = None,
) -> Inputs:
    """`text` and `numbers` have the columns whose type is known from a dataset. `earlier` is as
    `InputPlan` takes it."""
    if recipe.where is not None and not spiller.work.skips:
        # `where` may yet drop a bad example, so the error is put off until it has run.
        spiller = replace(spiller, work=replace(spiller.work, reject=Bad, defers=True))
    plan = InputPlan(recipe, files, earlier or {})
    ask_for_text(plan, text or {})
    leaders = leaders_of(plan)
    late_followers = {read: led for read, led in leaders.items() if led[0].input.naming}
    read, examples = _read(plan, leaders, late_followers, spiller.work)
    if disputed := disputed_text_columns(read):
        ask_for_text(plan, disputed)
        read, examples = _read(plan, leaders, late_followers, spiller.work)
    for each, column in read.items():
        if known := (numbers or {}).get(each.source):
            read[each] = with_truths_as_numbers(column, known, spiller.work.reject)
    assembly = _Assembly(plan, read, examples, spiller)
    assembly.read_named_files(late_followers)
    inputs = {}
    for part, planned in plan.tables.items():
        table = InputTable(
            {name: assembly.column(each) for name, each in planned.sources.items()},
            {name: assembly.column(each) for name, each in planned.named.items()},
            readings={name: assembly.reading(each) for name, each in planned.sources.items()},
            file_names={name: assembly.column(each) for name, each in planned.file_names.items()},
            formats={name: each.items[0].first_read.choice for name, each in planned.named.items()},
        )
        table = assembly.with_calls_of_conditions(table, part)
        if recipe.splits is not None and part == recipe.divided:
            listed_by = assembly.column(planned.listed_by) if planned.listed_by else None
            table = _with_splits(table, recipe.splits, listed_by, files, spiller)
        inputs[part] = table
    timelines = {part: (t.timed.timeline, t.named) for part, t in inputs.items() if t.timed}
    if recipe.series is not None and len(timelines) > 1:
        from dataprep.inputs.timeline import require_separate_series

        require_separate_series(recipe.series, timelines)
    return inputs


def _read(
    plan: InputPlan, leaders: Leaders, late_followers: Leaders, work: Workspace
) -> tuple[dict[Read, Column], dict[str, list[Input]]]:
    """The column of each read; and for each part, the files that are its examples, if any are.

    Files that rows name are read later, and so are their followers, the `late_followers`.
    """
    for part in plan.tables:
        apart = [r for r in plan.reads if r.input.part == part and not plan.spec_of(r).follows]
        as_stored = [read for read in apart if read.of_content and not read.turned_later]
        require_like_scans([(read.format, read.files) for read in as_stored])
    reads = [read for read in plan.reads if read not in leaders and not read.input.naming]
    leaders = {read: led for read, led in leaders.items() if read not in late_followers}
    file_sets = file_sets_of(plan, reads)
    try:
        columns = read_columns(reads, file_sets, work)
        columns |= read_followers(plan, leaders, columns, work)
    except DataprepError as error:
        unknown = cause_of(error, UnknownColumnError)
        if unknown is None or unknown.name not in plan.expressions:
            raise
        expression, others = plan.expressions[unknown.name]
        problem = f"there is no {'source or ' * bool(others)}column '{unknown.name}'"
        expression.refuse_name(unknown.name, problem, [*unknown.columns, *others])
    examples = {
        part: next((each.files for each in sets if each.one_example), [])
        for part, sets in file_sets.items()
    }
    return columns, examples


class _Assembly:
    """Makes the planned columns of those that were read, each once and when it is needed."""

    def __init__(
        self,
        plan: InputPlan,
        read: dict[Read, Column],
        examples: Mapping[str, list[Input]],
        spiller: Spiller,
    ) -> None:
        self._plan, self._read, self._examples, self._spiller = plan, read, examples, spiller
        self._made: dict[ColumnPlan, Column] = {}
        self._items: dict[ColumnPlan, list[ItemRead]] = defaultdict(list)
        self._lookups: dict[object, Lookup] = {}
        self._name_joins: dict[object, JoinOnNames] = {}
        self._named_files: dict[Read, NamedFiles] = {}
        self._timed: dict[str, Timed] = {}
        self._seekable = cache(lambda each: spiller.seekable(self._read[each]))

    def read_named_files(self, followers: Leaders) -> None:
        """Read the files that rows name, and those that follow them."""
        reads, work = [read for read in self._plan.reads if read.input.naming], self._spiller.work
        names: dict[tuple[str, str | None], Column] = {
            (part, name): self._spiller.seekable(self.column(plan))
            for part, table in self._plan.tables.items()
            for name, plan in table.file_names.items()
        }
        matches = find_named_files(reads, names)
        self._named_files = {read: matches[read.input] for read in reads}
        self._named_files |= {read: matches[led[0].input] for read, led in followers.items()}
        self._read |= read_named_files(reads, work)
        self._read |= read_followers(self._plan, followers, self._read, work)

    def column(self, plan: ColumnPlan) -> Column:
        if plan not in self._made:
            with about(f"source '{plan.source}'") if plan.source else nullcontext():
                self._made[plan] = self._make(plan)
        return self._made[plan]

    def reading(self, plan: ColumnPlan) -> SourceReading:
        column, items = self.column(plan), self._items[plan]
        first = items[0].column
        item, read = plan.items[0], plan.items[0].first_read
        assert read.choice is not None
        named = self._named_files.get(read)
        joined = bool(plan.join or named)
        of_files = formats.one_example(read.format) and bool(read.of_content or read.want.meta)
        of_files &= named is not None or not joined
        files = items[0].files if named and len(items) == 1 else ()
        files = [files[place] for place in named.places.tolist()] if named and files else ()
        return SourceReading(
            column if joined or len(plan.items) > 1 else first,
            [replace(items[0], column=column, named_files=files)] if joined else items,
            first.field,
            read.choice,
            joined,
            self._shadowed(read, first.field) if joined and not named else (),
            Reading(format=read.choice, select=item.reading.select) if of_files else None,
            items[0].expression_inputs,
            cache(partial(_unnamed_dates, [i.first_read for i in plan.items], self._spiller.work)),
            file_numbers=named.places if named else None,
            numbered_files=named.files if named else (),
            spacings=[size for each in items for size in getattr(each.column, "spacings", ())],
        )

    def with_calls_of_conditions(self, table: InputTable, part: str) -> InputTable:
        """Add the results of calls such as `lag` in `where` and the splits, and their timeline."""
        recipe, named = self._plan.recipe, dict(table.named)
        for text in recipe.conditions:
            if text == recipe.where or part == recipe.divided:
                from dataprep.expressions import Expression

                across_rows = self._across_rows(part, next(iter(table.sources.values())))
                named |= across_rows.results(Expression.parse(text), table.named)
        if (timed := self._timed.get(part)) and timed.timeline.order.rows == table.rows:
            named[SERIES_PLACE] = self._spiller.kept_array(timed.timeline.places())
        return replace(table, named=named, timed=timed)

    def _across_rows(self, part: str, places: Column) -> "AcrossRows":
        from dataprep.expressions import Expression
        from dataprep.expressions.across_rows import AcrossRows
        from dataprep.inputs.timeline import timeline_of

        def timeline() -> "Timeline":
            if part not in self._timed:
                recipe, named = self._plan.recipe, self._plan.tables[part].named
                assert recipe.series is not None
                keys = {name: self.column(named[name]) for name in recipe.series.keys}
                parsed = map(Expression.parse, [*recipe.selected_expressions, *recipe.conditions])
                counts_steps = any(call.steps for each in parsed for call in each.all_calls)
                with about("series"):
                    timed = timeline_of(
                        recipe.series, keys, places.rows, self._spiller, counts_steps
                    )
                self._timed[part] = timed
            return self._timed[part].timeline

        return AcrossRows(places, timeline, self._spiller)

    def _calls_by_item(self, plan: ColumnPlan) -> list[Table]:
        """The results of the calls that look at other rows. A series runs through all the items."""
        results: list[dict[str, Column]] = [{} for _ in plan.items]
        by_item = ([p for p in item.pieces if isinstance(p, Formula)] for item in plan.items)
        for formulas in (each for each in zip(*by_item, strict=False) if each[0].expression.calls):
            counters = [self._read[formula.counter] for formula in formulas]
            table = {
                name: concatenate_columns([self._seekable(each.columns[name]) for each in formulas])
                for name in formulas[0].columns
            }
            part = formulas[0].counter.input.part
            across_rows = self._across_rows(part, concatenate_columns(counters))
            spans = [*pairwise(accumulate((each.rows for each in counters), initial=0))]
            for key, column in across_rows.results(formulas[0].expression, table).items():
                for of_item, span in zip(results, spans, strict=True):
                    of_item[key] = column.pick(range(*span))
        return [*results]

    def _shadowed(self, joined: Read, field: Field) -> tuple[str, ...]:
        """The columns of a joined table whose names another table has too."""
        reads = (r for r in self._plan.reads if r.input.part == joined.input.part)
        others = {r.input: r for r in reads if r.input.paths != joined.input.paths}
        names: set[str] = set()
        for read in others.values():
            if isinstance(format := read.format, NamesColumns):
                with suppress(DataprepError):  # Only the selected names may show its header.
                    names.update(map(fold, format.column_names(read.files[0])))
                names.update(map(fold, self._read[read].field.columns or ()))
        return tuple(name for name in field.columns or () if fold(name) in names)

    def _make(self, plan: ColumnPlan) -> Column:
        # A bad row of a joined table matters only if some example asks for it.
        named, work = self._named_files.get(plan.items[0].first_read), self._spiller.work
        work = replace(work, reject=Bad) if plan.join and not named else work
        columns, mixed = [], mixes_chats(self._plan, plan.source)
        for item, calls in zip(plan.items, self._calls_by_item(plan), strict=True):
            with about(item.first_read.files[0].name) if len(plan.items) > 1 else nullcontext():
                column = self._selected(item, calls, work)
                reading = item.reading.model_copy(update={"format": item.first_read.choice})
                formulas = (piece for piece in item.pieces if isinstance(piece, Formula))
                inputs = {n: self._read[r].field for f in formulas for n, r in f.columns.items()}
                self._items[plan].append(ItemRead(column, reading, expression_inputs=inputs))
                for step in item.reading.steps:
                    assert isinstance(step, Step)
                    if isinstance(step, GeometryStep):
                        step.require_plain_axes(column)
                    column = step.applied(column, work.reject)
            columns.append(as_chats(column, work.reject) if mixed else column)
        column = concatenate_columns(self._with_listed_classes(plan, columns))
        if named is not None:
            return named.column(self._spiller.seekable(column), work.reject)
        if plan.join is None:
            return column
        return Rejecting(self._joined(plan, plan.join, column), self._spiller.work.reject)

    def _with_listed_classes(self, plan: ColumnPlan, items: list[Column]) -> list[Column]:
        """Beside an item that names its classes, plain numbers are positions in `classes`."""
        listed = self._plan.recipe.sources[plan.source].classes if plan.source else None
        if not (isinstance(listed, list) and any(item.field.classes for item in items)):
            return items
        return [
            Described(item, item.field.replace(classes=tuple(listed)))
            if item.field.dtype.kind in "iu" and not item.field.classes
            else item
            for item in items
        ]

    def _selected(self, item: ItemPlan, calls: Table, work: Workspace) -> Column:
        seekable = self._spiller.seekable

        def column_of(piece: Read | Formula) -> Column:
            if isinstance(piece, Read):
                return self._read[piece]
            from dataprep.expressions import computed

            columns = {**calls, **{n: self._seekable(read) for n, read in piece.columns.items()}}
            return computed(piece.expression, columns, self._read[piece.counter].rows, work.reject)

        if not (isinstance(item.reading.select, list) and item.reading.expressions):
            return column_of(item.pieces[0])
        pieces = [seekable(column_of(piece)) for piece in item.pieces]
        return row_of(pieces, work.reject, item.hint.dtype, item.hint.typed)

    def _joined(self, plan: ColumnPlan, join: Join, values: Column) -> Column:
        """A row for each example. Columns that are joined alike share the search."""
        input, table = plan.items[0].first_read.input, _table_of(plan)
        keys = concatenate_columns([self._read[item.key] for item in plan.items if item.key])
        if join.source is not None:
            if (input.part, table) not in self._lookups:
                from dataprep.inputs.lookup import Lookup

                wanted = self.column(self._plan.tables[input.part].named[join.source])
                self._lookups[input.part, table] = Lookup(wanted, join.source, keys, self._spiller)
            return self._lookups[input.part, table].column(values)
        # The parts that share a table are searched together, since a row has to mean one file.
        parts = tuple(
            part
            for part, planned in self._plan.tables.items()
            if part == input.part or table in map(_table_of, planned.sources.values())
        )
        if (parts, table) not in self._name_joins:
            from dataprep.inputs.join import JoinOnNames

            splits = [self._examples[part] for part in parts]
            self._name_joins[parts, table] = JoinOnNames(splits, keys, join)
        files = self._examples[input.part]
        return self._name_joins[parts, table].column(files, values, self._spiller)


def _unnamed_dates(reads: list[Read], work: Workspace) -> Table:
    from dataprep.inputs.unnamed_dates import unnamed_dates

    return unnamed_dates(reads, work)


def _table_of(plan: ColumnPlan) -> str:
    """The same for columns that are joined to the same rows by the same keys."""
    keys = [(item.key, item.reading.join) for item in plan.items]
    return repr([(key.input.paths, key.choice, join) for key, join in keys if key])


def _with_splits(
    table: InputTable,
    splits: Splits,
    listed_by: Column | None,
    files: Mapping[str, list[Input]],
    spiller: Spiller,
) -> InputTable:
    """With the splits' key, or with whether each split claims each row."""
    if splits.key is not None:
        return replace(table, split_key=spiller.seekable(table.named[splits.key]))
    return replace(table, claims=claims_on(table, splits, listed_by, files, spiller))
