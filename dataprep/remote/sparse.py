"""Opens a dataset in a store without downloading it: the cache holds only the pages read so far.

Each object's copy is a sparse file with the object's bytes in place, followed by a mark for each
page: a byte that is 1 once the page is on the disk. Pages are only ever added, so processes share
the file without a lock. Space is freed by removing whole files, which their readers keep open.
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
from dataprep.download.cache import mark_used, read_note, write_note
from dataprep.download.hashes import key
from dataprep.download.objects import ObjectInfo, object_info, read_span
from dataprep.errors import DataprepError
from dataprep.files import human_size, remove
from dataprep.parallel import background_map
from dataprep.progress import note
from dataprep.remote.cached import CachedCopy, fetch_dataset, shards_of
from dataprep.remote.published import Published, beside
from dataprep.store.handle import OpenFile
from dataprep.store.header import needs_its_path, read_header
from dataprep.store.on_demand import OnDemand
from dataprep.store.paging import joined
from dataprep.table import Array

_PAGE = 4 << 10
_LEAST_READ = 16 << 10
"""The smallest request, since HDF5 reads metadata in small steps. Smaller gaps are fetched too."""
_PIECE = 1 << 20
_LARGEST_REQUEST = 4 << 20
_REQUESTS_AT_ONCE = 10  # The size of the client's connection pool.
_MAP_ALIGNMENT = 64 << 10
_CHECKS_PER_LIMIT = 64


class CacheQuota:
    """The folder that a dataset's sparse files share, and the bytes that they may take there."""

    def __init__(self, folder: Path, limit: int | None) -> None:
        self.folder = folder
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        if limit is None:
            limit = (shutil.disk_usage(folder).free + sum(self._sizes().values())) // 2
        self.limit = limit
        self.holds_all = False
        self._allowance = 0
        """The bytes that may still be written before the folder is measured again."""
        self._in_flight: list[int] = []
        """The sizes of what this process's threads are fetching."""

    @contextmanager
    def reserving(self, size: int) -> Iterator[None]:
        """Free enough space for the `size` bytes that the block writes."""
        self._in_flight.append(size)
        try:
            self._allowance -= size
            if self._allowance < 0:  # Other processes write here too, so measure again.
                self.trim()
            yield
        finally:
            self._in_flight.remove(size)

    def trim(self) -> None:
        """Remove the files that were filled longest ago, until the others fit."""
        if self.holds_all:
            return
        self._allowance = self.limit // _CHECKS_PER_LIMIT
        excess = sum(self._in_flight) + self._allowance - self.limit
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
    quota: CacheQuota
    settings: Settings
    shards: dict[str, "SparseCopy | str"] = field(default_factory=dict)
    visited: set[tuple[Hashable, int]] = field(default_factory=set)
    """The pieces that this process has fetched some rows from, with the rows' region."""

    def __post_init__(self) -> None:
        self.size = self.info.size
        self.path = self.quota.folder / key(self.url.rpartition("/")[2], self.info.version)

    @property
    def is_kept(self) -> bool:
        return self.quota.holds_all

    def open(self) -> "_OpenSparseFile":
        return _OpenSparseFile(self)

    def beside(self, name: str) -> "SparseCopy | str":
        return self.shards[name]


class _OpenSparseFile:
    def __init__(self, copy: SparseCopy) -> None:
        self._copy, self.size = copy, copy.size
        pages = max(-(-copy.size // _PAGE), 1)
        self._marks_at = -(-copy.size // _MAP_ALIGNMENT) * _MAP_ALIGNMENT
        with _writing(copy.quota.folder):
            copy.quota.folder.mkdir(parents=True, exist_ok=True)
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
        mark_pages = len({start // _PAGE**2 for start, _ in spans}) + 1
        with copy.quota.reserving(sum(stop - start for start, stop in spans) + mark_pages * _PAGE):
            self._download(spans)

    def _download(self, spans: list[tuple[int, int]]) -> None:
        copy = self._copy
        threads = min(len(spans), _REQUESTS_AT_ONCE) if len(spans) > 1 else 0
        fetch = partial(read_span, copy.url, copy.info.version)
        # Only this thread writes: after an error, a request may outlive the file descriptor.
        replies = background_map(fetch, spans, threads, 2 * threads)
        with closing(replies), _writing(copy.quota.folder):
            for (start, _), data in zip(spans, replies, strict=True):
                _write(self.descriptor, data, start)
            os.fsync(self.descriptor)  # Data before marks, or a power cut could mark lost pages.
            for start, stop in spans:
                count = -(-(stop - start) // _PAGE)
                _write(self.descriptor, b"\1" * count, self._marks_at + start // _PAGE)

    def _worth_adding(self, pages: Array, region: Hashable) -> Array:
        """Pages to read ahead, since a request costs as much as many pages. The second read of rows
        in a piece fetches all of that piece, if the cache can keep it."""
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


_SMALL_BYTES = 256 << 10
"""A dataset up to this size is little more than its metadata, and is downloaded whole."""
_OVERHEAD = 1.01


def open_in_parts(url: str, settings: Settings, cache_bytes: int | None) -> Path | SparseCopy:
    """A sparse copy, or the path of a whole one if that is up to date or has to be fetched."""
    whole = CachedCopy(url, settings)
    if whole.is_whole() if settings.offline else whole.is_current():
        mark_used(whole.folder)
        return whole.path
    if settings.offline:
        if (noted := read_note(whole.parts_note)) is None:
            return fetch_dataset(url, settings)  # This raises the error for a missing copy.
        quota = CacheQuota(whole.parts, cache_bytes)
        quota.holds_all = True
        shards = {name: ObjectInfo(*shard) for name, shard in noted[1].items()}
        return _with_shards(SparseCopy(url, ObjectInfo(*noted[0]), quota, settings), shards, whole)
    if (info := object_info(url, settings.patience)) is None:
        raise DataprepError(f"{url}: no such file")
    whole.register()
    quota = CacheQuota(whole.parts, cache_bytes)
    main_file = SparseCopy(url, info, quota, settings)
    quota.holds_all = info.size * _OVERHEAD <= quota.limit
    file = OpenFile(url, main_file)
    published = Published.of(url, info, read_header(file.cursor()), settings.patience)
    published.require_shards(url)
    shards = shards_of(published)
    size = info.size + sum(shard.size for shard in shards.values())
    if size <= _SMALL_BYTES or (published.header.record is None and needs_its_path(file, url)):
        return fetch_dataset(url, settings)
    quota.holds_all = size * _OVERHEAD <= quota.limit
    if not quota.holds_all and cache_bytes is None:
        note(
            f"{url} has {human_size(size)}, and the cache keeps {human_size(quota.limit)} of it. "
            "Shuffled batches come faster if you give `load` that size as `cache_bytes`."
        )
    write_note(whole.parts_note, [info, shards])
    _with_shards(main_file, shards, whole)
    in_use = {
        each.path
        for each in (main_file, *main_file.shards.values())
        if isinstance(each, SparseCopy)
    }
    for path in set(quota.folder.glob("*")) - in_use:  # Sparse files of earlier versions.
        remove(path)
    quota.trim()  # An earlier reader may have had a higher limit.
    return main_file


def _with_shards(
    main_file: SparseCopy, shards: dict[str, ObjectInfo], whole: CachedCopy
) -> SparseCopy:
    for name, info in shards.items():
        main_file.shards[name] = (
            str(whole.folder / name)
            if whole.has(name, info)
            else SparseCopy(beside(main_file.url, name), info, main_file.quota, main_file.settings)
        )
    return main_file
