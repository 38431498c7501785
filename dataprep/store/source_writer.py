"""Writes one source's examples, in blocks that depend on the data alone.

HDF5 lays out variable-length data write by write, so fixed blocks are what make the bytes repeat.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib

from dataprep.errors import DataprepError
from dataprep.progress import Advance
from dataprep.store import text_lists
from dataprep.store.description import (
    GROUP,
    checksum,
    has_wide_rows,
    row_checksums,
    row_checksums_path,
)
from dataprep.store.text_lists import holds_text_lists
from dataprep.table import BLOCK_BYTES, Array, Column, Field
from dataprep.table.blocks import concatenate, map_blocks, objects, regroup, rows_within

_STORAGE_CHUNK_BYTES = 128 << 10
_GZIP_LEVEL = 1
_HEAP_BYTES_PER_VALUE = 64


def layout(name: str, field: Field, rows: int) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The shape and type of each HDF5 dataset that grows with a source's rows, by path."""
    if holds_text_lists(field):
        return {name: ((rows,), text_lists.DTYPE)}
    if field.ragged:
        return {
            name: ((rows,), h5py.vlen_dtype(field.dtype)),
            shapes_path(name): ((rows, len(field.shape)), np.int64),
        }
    return {name: ((rows, *field.fixed_shape), h5py.string_dtype() if field.text else field.dtype)}


def shapes_path(name: str) -> str:
    return f"{GROUP}/shapes/{name}"


def write_source(
    file: h5py.File, name: str, column: Column, gzip: bool, threads: int, advance: Advance
) -> Array:
    """Write a column, and return its table of checksums."""
    field = column.field
    varying = field.ragged or field.text
    chunk_rows = 0
    storage = {}
    if gzip and not varying and field.nbytes:
        chunk_rows = min(rows_within(_STORAGE_CHUNK_BYTES, field.nbytes), column.rows)
        chunks = (chunk_rows, *field.shape)
        storage = {"chunks": chunks, "compression": "gzip", "compression_opts": _GZIP_LEVEL}
    dataset, *shapes = (
        file.create_dataset(path, shape, dtype, track_times=False, **storage)
        for path, (shape, dtype) in layout(name, field, column.rows).items()
    )

    blocks = column.blocks(threads)
    if varying:
        blocks = _regroup_by_size(blocks, field)
    else:
        blocks = regroup(blocks, rows_within(BLOCK_BYTES, field.nbytes))
    encode = partial(_encode, field=field, chunk_rows=chunk_rows)
    block_bytes = max(BLOCK_BYTES, column.row_bytes if varying else field.nbytes)
    checksums, start, by_row = [], 0, _RowChecksumWriter(file, name, column.rows)
    for block, digest, row_digests, deflated in map_blocks(encode, blocks, threads, block_bytes):
        stop = start + len(block)
        if chunk_rows:
            for row, chunk in zip(range(start, stop, chunk_rows), deflated, strict=True):
                dataset.id.write_direct_chunk((row, *(0 for _ in field.shape)), chunk)
        elif varying:
            with _heap_kept_in_memory(dataset):
                if holds_text_lists(field):
                    dataset[start:stop] = text_lists.encode(block)
                elif field.ragged:
                    _write_ragged(dataset, start, block)
                    shapes[0][start:stop] = [example.shape for example in block]
                else:
                    _write_text(dataset, start, block, column)
        elif field.nbytes:
            dataset[start:stop] = block
        by_row.add(start, stop, row_digests)
        checksums.append((stop, digest))
        advance(len(block))
        start = stop
    if start != column.rows:
        raise DataprepError(f"expected {column.rows} rows, but the input ended after {start}")
    return np.array(checksums, np.uint64)


class _RowChecksumWriter:
    """Writes them in large pieces. A source has them if its first block does."""

    def __init__(self, file: h5py.File, source: str, rows: int) -> None:
        self._file, self._path, self._rows = file, row_checksums_path(source), rows
        self._held: list[Array] = []
        self._written, self._is_wanted = 0, False

    def add(self, start: int, stop: int, digests: Array | None) -> None:
        if not start:
            self._is_wanted = digests is not None
        if not self._is_wanted:
            return
        self._held.append(np.zeros(stop - start, np.uint32) if digests is None else digests)
        if stop == self._rows or 4 * (stop - self._written) >= BLOCK_BYTES:
            if not self._written:
                self._file.create_dataset(self._path, (self._rows,), "<u4", track_times=False)
            self._file[self._path][self._written : stop] = np.concatenate(self._held)
            self._held, self._written = [], stop


