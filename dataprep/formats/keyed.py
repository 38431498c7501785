"""Files of several named arrays (npz, HDF5, MATLAB), which hold many examples or just one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial

from dataprep.errors import DataprepError, UnknownColumnError, about, choices, listing
from dataprep.formats.arrays import select_columns, side_by_side
from dataprep.formats.contract import ExampleFormat, Format, Wants
from dataprep.formats.each_file import first_valid
from dataprep.formats.input import Input
from dataprep.formats.npy import array_column
from dataprep.formats.select import AllBut, Select, items, takes_all
from dataprep.table import Array, Column, Table, Workspace

Arrays = Mapping[str, Callable[[], Column]]
"""For each key, how to open its array. Keys that are not wanted cost nothing."""
Loaders = Mapping[str, Callable[[], Array]]
"""For each key, how to load its array while the file is open."""


class Keyed(Format):
    """A `select` is a key, a key and some of its columns (`data/0:64`), or a list of those.

    Without one, a source takes the key that has its name, or else the only key.
    """

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        raise NotImplementedError

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """A source means the same arrays in every file, whichever others each holds."""
        by_name = [name for name, w in wants.items() if name and not w.select and len(files) > 1]
        excepting = {name: w for name, w in wants.items() if w.select and takes_all(w.select)}
        keys = []
        for file in files if excepting or by_name else ():
            try:
                keys.append(list(self.arrays(file, work)))
            except DataprepError as error:
                raise DataprepError(file.blame(error)) from error
        for name in by_name:
            if any(name in in_file for in_file in keys):
                wants = {**wants, name: replace(wants[name], select=name)}
        for name, want in excepting.items():
            paths = (path for item in items(want.select) for path in _expand(item, files, keys))
            wants = {**wants, name: replace(want, select=tuple(paths))}
        return super().read_all(files, wants, work)

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        arrays = {key: cache(open_) for key, open_ in self.arrays(file, work).items()}
        if not arrays:
            raise DataprepError("it holds no arrays")
        return {name: _choose(arrays, name, want.select) for name, want in wants.items()}


def _choose(arrays: Arrays, source: str, select: Select) -> Column:
    if isinstance(select, str):
        return _find(arrays, select)
    if select:
        return side_by_side([(path, _find(arrays, path)) for path in select])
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


def _expand(item: str, files: Sequence[Input], keys: Sequence[list[str]]) -> list[str]:
    """The keys that an item of a `select` stands for. `keys` holds those of each file."""
    if not isinstance(item, AllBut):
        return [item]
    anywhere = dict.fromkeys(key for in_file in keys for key in in_file)
    with about(files[0].name):
        if unknown := [key for key in item.left_out if key not in anywhere]:
            raise DataprepError(
                f"there is no array '{unknown[0]}'. {choices(unknown[0], anywhere)}"
            )
        if not (others := [key for key in anywhere if key not in item.left_out]):
            raise DataprepError(f"`except` leaves none of the {len(anywhere)} arrays")
    return others


def _find(arrays: Arrays, path: str) -> Column:
    key, _, columns = (path, "", None) if path in arrays else path.rpartition("/")
    if key not in arrays:
        raise UnknownColumnError(
            f"there is no array '{path}'. {choices(path, arrays)}", path, arrays
        )
    with about(f"array '{key}'"):
        return select_columns(arrays[key](), columns)


class KeyedFile(ExampleFormat):
    """A `select` is a key. Without one, a source takes the key of its name, or the only key."""

    content = "array"

    def opened(self, file: Input, work: Workspace) -> AbstractContextManager[Loaders]:
        raise NotImplementedError

    def part(
        self, files: Sequence[Input], source: str, select: str | None, work: Workspace
    ) -> Column:
        key = select or first_valid(files, partial(self._default_key, source, work))
        return self.column_of(files, key, select is None, work)

    def column_of(
        self, files: Sequence[Input], key: str, by_default: bool, work: Workspace
    ) -> Column:
        return array_column(files, partial(self._load, key, by_default, work), work)

    def _default_key(self, source: str, work: Workspace, file: Input) -> str:
        with self.opened(file, work) as loaders:
            return default_key(loaders, source)

    def _load(self, key: str, by_default: bool, work: Workspace, file: Input) -> Array:
        with self.opened(file, work) as loaders:
            stem = file.name.rpartition("/")[2].partition(".")[0].lower()
            if by_default and [name.lower() for name in loaders] == [stem]:
                (key,) = loaders  # MATLAB's users often name a file after its one variable.
            if key not in loaders:
                raise DataprepError(f"there is no array '{key}'. {choices(key, loaders)}")
            with about(f"array '{key}'"):
                return loaders[key]()


def labelled_by_folder(files: Sequence[Input], wants: Wants) -> bool:
    """If so, each file is one example. `filename` and `bytes` prove nothing: they may be keys."""
    return len(files) > 1 and any(want.select == "folder" for want in wants.values())
