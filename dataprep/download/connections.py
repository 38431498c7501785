"""The connections of one try, each on a thread of its own.

The first asks for all that is missing. The others take pieces off its hands, in order, so that
hashing can follow close behind. If the server refuses them, or gives them another version, they
drop out and the first simply reads on.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

from dataprep.download.failures import Failure, RetryableError
from dataprep.download.partial import UNKNOWN, Partial, Piece
from dataprep.download.remote_file import RemoteFile, Reply
from dataprep.parallel.threads import detached


class ConnectionPool:
    def __init__(self, source: RemoteFile, partial: Partial) -> None:
        self._source, self._partial = source, partial
        self._free = {piece.index: piece for piece in partial.pieces if not piece.full}
        self._missing = set(self._free)
        self._changed = threading.Condition()
        self._dismissed = False
        self.failure = RetryableError("the connection closed before the end of the file")
        """Why the file is not whole, if it is not."""
        self.heard_at = 0.0
        self.helped = False

    def start(self, reply: Reply, connection: ExitStack, helpers: int) -> list[Future[None]]:
        """Read `reply`, which begins at the first gap, and then close its `connection`."""
        first = self._take()
        helpers = min(helpers, len(self._free))
        leader = detached(self._lead, reply, connection, first)
        return [leader, *(detached(self._help) for _ in range(helpers))]

    def dismiss(self) -> None:
        self._dismissed = True

    def _lead(self, reply: Reply, connection: ExitStack, first: Piece | None) -> None:
        held = [first] if first else []
        with self._holding(held), connection:
            if held:
                self._read(reply, held)
        if first and first.position > reply.start and len(self._partial.pieces) > 1:
            self._help()

    def _help(self) -> None:
        """Fetch pieces until none is left, a request brings nothing, or the server wants rest."""
        edition = self._partial.edition
        while not self._dismissed and self.failure.wait <= 0 and (piece := self._take()):
            held, start = [piece], piece.position
            with (
                self._holding(held),
                self._source.open(start, piece.stop, edition.version) as reply,
            ):
                if reply.start == start and reply.edition.continues(edition):
                    with self._changed:
                        self.helped = True
                        self._changed.notify_all()
                    self._read(reply, held)
            if piece.position == start:
                return

    def _read(self, reply: Reply, held: list[Piece]) -> None:
        """Fill the piece in `held`, and those after it while they are free and untouched."""
        piece = held[-1]
        for data in reply.chunks:
            chunk, self.heard_at = memoryview(data), time.monotonic()
            while chunk:
                if self._dismissed:
                    return
                if piece.full:
                    if (following := self._take_after(piece)) is None:
                        return
                    held.append(piece := following)
                    if piece.position > piece.start:
                        return
                room = piece.stop - piece.position
                self._partial.write(piece, chunk[:room])
                chunk = chunk[room:]
        if piece.stop == UNKNOWN and reply.edition.size in (None, piece.position):
            self._partial.end_at(piece)

    def _take_after(self, piece: Piece) -> Piece | None:
        """A link may work only once, so its connection is kept until another is seen to work."""
        index = piece.index + 1
        with self._changed:
            if index in self._missing:
                self._changed.wait_for(lambda: self.helped or index in self._free)
            return self._take(index)

    def _take(self, index: int | None = None) -> Piece | None:
        with self._changed:
            return self._free.pop(min(self._free, default=0) if index is None else index, None)

    @contextmanager
    def _holding(self, pieces: list[Piece]) -> Iterator[None]:
        """Outlive a connection's failure, and leave its unfinished pieces to the others."""
        try:
            yield
        except RetryableError as setback:
            if setback.wait >= self.failure.wait:
                self.failure = setback
        except Failure:
            pass  # It may be for extra connections only. If not, the next try meets it at once.
        finally:
            with self._changed:
                self._free.update({piece.index: piece for piece in pieces if not piece.full})
                self._changed.notify_all()
