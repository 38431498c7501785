"""Trying URLs in turn, with growing pauses, until one yields the right file."""

import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from dataprep.compression import decompressed
from dataprep.download.failures import (
    DownloadError,
    Failures,
    RetryableError,
    check_hash,
    check_not_page,
    check_size,
)
from dataprep.download.ftp import Ftp
from dataprep.download.hashes import algorithm_of, hash_file, key
from dataprep.download.http import Http
from dataprep.download.remote import Fetched, Remote
from dataprep.download.remote_file import Metadata, RemoteFile
from dataprep.download.settings import Settings
from dataprep.download.stores import Store
from dataprep.download.transfer import Transfer
from dataprep.download.urls import redact, safe_name, scheme_of
from dataprep.errors import DataprepError, listing
from dataprep.files import remove
from dataprep.progress import note

_PROTOCOLS: dict[str | None, Callable[[str, float], RemoteFile]] = {
    "http": Http,
    "https": Http,
    "hf": Http,
    "ftp": Ftp,
}
# A server that says when to come back is waited for this many times as long as one that does not:
# ten minutes by default, which is twice the period of Hugging Face's rate limits.
REQUESTED_WAIT_FACTOR = 30

_MOST_UNMARKED_TRIES = 3


def download(
    remote: Remote,
    urls: list[str],
    folder: Path,
    settings: Settings,
    failures: Failures,
    stop: threading.Event,
) -> tuple[Fetched, str] | None:
    """A verified file in `folder` and the URL that gave it, or None and an entry in `failures`
    for each URL. The caller holds the lock on `folder`, where what has arrived is kept."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as cleanup:
        cleanup.callback(_remove_if_empty, folder)
        mirrors = [_Mirror(remote, url, folder / name, settings) for url, name in _names(urls)]
        for mirror in mirrors:
            cleanup.callback(mirror.close)
        while mirrors:
            mirror = min(mirrors, key=lambda mirror: mirror.retry_at)
            if stop.wait(mirror.retry_at - time.monotonic()):
                raise KeyboardInterrupt
            try:
                if file := mirror.attempt(stop):
                    for url, failure in failures.items():
                        note(f"passed over {redact(url)}: {str(failure).splitlines()[0]}")
                    return file, mirror.url
            except DownloadError as failure:
                failures[mirror.url] = failure
                mirrors.remove(mirror)
    return None


def _names(urls: list[str]) -> Iterator[tuple[str, str]]:
    """A partial file for each URL, as mirrors may hold different versions. A renewed token keeps
    its file, but two URLs of one run never share one."""
    seen: Counter[str] = Counter()
    for url in dict.fromkeys(urls):
        seen[shown := redact(url)] += 1
        yield url, key(shown, seen[shown])


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


class _Mirror:
    """One URL of a file, and when and whether to retry it."""

    def __init__(self, remote: Remote, url: str, path: Path, settings: Settings) -> None:
        self.url, self._remote, self._patience = url, remote, settings.patience
        protocol = _PROTOCOLS.get(scheme_of(url), Store)
        self._source = protocol(url, settings.patience / 2)
        self.transfer = Transfer(remote, self._source, path, settings.connections)
        self.retry_at = 0.0
        self._most_filled = self._stalls = 0
        self._waited = self._waited_on_request = 0.0
        self._started_over = False
        self._unmarked_sizes: list[int] = []

    def attempt(self, stop: threading.Event) -> Fetched | None:
        """The file, or None to retry at `retry_at`. Raises `DownloadError` to give up."""
        began, partial, filled = time.monotonic(), self.transfer.partial, self.transfer.filled
        try:
            return self._accept(self.transfer.run(stop))
        except RetryableError as error:
            advanced = self.transfer.partial is partial and self.transfer.filled > filled
            self._schedule(error, advanced, began)
            return None

    def _schedule(self, error: RetryableError, advanced: bool, began: float) -> None:
        # The time-out restarts only when more has arrived than ever before. Otherwise a server
        # that always drops the connection and cannot resume would be retried for ever.
        if self.transfer.filled > self._most_filled:
            self._most_filled, self._stalls = self.transfer.filled, 0
            self._waited = self._waited_on_request = 0
            advanced = True
        backoff = 0.0
        if not advanced:
            backoff = min(self._patience / 80 * 2**self._stalls, 30)
            self._stalls += 1
        now = time.monotonic()
        self._waited += now - max(began, self.transfer.last_received) + backoff
        self._waited_on_request += error.wait
        if max(self._waited, self._waited_on_request / REQUESTED_WAIT_FACTOR) > self._patience:
            raise DownloadError(f"{error}. Run again later, or wait longer with --patience")
        pause = max(backoff, error.wait)
        self.retry_at = now + pause if pause > 0 else 0
        if pause >= 1:
            note(f"{redact(self.url)}: {error}; trying again in {pause:.0f} s")

    def _accept(self, file: Fetched) -> Fetched:
        assert self.transfer.partial is not None
        metadata = self.transfer.partial.metadata
        name = safe_name(metadata.name) if self._remote.takes_server_name else ""
        try:
            file = _verified(self._remote, file, metadata, name)
        except DownloadError as failure:
            # Parts of two versions may have been joined, or the file was cut without a sign.
            # Then it is worth downloading once more, on a single connection.
            worth_retrying = self.transfer.joined or not metadata.end_marked
            self.transfer.discard()
            if self._started_over or not worth_retrying:
                raise
            self._started_over, self._most_filled, self.transfer.connections = True, 0, 1
            raise RetryableError(str(failure)) from None
        if not (metadata.end_marked or self._remote.hash or self._remote.size is not None):
            self._require_same_size_twice(file.path.stat().st_size)
        return replace(file, server_name=name)

    def _require_same_size_twice(self, size: int) -> None:
        """For a reply with no length, whose end looks like a broken connection.

        Two connections seldom break at the same byte.
        """
        sizes = self._unmarked_sizes
        if size == max(sizes, default=None):
            return
        sizes.append(size)
        self.transfer.discard()
        problem = "the server does not tell where the file ends"
        if len(sizes) > _MOST_UNMARKED_TRIES:
            raise DownloadError(
                f"{problem}, and it came in the sizes {listing(sizes)}. Give its hash, or download "
                "it by hand"
            )
        self._most_filled = 0
        raise RetryableError(f"{problem}, so it is downloaded again to compare")

    def close(self) -> None:
        self.transfer.close()
        self._source.close()


def _verified(remote: Remote, file: Fetched, metadata: Metadata, server_name: str) -> Fetched:
    if file.hash == remote.hash:
        return file
    if metadata.encoding:
        file = _decoded(replace(remote, name=server_name or remote.name), file, metadata.encoding)
    if file.hash != remote.hash:
        with open(file.path, "rb") as stream:
            check_not_page(remote, stream.read(8192), metadata.media_type)
        check_hash(remote, file, metadata.end_marked)
        check_size(remote, file.path.stat().st_size)
    return file


def _decoded(remote: Remote, file: Fetched, encoding: str) -> Fetched:
    """Undo `Content-Encoding`. Some servers wrongly send `gzip` for every .gz file."""
    if encoding not in ("gzip", "x-gzip"):
        if encoding in ("br", "compress", "deflate", "zstd"):
            raise DownloadError(
                f"the server insists on the encoding '{encoding}', which is not supported"
            )
        return file  # Object stores repeat whatever the uploader wrote here, such as `utf-8`.
    plain = file.path.with_suffix(".decoded")
    try:
        with decompressed(open(file.path, "rb"), "the reply") as stream:
            head = stream.read(3)
            if remote.file_name.lower().endswith((".gz", ".tgz")) and head != b"\x1f\x8b\x08":
                check_not_page(remote, head + stream.read(8192))
                return file
            with open(plain, "wb") as output:
                output.write(head)
                shutil.copyfileobj(stream, output)
        plain.replace(file.path)
    except DataprepError as error:
        raise DownloadError(str(error).rstrip(".")) from None
    finally:
        remove(plain)
    return Fetched(file.path, hash_file(file.path, algorithm_of(remote.hash)))
