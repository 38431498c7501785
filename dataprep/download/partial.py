"""A file that is arriving in pieces, with a journal from which a later process can go on."""

import io
import struct
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

from isal.isal_zlib import crc32

from dataprep.download.cache import read_note, sidecar_of, write_note
from dataprep.download.remote_file import Metadata
from dataprep.files import remove

UNKNOWN = 2**62
"""The end of a file whose size the server does not tell."""

# For each piece, how many bytes it has and their checksum. Nothing is synced as it arrives, so
# after a power cut the journal may be ahead of the data; the checksum shows that.
_SLOT = struct.Struct("<QI")


@dataclass(eq=False)
class DownloadPiece:
    index: int
    start: int
    stop: int
    position: int
    checksum: int = 0

    @property
    def full(self) -> bool:
        return self.position == self.stop


class Partial:
    """Any thread may write. Once it is closed, writing raises ValueError."""

    def __init__(self, path: Path, metadata: Metadata, piece_size: int) -> None:
        self.path, self.metadata = path, metadata
        size = UNKNOWN if metadata.size is None else metadata.size
        self.pieces = [
            DownloadPiece(index, start, min(start + piece_size, size), start)
            for index, start in enumerate(range(0, size, piece_size))
        ]
        self.filled = 0
        self._full = 0
        self._lock = threading.Lock()
        self._data, self._journal = _open(path), _open(_journal_of(path))

    @classmethod
    def begin(cls, path: Path, metadata: Metadata, piece_size: int) -> "Partial":
        discard(path)
        path.parent.mkdir(exist_ok=True)
        write_note(sidecar_of(path), [asdict(metadata), piece_size])
        return cls(path, metadata, piece_size)

    @classmethod
    def resume(cls, path: Path) -> "Partial | None":
        if (note := read_note(sidecar_of(path))) is None:
            return None
        partial = cls(path, Metadata(**note[0]), note[1])
        for piece in partial.pieces:
            partial._recover(piece)
        return partial

    def _recover(self, piece: DownloadPiece) -> None:
        count, expected = _SLOT.unpack(self._journal.read(_SLOT.size).ljust(_SLOT.size, b"\0"))
        checksum, left = 0, count
        self._data.seek(piece.start)
        while block := self._data.read(min(left, 2**20)):
            checksum, left = crc32(block, checksum), left - len(block)
        if not left and checksum == expected:
            piece.position, piece.checksum = piece.start + count, checksum
            self.filled += count

    def write(self, piece: DownloadPiece, data: memoryview) -> None:
        checksum = crc32(data, piece.checksum)
        slot = _SLOT.pack(piece.position + len(data) - piece.start, checksum)
        with self._lock:
            _write_at(self._data, piece.position, data)
            _write_at(self._journal, piece.index * _SLOT.size, slot)
            piece.position, piece.checksum = piece.position + len(data), checksum
            self.filled += len(data)

    def end_at(self, piece: DownloadPiece) -> None:
        """A file of unknown size has come to its end."""
        with self._lock:
            self._data.truncate(piece.position)
            piece.stop = piece.position

    def first_gap(self) -> DownloadPiece | None:
        while self._full < len(self.pieces) and self.pieces[self._full].full:
            self._full += 1
        return self.pieces[self._full] if self._full < len(self.pieces) else None

    def contiguous_size(self) -> int:
        """How many bytes there are before the first gap."""
        gap = self.first_gap()
        return gap.position if gap else self.filled

    def close(self) -> None:
        with self._lock:
            self._data.close()
            self._journal.close()


def discard(path: Path) -> None:
    for file in (sidecar_of(path), _journal_of(path), path):
        remove(file)


def _journal_of(path: Path) -> Path:
    return path.with_suffix(".journal")


def _open(path: Path) -> io.BufferedRandom:
    path.touch()
    return open(path, "r+b")


def _write_at(file: io.BufferedRandom, position: int, data: bytes | memoryview) -> None:
    file.seek(position)
    file.write(data)
    file.flush()
