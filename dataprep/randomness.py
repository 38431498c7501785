"""Orders that depend on their seeds alone.

numpy may change its generators' output between versions, so we rank rows by SplitMix64, which
is plain integer arithmetic.
"""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

_CACHED_KEYS = 1 << 15
"""So many stay in the processor's cache from one operation to the next."""


def permutation(count: int, *seeds: int | str) -> NDArray[np.int64]:
    """A shuffle of `range(count)`."""
    keys = scramble(np.arange(1, count + 1, dtype=np.uint64), *seeds)
    # The same as `argsort(keys)`, which misses the processor's cache at every step. Each key's last
    # bits make way for its row, and the few that then tie are put right by their whole keys.
    row_bits = np.uint64((1 << int(count).bit_length()) - 1)
    keys &= ~row_bits
    keys |= np.arange(count, dtype=np.uint64)
    keys.sort()
    ties = np.flatnonzero(keys[1:] ^ keys[:-1] <= row_bits)
    tied = np.union1d(ties, ties + 1)
    keys &= row_bits
    keys[tied] = keys[tied][np.argsort(scramble(keys[tied] + np.uint64(1), *seeds))]
    return keys.view(np.int64)


def scramble(keys: NDArray[np.uint64], *seeds: int | str) -> NDArray[np.uint64]:
    """Replace each number, in place, by one that looks random. Unequal numbers stay unequal."""
    state = int.from_bytes(blake2b("/".join(map(str, seeds)).encode(), digest_size=8).digest())
    for start in range(0, len(keys), _CACHED_KEYS):
        some = keys[start : start + _CACHED_KEYS]
        some *= np.uint64(0x9E3779B97F4A7C15)
        some += np.uint64(state)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            some ^= some >> np.uint64(shift)
            some *= np.uint64(factor)
    return keys


def uniform(keys: NDArray[np.integer], *seeds: int | str) -> NDArray[np.float64]:
    """For each key, a number from 0 up to 1 that depends on that key and the seeds alone."""
    return (scramble(keys.astype(np.uint64), *seeds) >> np.uint64(11)) * 2.0**-53
