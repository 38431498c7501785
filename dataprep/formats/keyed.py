"""Files that hold several named arrays: npz, HDF5, MATLAB and pickles."""

from collections.abc import Callable, Collection, Mapping
from functools import cache

from dataprep.errors import DataprepError, UnknownColumnError, about, choices, listing
from dataprep.formats.arrays import select_columns, side_by_side
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.select import AllBut, Select
from dataprep.table import Column, Table, Workspace

Arrays = Mapping[str, Callable[[], Column]]
"""For each key, how to open its array. Keys that are not wanted cost nothing."""


class Keyed(Format):
    """A `select` is a key, a key and some of its columns (`data/0:64`), or a list of those.

    Without one, a source takes the key that has its name, or else the only key.
    """

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        raise NotImplementedError

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        arrays = {key: cache(open_) for key, open_ in self.arrays(file, work).items()}
        if not arrays:
            raise DataprepError("it holds no arrays")
        return {name: _choose(arrays, name, want.select) for name, want in wants.items()}


def _choose(arrays: Arrays, source: str, select: Select) -> Column:
    if isinstance(select, str):
        return _find(arrays, select)
    if select:
        paths = (path for item in select for path in _spelt_out(arrays, item))
        return side_by_side([(path, _find(arrays, path)) for path in paths])
    return _find(arrays, default_key(arrays, source))


def default_key(arrays: Collection[str], source: str) -> str:
    if not arrays:
        raise DataprepError("it holds no arrays")
    if source in arrays or len(arrays) == 1:
        return source if source in arrays else next(iter(arrays))
    raise DataprepError(
        f"it holds several arrays. Give the source the name of one, or `select` it in a recipe: "
        f"{listing(arrays)}."
    )


def _spelt_out(arrays: Arrays, item: str) -> list[str]:
    if not isinstance(item, AllBut):
        return [item]
    if unknown := [key for key in item.left_out if key not in arrays]:
        raise DataprepError(f"there is no array '{unknown[0]}'. {choices(unknown[0], arrays)}")
    if not (others := [key for key in arrays if key not in item.left_out]):
        raise DataprepError(f"`except` leaves none of the {len(arrays)} arrays")
    return others


def _find(arrays: Arrays, path: str) -> Column:
    key, _, columns = (path, "", None) if path in arrays else path.rpartition("/")
    if key not in arrays:
        raise UnknownColumnError(
            f"there is no array '{path}'. {choices(path, arrays)}", path, arrays
        )
    with about(f"array '{key}'"):
        return select_columns(arrays[key](), columns)
