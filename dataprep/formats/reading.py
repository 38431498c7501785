"""From files to one table, with the selections that every format has."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import PurePosixPath
from posixpath import dirname

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import NO_META, ExampleFormat, Format, Want, Wants
from dataprep.formats.dates import DateOptions
from dataprep.formats.each_file import EachFile
from dataprep.formats.input import Folder, Input
from dataprep.formats.name_pattern import NamePattern
from dataprep.formats.select import fold
from dataprep.formats.whole import Bytes
from dataprep.patterns import composed
from dataprep.progress import merging_notes_on_files
from dataprep.table import (
    TEXT,
    Array,
    Column,
    Field,
    Named,
    Rows,
    Table,
    Workspace,
    concatenate_columns,
)
from dataprep.table.blocks import indices
from dataprep.table.reconcile import in_axis_order_of

_NAME_BYTES = 256
_SPLIT_WORD = re.compile("train|test|val|dev|holdout|fold", re.IGNORECASE)


def one_example(format: Format) -> bool:
    """Whether a file is one example, so that rows and files correspond."""
    return isinstance(format, ExampleFormat)


def read_table(format: Format, files: Sequence[Input], wants: Wants, work: Workspace) -> Table:
    """A column for each want, over all the files in order."""
    return read_together(format, [files], wants, work)[0]


def read_together(
    format: Format, splits: Sequence[Sequence[Input]], wants: Wants, work: Workspace
) -> list[Table]:
    """A table for each split. The format is given all files at once, so that their types agree."""
    files = [file for split in splits for file in split]
    firsts = [file.files[0].name for file in files if isinstance(file, Folder)]
    for pattern in {want.pattern for want in wants.values() if want.pattern}:
        # Rows are read later, on threads and workers, where a runaway pattern cannot be stopped.
        NamePattern(pattern).extract_all([file.name for file in files] + firsts)
    spans = [range(*span) for span in pairwise(accumulate(map(len, splits), initial=0))]
    if isinstance(format, ExampleFormat):
        columns = {name: _by_file(format, files, name, want, work) for name, want in wants.items()}
        return [{name: column.pick(span) for name, column in columns.items()} for span in spans]
    if any(want.meta for want in wants.values()):
        raise DataprepError(NO_META.format(files[0].name))
    content = {
        name: want
        for name, want in wants.items()
        if not (want.origin or want.pattern or _means_path(want, format, files))
    }
    dates = format if isinstance(format, DateOptions) else DateOptions()
    with merging_notes_on_files():
        tables = format.read_all(
            files, {**(content or {"": Want(quiet=True)}), **dates.date_wants(wants)}, work
        )

    def part(name: str, file: Input, table: Table) -> Column:
        if name in content:
            first = Named(tables[0][name], files[0].name)
            column = in_axis_order_of(first, Named(table[name], file.name))
            return dates.with_iso_dates(column, work.reject)
        counts = {column.rows for column in table.values()}
        if len(counts) > 1:
            raise DataprepError(file.blame(f"the sources differ in length: {sorted(counts)} rows"))
        if wants[name].origin == "row":
            return Named(_RowNumbers(counts.pop()), file.name)
        text = EachFile([file], _from_name(wants[name]), Field(TEXT), work.reject)
        return Named(_Repeated(text, counts.pop()), file.name)

    return [
        {
            name: concatenate_columns([part(name, files[at], tables[at]) for at in span])
            for name in wants
        }
        for span in spans
    ]


def _means_path(want: Want, format: Format, files: Sequence[Input]) -> bool:
    """Whether tables are labelled by their folders or names. A column of that name comes first."""
    if want.select not in ("folder", "filename"):
        return False
    has_it = want.select == "filename" or "/" in files[0].name
    columns = format.known_columns(files[0]) if has_it else None
    return columns is not None and want.select not in map(fold, columns)


def _by_file(
    format: ExampleFormat, files: Sequence[Input], source: str, want: Want, work: Workspace
) -> Column:
    if want.origin == "row":
        return _RowNumbers(len(files))
    if want.select == "folder" and want.labels:
        _refuse_nested_classes(files)
        _refuse_renumbered_classes(files)
    if want.origin or want.pattern or want.select in ("folder", "filename"):
        return EachFile(files, _from_name(want), Field(TEXT), work.reject, _NAME_BYTES)
    if want.meta:
        return format.meta(files, want.meta, work)
    if want.select == "bytes":
        if isinstance(files[0], Folder):
            raise DataprepError(f"{files[0].name} is a folder, so it has no `bytes`")
        return Bytes().column(files, work)
    if isinstance(want.select, tuple):
        raise DataprepError(
            f"{files[0].name} is one example, so '{source}' can select only one part of it. Give "
            "each part a source of its own. A `stack` step joins sources of one shape."
        )
    return format.part(files, source, want.select, work)


def _refuse_nested_classes(files: Sequence[Input]) -> None:
    """`cat/more/1.jpg` beside `cat/2.jpg` may be a cat, or of the class `more`."""
    folders = {PurePosixPath(name) for name in {dirname(file.files[0].name) for file in files}}
    for folder in sorted(folders):
        if outer := next((each for each in folder.parents if each in folders and each.name), None):
            top = "" if outer.parent.name == "" else f"{re.escape(outer.parent.name)}/"
            raise DataprepError(
                f"{outer} has examples both of its own and in its folder {folder.name}, so their "
                f"class is unclear. For the outer folder, write `select: {{pattern: "
                f"'{top}([^/]+)/'}}`. For the nearest, the pattern is '([^/]+)/[^/]+$'."
            )


def _refuse_renumbered_classes(files: Sequence[Input]) -> None:
    """`Greek/character01` and `Latin/character01` may be two classes, as in Omniglot.

    The sign is folders that share a word and are numbered anew, to other counts, in each parent.
    """
    by_parent: dict[str, set[str]] = defaultdict(set)
    for folder in {dirname(file.files[0].name) for file in files}:
        parent, _, name = folder.rpartition("/")
        by_parent[parent].add(name)
    names = set().union(*by_parent.values())
    stems = {name.rstrip("0123456789") for name in names}
    shared = sorted(set.intersection(*by_parent.values()))
    uneven = any(each != names for each in by_parent.values())
    parents = sorted(by_parent)
    if not (uneven and shared and len(stems) == 1 and stems.pop()):
        return
    if not any(_SPLIT_WORD.search(parent.rpartition("/")[2]) for parent in parents):
        raise DataprepError(
            f"{parents[0]}/{shared[0]} and {parents[1]}/{shared[0]} could be one class or two. "
            "For two, write `select: {pattern: '([^/]+/[^/]+)/[^/]+$'}`. For one, the pattern is "
            "'([^/]+)/[^/]+$'."
        )


def _from_name(want: Want) -> Callable[[Input], str]:
    if want.pattern:
        return partial(_match, NamePattern(want.pattern))
    return _name if want.origin else _folder if want.select == "folder" else _filename


def _name(file: Input) -> str:
    return _storable(file.name)


def _filename(file: Input) -> str:
    return _storable(file.name.rpartition("/")[2])


def _folder(file: Input) -> str:
    folder = file.files[0].name.rpartition("/")[0].rpartition("/")[2]
    if folder in ("", ".", ".."):
        raise DataprepError("its path names no folder. Include the folder in `from`.")
    return _storable(composed(folder))


def _match(pattern: NamePattern, file: Input) -> str:
    text = pattern.extract(file.name)
    if text is None and isinstance(file, Folder):
        text = pattern.extract(file.files[0].name)
    if text is None:
        raise DataprepError(f"the name does not match the pattern '{pattern.text}'")
    return _storable(text)


def _storable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        from dataprep.archives.zips import UNZIP_IN_GBK

        raise DataprepError(
            "the name is not UTF-8 text. Rename it, or unpack a zip in its own encoding, as with "
            f"{UNZIP_IN_GBK}."
        ) from error
    return text


class _RowNumbers(Column):
    def __init__(self, rows: int) -> None:
        super().__init__(Field(np.dtype(np.int64)), rows)

    def take(self, rows: Rows) -> Array:
        return indices(rows)


class _Repeated(Column):
    """A column's only example, many times over."""

    def __init__(self, single: Column, rows: int) -> None:
        super().__init__(single.field, rows, _NAME_BYTES)
        self._single = single

    def take(self, rows: Rows) -> Array:
        return np.repeat(self._single.take(range(1)), len(rows))
