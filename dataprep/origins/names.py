"""The names of a pattern's files, which only the cache holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class PatternFiles(NamedTuple):
    pattern: str
    """As written in the dataset's record."""
    key: str
    """A hash of the pattern, and of the names and contents of its files."""
    names: Sequence[str]


def remember_names(files: PatternFiles, cache: Path) -> None:
    from dataprep.download.cache import write_note

    if recall_names(files.key, cache) is None:
        write_note(_path(files.key, cache), list(files.names))


def recall_names(key: str, cache: Path | None = None) -> list[str] | None:
    from dataprep.download import Settings  # Late, so that `load` does not import the downloader.
    from dataprep.download.cache import read_note

    cache = cache or Settings.resolve().cache
    names = read_note(_path(key, cache)) if key.isalnum() else None  # The key comes from a file.
    return names if isinstance(names, list) else None


def _path(key: str, cache: Path) -> Path:
    return cache / "origins" / f"{key}.json"
