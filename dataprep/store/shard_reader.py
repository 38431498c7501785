"""Reads a sharded dataset from the shards themselves, since HDF5 may not miss a lost one."""

import gc
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any
from weakref import WeakSet

import h5py
import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.store.checked import Checked, Checksums
from dataprep.store.columns import (
    ROW_CHECKSUM,
    Contiguous,
    column_of,
    open_file_limit,
    row_checksums_of,
)
from dataprep.store.description import GROUP, WIDE_ROW_BYTES, Description, ShardManifest
from dataprep.store.handle import Handle, plain_errors
from dataprep.store.metadata import read_record
from dataprep.store.on_demand import OnDemand
from dataprep.store.side_by_side import SideBySide
from dataprep.table import Array, Column, Field, Rows, concatenate_columns

_ADVICE = "Restore the shard, or build the dataset again."
_MOST_HELD = 512
_TAIL_BYTES = 8 << 10
_held: WeakSet[Handle] = WeakSet()


def _can_hold(count: int) -> bool:
    return len(_held) + count <= min(open_file_limit() // 8, _MOST_HELD)


class _Version:
    """One for all shards of a dataset, which changes whenever that of any of them does."""

    number = 1


class Shard(Handle):
    """Its size is checked at once, and its fingerprint before anything is read from it."""

    def __init__(self, path: str | OnDemand, size: int, joint_version: _Version) -> None:
        self._joint_version = joint_version
        if isinstance(path, str) and not os.path.exists(path):
            raise DataprepError(f"the shard {path} is missing. {_ADVICE}")
        super().__init__(path)
        if self.size != size:
            problem = "is cut short" if self.size < size else "is not this dataset's"
            raise DataprepError(
                f"the shard {path} {problem}: it should have {size:,} bytes "
                f"and has {self.size:,}. {_ADVICE}"
            )
        self.sources: dict[str, tuple[Field, int]] = {}
        """The field and row count of each source that is read from it."""
        self._columns: dict[str, tuple[Column, Column | None]] = {}

    def _accept(self, stamp: tuple[int, int, int]) -> None:
        self._joint_version.number = hash((self._joint_version.number, stamp)) | 1
        super()._accept(stamp)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy counts against the limit of the process that it is in."""
        vars(self).update(state)
        if self.held and _can_hold(1):
            _held.add(self)
        else:
            self.release()

    def hold_if_affordable(self) -> None:
        """Keep it open and mapped, if the process can spare the two descriptors that this takes."""
        if not self.held and _can_hold(1):
            self.hold(mapped=True)
            if self.held:
                _held.add(self)
            if not self.remote:
                self._open_columns()

    def columns(self, source: str) -> tuple[Column, Column | None]:
        """The source, and the checksums of its rows if it has them."""
        if source not in self._columns:
            self._open_columns()
        return self._columns[source]

    def _open_columns(self) -> None:
        opened, columns = self.open(), {}
        # Most of its metadata, before HDF5 takes the lock that makes other shards wait.
        opened.fetch(np.array([0, self.size - _TAIL_BYTES]), np.array([1, self.size]), None)
        with plain_errors(self.path), opened.hdf5() as file:
            if not self._is_same(file):
                raise DataprepError(
                    f"the shard {self.path} is not this dataset's: another file has its name. "
                    + _ADVICE
                )
            for name, (field, rows) in self.sources.items():
                column = column_of(self, file, name, field)
                columns[name] = column, row_checksums_of(self, file, name)
                if column.rows != rows:
                    raise DataprepError(
                        f"the shard {self.path} should have {rows:,} rows of '{name}' "
                        f"and has {column.rows:,}. {_ADVICE}"
                    )
        self._columns = columns

    def _is_same(self, file: h5py.File) -> bool:
        return GROUP in file and read_record(file).fingerprint == os.path.basename(self.path)


class _ShardColumn(Column):
    """One source of one shard."""

    def __init__(self, shard: Shard, source: str, field: Field, rows: int) -> None:
        varies = field.ragged or field.text
        super().__init__(field, rows, shard.size // max(rows, 1) if varies else 0)
        self.shard, self._source = shard, source
        shard.sources[source] = field, rows

    def _stored(self) -> Column | None:
        return self.shard.columns(self._source)[0]

    def take(self, rows: Rows) -> Array:
        stored = self._stored()
        return stored.take(rows) if stored else np.zeros(len(rows), self.field.dtype)

    def expect(self, rows: Rows) -> None:
        if self.shard.mapped and (stored := self._stored()):
            stored.expect(rows)

    def mapped_rows(self) -> Array | None:
        stored = self._stored()
        return stored.mapped_rows() if isinstance(stored, Contiguous) else None

    def origin(self, row: int) -> str:
        return f"row {row} of the shard {self.shard.path}"

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        stored = self._stored()
        return stored.read(rows, threads) if stored else super().read(rows, threads)


class _RowChecksums(_ShardColumn):
    """Zeros, where the shard has none."""

    def __init__(self, shard: Shard, source: str, rows: int) -> None:
        Column.__init__(self, ROW_CHECKSUM, rows)
        self.shard, self._source = shard, source

    def _stored(self) -> Column | None:
        return self.shard.columns(self._source)[1]


class _Files:
    """The shards of a source, as `Checked` sees them."""

    def __init__(self, parts: list[_ShardColumn], version: _Version) -> None:
        self._parts, self._version = parts, version

    @property
    def version(self) -> int:
        return self._version.number

    def path_of(self, row: int) -> str:
        stops = list(accumulate(part.rows for part in self._parts))
        return self._parts[bisect_right(stops, row)].shard.path


class Shards:
    def __init__(
        self,
        path: str | os.PathLike[str] | OnDemand,
        manifest: ShardManifest,
        description: Description,
    ) -> None:
        self._manifest, self._fields = manifest, description.fields
        self._version = _Version()
        beside: Callable[[str], str | OnDemand] = (
            path.beside
            if isinstance(path, OnDemand)
            else partial(os.path.join, os.path.dirname(os.path.realpath(path)))
        )
        with about(path):
            self._shards = {
                name: Shard(beside(f"{manifest.folder}/{name}"), size, self._version)
                for name, size in manifest.sizes.items()
            }
            for source, rows in description.rows.items():
                if sum(count for _, count in manifest.sources.get(source, [])) != rows:
                    raise DataprepError(f"it is damaged: the manifest lacks rows of '{source}'")

    def of(self, source: str) -> list[tuple[Shard, int]]:
        return [(self._shards[name], rows) for name, rows in self._manifest.sources[source]]

    def hold(self, source: str) -> None:
        """Keep as many of its shards open as the process can afford."""
        shards = [shard for shard, _ in self.of(source)]
        if _held and not any(shard.held for shard in shards) and not _can_hold(len(shards)):
            gc.collect()  # A dropped dataset's shards and their columns refer to each other.
        for shard in shards:
            shard.hold_if_affordable()

    def column(self, source: str, checksums: Checksums | None) -> Column:
        """Some rows of it, once picked, take only their own shards to another process."""
        columns, first_row = [], 0
        for part in self._parts(source):
            columns.append(Checked(part, part.shard, checksums, first_row) if checksums else part)
            first_row += part.rows
        return concatenate_columns(columns)

    def joined_column(self, source: str, checksums: Checksums | None) -> Column:
        """As `column`, for reads of a few rows from each of many shards."""
        parts = self._parts(source)
        column, by_row = SideBySide(parts), None
        if checksums is None:
            return column
        if column.row_bytes >= WIDE_ROW_BYTES:
            by_row = SideBySide([_RowChecksums(part.shard, source, part.rows) for part in parts])
        return Checked(column, _Files(parts, self._version), checksums, by_row=by_row)

    def _parts(self, source: str) -> list[_ShardColumn]:
        return [
            _ShardColumn(shard, source, self._fields[source], rows)
            for shard, rows in self.of(source)
        ]
