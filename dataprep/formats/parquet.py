"""Parquet files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dataprep.errors import DataprepError, about
from dataprep.formats.arrow import Batch, ColumnPath, TableFile, TypedFormat, column_at
from dataprep.formats.arrow.agreeing import agreeing
from dataprep.formats.arrow.nesting import LIST_TYPES, with_values
from dataprep.formats.arrow.schema import class_names, paths_by_name, place_in, table_file
from dataprep.formats.arrow.values import out_of_range
from dataprep.formats.contract import Wants
from dataprep.formats.delta import without_replaced_files
from dataprep.formats.input import Input
from dataprep.table import BLOCK_BYTES, Table, Workspace
from dataprep.table.blocks import rows_within

_NANOSECONDS_PER_MILLISECOND = 10**6


class Parquet(TypedFormat):
    """A table in Parquet, with a row for each example."""

    suffixes = (".parquet", ".pq")
    first_bytes = rb"PAR1\x15"
    libraries = ("pyarrow",)

    def gather(self, files: Sequence[Input]) -> Sequence[Input]:
        return without_replaced_files(files)

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        return super().read_all([file.unpacked(work) for file in files], wants, work)

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        schemas = [(file, schema_of(file)) for file in files]
        tables = [table_file(file, schema, partial(_batches, file)) for file, schema in schemas]
        tables = [replace(table, portable=True, rows=_rows_in(table.file)) for table in tables]
        return agreeing(tables, [schema for _, schema in schemas], wants)

    def class_names(self, file: Input) -> dict[str, list[str]]:
        return class_names(schema_of(file))


def schema_of(file: Input) -> pa.Schema:
    with _opened(file) as parquet:
        return parquet.schema_arrow


def _rows_in(file: Input) -> int:
    with _opened(file) as parquet:
        return max(int(parquet.metadata.num_rows), 0)


def _batches(file: Input, needed: Collection[str]) -> Iterator[Batch]:
    with _opened(file) as parquet, ExitStack() as stack:
        paths = paths_by_name(file, parquet.schema_arrow, needed)
        # Read at least one column, or Arrow would trust the row count in the header.
        leaves = sorted({leaf for path in paths.values() for leaf in path.leaves}) or [0]
        stored = [parquet.schema.column(leaf) for leaf in leaves]
        coarse = None
        if any(column.physical_type == "INT96" for column in stored):
            coarse = stack.enter_context(_opened(file, int96_unit="ms"))
        start = 0
        for group in range(parquet.num_row_groups):
            header = parquet.metadata.row_group(group)
            size = rows_within(
                BLOCK_BYTES, _decoded_bytes(header, leaves) // max(header.num_rows, 1)
            )
            request = (size, [group], [column.path for column in stored])
            in_milliseconds = coarse.iter_batches(*request) if coarse else repeat(None)
            expected = start + header.num_rows
            for batch, other in zip(parquet.iter_batches(*request), in_milliseconds, strict=False):
                place = partial(place_in, file, start)
                yield Batch(len(batch), partial(_column, file, batch, other, paths), place)
                start += len(batch)
            if start != expected:
                raise DataprepError(
                    f"{file.name} is damaged: its row group {group} should have "
                    f"{header.num_rows:,} rows, but has {start - expected + header.num_rows:,}"
                )


def _column(
    file: Input,
    batch: pa.RecordBatch,
    in_milliseconds: pa.RecordBatch | None,
    paths: dict[str, ColumnPath],
    name: str,
    as_text: bool,
) -> pa.Array:
    column = column_at(batch, paths[name])
    if in_milliseconds is None:
        return column
    with about(f"{file.name}, column '{name}'"):
        return _int96_as_text(column, column_at(in_milliseconds, paths[name]))


def _int96_as_text(fine: pa.Array, coarse: pa.Array) -> pa.Array:
    """Put a timestamp of Spark or Hive together from its nanoseconds and its milliseconds.

    Arrow's nanoseconds wrap around outside the years 1677 to 2262, and 9999 is a common year.
    Their last six digits are still right, and the milliseconds give the rest.
    """
    if fine.type == coarse.type:
        return fine
    if isinstance(fine.type, LIST_TYPES) and not pa.types.is_map(fine.type):
        return with_values(fine, _int96_as_text(fine.flatten(), coarse.flatten()))
    if not pa.types.is_timestamp(fine.type):
        return fine
    nanoseconds, milliseconds = (c.view(pa.int64()).fill_null(0).to_numpy() for c in (fine, coarse))
    wrapped = np.flatnonzero(nanoseconds // _NANOSECONDS_PER_MILLISECOND != milliseconds)
    if not len(wrapped):
        return fine
    rest = nanoseconds - milliseconds * _NANOSECONDS_PER_MILLISECOND
    if out_of_range(coarse).any() or ((rest < 0) | (rest >= _NANOSECONDS_PER_MILLISECOND)).any():
        raise DataprepError("an INT96 timestamp is out of range")
    texts = fine.cast(pa.string()).to_pylist()
    for row, text in zip(wrapped, coarse.take(wrapped).cast(pa.string()).to_pylist(), strict=True):
        zone = text.index(".") + len(".000")
        texts[row] = f"{text[:zone]}{rest[row]:06d}{text[zone:]}"
    return pa.array(texts, pa.string())


def _decoded_bytes(group: pq.RowGroupMetaData, leaves: list[int]) -> int:
    """Values that repeat take next to nothing in the file, so count them as well."""
    columns = map(group.column, leaves)
    return sum(column.total_uncompressed_size + 8 * column.num_values for column in columns)


@contextmanager
def _opened(file: Input, int96_unit: str = "ns") -> Iterator[pq.ParquetFile]:
    with file.open_raw() as stream:
        try:
            # With a buffer, Arrow reads a row group page by page, rather than whole.
            yield pq.ParquetFile(
                stream,
                buffer_size=1 << 16,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=int96_unit,
            )
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DataprepError(f"{file.name} {_problem(error)} ({error})") from error


def _problem(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "needs more memory than there is: its values are huge, or its headers are wrong"
    if "crypt" in str(error).lower():
        return "is encrypted. Save a copy without encryption"
    if isinstance(error, NotImplementedError) or "not yet implemented" in str(error).lower():
        return f"uses a part of Parquet that pyarrow {pa.__version__} cannot read"
    return "cannot be read as Parquet; it may be truncated or damaged"
