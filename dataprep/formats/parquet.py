"""Parquet files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from dataprep.errors import DataprepError
from dataprep.formats.arrow import ArrowConverter, Values, take_apart
from dataprep.formats.contract import Wants
from dataprep.formats.inference import Inferred, spill_inferred
from dataprep.formats.input import Input
from dataprep.formats.partitions import Partition, choose_with_partitions, partitions_of
from dataprep.table import BLOCK_BYTES, Table, Workspace
from dataprep.table.blocks import rows_within


class Parquet(Inferred):
    """A table in Parquet, with a row for each example."""

    allow_missing: bool = True
    """If false, a row with a null in a selected column is a bad example."""

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        files = [file.unpacked(work) for file in files]
        names = [self._own_names(file) for file in files]
        partitions = partitions_of(files, names)
        selected, chosen = choose_with_partitions(wants, files, names, partitions)
        sources = {
            key: ArrowConverter(selected[key], want, work.reject) for key, want in wants.items()
        }
        each = zip(files, names, partitions, chosen, strict=True)
        return spill_inferred([partial(self._blocks, wants, *own) for own in each], sources, work)

    def column_names(self, file: Input) -> list[str]:
        names = self._own_names(file)
        return names + [partition.name for partition in partitions_of([file], [names])[0]]

    def _own_names(self, file: Input) -> list[str]:
        with _opened(file) as parquet:
            names: list[str] = _flattened(parquet.schema_arrow.empty_table()).column_names
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise DataprepError(f"{file.name} has several columns named '{repeated[0]}'")
        # pandas stores the labels of its rows under such names. They were never a column.
        return [name for name in names if not name.startswith("__index_level_")]

    def _blocks(
        self,
        wants: Wants,
        file: Input,
        names: list[str],
        partitions: list[Partition],
        chosen: Mapping[str, list[int]],
    ) -> Iterator[dict[str, list[Values]]]:
        needed = sorted(
            {names[at] for columns in chosen.values() for at in columns if at < len(names)}
        )
        start = 0
        with _opened(file) as parquet:
            for group in range(parquet.num_row_groups):
                about = parquet.metadata.row_group(group)
                rows = rows_within(BLOCK_BYTES, _decoded_bytes(about) // max(about.num_rows, 1))
                for batch in parquet.iter_batches(rows, [group], needed):
                    table = _flattened(pa.table(batch))
                    values = {
                        name: take_apart(
                            table[name].chunk(0),
                            partial(_place, file.name, name, start),
                            self.allow_missing,
                        )
                        for name in needed
                    }
                    block: dict[str, list[Values]] = {key: [] for key in chosen}
                    for key, own in chosen.items():
                        for at in own:
                            if at < len(names):
                                block[key].append(values[names[at]])
                                continue
                            partition = partitions[at - len(names)]
                            column = partition.column(len(batch), wants[key].dtype == "str")
                            place = partial(_place, file.name, partition.name, start)
                            block[key].append(take_apart(column, place, self.allow_missing))
                    yield block
                    start += len(batch)


def _place(file: str, column: str, start: int, row: int) -> str:
    return f"{file}, row {start + row}, column '{column}'"


def _decoded_bytes(group: pq.RowGroupMetaData) -> int:
    """Values that repeat take next to nothing in the file, so count them as well."""
    values = sum(group.column(at).num_values for at in range(group.num_columns))
    return int(group.total_byte_size + 8 * values)


@contextmanager
def _opened(file: Input) -> Iterator[pq.ParquetFile]:
    with file.open_raw() as stream:
        try:
            # With a buffer, Arrow reads a row group page by page, rather than whole.
            yield pq.ParquetFile(
                stream, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError) as error:
            raise DataprepError(
                f"{file.name} cannot be read as Parquet; it may be truncated or damaged ({error})"
            ) from error


def _flattened(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table
