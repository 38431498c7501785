"""The cache's copy of a dataset in a store, laid out as it is there."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from dataprep.download import Remote, Settings
from dataprep.download.cache import locked_for_writing, mark_used, read_note, sidecar_of, write_note
from dataprep.download.fetching import download_to
from dataprep.download.hashes import key
from dataprep.download.leases import lease_of
from dataprep.download.objects import ObjectInfo, object_info, objects_in
from dataprep.download.urls import without_user
from dataprep.errors import DataprepError
from dataprep.files import human_size, remove, require_space, stamp
from dataprep.parallel import background_map
from dataprep.progress import note
from dataprep.remote.published import Published, beside, check_url

FILES_AT_ONCE = 4
_ATTEMPTS = 3


def fetch_dataset(url: str, settings: Settings) -> Path:
    """The path of the copy. If nothing has changed, this takes no lock."""
    copy = CachedCopy(url, settings)
    if settings.offline:
        if not copy.is_whole():
            raise DataprepError(f"{url} is not in the cache, and --offline forbids downloading it")
    elif not copy.is_current():
        with copy.locked():
            copy.download()
    mark_used(copy.folder)
    return copy.path


class CachedCopy:
    """A whole copy, with a note for each file of the object version that it equals.

    A note holds only while its file is untouched, so a dataset that was built here and never
    uploaded is not taken for the published one.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        check_url(url)
        self.url, self._settings = url, settings
        self.folder = settings.cache / "datasets" / key(without_user(url))
        self.path = self.folder / url.rpartition("/")[2]
        self._notes = self.folder / ".versions"
        self.parts, self.parts_note = self.folder / ".parts", self._notes / "parts.json"
        """Until the copy is whole: the folder of sparse files, and the note of their versions."""
        lease_of(_for_whole_program(settings.cache)).add(self.folder)

    def register(self) -> None:
        """List the copy for `cache ls` and `cache prune`, as last used now."""
        write_note(sidecar_of(self.folder), {"url": without_user(self.url)})

    @contextmanager
    def locked(self) -> Iterator[None]:
        with locked_for_writing(self.folder):
            self.register()
            try:
                yield
            finally:
                with suppress(OSError):  # Leave nothing behind if nothing came.
                    if self.folder.exists():
                        self.folder.rmdir()
                    remove(sidecar_of(self.folder))

    def has(self, name: str, info: ObjectInfo | None) -> bool:
        """Whether the copy's file `name` is the object version that `info` describes."""
        return info is not None and self._version(name) == info.version

    def is_whole(self) -> bool:
        """Whether the copy is some published version of the dataset, with all its shards."""
        shards = read_note(self._notes / "shards.json")
        return shards is not None and all(map(self._version, [self.path.name, *shards]))

    def is_current(self) -> bool:
        """Whether the store has these very files now."""
        if not self.is_whole():
            return False
        shards, patience = read_note(self._notes / "shards.json") or [], self._settings.patience
        in_store = {self.path.name: object_info(self.url, patience)}
        for folder in {posixpath.dirname(name) for name in shards}:
            listed = objects_in(beside(self.url, folder), patience)
            in_store |= {f"{folder}/{name}": info for name, info in listed.items()}
        return all(self.has(name, in_store.get(name)) for name in [self.path.name, *shards])

    def remember(self, name: str, info: ObjectInfo) -> None:
        write_note(self._notes / key(name), [info.version, stamp(self.folder / name)])

    def remember_dataset(self, published: Published) -> None:
        """Call it once every file is in place."""
        write_note(self._notes / "shards.json", list(shards_of(published)))
        self.remember(self.path.name, published.info)
        remove(self.parts_note)
        remove(self.parts)

    def _version(self, name: str) -> str | None:
        version, noted_stamp = read_note(self._notes / key(name)) or (None, None)
        with suppress(FileNotFoundError):
            return version if noted_stamp == stamp(self.folder / name) else None
        return None

    def download(self) -> None:
        """Fetch what the copy lacks. The caller holds the lock."""
        for _ in range(_ATTEMPTS):
            if (published := Published.at(self.url, self._settings.patience)) is None:
                raise DataprepError(f"{self.url}: no such file")
            try:
                self._download(published)
            except DataprepError:
                if not self._was_replaced(published):
                    raise
            else:
                if not self._was_replaced(published):
                    return self._finish(published)
        raise DataprepError(f"{self.url} is replaced again each time it is read. Try again later.")

    def _was_replaced(self, published: Published) -> bool:
        return object_info(self.url, self._settings.patience) != published.info

    def _download(self, published: Published) -> None:
        published.require_shards(self.url)
        wanted = shards_of(published) | {self.path.name: published.info}
        missing = {name: info for name, info in wanted.items() if not self.has(name, info)}
        self.folder.mkdir(exist_ok=True)
        if size := sum(info.size for info in missing.values()):
            require_space(self.folder, size, self.url)
            note(f"downloading {human_size(size)} of {self.url}")
        shards = [name for name in missing if name != self.path.name]
        for name in background_map(self._fetch, shards, FILES_AT_ONCE, FILES_AT_ONCE):
            self.remember(name, missing[name])
        if self.path.name in missing:
            self._fetch(self.path.name)

    def _fetch(self, name: str) -> str:
        (self.folder / name).parent.mkdir(exist_ok=True)
        url = beside(self.url, name)
        # A mirror's file of the same name need not be this version.
        download_to(self.folder / name, Remote(url, (url,)), replace(self._settings, mirror=None))
        return name

    def _finish(self, published: Published) -> None:
        earlier = read_note(self._notes / "shards.json") or ()
        self.remember_dataset(published)
        for name in set(earlier) - set(shards_of(published)):
            remove(self.folder / name)
            remove(self._notes / key(name))


def shards_of(published: Published) -> dict[str, ObjectInfo]:
    """The shards in use, by their paths within the copy."""
    if (manifest := published.header.manifest) is None:
        return {}
    return {f"{manifest.folder}/{name}": published.shards[name] for name in manifest.sizes}


@cache
def _for_whole_program(cache_folder: Path) -> Settings:
    """A lease lasts as long as its settings, and a dataset is read long after it is opened."""
    return Settings(cache_folder)
