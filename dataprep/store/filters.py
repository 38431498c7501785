"""Compression filters that HDF5 lacks until a plugin registers them, such as Blosc and LZ4."""

from importlib import import_module

import h5py

from dataprep.errors import DataprepError, needs_extra, printable
from dataprep.store.foreign import parts_of
from dataprep.table import Array, Column, Rows

Filters = dict[int, str]
"""Names by HDF5's numbers."""

_FIRST_PLUGIN = 256  # The numbers below it are HDF5's own.
_NAMES = {
    307: "bzip2",
    32001: "Blosc",
    32004: "LZ4",
    32008: "Bitshuffle",
    32013: "ZFP",
    32015: "Zstandard",
    32026: "Blosc2",
}


def _plugin_filters(dataset: h5py.Dataset) -> Filters:
    """The dataset's filters that come with neither HDF5 nor h5py."""
    properties = dataset.id.get_create_plist()
    pipeline = map(properties.get_filter, range(properties.get_nfilters()))
    return {
        number: _NAMES.get(number) or printable(name.decode(errors="replace")) or "unnamed"
        for number, _, _, name in pipeline
        if number >= _FIRST_PLUGIN and number != h5py.h5z.FILTER_LZF
    }


def with_filters(column: Column, dataset: h5py.Dataset) -> Column:
    """The dataset's column, readable in this process and in any worker that it is sent to."""
    filters: Filters = {}
    for part in parts_of(dataset):
        filters |= _plugin_filters(part)
    _register(filters)
    return _Filtered(column, filters) if filters else column


def _register(filters: Filters) -> None:
    for number, name in filters.items():
        if not h5py.h5z.filter_avail(number):
            with needs_extra("hdf5-filters", f"reading the {name} filter ({number})"):
                import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(number):
            raise DataprepError(
                f"it is compressed with the {name} filter ({number}), which hdf5plugin lacks. "
                "Install that filter's plugin, and set HDF5_PLUGIN_PATH to its folder."
            )


class _Filtered(Column):
    def __init__(self, inner: Column, filters: Filters) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self._inner, self._filters = inner, filters

    def take(self, rows: Rows) -> Array:
        _register(self._filters)  # A worker is a new process, in which nothing is registered yet.
        return self._inner.take(rows)
