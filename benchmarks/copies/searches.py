"""Each search takes originals followed by copies, and gives for each the original that it matches.

An original may match any other original. -1 stands for no match.
"""

from collections.abc import Sequence
from itertools import pairwise

import imagehash
import numpy as np
from datasketch import MinHash, MinHashLSH
from PIL import Image

from benchmarks.copies.samples import words_of
from benchmarks.data import Array
from dataprep.duplicates.index import read_index
from dataprep.parallel.sharing import Sharing
from dataprep.table import Field, InMemory


def ours(examples: Sequence[str] | Sequence[Image.Image], originals: int) -> Array:
    if isinstance(examples[0], str):
        column = InMemory(np.array(examples, np.dtypes.StringDType()))
    else:
        pixels = np.fromiter(map(np.asarray, examples), object)
        column = InMemory(pixels, Field(np.dtype(np.uint8), (None, None, 3)))
    index = read_index([[column]], True, Sharing())
    matches = index.closest(np.arange(len(examples)), np.arange(originals), np.not_equal)
    return np.where(index.are_copies(matches), matches.rows, -1)


def phash(images: Sequence[Image.Image], originals: int, most_bits: int) -> Array:
    hashes = np.array([int(str(imagehash.phash(image)), 16) for image in images], np.uint64)
    distances = np.bitwise_count(hashes[:, None] ^ hashes[:originals])
    np.fill_diagonal(distances[:originals], 64)
    return np.where(distances.min(axis=1) <= most_bits, distances.argmin(axis=1), -1)


def minhash(texts: Sequence[str], originals: int) -> Array:
    """With our settings: word pairs, 128 hashes and a threshold of 0.5."""
    pairs = ([f"{a} {b}".encode() for a, b in pairwise(["", *words_of(t), ""])] for t in texts)
    hashes = MinHash.bulk(pairs, num_perm=128)
    search = MinHashLSH(threshold=0.5, num_perm=128)
    for row in range(originals):
        search.insert(row, hashes[row])
    found = np.full(len(texts), -1)
    for row, own in enumerate(hashes):
        scores = [
            (own.jaccard(hashes[other]), other) for other in search.query(own) if other != row
        ]
        similarity, other = max(scores, default=(0, -1))
        found[row] = other if similarity >= 0.5 else -1
    return found
