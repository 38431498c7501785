"""Reads Fuel's `split` attribute."""

import h5py
import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.store.description import Splits
from dataprep.store.handle import text
from dataprep.table import Array, Rows

_COLUMNS = {"split", "source", "start", "stop", "available"}


def table_of(file: h5py.File) -> Array:
    table = np.asarray(file.attrs.get("split"))
    if table.ndim != 1 or not set(table.dtype.names or ()) >= _COLUMNS:
        raise DataprepError(
            "this HDF5 file is not in Fuel's format: it has no `split` table. "
            "`dataprep init` drafts a recipe that converts it."
        )
    return table


def source_names(table: Array) -> list[str]:
    return list(dict.fromkeys(map(text, table["source"])))


def read_splits(file: h5py.File, table: Array, rows: dict[str, int]) -> Splits:
    splits: dict[str, dict[str, Rows]] = {}
    for entry in table:
        split, source = text(entry["split"]), text(entry["source"])
        sources = splits.setdefault(split, {})
        if entry["available"]:
            with about(f"split '{split}' of source '{source}'"):
                if source in sources:
                    raise DataprepError("the split table lists it twice")
                sources[source] = _rows(file, entry, rows[source])
    return splits


def _rows(file: h5py.File, entry: np.void, count: int) -> Rows:
    if "indices" in (entry.dtype.names or ()) and entry["indices"]:
        listed = file[entry["indices"]][()]
        if listed.size and listed.dtype.kind not in "iu":
            raise DataprepError(f"its index list holds {listed.dtype}, not row numbers")
        rows = listed.astype(np.int64).ravel()
        if (rows[1:] <= rows[:-1]).any():
            rows = np.unique(rows)
        if len(rows) and not 0 <= rows[0] <= rows[-1] < count:
            raise DataprepError(f"rows {rows[0]} to {rows[-1]} are out of range: there are {count}")
        return np.asarray(rows)
    start, stop = int(entry["start"]), int(entry["stop"])
    if not 0 <= start <= stop <= count:
        raise DataprepError(f"rows {start}:{stop} are out of range: there are {count}")
    return range(start, stop)
