"""Small datasets for these tests."""

import json

import h5py
import numpy as np

from tests.support.commands import ROOT, run

FUEL_FILES = sorted((ROOT / "tests/data/fuel").glob("*.hdf5"))
IMAGE_AXES = ("batch", "channel", "height", "width")
RAGGED = {"ragged": {"shape": [None]}}


def foreign(path, sources, splits, axes=None, **storage):
    """A Fuel file made with h5py alone. A split is `(start, stop)`, a list of rows, or a dict that
    gives one of those for each source."""
    with h5py.File(path, "w") as file:
        for name, values in sources.items():
            file.create_dataset(name, data=values, **storage)
        for name, labels in (axes or {}).items():
            for dimension, label in zip(file[name].dims, labels, strict=True):
                dimension.label = label
        table = []
        for split, rows in splits.items():
            each = rows if isinstance(rows, dict) else dict.fromkeys(sources, rows)
            for name, place in each.items():
                where = (*place, h5py.Reference())
                if isinstance(place, list):
                    where = (-1, -1, file.create_dataset(f"rows/{len(table)}", data=place).ref)
                table.append((split.encode(), name.encode(), *where, True, b"."))
        names = ["split", "source", "start", "stop", "indices", "available", "comment"]
        formats = ["S80", "S80", "i8", "i8", h5py.ref_dtype, "?", "S1"]
        file.attrs["split"] = np.array(table, list(zip(names, formats, strict=True)))
    return path


def text(strings):
    return np.array(strings, h5py.string_dtype())


def inspected(arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(f"inspect {arguments} --json").stdout, parse_constant=refuse)


def flip_bit(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 4]))
