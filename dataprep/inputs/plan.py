"""What to read for a recipe, and how each column of its input tables is made of what is read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING

from dataprep import formats
from dataprep.formats import Format, Input, Want
from dataprep.formats.keyed import Keyed
from dataprep.formats.select import AllBut, fold
from dataprep.formats.volumes.format import ScanFormat
from dataprep.inputs.npy_folders import Partner, hold_one_example_each, undecided
from dataprep.inputs.parse_hint import parse_hint
from dataprep.patterns import is_glob
from dataprep.recipe import Recipe
from dataprep.recipe.sources import (
    Computed,
    Derived,
    Except,
    FormatChoice,
    Join,
    Reading,
    SourceSpec,
)
from dataprep.recipe.stacks import turned_by_stack

if TYPE_CHECKING:
    from dataprep.expressions import Expression

_NAMES = ("folder", "filename")


@dataclass(eq=False)
class NamedInput:
    """The files that one item of a `from` gives in one of the splits that the input comes in."""

    part: str
    item: int
    listed: tuple[tuple[str, ...], ...]
    """The paths of each item of that `from`."""
    joined: bool
    """Whether its rows are looked up, and so are not paired with those of other inputs."""
    files: list[Input]
    """Pairing may put them in another order."""
    naming: Join | None = None
    """The join by which rows name its files. Those that no row names are then taken out."""

    @property
    def name(self) -> str:
        return self.part if len(self.listed) == 1 else f"{self.part}, item {self.item + 1}"

    @property
    def paths(self) -> tuple[str, ...]:
        return self.listed[self.item]


@dataclass(eq=False)
class Read:
    """One column that a format is to give from an input."""

    input: NamedInput
    name: str
    """What the format's messages call it. A format may take the array of this name."""
    want: Want
    choice: FormatChoice | None
    """None until the format is detected."""
    source: str | None = None
    """The source that it is read for, unless it is a column that several may use."""
    turned_later: bool = False
    """Whether `stack` will turn each of its scans to lie as another source's does."""

    @property
    def format(self) -> Format:
        assert self.choice is not None, "it is detected before anything is read"
        format = self.choice.make()
        if self.turned_later and isinstance(format, ScanFormat):
            return format.following_scans()
        return format

    @property
    def files(self) -> list[Input]:
        return self.input.files

    @property
    def of_content(self) -> bool:
        """Whether it takes something from inside the files, and not from names or headers."""
        want = self.want
        return not (want.origin or want.pattern or want.meta) and want.select not in _NAMES


@dataclass(frozen=True)
class Formula:
    """An `{expr: ...}` of a `select`."""

    expression: "Expression"
    columns: Mapping[str, Read]
    counter: Read
    """Any column of the input, to tell how many rows it has."""


@dataclass(frozen=True)
class ItemPlan:
    """How a column is made of one input."""

    reading: Reading
    pieces: list[Read | Formula]
    """If there are several, they are put side by side in a row."""
    hint: Want
    """How the format should parse its cells."""
    key: Read | None
    """The column that `join` names."""

    @property
    def first_read(self) -> Read:
        return self.pieces[0] if isinstance(self.pieces[0], Read) else self.pieces[0].counter


@dataclass(frozen=True, eq=False)
class ColumnPlan:
    """A column's items, whose rows follow one another."""

    source: str | None
    items: list[ItemPlan]

    @property
    def join(self) -> Join | None:
        return self.items[0].reading.join


@dataclass
class TablePlan:
    """The columns of an `InputTable`."""

    sources: dict[str, ColumnPlan] = field(default_factory=dict)
    named: dict[str, ColumnPlan] = field(default_factory=dict)
    """What `where`, `sort`, the splits and joins go by."""
    listed_by: ColumnPlan | None = None
    """What the splits' lists name."""
    file_names: dict[str, ColumnPlan] = field(default_factory=dict)
    """By the `source` of each join of files: the names, as they were typed."""


