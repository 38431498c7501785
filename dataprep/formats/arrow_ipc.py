"""Arrow's own files: the IPC file (Feather), and the IPC stream that `datasets` saves."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from posixpath import basename

import pyarrow as pa

from dataprep.errors import DataprepError
from dataprep.formats.arrow import Batch, ColumnPath, TableFile, TypedFormat, column_at
from dataprep.formats.arrow.agreeing import agreeing
from dataprep.formats.arrow.schema import class_names, paths_by_name, place_in, table_file
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.table import BLOCK_BYTES, Table, Workspace
from dataprep.table.blocks import rows_within

_END_OF_STREAM = bytes(4)
"""The length of a message that holds nothing."""


class ArrowIpc(TypedFormat):
    """A table in Arrow's file or stream format, with a row for each example."""

    suffixes = (".arrow", ".arrows", ".feather", ".ipc")
    first_bytes = rb"ARROW1\0\0"
    libraries = ("pyarrow",)

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        _refuse_caches(files)
        return super().read_all([file.unpacked(work) for file in files], wants, work)

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        schemas = [(file, schema_of(file)) for file in files]
        tables = [table_file(file, schema, partial(_batches, file)) for file, schema in schemas]
        return agreeing(tables, [schema for _, schema in schemas], wants)

    def class_names(self, file: Input) -> dict[str, list[str]]:
        return class_names(schema_of(file))


def schema_of(file: Input) -> pa.Schema:
    with _opened(file) as (schema, _):
        return schema


def _refuse_caches(files: Sequence[Input]) -> None:
    """`datasets` keeps the results of `map` and `filter` beside the rows that they came from."""
    caches = [file.name for file in files if basename(file.name).startswith("cache-")]
    if 0 < len(caches) < len(files):
        raise DataprepError(
            f"{caches[0]} is a cache of the datasets library, which would repeat rows. "
            "Narrow `from`, as in data-*.arrow."
        )


def _batches(file: Input, needed: Collection[str]) -> Iterator[Batch]:
    with _opened(file) as (schema, stored):
        paths = paths_by_name(file, schema, needed)
        tops = list(dict.fromkeys(path.fields[0] for path in paths.values()))
        start = 0
        for batch in _resized(whole.select(tops) for whole in stored):
            yield Batch(len(batch), partial(_column, batch, paths), partial(place_in, file, start))
            start += len(batch)


def _resized(stored: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in stored:
        batch.validate(full=True)  # Arrow takes the offsets in a file on trust.
        size = rows_within(BLOCK_BYTES, batch.nbytes // max(len(batch), 1) + 8 * batch.num_columns)
        for start in range(0, len(batch), size):
            yield batch.slice(start, size)


def _column(
    batch: pa.RecordBatch, paths: dict[str, ColumnPath], name: str, as_text: bool
) -> pa.Array:
    return column_at(batch, paths[name])


@contextmanager
def _opened(file: Input) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    with file.open_raw() as stream:
        magic = stream.read(6)
        stream.seek(file.size - len(_END_OF_STREAM))
        ended = stream.read() == _END_OF_STREAM
        stream.seek(0)
        if magic.startswith(b"FEA1"):
            raise DataprepError(f"{file.name} is Feather version 1. Save it again as version 2.")
        try:
            if magic == b"ARROW1":
                reader = pa.ipc.open_file(stream)
                yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
            else:
                reader = pa.ipc.open_stream(stream)
                if not ended:
                    raise DataprepError(f"{file.name} is truncated: the stream has no end mark")
                yield reader.schema, iter(reader)
        except (pa.ArrowException, OSError, UnicodeDecodeError, MemoryError) as error:
            raise DataprepError(
                f"{file.name} cannot be read as Arrow; it may be truncated or damaged ({error})"
            ) from error
