"""Turns URLs and paths into verified local files, downloading those that are not cached."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

from dataprep.download.cache import (
    Cache,
    locked_for_writing,
    may_be_cut_ftp_link,
    read_note,
    write_note,
)
from dataprep.download.failures import (
    AbsentError,
    DownloadError,
    Failures,
    check_hash,
    download_failed,
)
from dataprep.download.hashes import algorithm_of
from dataprep.download.leases import lease_of
from dataprep.download.remote import Fetched, Remote
from dataprep.download.settings import Settings, StrPath
from dataprep.download.urls import file_name, is_url, local_path, url_under
from dataprep.errors import DataprepError, listing, warn
from dataprep.files import publish, remove, require_space

_FILES_AT_ONCE = 4
_MOST_CONNECTIONS = 64  # For all files together, since macOS allows a process 256 open files.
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

    Args:
        url: A URL (http, https, ftp, hf, s3, hdfs, file), a local path, or a list of them that
            all hold the same file and are tried in order.
        hash: What the file must hash to, as `"sha256:HEX"`; md5, sha1 and the rest of SHA-2 work
            too. Without it, a `DataprepWarning` gives the hash of what came.
        extract: Unpack the zip, tar or compressed file, and return the folder of its contents.
        cache: The cache's folder. By default `$DATAPREP_CACHE`, or else the user's own.
        offline: Use only the cache and local files. By default `$DATAPREP_OFFLINE`.
        mirror: A folder or URL in which to look for the file first, by its name. By default
            `$DATAPREP_MIRROR`.
        connections: How many connections download a large file.
        patience: Seconds to wait for a server that sends no new data; 20 by default. A server
            that says when to come back is waited for up to 30 times as long.
        refresh: Download a file that has no `hash` again, even if it is cached.
        max_unpacked: The most bytes that an archive may unpack to. By default 200 times its size,
            and at least 4 GB.
        max_members: The most members that an archive may have; 10,000,000 by default.

    Bearer tokens come from the environment: `HF_TOKEN` for Hugging Face, and
    `DATAPREP_TOKENS="HOST=TOKEN,..."` for other servers.

    Returns:
        The path of the file, or with `extract` of the folder. Treat it as read-only. It is in the
        cache, except that a local file is used where it is.

    Raises:
        DataprepError: If no URL gives the right file. The message says what each one did.

    Example:
        path = dataprep.fetch("https://example.org/iris.csv", hash="sha256:9f86d0...")
        folder = dataprep.fetch("https://example.org/photos.zip", extract=True)
        photos = sorted(folder.rglob("*.jpg"))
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
    remote = Remote(file_name(urls[0]), urls, hash, named_after_url=True)
    (fetched,) = fetch_all([remote], settings)
    if not extract:
        return fetched.path
    from dataprep.download.unpacked import unpacked

    return unpacked(fetched, settings)


def fetch_all(remotes: Sequence[Remote], settings: Settings) -> list[Fetched]:
    """Local, verified copies of `remotes`, with a warning about those that have no hash.

    `cache prune` spares them for as long as the caller keeps `settings`.
    """
    files = fetch_quietly(remotes, settings)
    pairs = zip(remotes, files, strict=True)
    if unverified := [f"{remote} has {file.hash}" for remote, file in pairs if not remote.hash]:
        warn(
            f"not verified, for lack of a hash: {listing(unverified, most=4)}. "
            "The cached copy is used until `dataprep fetch --refresh`. Give the hash with the URL, "
            "or list the URL under a recipe's `files` and run `dataprep fetch RECIPE --pin`."
        )
    return files


def fetch_quietly(remotes: Sequence[Remote], settings: Settings) -> list[Fetched]:
    """`fetch_all` without the warning, for callers that write the hashes into a recipe."""
    _check_manual_places(remotes, Cache(settings.cache))
    names = Counter(remote.name for remote in set(remotes))
    # A mirror has one file of each name. Without a hash, `a.csv?part=1` and `a.csv?part=2` would
    # both be given that one.
    requests = [
        _Request(remote, settings, use_mirror=bool(remote.hash) or names[remote.name] == 1)
        for remote in remotes
    ]
    local_files = [request.find_local() for request in requests]
    missing = [request for request, file in zip(requests, local_files, strict=True) if file is None]
    if unavailable := [str(request.error()) for request in missing if not request.urls]:
        raise DataprepError("\n".join(unavailable[:_MOST_ERRORS]))
    downloaded = iter(_download_all(missing, settings) if missing else ())
    return [file or next(downloaded) for file in local_files]


def exists(remote: Remote, settings: Settings) -> bool:
    """Whether an optional file exists. If so, it is in the cache afterwards."""
    request = _Request(remote, settings)
    if request.find_local() is not None:
        return True
    # A file's absence is cached until --refresh, as a download is.
    record = Cache(settings.cache).listing(remote.urls[0])
    if not request.urls or (read_note(record) == [] and not settings.refresh):
        return False
    try:
        _download_all([request], settings)
    except AbsentError:
        write_note(record, [])
        return False
    return True


def download_to(path: Path, remote: Remote, settings: Settings) -> None:
    """Download to a place outside the cache. The caller holds the lock on `path`."""
    folder = path.with_name(f".{path.name}.partial")
    file, _ = _Request(remote, settings, copy=True).transfer(folder, Event())
    publish(file.path, path)
    remove(folder)


def _check_manual_places(remotes: Sequence[Remote], cache: Cache) -> None:
    """Refuse one file for two names: `a/x` and `b/x`, or `X` and `x` where case is ignored."""
    seen: dict[tuple[str, int], Remote] = {}
    for remote in remotes:
        if remote.manual is not None and os.path.lexists(place := cache.manual(remote)):
            other = seen.setdefault((str(place).casefold(), place.lstat().st_ino), remote)
            if other.name != remote.name and not (other.hash and remote.hash):
                raise DataprepError(
                    f"{other} and {remote} would both be read from {place}. Reword the `manual` "
                    "hint of one of them, which gives it a folder of its own."
                )


def _download_all(requests: list["_Request"], settings: Settings) -> list[Fetched]:
    from dataprep.parallel import ordered_map
    from dataprep.parallel.threads import Threads

    disk = next(folder for folder in (settings.cache, *settings.cache.parents) if folder.exists())
    require_space(disk, sum(request.space_needed() for request in requests), "the downloads")
    stop = Event()
    at_once = min(_FILES_AT_ONCE, settings.connections, _MOST_CONNECTIONS // settings.connections)
    with Threads(max(at_once, 1)) as pool:
        try:
            return list(ordered_map(lambda one: one.download(stop), requests, pool, len(requests)))
        finally:
            stop.set()


class _Request:
    """The paths and URLs to try for one file, and the error that each gave."""

    def __init__(
        self, remote: Remote, settings: Settings, copy: bool = False, use_mirror: bool = True
    ) -> None:
        """With `copy`, even a local file is transferred."""
        self._remote, self._settings = remote, settings
        self._cache = Cache(settings.cache, lease_of(settings))
        self._failures: Failures = {}
        self._paths: list[str] = []
        self.urls: list[str] = []
        if settings.mirror:
            name = remote.file_name if is_url(remote.name) else remote.name
            mirrored = url_under(settings.mirror, name)
            if use_mirror:
                self._add(mirrored)
            else:
                self._failures[mirrored] = "several files have this name, and no hash says which"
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
        file = self._cache.find(self._remote)
        if file and may_be_cut_ftp_link(file.path):
            if self.urls and not self._remote.hash:
                return None
            warn(
                f"{self._remote} may be incomplete: an earlier release cut files that are symbolic "
                "links on FTP servers. To be sure, fetch it again, online and without its hash."
            )
        return file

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
