"""Zarr stores of version 2 and 3, by xarray where their axes have names."""

import json
import math
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, needs_extra
from dataprep.formats.cf import marks_missing
from dataprep.formats.each_file import read_as
from dataprep.formats.grids.format import GridFormat, Open, Variable, by_xarray
from dataprep.formats.input import Folder, Input
from dataprep.formats.keyed import Arrays
from dataprep.formats.limits import require_few_unstored
from dataprep.formats.whole import stored_bytes
from dataprep.patterns import ZARR_METADATA
from dataprep.progress import note
from dataprep.table import Column, Workspace


class Zarr(GridFormat):
    """A folder of arrays by name, each with an example for each index of one axis."""

    libraries = ("xarray",)

    def gather(self, files: Sequence[Input]) -> Sequence[Input]:
        homes = {posixpath.dirname(file.name) for file in files if _is_metadata(file)}
        stores = defaultdict(list)
        for file in files:
            above = map(str, reversed(PurePosixPath(file.name).parents))
            if (store := next((each for each in above if each in homes), None)) is None:
                raise DataprepError(f"{file.name} is in no Zarr store. Name its folder in `from`.")
            stores[store].append(file)
        return [Folder.of(name, members) for name, members in stores.items()]

    def opener(self, file: Input, work: Workspace) -> Open:
        with needs_extra("zarr", "Zarr"):
            import xarray  # noqa: F401
            import zarr  # noqa: F401

        path = _local_folder(file)
        with read_as("Zarr"):
            for member in filter(_is_metadata, file.files):
                json.loads(stored_bytes(member), object_hook=_refuse_pickle)
        return partial(_opened, path, self.group)

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        opener = self.opener(file, work)
        arrays = dict(self.variables(opener, file.name))
        with opener() as variables:
            for name, each in variables.items():
                if stored := each.shards or each.chunks:  # A missing chunk holds the fill value.
                    shape = each.values.shape
                    require_few_unstored(shape[0] - len(file.files) * stored[0], shape)
                    chunks = math.prod(-(-size // n) for size, n in zip(shape, stored, strict=True))
                    arrays[name] = partial(self._counting, arrays[name], file, name, chunks)
        return arrays

    def _counting(self, open: Callable[[], Column], store: Input, name: str, chunks: int) -> Column:
        """Opens an array, and says how many of its chunks have no file."""
        group = posixpath.join(store.name, (self.group or "").strip("/"), "")
        folders = {posixpath.dirname(f.name) + "/" for f in store.files if _is_metadata(f)}
        folder = f"{group}{name}/" if f"{group}{name}/" in folders else group  # Or a bare array.
        stored = sum(f.name.startswith(folder) and not _is_metadata(f) for f in store.files)
        if stored < chunks:
            note(
                f"{folder[:-1]}: {chunks - stored:,} of {chunks:,} chunks have no file, and so "
                "hold the fill value"
            )
        return open()


def _is_metadata(file: Input) -> bool:
    return posixpath.basename(file.name) in ZARR_METADATA


def _local_folder(store: Input) -> str:
    first = store.files[0]
    inside = first.name.removeprefix(store.name)
    if not inside or not first.path.endswith(inside):
        raise DataprepError("a Zarr store has to be a local folder. Download or unpack it first.")
    return os.path.abspath(first.path.removesuffix(inside))


def _refuse_pickle(entry: dict[str, Any]) -> dict[str, Any]:
    if {str(entry.get("id")), str(entry.get("name"))} & {"pickle", "numcodecs.pickle"}:
        raise DataprepError("it holds pickles, which could run code when loaded")
    return entry


@contextmanager
def _opened(path: str, group: str | None) -> Iterator[dict[str, Variable]]:
    import zarr

    with read_as("Zarr"):
        # A LocalStore, since zarr would take a path with `::` or `://` in it for a URL.
        store = zarr.storage.LocalStore(path, read_only=True)
        node = zarr.open(store, mode="r", path=group, use_consolidated=False)
        is_group = isinstance(node, zarr.Group)
        arrays = dict(sorted(node.arrays())) if is_group else {"array": node}
        if is_group and arrays and all(_axes(each) or not each.shape for each in arrays.values()):
            with by_xarray(store, engine="zarr", group=group, consolidated=False) as variables:
                yield {name: _with_storage(each, arrays[name]) for name, each in variables.items()}
        else:  # xarray opens neither a bare array nor one whose axes have no names.
            yield {
                name: _with_storage(
                    Variable(each, _axes(each) or None, each.chunks, each.attrs), each
                )
                for name, each in arrays.items()
            }


def _with_storage(variable: Variable, array: Any) -> Variable:
    """Add the shard shape, and a fill value such as -9999."""
    fill = np.asarray(array.fill_value)
    attributes = ({"_FillValue": fill} if marks_missing(fill) else {}) | dict(variable.attributes)
    return replace(variable, attributes=attributes, shards=array.shards)


def _axes(array: Any) -> tuple[str, ...]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return tuple(names) if names and all(names) else ()