class InputPlan:
    """A table for each split that the input comes in, and everything to read for them."""

    def __init__(
        self, recipe: Recipe, files: Mapping[str, list[Input]], earlier: Mapping[str, FormatChoice]
    ) -> None:
        """`earlier` has, by source, the formats of a dataset that these rows are to go with."""
        self.recipe, self._files = recipe, files
        self._inputs: dict[object, NamedInput] = {}
        self._reads: dict[object, Read] = {}
        self.tables = {part: TablePlan() for part in recipe.parts}
        self.expressions: dict[str, tuple[Expression, list[str]]] = {}
        """By column name: an expression that uses it, and the sources to suggest if it is
        unknown."""
        for name in recipe.sources:
            for part, items in recipe.items(name).items():
                self.tables[part].sources[name] = self._source(name, part, items)
        for part, table in self.tables.items():
            for name in dict.fromkeys(self._names_used(part)):
                table.named[name] = self._as_read(name, part)
            for join in (plan.join for plan in table.sources.values()):
                if join and join.of_files and join.source:
                    table.file_names[join.source] = self._as_typed(join.source, part)
            if recipe.splits and recipe.splits.by and part == recipe.divided:
                table.listed_by = self._listed_by(recipe.splits.by, part)
        self.reads = list(self._reads.values())
        self._settle_formats()
        self._infer_options(earlier)
        for name, first in turned_by_stack(recipe).items():
            of_first = [read.format for read in self.reads if read.source == first]
            if of_first and all(isinstance(f, ScanFormat) and f.use_position for f in of_first):
                for read in self.reads:
                    read.turned_later |= read.source == name

    def spec_of(self, read: Read) -> SourceSpec:
        return self.recipe.sources[read.source] if read.source else SourceSpec()

    def _names_used(self, part: str) -> Iterator[str]:
        recipe = self.recipe
        splits = recipe.splits if part == recipe.divided else None
        for text in filter(None, [recipe.where, *(splits.conditions.values() if splits else ())]):
            expression = _parsed(text)
            for name in expression.names:
                if name not in recipe.sources:
                    self.expressions.setdefault(name, (expression, list(recipe.sources)))
                yield name
        joins = [plan.join for plan in self.tables[part].sources.values() if plan.join]
        keys = [splits.key if splits else None, *(j.source for j in joins if not j.of_files)]
        yield from filter(None, [*recipe.sort_keys, *keys])

    def _as_read(self, name: str, part: str) -> ColumnPlan:
        """A source as it is before its `dtype`, or else a column of the top-level `from`."""
        if name not in self.recipe.sources:
            return self._single(name, Want(name, quiet=True), part, self.recipe.top_items(part))
        plan = self.tables[part].sources[name]
        if all(item.hint.dtype in (None, "str") for item in plan.items):
            return plan
        # A row that is dropped need not fit the `dtype`.
        return self._source(name, part, [item.reading for item in plan.items], typed=False)

    def _as_typed(self, name: str, part: str) -> ColumnPlan:
        """Cells as text, so that `007` names 007.wav."""
        if name not in self.recipe.sources or self.recipe.joins_on_its_own_column(name):
            return self._single(name, Want(name, "str"), part, self.recipe.top_items(part))
        items = [item.reading for item in self.tables[part].sources[name].items]
        select = items[0].select
        if isinstance(select, str) and all(i.select == select and not i.steps for i in items):
            return self._single(name, Want(select, "str"), part, items)
        return self._as_read(name, part)

    def _listed_by(self, name: str, part: str) -> ColumnPlan:
        items = [item.reading for item in self.tables[part].sources[name].items]
        if all(item.select == "filename" and not item.steps for item in items):
            # With its folders, by which a list may tell cat/1.jpg from dog/1.jpg.
            return self._single("path", Want(origin="file"), part, items)
        return self._as_read(name, part)

    def _single(self, name: str, want: Want, part: str, items: list[Reading]) -> ColumnPlan:
        plans = []
        for input, item in zip(self._inputs_of(part, items), items, strict=True):
            read = self._read(input, item, f"column '{name}'", want)
            reading = item.model_copy(update={"select": None})
            plans.append(ItemPlan(reading, [read], want, self._key(input, item)))
        return ColumnPlan(None, plans)

    def _source(self, name: str, part: str, items: list[Reading], typed: bool = True) -> ColumnPlan:
        source, plans = self.recipe.sources[name], []
        for input, item in zip(self._inputs_of(part, items), items, strict=True):
            steps = [*item.steps, *source.steps, *(s for s in self.recipe.steps if s.recorded)]
            hint = parse_hint(source, steps) if typed else Want(quiet=True)
            if self.recipe.where:
                filtered = _parsed(self.recipe.where).names
                quiet = hint.quiet or name in filtered
                hint = replace(hint, quiet=quiet, filtered=frozenset(map(fold, filtered)))
            pieces: list[Read | Formula] = []
            for piece in _pieces(item, hint):
                if isinstance(piece, Computed):
                    pieces.append(self._formula(input, item, _parsed(piece.expr)))
                else:
                    label = name + " as read" * (not typed)
                    label += f", piece {len(pieces) + 1}" * bool(pieces)
                    pieces.append(self._read(input, item, label, piece, name))
            plans.append(ItemPlan(item, pieces, hint, self._key(input, item)))
        return ColumnPlan(name, plans)

    def _formula(self, input: NamedInput, item: Reading, expression: "Expression") -> Formula:
        columns = {}
        for name in expression.names:
            self.expressions.setdefault(name, (expression, []))
            columns[name] = self._read(input, item, f"column '{name}'", Want(name, quiet=True))
        counter = next(iter(columns.values()), None)
        counter = counter or self._read(input, item, "the rows", Want(origin="row"))
        return Formula(expression, columns, counter)

    def _key(self, input: NamedInput, item: Reading) -> Read | None:
        if (join := item.join) is None or join.of_files:
            return None
        if join.source is None:
            return self._read(input, item, f"names in '{join.column}'", Want(join.column, "str"))
        return self._read(input, item, f"column '{join.column}'", Want(join.column, quiet=True))

    def _inputs_of(self, part: str, items: list[Reading]) -> Iterator[NamedInput]:
        """Sources with the same `from` share their inputs."""
        listed = tuple(tuple(item.from_ or ()) for item in items)
        for number, item in enumerate(items):
            joined = item.join is not None
            naming = item.join if item.join and item.join.of_files else None
            key = part, number, listed, joined, repr(naming)
            if key not in self._inputs:
                files = [file for path in listed[number] for file in self._files[path]]
                self._inputs[key] = NamedInput(part, number, listed, joined, files, naming)
            yield self._inputs[key]

    def _read(
        self, input: NamedInput, item: Reading, name: str, want: Want, source: str | None = None
    ) -> Read:
        key = input, name, want, repr(item.format)
        return self._reads.setdefault(key, Read(input, name, want, item.format, source))

    def _infer_options(self, earlier: Mapping[str, FormatChoice]) -> None:
        by_choice = defaultdict(list)
        for read in self.reads:
            by_choice[repr(read.choice)].append(read)
        for reads in by_choice.values():
            inputs = dict.fromkeys(read.input for read in reads)
            files = [file for input in inputs for file in input.files]
            known = next(
                (each.make() for r in reads if (each := earlier.get(r.source or ""))), None
            )
            if options := reads[0].format.inferred_options(files, known):
                for read in reads:
                    assert read.choice is not None
                    read.choice = FormatChoice(**read.choice.model_dump() | options)

    def _settle_formats(self) -> None:
        """Detect the formats that the recipe does not name, from all the reads of each path."""
        by_paths = defaultdict(list)
        chosen = {read.input.paths: read.choice for read in self.reads[::-1] if read.choice}
        for read in self.reads:
            # Headers are read by the examples' own format.
            if read.want.meta and read.choice is None:
                read.choice = chosen.get(read.input.paths)
        for read in self.reads:
            if read.choice is None:
                by_paths[read.input.paths].append(read)
        for reads in by_paths.values():
            wants = {str(number): read.want for number, read in enumerate(reads)}
            detected = FormatChoice(name=formats.detect(reads[0].files, wants))
            for read in reads:
                read.choice = detected
        self._settle_shared_format([read for reads in by_paths.values() for read in reads])
        self._settle_npy([reads for reads in by_paths.values() if _whole_npy_arrays(reads)])
        folders = {}
        for read in self.reads:
            assert read.choice is not None
            if (
                source := self.spec_of(read)
            ).kind == "mask" and read.choice.name.lower() == "image":
                options = {"mode": source.image_mode} | (read.choice.model_extra or {})
                read.choice = FormatChoice(name=read.choice.name, **options)
            format = read.format
            if read.want.select is None and (
                isinstance(format, Keyed) or formats.one_example(format)
            ):
                read.name = read.source or read.name  # The format may hold an array of that name.
            # Where one format takes folders, so do the others that read the same files.
            if (gathered := format.gather(read.files)) is not read.files:
                folders[read.input] = list(gathered)
        for input, files in folders.items():
            input.files = files

    def _settle_shared_format(self, detected: list[Read]) -> None:
        """WAV in one split or item of a source is read as `audio` if FLAC in another is, so that
        their samples have one scale."""
        wider = {
            (read.source, name): read.choice
            for read in self.reads
            if read.source and read.of_content
            for name in read.format.also_reads
        }
        for read in detected:
            assert read.choice is not None
            if choice := wider.get((read.source or "", read.choice.name)):
                read.choice = FormatChoice(name=choice.name)

    def _settle_npy(self, groups: list[list[Read]]) -> None:
        """Take a file as one example where the data shows that. A group has one path's reads."""
        unsure: list[list[Read]] = []
        # A second round, since one path's answer may settle that of a path that is paired with it.
        for _ in range(2):
            unsure.clear()
            for reads in groups:
                if not formats.one_example(reads[0].format):
                    answer = self._is_example_a_file(reads[0].input)
                    unsure += [reads] * (answer is None)
                    if answer:
                        _read_as_examples(groups, {read.source for read in reads})
        for read, *_ in unsure:
            if not formats.one_example(read.format):
                raise undecided(read.input.paths, read.files)

    def _is_example_a_file(self, input: NamedInput) -> bool | None:
        if input.naming:
            return True
        if input.joined or len(input.listed) > 1 or not any(map(is_glob, input.paths)):
            return False
        others = [r for r in self.reads if r.input.part == input.part and r.input is not input]
        joins = (plan.join for plan in self.tables[input.part].sources.values())
        by_names = any(join and join.source is None for join in joins)
        if by_names and not any(formats.one_example(read.format) for read in others):
            return True
        partners = {
            read.input: Partner(read.files, read.choice.name, formats.one_example(read.format))
            for read in others
            if read.choice and not read.input.joined
        }
        return hold_one_example_each(input.files, list(partners.values()))


