"""Fuel files as other programs write them, with h5py alone."""

import h5py
import numpy as np


def write_foreign(path, sources, splits=None, **storage):
    """`splits` maps a name to `(start, stop)` or an index list, or to one of those a source."""
    with h5py.File(path, "w") as file:
        for name, values in sources.items():
            file.create_dataset(name, data=values, **storage)
        add_split_table(file, list(sources), splits)
    return path


def add_split_table(file, sources, splits=None):
    entries = []
    for split, rows in (splits or {"all": (0, len(file[sources[0]]))}).items():
        for source in sources:
            own = rows[source] if isinstance(rows, dict) else rows
            if isinstance(own, tuple):
                place = (*own, h5py.Reference())
            else:
                place = (-1, -1, file.create_dataset(f"{split}_{source}_rows", data=own).ref)
            entries.append((split.encode(), source.encode(), *place, True, b"."))
    columns = ["split", "source", "start", "stop", "indices", "available", "comment"]
    types = ["S20", "S20", np.int64, np.int64, h5py.ref_dtype, bool, "S1"]
    file.attrs["split"] = np.array(entries, list(zip(columns, types, strict=True)))
