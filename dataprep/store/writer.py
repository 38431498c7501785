"""The one writer. Recipes, `save`, shards and `compat` all end here."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from dataprep.errors import DataprepError, about
from dataprep.files import drafting, syncing
from dataprep.progress import progress
from dataprep.store.annotate import annotate
from dataprep.store.description import GROUP, Description, Record, Splits
from dataprep.store.source_writer import write_source
from dataprep.table import Column, Field
from dataprep.table.memory import reuse_freed_memory


def write(
    path: Path,
    columns: Mapping[str, Column],
    splits: Splits,
    record: Callable[[], Record],
    gzip: bool = False,
    threads: int = 1,
    bars: bool = False,
) -> None:
    """Write a dataset, whole or not at all. `record` is called last, so it can be worked out
    meanwhile, and can still call the whole thing off by raising."""
    fields = {name: column.field for name, column in columns.items()}
    check_storable(fields, splits)
    reuse_freed_memory()
    with new_file(path) as file:
        checksums = {}
        for name, column in columns.items():
            bar = progress(f"writing {name}", column.rows, shown=bars)
            with about(f"source '{name}'"), bar as advance:
                checksums[name] = write_source(file, name, column, gzip, threads, advance)
        rows = {name: column.rows for name, column in columns.items()}
        annotate(file, Description(fields, rows, splits, record(), checksums))


def check_storable(fields: Mapping[str, Field], splits: Iterable[str]) -> None:
    for name in [*fields, *splits]:
        if not isinstance(name, str) or not name or not name.isprintable():
            raise DataprepError(f"{name!r} cannot name a source or split; use printable text")
    for name, field in fields.items():
        if "/" in name or name in (".", GROUP):
            raise DataprepError(f"HDF5 does not allow '{name}' as a source's name; choose another")
        if "\0" in "".join([*(field.classes or ()), *(field.axes or ())]):
            raise DataprepError(f"source '{name}': a class or axis name holds a zero character")
        if field.ragged and field.dtype.kind == "S":
            raise DataprepError(
                f"source '{name}': lists of fixed-width bytes must all be equally long. "
                "To store them as text, give the source `dtype: str`."
            )
        if field.axes is not None and len(field.axes) != len(field.shape) + 1:
            raise DataprepError(
                f"source '{name}' is {field}, so it needs {len(field.shape) + 1} axes, batch "
                f"first, but {len(field.axes)} are given: {', '.join(field.axes)}"
            )


@contextmanager
def new_file(path: Path, virtual: bool = False) -> Iterator[h5py.File]:
    """An HDF5 file that Fuel's old library can read and that holds no time stamps."""
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(
        h5py.h5f.LIBVER_V18, h5py.h5f.LIBVER_V110 if virtual else h5py.h5f.LIBVER_V18
    )
    access.set_alignment(1, 64)  # Readers map contiguous sources into memory.
    access.set_file_locking(False, True)  # Nobody else knows the draft, and NFS may refuse.
    access.set_sieve_buf_size(0)  # Else a dataset writes as it closes, where it cannot fail safely.
    with drafting(path) as draft, _plain_system_errors(path):
        file = h5py.File(h5py.h5f.create(os.fsencode(draft), fcpl=creation, fapl=access))
        try:
            with syncing(draft):
                yield file
            file.flush()
        except BaseException:
            with suppress(Exception):
                file.close()
            raise
        file.close()


@contextmanager
def _plain_system_errors(path: Path) -> Iterator[None]:
    """HDF5 buries "No space left on device" in a paragraph about its own buffers."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        if not (match := re.search(r"errno = (\d+)", str(error))):
            raise
        raise OSError(int(match[1]), os.strerror(int(match[1])), str(path)) from error