def _encode(
    block: Array, field: Field, chunk_rows: int
) -> tuple[Array, int, Array | None, list[bytes]]:
    """The part of writing that can run off h5py's lock."""
    for part in block if field.ragged else [block]:  # h5py would cast and broadcast in silence.
        if part.dtype != field.dtype or not field.admits(part.shape[not field.ragged :]):
            raise TypeError(f"found {part.dtype} {part.shape} in a column of {field}")
    # A transposed array is slow to put in order, and both checksums and h5py would each do that.
    if field.ragged and not field.text:
        block = objects([np.asarray(example, order="C") for example in block])
    elif not field.text:
        block = np.ascontiguousarray(block)
    deflated = []
    for start in range(0, len(block), chunk_rows) if chunk_rows else ():
        chunk = block[start : start + chunk_rows].reshape(-1).view(np.uint8)
        if missing := chunk_rows * field.nbytes - len(chunk):  # HDF5 stores whole chunks only.
            chunk = np.pad(chunk, (0, missing))
        deflated.append(deflate(chunk.data))
    digest, row_digests = checksum(block, field), None
    if not chunk_rows and has_wide_rows(block, field):
        row_digests = row_checksums(block, field, np.uint64(digest))
    return block, digest, row_digests, deflated


def deflate(data: memoryview) -> bytes:
    """ISA-L's fast loop, if it starts a stream, hashes a memory address in place of the data
    (`write_first_byte` in igzip_icf_body_h1_gr_bt.asm), and its output then varies between runs.
    Flushing the first 8 bytes has the slow loop start it: that loop handles up to 16 bytes, and
    counts the stream as started from 4."""
    stream = isal_zlib.compressobj(_GZIP_LEVEL)
    head = stream.compress(data[:8]) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
    return b"".join([head, stream.compress(data[8:]), stream.flush()])


def _regroup_by_size(blocks: Iterable[Array], field: Field) -> Iterator[Array]:
    held: list[Array] = []
    used = 0
    for block in blocks:
        if holds_text_lists(field):
            sizes = [_text_size(example) + _HEAP_BYTES_PER_VALUE for example in block]
        elif field.text:
            lengths = np.strings.str_len(block).reshape(len(block), -1)
            sizes = (lengths + _HEAP_BYTES_PER_VALUE).sum(axis=1).tolist()
        else:
            sizes = [example.nbytes + _HEAP_BYTES_PER_VALUE for example in block]
        start = 0
        for stop, size in enumerate(sizes, 1):
            used += size
            if used >= BLOCK_BYTES:
                yield concatenate([*held, block[start:stop]])
                held, used, start = [], 0, stop
        if start < len(block):
            held.append(block[start:])
    if held:
        yield concatenate(held)


def _text_size(example: Array) -> int:
    return example.nbytes + sum(map(len, example.ravel().tolist()))


@contextmanager
def _heap_kept_in_memory(dataset: h5py.Dataset) -> Iterator[None]:
    """Let HDF5 write variable-length values to the disk only once it has taken them all in.

    It gathers them in its metadata cache. If that cache overflows onto a full disk in the middle
    of a write, HDF5 crashes the process, whereas a failed flush is an ordinary error.
    """
    file = h5py.h5i.get_file_id(dataset.id)
    usual, unlimited = file.get_mdc_config(), file.get_mdc_config()
    # HDF5 stops evicting only if the cache does not resize itself either. 0 means off.
    unlimited.incr_mode = unlimited.flash_incr_mode = unlimited.decr_mode = 0
    unlimited.evictions_enabled = False
    unlimited.set_initial_size, unlimited.initial_size = True, unlimited.max_size
    file.set_mdc_config(unlimited)
    yield
    h5py.h5f.flush(file)
    # A cache that has been made smaller evicts at its next use, which keeps memory flat.
    usual.set_initial_size, usual.initial_size = True, usual.min_size
    file.set_mdc_config(usual)
    h5py.h5o.get_info(dataset.id)


def _write_ragged(dataset: h5py.Dataset, start: int, block: Array) -> None:
    """Go below h5py's assignment, which fails when all the rows are equally long."""
    flat = np.empty(len(block), dataset.dtype)
    for row, example in enumerate(block):
        flat[row] = np.ascontiguousarray(example).reshape(-1)
    space = dataset.id.get_space()
    space.select_hyperslab((start,), (len(block),))
    dataset.id.write(h5py.h5s.create_simple((len(block),)), space, flat)


def _write_text(dataset: h5py.Dataset, start: int, block: Array, column: Column) -> None:
    strings = block.astype(object)
    for place, text in enumerate(strings.ravel().tolist()):
        if "\0" in text:
            raise DataprepError(
                f"{column.origin(start + place * len(block) // block.size)}: "
                "HDF5 text cannot hold a zero character. Store it as bytes instead."
            )
    dataset[start : start + len(block)] = strings
