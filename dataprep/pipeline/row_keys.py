"""A hash for each row of a source as read, which is the same whenever the row is."""

from collections.abc import Iterator, Sequence

import numpy as np
import xxhash

from dataprep.formats import Input
from dataprep.inputs.stamps import digest_of
from dataprep.store.description import feed
from dataprep.table import Column
from dataprep.table.blocks import apart_from_bad

KEY = np.dtype("S16")


def file_keys(
    files: Sequence[Input], hashes: list[tuple[str, str]], salt: bytes
) -> Iterator[bytes]:
    """What is not one whole file, such as an archive's member, depends on all the files."""
    by_name, everything = dict(hashes), digest_of(hashes)
    if len(by_name) < len(hashes):
        by_name = {}
    for file in files:
        content = by_name.get(file.name, everything) if type(file) is Input else everything
        yield xxhash.xxh3_128_digest(salt + f"{content}/{file.name}".encode(errors="surrogatepass"))


def cell_keys(column: Column, salt: bytes) -> Iterator[bytes]:
    for block in column.blocks():
        block, bad = apart_from_bad(block, column.field)
        for row in range(len(block)):
            digest = xxhash.xxh3_128(b"bad" if row in bad else salt)
            feed(digest, block[row : row + 1], column.field)
            yield digest.digest()