def _whole_npy_arrays(reads: list[Read]) -> bool:
    is_npy = reads[0].choice == FormatChoice(name="npy")
    return is_npy and all(read.want.select is None for read in reads)


def _read_as_examples(groups: list[list[Read]], sources: set[str | None]) -> None:
    """Read these sources as `npy_file` in every split, however few files the split has."""
    for reads in groups:
        if any(read.source in sources for read in reads):
            for read in reads:
                read.choice = FormatChoice(name="npy_file")


def _parsed(text: str) -> "Expression":
    from dataprep.expressions import Expression

    return Expression.parse(text)


def _pieces(item: Reading, hint: Want) -> Iterator[Want | Computed]:
    """A `select`, as its expressions and the runs of columns between them."""
    select = [item.select] if isinstance(item.select, Except) else item.select
    if isinstance(select, Derived):
        assert select.origin != "token", "such a source reads the numbers of its leader's rows"
        yield Want(origin=select.origin, pattern=select.pattern, meta=select.meta)
    elif isinstance(select, Computed):
        yield select
    elif not select or isinstance(select, str):
        yield replace(hint, select=() if isinstance(select, list) else select)
    else:
        named = [each for each in select if isinstance(each, str)]
        for computed, run in groupby(select, lambda each: isinstance(each, Computed)):
            if computed:
                yield from (e for e in run if isinstance(e, Computed))
                continue
            # A column that the list names is not among the others too.
            columns = (
                AllBut.of([*e.except_, *named]) if isinstance(e, Except) else str(e) for e in run
            )
            yield replace(hint, select=tuple(columns))
