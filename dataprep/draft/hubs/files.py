"""A listing's files: the paths that name them, their local copies, and the recipe's `files`."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from dataprep.download import Fetched, Remote, Settings, is_url, redact
from dataprep.download.fetching import fetch_quietly
from dataprep.download.urls import scheme_of
from dataprep.draft.hubs.contract import HubFile
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.inputs.unpack import unpack
from dataprep.patterns import Match, at_archive, matches, natural
from dataprep.table import Workspace

MOST_FILES = 50_000
"""With their hashes, about as many as fit in a recipe."""

_SCHEMES = ("http", "https", "ftp", "hf")


class ListedFiles:
    def __init__(self, files: Sequence[HubFile], settings: Settings, on_disk: bool) -> None:
        """Only a dataset that the user named `on_disk` may have local files."""
        if len(files) > MOST_FILES:
            raise DataprepError(f"it has {len(files):,} files, and a draft may have {MOST_FILES:,}")
        self.by_name: dict[str, HubFile] = {}
        for file in files:
            _require_harmless(file, on_disk)
            if self.by_name.setdefault(file.name, file) != file:
                raise DataprepError(f"two of its files are named '{file.name}'")
        self._settings = settings
        self._fetched: dict[str, Fetched] = {}

    def fetch(self, names: Iterable[str]) -> list[Match]:
        names = list(names)
        new = [self.by_name[name] for name in dict.fromkeys(names) if name not in self._fetched]
        remotes = [Remote(f.name, (f.url, *f.other_urls), f.hash, size=f.size) for f in new]
        for file, fetched in zip(new, fetch_quietly(remotes, self._settings), strict=True):
            self._fetched[file.name] = fetched
        return [Match(name, str(self._fetched[name].path)) for name in names]

    def are_fetched(self, names: Iterable[str]) -> bool:
        return all(name in self._fetched for name in names)

    def inputs(self, patterns: Sequence[str], work: Workspace) -> list[Input]:
        """What a build would read for these paths."""
        matched = [each for pattern in patterns for each in self._named_by(pattern).items()]
        local = self.fetch(name for name, _ in matched)
        files = [
            file._replace(inside=inside) for file, (_, inside) in zip(local, matched, strict=True)
        ]
        return unpack({"": files}, self._settings.limits, work)[""]

    def names_in(self, patterns: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(name for pattern in patterns for name in self._named_by(pattern)))

    def pinned(self, names: Collection[str]) -> dict[str, Any]:
        """The recipe's `mirrors` and `files`, with a hash for each."""
        files = [self.by_name[name] for name in names]
        self.fetch(file.name for file in files if not file.hash or not is_url(file.url))
        folders = {file.url.removesuffix(file.name) for file in files}
        folder = folders.pop()
        shared = not folders and scheme_of(folder) == "hf" and folder.endswith("/")
        entries = {}
        for file in files:
            entry: dict[str, Any] = {"hash": file.hash or self._fetched[file.name].hash}
            entry |= {} if file.size is None else {"size": file.size}
            urls = [file.url, *file.other_urls] if file.other_urls else file.url
            entries[file.name] = entry if shared else {"url": urls, **entry}
        return {**({"mirrors": [folder]} if shared else {}), "files": entries}

    def _named_by(self, pattern: str) -> dict[str, str]:
        """A build looks on the disk for a path that is none of the recipe's `files`."""
        if is_url(pattern) or not (matched := self._matching(pattern)):
            raise DataprepError(f"'{redact(pattern)}' is none of the dataset's files")
        return matched

    def _matching(self, pattern: str) -> dict[str, str]:
        """The files that a path means, each with the rest of the path that goes on into it."""
        outside, inside = at_archive(pattern)
        if outside in self.by_name:
            return {outside: inside}
        matched = {}
        for name in self.by_name:
            if pattern.startswith(f"{name}/"):
                matched[name] = pattern.removeprefix(f"{name}/")
            elif matches(name, outside):
                matched[name] = inside
        return {name: matched[name] for name in sorted(matched, key=natural)}


def _require_harmless(file: HubFile, on_disk: bool) -> None:
    # A name is also a path under `--mirror`, and in YAML the key `<<` merges maps.
    if not {"", ".", "..", "<<"}.isdisjoint(file.name.split("/")) or "\0" in file.name:
        raise DataprepError(f"the name {file.name!r} is not a path within the dataset")
    for url in (file.url, *file.other_urls):
        if scheme_of(url) not in _SCHEMES and (is_url(url) or not on_disk):
            raise DataprepError(
                f"it says that {file.name} is at {redact(url)!r}, which is no address on the web"
            )
