"""An input that was unpacked to a temporary file keeps its own name in errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dataprep.errors import DataprepError
from dataprep.table import Array, Column, Rows


class FromCopy(Column):
    """A column that reads the file at `path`, which the user knows as `name`."""

    def __init__(self, inner: Column, path: str, name: str) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self.seekable, self.python_bound = inner.seekable, inner.python_bound
        self._inner, self._path, self._name = inner, os.path.abspath(path), name

    @property
    def block_rows(self) -> int:
        return self._inner.block_rows

    def take(self, rows: Rows) -> Array:
        with self._renaming():
            return self._inner.take(rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        with self._renaming():
            yield from self._inner.read(rows, threads)

    @contextmanager
    def _renaming(self) -> Iterator[None]:
        try:
            yield
        except DataprepError as error:
            raise DataprepError(str(error).replace(self._path, self._name)) from error
