"""Finds the file that each row of a table names. join.py does the reverse, with the same
matching."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, about, listing
from dataprep.inputs.gaps import with_gaps
from dataprep.inputs.join import rows_of_files
from dataprep.inputs.names import normalised
from dataprep.inputs.plan import NamedInput, Read
from dataprep.progress import note
from dataprep.recipe.sources import Join
from dataprep.table import TEXT, Array, Column, InMemory, Reject, Workspace
from dataprep.table.combine import Placed
from dataprep.table.equality import key_texts
from dataprep.table.keys import key_at, key_blocks, why_absent

NO_FILE = -1


@dataclass(frozen=True)
class NamedFiles:
    places: Array
    """For each row, the place of its file among those that are named, or `NO_FILE`."""
    unmatched: Mapping[int, str]
    """Why each row that has no file has none."""
    files: Sequence[formats.Input]
    """Those that `places` refers to."""

    def column(self, by_file: Column, reject: Reject) -> Column:
        """A row for each row of the table. Picking keeps the column's type, so that a step such as
        `cut` can still act during decoding."""
        return with_gaps(by_file.pick(self.places[self.places != NO_FILE]), self.unmatched, reject)


def find_named_files(
    reads: Sequence[Read], names: Mapping[tuple[str, str | None], Column]
) -> dict[NamedInput, NamedFiles]:
    """Match rows to files, and remove from each input the files that no row names.

    `names` has the columns of file names, by part and `Join.source`.
    """
    items: dict[object, dict[NamedInput, Read]] = defaultdict(dict)
    for read in reads:
        input = read.input
        items[input.part, input.listed, repr(input.naming)].setdefault(input, read)
    matches: dict[NamedInput, NamedFiles] = {}
    every = {file.name for read in reads for file in read.files}
    for by_input in items.values():
        (input, read), *_ = by_input.items()
        assert input.naming is not None
        with about(f"source '{read.source}'"):
            if not all(formats.one_example(each.format) for each in by_input.values()):
                raise DataprepError(
                    f"`join` has no `column`, so it looks for files, but {read.files[0].name} is "
                    "not one example. For a table, give `join` the `column` that holds the keys. "
                    "To take each file whole, set a `format` such as text_file or npy_file."
                )
            match = _match([*by_input], names[input.part, input.naming.source], input.naming)
        matches |= dict.fromkeys(by_input, match)
    if unnamed := sorted(every - {file.name for read in reads for file in read.files}):
        note(f"no row names {len(unnamed):,} of {len(every):,} files: {listing(unnamed, most=3)}")
    return matches


def read_named_files(reads: Iterable[Read], work: Workspace) -> dict[Read, Column]:
    """A row for each file. The splits are read together, so that their types agree."""
    groups = defaultdict(list)
    for read in reads:
        groups[repr((read.name, read.want, read.choice))].append(read)
    columns: dict[Read, Column] = {}
    for first, *others in groups.values():
        files = [read.files for read in (first, *others)]
        tables = formats.read_together(first.format, files, {first.name: first.want}, work)
        columns |= {r: table[r.name] for r, table in zip((first, *others), tables, strict=True)}
    return columns


def files_named_by(names: Column, paths: list[str]) -> list[str | None]:
    """For `init`: the file of each row, if it has one."""
    numbers, distinct, _ = _distinct(names, "")
    path_of = _paths_of(distinct, paths, Join(source=""))
    return [path_of.get(number) for number in numbers.tolist()]


def _match(inputs: list[NamedInput], names: Column, join: Join) -> NamedFiles:
    numbers, distinct, unmatched = _distinct(names, join.source or "")
    paths = [file.name for input in inputs for file in input.files]
    path_of = _paths_of(distinct, paths, join)
    patterns = listing([path for input in inputs for path in input.paths], most=3)
    if not path_of:
        raise DataprepError(
            f"no row names a file of {patterns}: {names.origin(0)} has '{key_at(names, 0)}', and "
            f"the first file is {paths[0]}. If the rows have only a part of each name, give "
            "`join` a `pattern` whose group is that part."
        )
    named = set(path_of.values())
    for input in inputs:  # An item needs one file to show its type.
        input.files = [file for file in input.files if file.name in named] or input.files[:1]
    files = [file for input in inputs for file in input.files]
    place_of = {file.name: at for at, file in enumerate(files)}
    by_number = np.full(distinct.rows + 1, NO_FILE)
    by_number[list(path_of)] = [place_of[path] for path in path_of.values()]
    places = by_number[numbers]
    for row in np.flatnonzero((places == NO_FILE) & (numbers != NO_FILE)).tolist():
        name = distinct.take(numbers[row : row + 1])[0]
        unmatched[row] = f"{names.origin(row)}: '{name}' is no file of {patterns}"
    return NamedFiles(places, dict(sorted(unmatched.items())), files)


def _distinct(names: Column, source: str) -> tuple[Array, Column, dict[int, str]]:
    """Each row's place among the different names; those names; and why some rows have none."""
    numbers, absent = np.full(names.rows, NO_FILE), dict[int, str]()
    number_of: dict[str, int] = {}
    texts, first_rows = list[str](), []
    for block in key_blocks(names):
        absent.update(why_absent(block, names, source))
        for row, text in enumerate(key_texts(block.values, as_numbers=False), block.rows.start):
            if row not in absent:
                numbers[row] = number = number_of.setdefault(normalised(text), len(texts))
                if number == len(texts):
                    texts.append(text)
                    first_rows.append(row)
    places = names.pick(np.array(first_rows, np.int64))
    return numbers, Placed(InMemory(np.array(texts, TEXT)), places), absent


def _paths_of(names: Column, paths: list[str], join: Join) -> dict[int, str]:
    """The file of each name that has one.

    Each round gives a file to its most exact remaining name, so rows may name one file in several
    ways, such as `1` and `clips/1.wav`.
    """
    path_of: dict[int, str] = {}
    left = np.arange(names.rows)
    while len(left) and (rows := rows_of_files(paths, names.pick(left), join, bool(path_of))):
        for path, row in rows.items():
            if (other := path_of.setdefault(int(left[row]), path)) != path:
                raise DataprepError(
                    f"{names.origin(int(left[row]))} could mean {other} or {path}, since `pattern` "
                    "takes the same from both. Narrow `from`, or take more of the name."
                )
        left = np.delete(left, list(rows.values()))
    return path_of
