"""From files of typed columns to spilled sources."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dataprep.errors import DataprepError, HoldsObjectsError
from dataprep.formats.arrow.converter import ArrowConverter
from dataprep.formats.arrow.nesting import LIST_TYPES
from dataprep.formats.arrow.values import ArrowValues, holds_objects, take_apart
from dataprep.formats.contract import Want, Wants
from dataprep.formats.inference import Blocks, FileParser, Inferred, no_blocks, spill_inferred
from dataprep.formats.input import Input
from dataprep.formats.partitions import Partition, choose_with_extras, partitions_of
from dataprep.formats.select import fold, named
from dataprep.formats.spans import ByteSpan, SplittableText
from dataprep.table import Field, Table, Workspace

_PLAIN = str | bytes | int | float | np.ndarray | np.generic

_ONLY_A_PATH = (
    "the file's bytes are not in the table. If '{0}' holds its path, read the files with a `from` "
    "of their own, and give the table's sources `join: {0}`."
)


@dataclass(frozen=True)
class Batch:
    """A run of a file's rows, of a few megabytes at most."""

    rows: int
    column: Callable[[str, bool], pa.Array]
    """A column by its name, and whether the source asks for text."""
    place: Callable[[str, int], str]
    """Names a column's row, for messages."""
    faults: Mapping[int, str] = field(default_factory=dict)
    """Why some rows are bad examples, whatever is selected from them."""


@dataclass(frozen=True)
class TableFile:
    file: Input
    names: Sequence[str]
    """The columns in order. None at all means a file with no rows, as Spark leaves some."""
    batches: Callable[..., Iterator[Batch]]
    """Reads the file, given the names of the columns that are needed. If `text` is set, it also
    takes a `ByteSpan`."""
    extras: Sequence[str] = ()
    """Further columns, which have no position: only a name selects one."""
    portable: bool = False
    text: SplittableText | None = None
    rows: int = 0
    """`portable`, `text` and `rows` are as in `FileParser`."""


class TypedFormat(Inferred):
    """A format of tables whose columns come with types. A subclass gives `open_all`."""

    allow_missing: bool = True
    """If false, a row with no value in a selected column is a bad example."""

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        raise NotImplementedError

    def column_names(self, file: Input) -> list[str]:
        """Everything that can be selected from a file."""
        (table,) = self.open_all([file], {})
        if not table.names:
            raise DataprepError(f"{file.name}: the file holds no rows")
        names = [*table.names, *table.extras]
        return names + [partition.name for partition in partitions_of([file], [names])[0]]

    def class_names(self, file: Input) -> dict[str, list[str]]:
        """The names that a file gives the numbers in some of its columns, for `init`."""
        return {}

    def parse_cells(
        self, columns: list[list[Any]], types: Sequence[np.dtype[Any]], marks: Sequence[str]
    ) -> list[list[Any]]:
        if not self.allow_missing and any(None in cells for cells in columns):
            raise DataprepError("a value is missing, and the format has `allow_missing: false`")
        # Arrow is slow to start, and changes no plain number or text.
        return [
            cells if all(isinstance(c, str | int | float | None) for c in cells) else _texts(cells)
            for cells in columns
        ]

    def parse_nested(self, cells: Any, field: Field) -> Any:
        def plain(cell: Any) -> Any:
            if isinstance(cell, list | tuple) or getattr(cell, "dtype", None) == np.dtype(object):
                return [*map(plain, cell)]
            if cell is None:
                return "" if field.text else np.nan
            return cell if isinstance(cell, _PLAIN) else _texts([cell])[0]

        return cells if isinstance(cells, np.ndarray) and cells.dtype != object else plain([*cells])

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        opened = self.open_all(files, wants)
        if not (tables := [table for table in opened if table.names]):
            raise DataprepError(f"{files[0].name}: the file holds no rows")
        wants = _with_every_column(wants, tables)
        tables = [_with_whole_objects(table, wants) for table in tables]
        files = [table.file for table in tables]
        partitions = partitions_of(files, [[*table.names, *table.extras] for table in tables])
        constants = _with_absent_columns(partitions, tables, wants)
        extras = [
            [*table.extras, *(constant.name for constant in file_constants)]
            for table, file_constants in zip(tables, constants, strict=True)
        ]
        selected, chosen = choose_with_extras(wants, files, [t.names for t in tables], extras)
        sources = {
            key: ArrowConverter(selected[key], want, work.reject) for key, want in wants.items()
        }
        each = zip(tables, constants, chosen, strict=True)
        parsers = [
            FileParser(
                table.file,
                partial(self._blocks, wants, *next(each)),
                table.portable,
                table.text,
                rows=table.rows,
            )
            if table.names
            else FileParser(table.file, no_blocks)
            for table in opened
        ]
        return spill_inferred(parsers, sources, work)

    def _blocks(
        self,
        wants: Wants,
        table: TableFile,
        constants: list[Partition],
        chosen: Mapping[str, list[int]],
        span: ByteSpan | None,
    ) -> Blocks:
        by_name = {constant.name: constant for constant in constants}
        names = [*table.names, *table.extras, *by_name]
        requests = {
            key: [
                (
                    names[at],
                    want.as_text(fold(names[at])),
                    want.objects,
                    _takes_json(want) or (want.dtype == "str" and len(positions) > 1),
                )
                for at in positions
            ]
            for key, positions in chosen.items()
            if (want := wants[key])
        }
        distinct = dict.fromkeys(request for wanted in requests.values() for request in wanted)

        def values(
            batch: Batch, name: str, as_text: bool, objects: bool, whole: bool
        ) -> ArrowValues:
            if name in by_name:
                column = by_name[name].column(batch.rows, as_text)
            else:
                as_text = as_text or (objects and _holds_objects(batch, name))
                column = batch.column(name, as_text)
                if whole and isinstance(column.type, LIST_TYPES):
                    column = pa.array(_texts(column.to_pylist()), pa.large_string())
            taken_apart = take_apart(
                column, partial(batch.place, name), self.allow_missing, as_text
            )
            bad = taken_apart.bad
            if (path := re.sub(r"\.bytes$", ".path", name)) != name and path in names:
                why = _ONLY_A_PATH.format(path)
                bad = {row: f"{taken_apart.place(row)}: {why}" for row in bad}
            return replace(taken_apart, bad={**bad, **batch.faults})

        needed = {name for name, *_ in distinct if name not in by_name}
        for batch in table.batches(needed, span) if table.text else table.batches(needed):
            columns = {request: values(batch, *request) for request in distinct}
            yield {key: [columns[each] for each in wanted] for key, wanted in requests.items()}


