"""Turns URLs and paths into verified local files, downloading those that are not cached."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

from dataprep.download.cache import Cache, locked_for_writing
from dataprep.download.failures import DownloadError, check_hash, download_failed
from dataprep.download.hashes import algorithm_of
from dataprep.download.remote import Fetched, Remote
from dataprep.download.settings import Settings, StrPath
from dataprep.download.urls import file_name, is_url, local_path, url_under
from dataprep.errors import DataprepError, listing, warn
from dataprep.files import publish, remove, require_space

_FILES_AT_ONCE = 4
_MOST_ERRORS = 12


def fetch(
    url: StrPath | Sequence[StrPath],
    hash: str | None = None,
    extract: bool = False,
    *,
    cache: StrPath | None = None,
    offline: bool | None = None,
    mirror: StrPath | None = None,
    connections: int = 4,
    patience: float | None = None,
    refresh: bool = False,
    max_unpacked: int | None = None,
    max_members: int | None = None,
) -> Path:
    """Download a file unless it is cached, verify it, and return its path.

    `url` is a URL, a local path, or a list of alternatives. `hash` is written `sha256:HEX`. With
    `extract`, the path is that of a folder with the archive's contents. The other arguments are
    the flags of `dataprep fetch`.
    """
    settings = Settings.resolve(
        cache,
        offline,
        mirror,
        connections=connections,
        patience=patience,
        refresh=refresh,
        max_unpacked=max_unpacked,
        max_members=max_members,
    )
    given = [os.fspath(one) for one in ([url] if isinstance(url, str | os.PathLike) else url)]
    if not given:
        raise DataprepError("the list of URLs is empty. Give at least one.")
    urls = tuple(one if is_url(one) else os.path.abspath(os.path.expanduser(one)) for one in given)
    (fetched,) = fetch_all([Remote(file_name(urls[0]), urls, hash)], settings)
    if not extract:
        return fetched.path
    from dataprep.download.unpacked import unpacked

    return unpacked(fetched, settings)


def fetch_all(remotes: Sequence[Remote], settings: Settings) -> list[Fetched]:
    """Local, verified copies of `remotes`, with a warning about those that have no hash."""
    files = fetch_quietly(remotes, settings)
    pairs = zip(remotes, files, strict=True)
    if unverified := [f"{remote} has {file.hash}" for remote, file in pairs if not remote.hash]:
        warn(
            f"not verified, for lack of a hash: {listing(unverified, most=4)}. "
            "Give it with the URL, or add it to a recipe with `dataprep fetch RECIPE --pin`."
        )
    return files


def fetch_quietly(remotes: Sequence[Remote], settings: Settings) -> list[Fetched]:
    """`fetch_all` without the warning, for callers that write the hashes into a recipe."""
    requests = [_Request(remote, settings) for remote in remotes]
    found = [request.find_local() for request in requests]
    missing = [request for request, file in zip(requests, found, strict=True) if file is None]
    if unavailable := [str(request.error()) for request in missing if not request.urls]:
        raise DataprepError("\n".join(unavailable[:_MOST_ERRORS]))
    downloaded = iter(_download_all(missing, settings) if missing else ())
    return [file or next(downloaded) for file in found]


def download_to(path: Path, remote: Remote, settings: Settings) -> None:
    """Download to a place outside the cache. The caller holds the lock on `path`."""
    folder = path.with_name(f".{path.name}.partial")
    file, _ = _Request(remote, settings, copy=True).transfer(folder, Event())
    publish(file.path, path)
    remove(folder)


def _download_all(requests: list["_Request"], settings: Settings) -> list[Fetched]:
    from dataprep.parallel import ordered_map
    from dataprep.parallel.threads import Threads

    disk = next(folder for folder in (settings.cache, *settings.cache.parents) if folder.exists())
    require_space(disk, sum(request.space_needed() for request in requests), "the downloads")
    stop = Event()
    with Threads(min(_FILES_AT_ONCE, settings.connections)) as pool:
        try:
            return list(ordered_map(lambda one: one.download(stop), requests, pool, len(requests)))
        finally:
            stop.set()


class _Request:
    """The paths and URLs to try for one file, and the error that each gave."""

    def __init__(self, remote: Remote, settings: Settings, copy: bool = False) -> None:
        """With `copy`, even a local file is transferred."""
        self._remote, self._settings, self._cache = remote, settings, Cache(settings.cache)
        self._failures: dict[str, str] = {}
        self._paths: list[str] = []
        self.urls: list[str] = []
        if settings.mirror:
            name = remote.file_name if is_url(remote.name) else remote.name
            self._add(url_under(settings.mirror, name))
        for url in remote.urls:
            # Without a hash, nothing would tell that the copy of a local file is out of date.
            if (path := local_path(url)) and not (copy or (is_url(url) and remote.hash)):
                self._paths.append(path)
            else:
                self._add(url)
        if remote.manual is not None and os.path.lexists(self._cache.manual(remote)):
            self._paths.append(str(self._cache.manual(remote)))

    def _add(self, url: str) -> None:
        if self._settings.offline and local_path(url) is None:
            self._failures[url] = "not in the cache, and --offline forbids downloading it"
        else:
            self.urls.append(url)

    def find_local(self) -> Fetched | None:
        """The file, if it is at a local path or in the cache."""
        for path in map(Path, self._paths):
            try:
                hash = self._cache.hash_of(path, algorithm_of(self._remote.hash))
                check_hash(self._remote, Fetched(path, hash))
                return Fetched(path, hash)
            except OSError as error:
                self._failures[str(path)] = str(error.strerror)
            except DownloadError as failure:
                self._failures[str(path)] = str(failure)
        return self._cached()

    def _cached(self) -> Fetched | None:
        if self._settings.refresh and not self._remote.hash:
            return None
        return self._cache.find(self._remote)

    def space_needed(self) -> int:
        """The declared size. A download that has begun checks the free space when it resumes."""
        return 0 if self._cache.partial(self._remote).exists() else self._remote.size or 0

    def download(self, stop: Event) -> Fetched:
        folder = self._cache.partial(self._remote)
        with locked_for_writing(folder):
            if fetched := self._cached():  # Another process got it while we waited.
                return fetched
            fetched = self._cache.add(self._remote, *self.transfer(folder, stop))
            remove(folder)
            return fetched

    def transfer(self, folder: Path, stop: Event) -> tuple[Fetched, str]:
        from dataprep.download.mirrors import download

        if done := download(self._remote, self.urls, folder, self._settings, self._failures, stop):
            return done
        raise self.error()

    def error(self) -> DataprepError:
        error = download_failed(self._remote, self._failures)
        if self._remote.manual is None:
            return error
        place = self._cache.manual(self._remote)
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
        return DataprepError(
            f"{error}\nIt has to be downloaded by hand: {self._remote.manual}\n"
            f"Put it, or a link to it, at {place} (or name its folder with --mirror) and run again."
        )
