"""The datasets of another program's HDF5 file, each read whole."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from dataprep.errors import DataprepError
from dataprep.store.foreign import Declared, declared
from dataprep.store.handle import Handle
from dataprep.table import TEXT, Array
from dataprep.table.field import stored_dtype


@dataclass(frozen=True)
class WholeArray:
    _dataset: Any

    @property
    def nbytes(self) -> int:
        return int((self._dataset.size or 0) * self._dataset.dtype.itemsize)

    def declared(self, attributes: Collection[str]) -> Declared:
        return declared(self._dataset, attributes, math.inf)

    def read(self) -> Array:
        dataset = self._dataset
        if dataset.shape is None:
            raise DataprepError("it has no values")
        if dataset.is_virtual or dataset.external:
            raise DataprepError(
                "its values lie in other files. Copy them in, with `h5repack -l CONTI IN OUT`."
            )
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8")[()], TEXT)
        dtype = stored_dtype(dataset.dtype.str)
        return np.asarray(dataset[()], dtype)


@contextmanager
def whole_arrays(path: str) -> Iterator[dict[str, WholeArray]]:
    """By their paths in the file. Links to other files are left out."""
    with Handle(path).by_name() as file:
        names: list[str] = []
        file.visit_links(names.append)
        inside = (n for n in names if not isinstance(file.get(n, getlink=True), h5py.ExternalLink))
        members = {name: file.get(name) for name in inside}
        yield {n: WholeArray(each) for n, each in members.items() if isinstance(each, h5py.Dataset)}
