"""Opens what a plan reads as columns. Reads that share files share one pass over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeVar

from dataprep import formats
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.text import Text
from dataprep.inputs.file_sets import FileSet
from dataprep.inputs.gaps import with_gaps
from dataprep.inputs.pairing import check_pairs, pair, require_equal_rows, unlike_images
from dataprep.inputs.parallel_text import AlignedFormats, align_lines
from dataprep.inputs.plan import Read
from dataprep.table import Column, Table, Workspace, concatenate_columns

T = TypeVar("T")


def read_columns(
    reads: list[Read], file_sets: Mapping[str, list[FileSet]], work: Workspace
) -> dict[Read, Column]:
    """A column for each read. `file_sets` says, by part, which inputs have to be paired."""
    aligned: AlignedFormats = {}
    unfit: dict[Read, Mapping[Input, str]] = {}
    for sets in file_sets.values():
        pair(sets)
        aligned |= align_lines(sets)
        unfit |= unlike_images(sets)

    columns: dict[Read, Column] = {}
    counts: dict[Read, list[int]] = {}
    runs = _runs(reads)
    for together in _grouped(runs, lambda run: [(id(read.input), read.format) for read in run]):
        if formats.one_example(together[0][0].format):
            for run in together:
                columns |= _read_example_files(run, unfit, work)
                counts |= {read: [1] * len(read.files) for read in run}
            continue
        for read, by_file in _by_file(together, aligned, work):
            columns[read] = concatenate_columns(by_file)
            counts[read] = [column.rows for column in by_file]
    for part, sets in file_sets.items():
        check_pairs(part, sets, counts, work)
    return columns


def _runs(reads: list[Read]) -> list[list[Read]]:
    """Group the reads of each column, so that a value or an image means the same in every input.

    A read of row numbers or file names is grouped like the content of its table, because tables
    that are read for different columns need not share a header.
    """
    content = {
        (read.input, repr(read.choice)): (read.name, read.want)
        for read in reversed(reads)
        if read.of_content and not formats.one_example(read.format)
    }

    def key(read: Read) -> object:
        along_with = None if read.of_content else content.get((read.input, repr(read.choice)))
        return read.name, read.want, read.format, along_with

    return _grouped(reads, key)


def _read_example_files(
    run: list[Read], unfit: Mapping[Read, Mapping[Input, str]], work: Workspace
) -> Iterator[tuple[Read, Column]]:
    """An `unfit` file is a bad example, and has no say in the shape of the others."""
    fit = [[file for file in read.files if file not in unfit.get(read, ())] for read in run]
    for read, files in zip(run, fit, strict=True):
        if read.files and not files:
            raise DataprepError(unfit[read][read.files[0]])
    tables = formats.read_together(run[0].format, fit, {run[0].name: run[0].want}, work)
    for read, table in zip(run, tables, strict=True):
        reasons = unfit.get(read, {})
        gaps = {row: reasons[file] for row, file in enumerate(read.files) if file in reasons}
        yield read, with_gaps(table[read.name], gaps, work.reject)


def _by_file(
    runs: list[list[Read]], aligned: AlignedFormats, work: Workspace
) -> Iterator[tuple[Read, list[Column]]]:
    """For each read, a column for each of its files. All the runs are over the same inputs."""
    format, wants = runs[0][0].format, {run[0].name: run[0].want for run in runs}
    files = [(read.input, file) for read in runs[0] for file in read.files]
    tables: Iterator[Table]
    if type(format) is Text:  # Its files need not agree, and each may drop other lines.
        tables = (
            formats.read_table(aligned.get((input, file, format), format), [file], wants, work)
            for input, file in files
        )
    else:
        tables = iter(formats.read_together(format, [[file] for _, file in files], wants, work))
    for reads in zip(*runs, strict=True):
        of_input = list(islice(tables, len(reads[0].files)))
        yield from ((read, [table[read.name] for table in of_input]) for read in reads)


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[repr(key(item))].append(item)
    return list(groups.values())


def require_equal_lengths(table: Table) -> None:
    require_equal_rows({name: column.rows for name, column in table.items()})
