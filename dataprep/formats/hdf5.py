"""HDF5 files, Fuel's among them."""

from functools import partial

from dataprep.errors import DataprepError, choices
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed
from dataprep.store.reader import Stored, datasets, open_column
from dataprep.table import Column, Rows, Workspace


class Hdf5(Keyed):
    """Datasets by their paths, each with an example for each index of its first axis."""

    split: str | None = None
    """In a Fuel file, the split to take. By default, every row."""

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        path = file.own_path(work)
        if self.split is None:
            return {name: partial(open_column, path, name) for name in datasets(path)}
        stored = Stored(path)
        splits = stored.description.splits
        if self.split not in splits:
            raise DataprepError(f"there is no split '{self.split}'. {choices(self.split, splits)}")
        parts = splits[self.split].items()
        return {source: partial(_part, stored, source, rows) for source, rows in parts}


def _part(stored: Stored, source: str, rows: Rows) -> Column:
    return stored.column(source).pick(rows)
