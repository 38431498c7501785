"""The connections of one download attempt, each on its own thread.

The first connection requests the whole rest of the file. Extra connections request single pieces,
lowest first, so that the file can be hashed while it arrives. If the server refuses an extra
connection, or sends it another version, that connection ends and the first reads its pieces too.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

from dataprep.download.failures import DownloadError, RetryableError
from dataprep.download.partial import UNKNOWN, DownloadPiece, Partial
from dataprep.download.remote_file import RemoteFile, Reply
from dataprep.parallel.threads import detached


class ConnectionPool:
    def __init__(self, source: RemoteFile, partial: Partial) -> None:
        self._source, self._partial = source, partial
        self._free = {piece.index: piece for piece in partial.pieces if not piece.full}
        self._missing = set(self._free)
        self._changed = threading.Condition()
        self._cancelled = False
        self.failure = RetryableError("the connection closed before the end of the file")
        """The error to raise if the file is incomplete when all connections have ended."""
        self.last_received = 0.0
        self.extra_worked = False

    def start(self, reply: Reply, connection: ExitStack, extra: int) -> list[Future[None]]:
        """Read `reply` from the first gap, close its `connection`, and open `extra` more."""
        first = self._take()
        extra = min(extra, len(self._free))
        first_task = detached(self._run_first, reply, connection, first)
        return [first_task, *(detached(self._run_extra) for _ in range(extra))]

    def cancel(self) -> None:
        self._cancelled = True

    def _run_first(self, reply: Reply, connection: ExitStack, first: DownloadPiece | None) -> None:
        claimed = [first] if first else []
        with self._claiming(claimed), connection:
            if claimed:
                self._read(reply, claimed)
        if first and first.position > reply.start and len(self._partial.pieces) > 1:
            self._run_extra()

    def _run_extra(self) -> None:
        """Fetch pieces until none is left, a request brings nothing, or we are told to wait."""
        metadata = self._partial.metadata
        while not self._cancelled and self.failure.wait <= 0 and (piece := self._take()):
            claimed, start = [piece], piece.position
            with (
                self._claiming(claimed),
                self._source.open(start, piece.stop, metadata.version) as reply,
            ):
                if reply.start == start and reply.metadata.is_same_file(metadata):
                    with self._changed:
                        self.extra_worked = True
                        self._changed.notify_all()
                    self._read(reply, claimed)
            if piece.position == start:
                return

    def _read(self, reply: Reply, claimed: list[DownloadPiece]) -> None:
        """Fill the piece in `claimed`, and those after it while they are free and untouched."""
        piece = claimed[-1]
        for data in reply.chunks:
            chunk, self.last_received = memoryview(data), time.monotonic()
            while chunk:
                if self._cancelled:
                    return
                if piece.full:
                    if (following := self._take_after(piece)) is None:
                        return
                    claimed.append(piece := following)
                    if piece.position > piece.start:
                        return
                room = piece.stop - piece.position
                self._partial.write(piece, chunk[:room])
                chunk = chunk[room:]
        if piece.stop == UNKNOWN and reply.metadata.size in (None, piece.position):
            self._partial.end_at(piece)

    def _take_after(self, piece: DownloadPiece) -> DownloadPiece | None:
        """Claim the next piece, or return None if another connection is downloading it.

        Some links work only once, so this waits until an extra connection has either worked or
        failed. Closing the first connection earlier could lose the only one that works.
        """
        index = piece.index + 1
        with self._changed:
            if index in self._missing:
                self._changed.wait_for(lambda: self.extra_worked or index in self._free)
            return self._take(index)

    def _take(self, index: int | None = None) -> DownloadPiece | None:
        with self._changed:
            return self._free.pop(min(self._free, default=0) if index is None else index, None)

    @contextmanager
    def _claiming(self, pieces: list[DownloadPiece]) -> Iterator[None]:
        """Record a connection's error instead of raising it, and free its unfinished pieces."""
        try:
            yield
        except RetryableError as error:
            if error.wait >= self.failure.wait:
                self.failure = error
        except DownloadError:
            pass  # The server may refuse only extra connections. If not, the next attempt raises.
        finally:
            with self._changed:
                self._free.update({piece.index: piece for piece in pieces if not piece.full})
                self._changed.notify_all()