def _takes_json(want: Want) -> bool:
    """Whether it selects a row of cells, each of which may be a list or an object, as JSON."""
    return want.objects and want.dtype == "str" and isinstance(want.select, tuple)


def _with_whole_objects(table: TableFile, wants: Wants) -> TableFile:
    """Let a whole object such as `chosen` be selected, and not only its keys (`chosen.role`)."""
    wanted = {name for want in wants.values() if _takes_json(want) for name in named(want.select)}
    objects = wanted & {name.partition(".")[0] for name in table.names}
    return replace(table, extras=[*table.extras, *sorted(objects - {*table.names, *table.extras})])


def _holds_objects(batch: Batch, name: str) -> bool:
    try:
        return holds_objects(batch.column(name, False).type)
    except HoldsObjectsError:
        return True


def _texts(cells: list[Any]) -> list[Any]:
    """Dates, decimals and objects, as the text that reading them from a file gives."""
    if all(isinstance(cell, Mapping | list | np.ndarray | None) for cell in cells):
        return [None if cell is None else json.dumps(cell, default=_as_json) for cell in cells]
    return list(pa.array(cells).cast(pa.large_string()).to_pylist())


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else str(value)


def _with_every_column(wants: Wants, tables: Sequence[TableFile]) -> Wants:
    """Where some files lack columns that the widest has, "every column" means the widest's."""
    widest = max((table.names for table in tables), key=len)
    every = set(map(fold, widest))
    columns = [set(map(fold, table.names)) for table in tables]
    if all(names == every for names in columns) or not all(names <= every for names in columns):
        return wants
    return {
        key: replace(want, select=tuple(widest)) if want.select is None else want
        for key, want in wants.items()
    }


def _with_absent_columns(
    partitions: list[list[Partition]], tables: Sequence[TableFile], wants: Wants
) -> list[list[Partition]]:
    """Each file's partitions, and a missing value for each selected column that only others have.

    Spark and R leave a missing value's key out, so a whole file may lack it.
    """
    selected = {fold(name) for want in wants.values() for name in named(want.select)}
    present = [
        {fold(name): name for name in [*table.names, *table.extras, *(p.name for p in in_file)]}
        for table, in_file in zip(tables, partitions, strict=True)
    ]
    anywhere = {key: name for has in present for key, name in has.items() if key in selected}
    return [
        in_file
        + [Partition(name, None, pa.null()) for key, name in anywhere.items() if key not in has]
        for in_file, has in zip(partitions, present, strict=True)
    ]
