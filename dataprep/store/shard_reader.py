"""Reads a sharded dataset from the shards themselves, since HDF5 takes a lost one for zeros."""

import os
from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

import h5py

from dataprep.errors import DataprepError, about
from dataprep.store.checked import Checked, Checksums
from dataprep.store.columns import column_of, open_file_limit
from dataprep.store.description import GROUP, Description, Manifest
from dataprep.store.handle import Handle, plain_errors
from dataprep.store.metadata import read_record
from dataprep.table import Array, Column, Field, Rows, concatenate_columns

_ADVICE = "Restore the shard, or build the dataset again."
_MOST_HELD = 512
_held: WeakSet[Handle] = WeakSet()


def _can_hold_another() -> bool:
    return len(_held) < min(open_file_limit() // 8, _MOST_HELD)


class Shard(Handle):
    """Its size is checked at once, and its fingerprint before anything is read from it."""

    def __init__(self, path: str, size: int) -> None:
        if not os.path.exists(path):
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
        self._columns: dict[str, Column] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy counts against the limit of the process that it is in."""
        vars(self).update(state)
        if self.held and _can_hold_another():
            _held.add(self)
        else:
            self.release()

    def hold_if_affordable(self) -> None:
        """Keep it open and mapped, if the process can spare the two descriptors that this takes."""
        if not self.held and _can_hold_another():
            self.hold(mapped=True)
            _held.add(self)
            self._open_columns()

    def column(self, source: str) -> Column:
        if source not in self._columns:
            self._open_columns()
        return self._columns[source]

    def _open_columns(self) -> None:
        opened, columns = self.open(), {}
        with plain_errors(self.path), opened.hdf5() as file:
            if not self._is_same(file):
                raise DataprepError(
                    f"the shard {self.path} is not this dataset's: another file has its name. "
                    + _ADVICE
                )
            for name, (field, rows) in self.sources.items():
                columns[name] = column_of(self, file, name, field)
                if columns[name].rows != rows:
                    raise DataprepError(
                        f"the shard {self.path} should have {rows:,} rows of '{name}' "
                        f"and has {columns[name].rows:,}. {_ADVICE}"
                    )
        self._columns = columns

    def _is_same(self, file: h5py.File) -> bool:
        return GROUP in file and read_record(file).fingerprint == os.path.basename(self.path)


class _Part(Column):
    """One source of one shard."""

    def __init__(self, shard: Shard, source: str, field: Field, rows: int) -> None:
        varies = field.ragged or field.text
        super().__init__(field, rows, shard.size // max(rows, 1) if varies else 0)
        self._shard, self._source = shard, source
        shard.sources[source] = field, rows

    def take(self, rows: Rows) -> Array:
        return self._shard.column(self._source).take(rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        return self._shard.column(self._source).read(rows, threads)

    def where(self, row: int) -> str:
        return f"row {row} of the shard {self._shard.path}"


class Shards:
    def __init__(self, path: str, manifest: Manifest, description: Description) -> None:
        self._manifest, self._fields = manifest, description.fields
        folder = os.path.join(os.path.dirname(os.path.realpath(path)), manifest.folder)
        with about(path):
            self._shards = {
                name: Shard(os.path.join(folder, name), size)
                for name, size in manifest.sizes.items()
            }
            for source, rows in description.rows.items():
                if sum(count for _, count in manifest.sources.get(source, [])) != rows:
                    raise DataprepError(f"the manifest lacks rows of '{source}'. Build it again.")

    def of(self, source: str) -> list[tuple[Shard, int]]:
        return [(self._shards[name], rows) for name, rows in self._manifest.sources[source]]

    def column(self, source: str, checksums: Checksums | None) -> Column:
        parts, first_row = [], 0
        for shard, rows in self.of(source):
            part = _Part(shard, source, self._fields[source], rows)
            parts.append(Checked(part, shard, checksums, first_row) if checksums else part)
            first_row += rows
        return concatenate_columns(parts)
