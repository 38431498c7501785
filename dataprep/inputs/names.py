"""Looks a file up among names that someone wrote down, as in a table's column or a list."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from dataprep.patterns import composed

_FULL_PATH = re.compile(r"\s*([/\\~]|\.\.[/\\]|[A-Za-z][A-Za-z0-9]*:[/\\])")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")


class Mention(NamedTuple):
    """Where a file is named."""

    row: int
    rival: int | None
    """Another row that names the file just as well."""
    likeness: Literal["exact", "respelt", "moved"]
    """`respelt`: in another Unicode form, with the extension in another letter case, or with more
    folders in front. `moved`: by a path through a folder of another name, or of another split."""


class NameIndex:
    """Names with or without their folders and extensions, and with `/` or `\\`."""

    def __init__(self, names: Iterable[tuple[int, str]]) -> None:
        """Takes each name with its row."""
        self._exact = _RowsByName()
        self._full_paths: set[int] = set()
        for row, name in names:
            self._exact.add(normalised(name), row)
            if _FULL_PATH.match(name):
                self._full_paths.add(row)

    def find_text(self, text: str) -> Mention | None:
        """The row that has all of this text."""
        if rows := self._exact.get(text):
            return Mention(*rows, "exact")
        rows = self._respelt.get(_respell(text))
        return Mention(*rows, "respelt") if rows else None

    def find_file(self, path: str) -> Mention | None:
        """The row that names this file most exactly."""
        for name in _names_of(path):
            if rows := self._exact.get(name):
                return Mention(*rows, "exact")
        names = [_respell(name) for name in _names_of(path)]
        for name in names:
            if rows := self._respelt.get(name):
                return Mention(*rows, "respelt")
        return self._find_longer(names)

    def _find_longer(self, names: list[str]) -> Mention | None:
        """The row whose path ends as the file's does, though it starts elsewhere.

        Below the folder that all rows share, the paths must agree: `dog/1.png` is not `cat/1.png`.
        """
        for name in names:
            if rows := self._endings.get(name):
                written = self._paths[rows[0]]
                unmatched = written.count("/") - name.count("/")
                if name in names[:2] or unmatched < self._shared_depth:
                    moved = in_different_splits(written, names[0])
                    return Mention(*rows, "moved" if moved else "respelt")
                if unmatched == self._shared_depth and rows[0] in self._full_paths:
                    return Mention(*rows, "moved")
        return None

    # These indexes are built only when some file has no exact match.

    @cached_property
    def _respelt(self) -> "_RowsByName":
        return _RowsByName((_respell(name), row) for name, row in self._exact)

    @cached_property
    def _endings(self) -> "_RowsByName":
        return _RowsByName(
            (end, row) for name, row in self._respelt for end in _endings_of(name)[1:]
        )

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {row: name for name, row in self._exact}

    @cached_property
    def _shared_depth(self) -> int:
        """How many leading folders all the names share."""
        return posixpath.commonprefix([name for name, _ in self._respelt]).count("/")


class _RowsByName:
    """The first two rows that have each name."""

    def __init__(self, names: Iterable[tuple[str, int]] = ()) -> None:
        self._first: dict[str, int] = {}
        self._second: dict[str, int] = {}
        for name, row in names:
            self.add(name, row)

    def add(self, name: str, row: int) -> None:
        if self._first.setdefault(name, row) != row:
            self._second.setdefault(name, row)

    def get(self, name: str) -> tuple[int, int | None] | None:
        return (self._first[name], self._second.get(name)) if name in self._first else None

    def __iter__(self) -> Iterator[tuple[str, int]]:
        yield from self._first.items()
        yield from self._second.items()


def normalised(name: str) -> str:
    return posixpath.normpath(name.strip().replace("\\", "/")).lstrip("/")


def in_different_splits(path: str, other: str) -> bool:
    """As `train/images/1.png` and `test/images/1.png` are."""
    folders = (posixpath.dirname(each).lower() for each in (path, other))
    splits, other_splits = (set(_SPLIT.findall(folder)) for folder in folders)
    return bool(splits and other_splits) and splits.isdisjoint(other_splits)


def _endings_of(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _names_of(path: str) -> Iterator[str]:
    """The ways to name a file, the most exact first."""
    for ending in _endings_of(path):
        yield from (ending, stem := posixpath.splitext(ending)[0])
        if stem.endswith(".nii"):  # It is compressed, and so has two extensions.
            yield stem.removesuffix(".nii")


def _respell(name: str) -> str:
    stem, extension = posixpath.splitext(composed(name))
    return stem + extension.lower()
