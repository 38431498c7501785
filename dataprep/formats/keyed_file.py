"""Files of several named arrays that together are one example, as an image and its mask are."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

from dataprep.errors import DataprepError, about, choices
from dataprep.formats.contract import ExampleFormat, Wants
from dataprep.formats.each_file import first_valid
from dataprep.formats.input import Input
from dataprep.formats.keyed import default_key
from dataprep.formats.npy import array_column
from dataprep.table import Array, Column, Workspace

Loaders = Mapping[str, Callable[[], Array]]
"""For each key, how to load its array while the file is open."""


class KeyedFile(ExampleFormat):
    """A `select` is a key. Without one, a source takes the key of its name, or the only key."""

    content = "array"

    def opened(self, file: Input, work: Workspace) -> AbstractContextManager[Loaders]:
        raise NotImplementedError

    def part(
        self, files: Sequence[Input], source: str, select: str | None, work: Workspace
    ) -> Column:
        key = select or first_valid(files, partial(self._default_key, source, work))
        return array_column(files, partial(self._load, key, work), work)

    def _default_key(self, source: str, work: Workspace, file: Input) -> str:
        with self.opened(file, work) as loaders:
            return default_key(loaders, source)

    def _load(self, key: str, work: Workspace, file: Input) -> Array:
        with self.opened(file, work) as loaders:
            if key not in loaders:
                raise DataprepError(f"there is no array '{key}'. {choices(key, loaders)}")
            with about(f"array '{key}'"):
                return loaders[key]()


def labelled_by_folder(files: Sequence[Input], wants: Wants) -> bool:
    """Then each file is one example. `filename` and `bytes` do not show that: they may be keys."""
    return len(files) > 1 and any(want.select == "folder" for want in wants.values())
