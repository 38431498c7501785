"""S3, HDFS, `file://` and whatever else fsspec reaches."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from dataprep.download.cache import Cache, read_note, write_note
from dataprep.download.failures import DownloadError, NotFoundError, RetryableError
from dataprep.download.remote_file import Metadata, Reply
from dataprep.download.settings import Settings
from dataprep.download.urls import is_http, local_path, redact, scheme_of, without_user
from dataprep.errors import DataprepError, needs_extra

# Each block is a request of its own, so smaller ones would be slow far from the store.
_BLOCK = 4 * 2**20
_EXTRAS = {
    "s3": ("s3", "s3fs"),
    "s3a": ("s3", "s3fs"),
    "hdfs": ("hdfs", "hdfs_native"),
    "hf": ("hub", "huggingface_hub"),
}
# Each store has its own word for what tells one version of a file from the next.
_VERSION_KEYS = ("ETag", "etag", "mtime", "modification_time", "modificationTime", "modify")
# fsspec drops its clients in a forked child, and dropping one for HDFS waits for ever on threads
# that the child does not have. So they are also held here.
_clients: set[Any] = set()


def find(pattern: str, settings: Settings) -> list[str]:
    """The URLs of the files that match a glob, sorted. Offline, those that did last time."""
    from dataprep.patterns import is_glob

    scheme, _, rest = pattern.partition("://")
    server, _, path = rest.partition("/")
    if is_http(pattern) or not is_glob(without_user(pattern).partition("://")[2].partition("/")[2]):
        return [pattern]
    record, local = Cache(settings.cache).listing(pattern), local_path(pattern) is not None
    if settings.offline and not local:
        if (paths := read_note(record)) is None:
            raise DataprepError(
                f"{redact(pattern)} has never been listed, and --offline forbids asking the store. "
                "Run once without --offline."
            )
    else:
        with as_user_error(pattern):
            paths = _matching_paths(f"{scheme}://{server}", path)
        write_note(record, paths)
    if local:
        return [Path(path).as_uri() for path in paths]
    if scheme_of(pattern) == "ftp":  # Its URLs are percent-encoded.
        paths = [path.replace("%", "%25") for path in paths]
    # A path from a store with servers begins with `/`; one from a store of buckets, with a bucket.
    return [f"{scheme}://{server if path.startswith('/') else ''}{path}" for path in paths]


def _matching_paths(server: str, pattern: str) -> list[str]:
    from unicodedata import normalize

    from dataprep.download.store_globs import matching_files, split_at_wildcard
    from dataprep.patterns import natural

    folder, parts = split_at_wildcard(pattern)
    paths = []
    for spelling in {folder, normalize("NFC", folder), normalize("NFD", folder)}:
        store, root = connect(f"{server}/{spelling}")
        paths += matching_files(store, root, parts)
    return sorted(paths, key=natural)


def read_bytes(url: str) -> bytes:
    """One small file, without using the cache."""
    with as_user_error(url):
        store, path = connect(url)
        with store.open(path, "rb") as file:
            return bytes(file.read())


class Store:
    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout

    @contextmanager
    def open(self, start: int, stop: int | None, version: str | None) -> Iterator[Reply]:
        with _translating_errors():
            store, path = connect(self._url)
            metadata = self._metadata(store, path)
        start = start if version in (None, metadata.version) else 0
        chunks = self._chunks(store, path, metadata, start, stop)
        yield Reply(metadata, start, chunks, ranges=True)

    def close(self) -> None:
        """fsspec shares one client among all the files of a store, so it stays open."""

    def _chunks(
        self, store: Any, path: str, metadata: Metadata, start: int, stop: int | None
    ) -> Iterator[bytes]:
        with _translating_errors(), store.open(path, "rb", cache_type="none") as file:
            file.seek(start)
            while block := file.read(min(_BLOCK, stop - file.tell()) if stop else _BLOCK):
                if self._metadata(store, path) != metadata:
                    raise RetryableError("the file changed while it was read")
                yield block

    def _metadata(self, store: Any, path: str) -> Metadata:
        from dataprep.parallel.threads import detached

        try:  # Without our time-out, a client may try a dead server for minutes.
            info = detached(store.info, path).result(self._timeout)
        except TimeoutError:
            raise RetryableError(f"the store did not answer within {self._timeout:g} s") from None
        if info["type"] == "directory":
            raise IsADirectoryError
        version = next((str(info[key]) for key in _VERSION_KEYS if key in info), None)
        return Metadata(info["size"], version)


def connect(url: str) -> tuple[Any, str]:
    import fsspec

    if (scheme := scheme_of(url)) in _EXTRAS:
        extra, module = _EXTRAS[scheme]
        with needs_extra(extra, f"reading {scheme}://"):
            import_module(module)
        if extra == "s3" and without_user(url) != url:  # The client's error would quote it.
            raise DownloadError("S3 takes no login from a URL. Use the AWS_* settings")
    store, path = fsspec.url_to_fs(local_path(url) or url)
    if store.cachable:  # The others are new each time, and each keeps a connection open.
        _clients.add(store)
    store.invalidate_cache()  # It would answer from listings that it made earlier.
    return store, path


@contextmanager
def _translating_errors() -> Iterator[None]:
    """Every store's client has exceptions of its own, and some quote the URL."""
    try:
        yield
    except DownloadError:
        raise
    except FileNotFoundError:
        raise NotFoundError("no such file") from None
    except IsADirectoryError:
        raise DownloadError("this is a folder, not a file") from None
    except Exception as error:
        message = re.sub(r"\w+://[^\s'\"]+", lambda match: redact(match[0]), str(error)).rstrip(".")
        if type(error).__name__ == "NoCredentialsError":
            raise DownloadError(
                f"{message}. For a public bucket, set FSSPEC_S3_ANON=true"
            ) from None
        permanent = isinstance(error, PermissionError | ImportError | ValueError)
        raise (DownloadError if permanent else RetryableError)(
            message or type(error).__name__
        ) from None


@contextmanager
def as_user_error(url: str) -> Iterator[None]:
    try:
        with _translating_errors():
            yield
    except DownloadError as failure:
        raise DataprepError(f"{redact(url)}: {failure}.") from None
