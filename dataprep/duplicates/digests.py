"""Examples as 128-bit hashes, which are equal when the examples are."""

from collections.abc import Iterator, Sequence

import numpy as np
from xxhash import xxh3_128_digest

from dataprep.table import Array


def digests(block: Array) -> Array:
    """Two 64-bit numbers for each example."""
    joined = b"".join(map(xxh3_128_digest, _contents(block)))
    return np.frombuffer(joined, "<u8").reshape(len(block), 2)


def first_equal(sources: Sequence[Array]) -> Array:
    """For each row, the first row that has the same digest in every source."""
    rows = np.hstack(sources)
    whole = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    _, firsts, inverse = np.unique(whole, return_index=True, return_inverse=True)
    return np.asarray(firsts[inverse])


def _contents(block: Array) -> Iterator[bytes]:
    if block.dtype == object:
        for example in block:
            yield from _contents(np.asarray(example)[None])
    elif block.dtype.kind in "TU":
        yield from (ascii(example).encode() for example in block.tolist())
    else:
        if block.dtype.kind in "fc":  # NaN has many bit patterns, and zero has two.
            block = np.where(np.isnan(block), np.nan, block + 0)
        shape = str(block.shape[1:]).encode()
        yield from (shape + example.tobytes() for example in block[:, None])
