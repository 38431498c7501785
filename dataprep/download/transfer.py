"""Downloads a file from one URL. Each attempt resumes the last, and hashes what arrives."""

import threading
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from math import ceil
from pathlib import Path

from dataprep.download.connections import ConnectionPool
from dataprep.download.failures import RetryableError, check_not_page, check_size
from dataprep.download.hashes import Hasher, algorithm_of
from dataprep.download.partial import UNKNOWN, Partial, discard
from dataprep.download.remote import Fetched, Remote
from dataprep.download.remote_file import Metadata, RemoteFile, Reply
from dataprep.files import require_space, syncing
from dataprep.progress import progress

# Large enough that a request's delay does not matter; small enough that little is left to hash
# when the last one arrives.
_SMALLEST_PIECE, _LARGEST_PIECE = 4 * 2**20, 32 * 2**20


class Transfer:
    def __init__(self, remote: Remote, source: RemoteFile, path: Path, connections: int) -> None:
        self._remote, self._source, self._path = remote, source, path
        self.connections = connections
        self.partial = Partial.resume(path)
        self.joined = self.partial is not None
        """Whether the bytes come from several tries, or from replies that name no version."""
        self.last_received = 0.0
        """When bytes last arrived."""
        self._hasher = Hasher(path, algorithm_of(remote.hash))

    @property
    def filled(self) -> int:
        return self.partial.filled if self.partial else 0

    def run(self, stop: threading.Event) -> Fetched:
        """Resume the download. Raises `DownloadError` unless the file is then whole."""
        if self.partial is None or self.partial.first_gap():
            with ExitStack() as connection:
                reply = self._connect(connection)
                assert self.partial is not None
                pool = ConnectionPool(self._source, self.partial)
                extra = self.connections - 1 if reply.ranges else 0
                workers = pool.start(reply, connection.pop_all(), extra)
            try:
                self._hash_while_downloading(self.partial, workers, stop)
            finally:
                pool.cancel()
                self.last_received = pool.last_received
            self.joined |= pool.extra_worked and not reply.metadata.version
            if self.partial.first_gap():
                raise pool.failure
        self._hasher.read_to(self.filled)
        return Fetched(self._path, self._hasher.hash)

    def _connect(self, connection: ExitStack) -> Reply:
        """Open the first connection, and make `partial` ready for what it brings."""
        old = self.partial
        if old and not (old.filled and self._may_join(old.metadata.version)):
            old = None
        start, version = (old.contiguous_size(), old.metadata.version) if old else (0, None)
        reply = connection.enter_context(self._source.open(start, None, version))
        if old and reply.start == start and reply.metadata.is_same_file(old.metadata):
            self._require_space(reply.metadata)
            self.joined = True
        elif reply.start:
            self.discard()
            raise RetryableError(
                "the server sent another part or version of the file than was asked for"
            )
        else:
            reply = self._begin(reply)
        return reply

    def _require_space(self, metadata: Metadata) -> None:
        size = metadata.size or self._remote.size or 0
        require_space(self._path.parent, size - self.filled, str(self._remote))

    def _begin(self, reply: Reply) -> Reply:
        metadata = reply.metadata
        size = None if metadata.encoding else metadata.size
        if self.filled or self._remote.size not in (None, size):
            # Check before discarding what has arrived: this may be only a "try later" page.
            head = next(reply.chunks, b"")
            check_not_page(self._remote, head, metadata.media_type)
            reply = replace(reply, chunks=chain([head], reply.chunks))
        check_size(self._remote, size)
        self.discard()
        self._require_space(metadata)
        piece_size = UNKNOWN
        if size and reply.ranges and self._may_join(metadata.version) and self.connections > 1:
            count = self.connections * ceil(size / (self.connections * _LARGEST_PIECE))
            piece_size = max(_SMALLEST_PIECE, ceil(size / count))
        self.partial = Partial.begin(self._path, metadata, piece_size)
        return reply

    def _may_join(self, version: str | None) -> bool:
        """Only a version or a hash can show that two replies are parts of one file."""
        return bool(version or self._remote.hash)

    def _hash_while_downloading(
        self, partial: Partial, workers: list[Future[None]], stop: threading.Event
    ) -> None:
        shown = 0
        bar = progress(self._remote.file_name, partial.metadata.size, "B")
        with syncing(partial.path), bar as advance:
            while self._hasher.position < partial.contiguous_size() or not all(
                map(Future.done, workers)
            ):
                if stop.is_set():
                    raise KeyboardInterrupt
                if (ready := partial.contiguous_size()) > self._hasher.position:
                    self._hasher.read_to(min(ready, self._hasher.position + _LARGEST_PIECE))
                else:
                    wait(workers, timeout=0.01)
                filled = partial.filled
                advance(filled - shown)
                shown = filled
        for task in workers:
            task.result()

    def discard(self) -> None:
        """Throw away what has arrived."""
        self.close()
        discard(self._path)
        self.partial, self.joined = None, False
        self._hasher = Hasher(self._path, algorithm_of(self._remote.hash))

    def close(self) -> None:
        if self.partial:
            self.partial.close()
