"""One version of one file: reads give its bytes or an error, never those of a successor."""

import mmap
import os
import re
import stat
import weakref
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from dataprep.errors import DataprepError
from dataprep.store import paging
from dataprep.store.cursor import Cursor, HeapCheckingCursor
from dataprep.store.description import GROUP
from dataprep.store.on_demand import OnDemand
from dataprep.table import Array, Rows

COPY_OR_BUILD = "Copy it again, or build it again with --force."
_NO_PLUGIN = "filter .* is not registered|can't find plugin|can't open directory"


@contextmanager
def plain_errors(path: str) -> Iterator[None]:
    """h5py reports damage with whichever exception lies nearest."""
    try:
        yield
    except DataprepError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
        if "truncated file" in str(error):
            problem = f"is cut short: it is smaller than its header says. {COPY_OR_BUILD}"
        elif "signature not found" in str(error):
            problem = "is not an HDF5 file. `dataprep to-h5` converts other formats."
        elif re.search(_NO_PLUGIN, str(error)):
            problem = (
                f"needs a compression filter that HDF5 lacks ({error}). Install hdf5plugin, and "
                "set HDF5_PLUGIN_PATH to the folder of its plugins."
            )
        elif "No NumPy equivalent" in str(error):
            problem = f"holds a type that h5py cannot read ({error})."
        elif isinstance(error, UnicodeDecodeError):
            problem = (
                f"holds text that is not UTF-8 ({error}). Store it as UTF-8, or copy it again."
            )
        else:
            problem = f"is damaged or cannot be read ({error}). {COPY_OR_BUILD}"
        raise DataprepError(f"{path} {problem}") from error


def seal_of(file: h5py.File) -> str | None:
    seal = file.attrs.get("dataprep_seal")
    return None if seal is None else text(seal)


def text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


class OpenFile:
    """Closes with its last reference, so no thread has it closed in the middle of a read."""

    def __init__(self, path: str, remote: OnDemand | None = None) -> None:
        self._path, self._filling = path, remote.open() if remote else None
        self.descriptor = self._filling.descriptor if self._filling else os.open(path, os.O_RDONLY)
        self._mapping: mmap.mmap | None = None
        self._views: dict[tuple[int, int, int], Array] = {}
        self._hdf5: h5py.File | None = None
        self._datasets: dict[str, h5py.Dataset] = {}

    def __del__(self, close: Any = os.close) -> None:
        if hasattr(self, "descriptor"):
            close(self.descriptor)

    def cursor(self) -> Cursor:
        return Cursor(self.descriptor, self._path, self._filling)

    def hdf5(self) -> h5py.File:
        """HDF5's view of this very file, whatever its path now leads to. Not for virtual data."""
        return h5py.File(HeapCheckingCursor(self.descriptor, self._path, self._filling))

    def mapping(self) -> mmap.mmap:
        if self._mapping is None:
            self._mapping = mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_READ)
            paging.disk.forget()
        return self._mapping

    def mapped_rows(self, offset: int, rows: int, size: int) -> Array:
        """Rows of `size` bytes, mapped into memory."""
        if (key := (offset, rows, size)) not in self._views:
            self._views[key] = np.ndarray((rows, size), np.uint8, self.mapping(), offset)
            paging.stop_reading_ahead(self.mapping(), offset, rows, size)
        return self._views[key]

    def is_complete(self) -> bool:
        """If not, the map has zeros wherever nothing has been asked for."""
        return self._filling is None or self._filling.is_complete()

    def needs_asking(self, rows: Rows, row_bytes: int) -> bool:
        """Whether to call `ask_for` before these rows are read from the map."""
        is_cold = not isinstance(rows, range) and paging.disk.is_busy_for(len(rows), row_bytes)
        return is_cold or not self.is_complete()

    def fetch(self, starts: Array, stops: Array, region: Hashable) -> None:
        """Download these spans of bytes all at once, if the file lies elsewhere."""
        if self._filling:
            self._filling.fill(starts, stops, region)

    def ask_for(self, starts: Array, stops: Array, region: Hashable) -> None:
        """As `fetch`, and have the disk start on them."""
        self.fetch(starts, stops, region)
        if paging.disk.is_busy:
            paging.ask_for(self.mapping(), starts, stops)

    def dataset(self, name: str) -> h5py.Dataset:
        if self._hdf5 is None:
            self._hdf5 = file = self.hdf5()
            weakref.finalize(self, file.close)  # HDF5 would close it after Python is gone.
        if name not in self._datasets:
            self._datasets[name] = self._hdf5[name]
        return self._datasets[name]


