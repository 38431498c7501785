"""An object's copy in the cache that holds only the pages which have been read.

It is a sparse file with the object's bytes at their own offsets, and after them a byte for each
page, which is 1 once that page is on the disk. Pages only ever arrive, so processes share the file
without a lock. Room is made by removing whole files, which their readers still have open.
"""

import mmap
import os
import shutil
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from dataprep.download import Settings
from dataprep.download.hashes import key
from dataprep.download.objects import ObjectInfo, read_span
from dataprep.errors import DataprepError
from dataprep.files import remove
from dataprep.parallel import background_map
from dataprep.store.on_demand import OnDemand
from dataprep.store.paging import joined
from dataprep.table import Array

_PAGE = 4 << 10
_LEAST_READ = 16 << 10
"""HDF5 reads its metadata in many small steps. Nor is a gap this small worth another request."""
_PIECE = 1 << 20
_LARGEST_REQUEST = 4 << 20
_REQUESTS_AT_ONCE = 10  # The client has so many connections.
_MAP_ALIGNMENT = 64 << 10
_LOOKS_PER_LIMIT = 64


class Room:
    """The folder that a dataset's sparse files share, and the bytes that they may take there."""

    def __init__(self, folder: Path, limit: int | None) -> None:
        self.folder = folder
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        if limit is None:
            limit = (shutil.disk_usage(folder).free + sum(self._sizes().values())) // 2
        self.limit = limit
        self.holds_all = False
        self._granted = 0
        self._coming: list[int] = []
        """The sizes of what this process's threads are fetching."""

    @contextmanager
    def making(self, size: int) -> Iterator[None]:
        """Room for the bytes that the block writes."""
        self._coming.append(size)
        try:
            self._granted -= size
            if self._granted < 0:  # Other processes add to it too, so look again every so often.
                self.trim()
            yield
        finally:
            self._coming.remove(size)

    def trim(self) -> None:
        """Remove the files that were filled longest ago, until the others fit."""
        if self.holds_all:
            return
        self._granted = self.limit // _LOOKS_PER_LIMIT
        excess = sum(self._coming) + self._granted - self.limit
        sizes = self._sizes()
        excess += sum(sizes.values())
        for path, size in sizes.items():
            if excess > 0:
                remove(path)
                excess -= size

    def _sizes(self) -> dict[Path, int]:
        files = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, path, status.st_blocks * 512))
        return {path: size for _, path, size in sorted(files)}


@dataclass
class SparseCopy(OnDemand):
    url: str
    info: ObjectInfo
    room: Room
    settings: Settings
    shards: dict[str, "SparseCopy | str"] = field(default_factory=dict)
    visited: set[tuple[Hashable, int]] = field(default_factory=set)
    """The pieces that this process has fetched some rows from, with the rows' region."""

    def __post_init__(self) -> None:
        self.size = self.info.size
        self.path = self.room.folder / key(self.url.rpartition("/")[2], self.info.version)

    @property
    def is_kept(self) -> bool:
        return self.room.holds_all

    def open(self) -> "_Filling":
        return _Filling(self)

    def beside(self, name: str) -> "SparseCopy | str":
        return self.shards[name]


class _Filling:
    def __init__(self, copy: SparseCopy) -> None:
        self._copy, self.size = copy, copy.size
        pages = max(-(-copy.size // _PAGE), 1)
        self._marks_at = -(-copy.size // _MAP_ALIGNMENT) * _MAP_ALIGNMENT
        with _writing(copy.room.folder):
            copy.room.folder.mkdir(parents=True, exist_ok=True)
            is_only_read = copy.settings.offline and copy.path.exists()
            flags = os.O_RDONLY if is_only_read else os.O_RDWR | os.O_CREAT
            self.descriptor = os.open(copy.path, flags, 0o666)
            if os.fstat(self.descriptor).st_size != self._marks_at + pages:
                os.ftruncate(self.descriptor, self._marks_at + pages)
        self._marks = mmap.mmap(
            self.descriptor, pages, access=mmap.ACCESS_READ, offset=self._marks_at
        )
        self._first_lacking = 0

    def is_complete(self) -> bool:
        if (start := self._first_lacking) >= 0:
            self._first_lacking = self._marks.find(b"\0", start)
        return self._first_lacking < 0

    def fill(self, starts: Array, stops: Array, region: Hashable = None) -> None:
        if not len(pages := self._lacking(starts, stops)):
            return
        copy = self._copy
        if copy.settings.offline:
            raise DataprepError(
                f"{copy.url} is not in the cache in full, and --offline forbids downloading it. "
                "While online, `dataprep verify` downloads all of a dataset."
            )
        pages = np.union1d(pages, self._worth_adding(pages, region))
        spans = [
            (at, min(at + _LARGEST_REQUEST, stop, copy.size))
            for start, stop in joined(pages * _PAGE, (pages + 1) * _PAGE, _LEAST_READ)
            for at in range(start, stop, _LARGEST_REQUEST)
        ]
        marks = len({start // _PAGE**2 for start, _ in spans}) + 1  # The pages that those take.
        with copy.room.making(sum(stop - start for start, stop in spans) + marks * _PAGE):
            self._download(spans)

    def _download(self, spans: list[tuple[int, int]]) -> None:
        copy = self._copy
        threads = min(len(spans), _REQUESTS_AT_ONCE) if len(spans) > 1 else 0
        fetch = partial(read_span, copy.url, copy.info.version)
        # This thread writes, since a request may outlast an error here, and so the descriptor.
        replies = background_map(fetch, spans, threads, 2 * threads)
        with closing(replies), _writing(copy.room.folder):
            for (start, _), data in zip(spans, replies, strict=True):
                _write(self.descriptor, data, start)
            os.fsync(self.descriptor)  # Or a power cut could leave the mark of a page of zeros.
            for start, stop in spans:
                count = -(-(stop - start) // _PAGE)
                _write(self.descriptor, b"\1" * count, self._marks_at + start // _PAGE)

    def _worth_adding(self, pages: Array, region: Hashable) -> Array:
        """A request costs as much as many pages do. So a piece that a second read of rows comes
        back to is fetched whole, if it can stay."""
        if region is None:
            starts = pages * _PAGE // _LEAST_READ * _LEAST_READ
            return self._lacking(starts, starts + _LEAST_READ)
        if not self._copy.is_kept:
            return pages
        pieces = {(region, piece) for piece in (pages * _PAGE // _PIECE).tolist()}
        starts = np.array([piece * _PIECE for _, piece in pieces & self._copy.visited], np.int64)
        self._copy.visited |= pieces
        return self._lacking(starts, starts + _PIECE)

    def _lacking(self, starts: Array, stops: Array) -> Array:
        """The numbers of the pages that these spans need. A damaged file may ask for any span."""
        starts, stops = np.maximum(starts, 0), np.minimum(stops, self._copy.size)
        counts = np.where(starts < stops, (stops - 1) // _PAGE + 1 - starts // _PAGE, 0)
        pages = np.repeat(starts // _PAGE - (counts.cumsum() - counts), counts)
        pages += np.arange(len(pages))
        return np.asarray(pages[np.frombuffer(self._marks, np.uint8).take(pages) == 0])


def _write(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataprepError(
            f"cannot write to the cache {folder}: {error.strerror}. "
            "Fix that and run again, or choose another cache with DATAPREP_CACHE."
        ) from error