class Handle:
    """Opens the file for each read, or keeps it open while `held`. It can be pickled."""

    def __init__(self, path: str | os.PathLike[str] | OnDemand) -> None:
        self.remote = path if isinstance(path, OnDemand) else None
        self.path: str = path.url if isinstance(path, OnDemand) else os.path.abspath(path)
        self.held = False
        self.mapped = False
        """Whether scattered rows come through a memory map: faster, but it counts as memory."""
        self.seal: str | None = None
        """Tells a file that was only touched, or rebuilt alike, from one with other rows."""
        self._file: OpenFile | None = None
        if self.remote:
            self.size = self.remote.size
            self._accept((self.size, 0, 0))
            return
        try:
            status = os.stat(self.path)
        except OSError as error:
            raise DataprepError(f"cannot open {path}: {error.strerror}") from error
        if stat.S_ISDIR(status.st_mode):
            raise DataprepError(f"{path} is a folder, not an HDF5 file")
        self.size = status.st_size
        self._accept((status.st_size, status.st_mtime_ns, status.st_ino))

    def _accept(self, stamp: tuple[int, int, int]) -> None:
        self._stamp = stamp
        self.version = hash(stamp) | 1
        """Changes when a read finds the file touched or replaced, yet with its seal. Never 0."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_file": None}

    def path_of(self, row: int) -> str:
        return self.path

    def hold(self, mapped: bool = False) -> None:
        if self.remote is None or self.remote.is_kept:
            self.held, self.mapped = True, mapped
        if self.remote is None:
            self.open()

    def release(self) -> None:
        self.held, self.mapped, self._file = False, False, None

    def open(self) -> OpenFile:
        """The file, checked to be still the one that was first seen."""
        file = self._file or self._reopen()
        self._check(file)
        if self.held:
            self._file = file
        return file

    @contextmanager
    def reading(self) -> Iterator[OpenFile]:
        """The file, checked again afterwards: a change midway gives zeros, or looks like damage."""
        file = self.open()
        try:
            yield file
        finally:
            self._check(file)

    def _check(self, file: OpenFile) -> None:
        if self.remote:
            return  # It fetches from one version only.
        status = os.fstat(file.descriptor)
        stamp = (status.st_size, status.st_mtime_ns, status.st_ino)
        if stamp == self._stamp:
            return
        if status.st_size < self.size and status.st_ino == self._stamp[2]:
            raise DataprepError(
                f"{self.path} was cut short or overwritten while in use: it had {self.size:,} "
                f"bytes and has {status.st_size:,}. Restore it and load it again."
            )
        if status.st_size == self.size:
            with plain_errors(self.path), file.hdf5() as hdf5:
                if self._is_same(hdf5):
                    self._accept(stamp)
                    return
        raise DataprepError(
            f"{self.path} was changed or replaced after it was opened. Load it again."
        )

    def _is_same(self, file: h5py.File) -> bool:
        return self.seal is not None and seal_of(file) == self.seal

    @contextmanager
    def metadata(self) -> Iterator[h5py.File]:
        """HDF5's view of what the file says about itself. Only other writers' need `by_name`."""
        opened = self._reopen()
        with plain_errors(self.path), opened.hdf5() as file:
            if is_enough := GROUP in file or self.remote is not None:
                yield file
        if is_enough:
            self._check(opened)
        else:
            with self.by_name() as file:
                yield file

    @contextmanager
    def by_name(self) -> Iterator[h5py.File]:
        """HDF5's view of the file by its path, from which it can find other files."""
        opened = self._reopen()
        with plain_errors(self.path):
            try:
                # HDF5 refuses to open a file twice with one driver and different locking, so on
                # the default driver our lock-free reading would break the user's `h5py.File`.
                file = h5py.File(self.path, driver="stdio", locking=False)
            except OSError:
                opened.hdf5().close()  # That driver never says why; this one does.
                raise
            with file:
                yield file
        self._check(self._reopen())

    def _reopen(self) -> OpenFile:
        try:
            return OpenFile(self.path, self.remote)
        except OSError as error:
            raise DataprepError(f"cannot open {self.path}: {error.strerror}") from error
