"""Splits by a hash of each row's key, which no other row has a say in."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np
from xxhash import xxh3_64_intdigest

from dataprep.randomness import scramble
from dataprep.table import Array
from dataprep.table.keys import spellings, whole_numbers


def assign_by_key(keys: Array, fractions: Sequence[Fraction], seed: int) -> Array:
    """The number of each key's split.

    A column of whole numbers becomes floats or text when new rows need it, so 7, 7.0 and "7" are
    one key. Users rely on these hashes never changing.
    """
    numbers, exact = np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    if keys.dtype.kind in "iuf":
        numbers, exact = whole_numbers(keys)
    hashes = numbers.astype(np.uint64)
    hashes[~exact] = np.fromiter(map(_number, spellings(keys[~exact], as_numbers=True)), np.uint64)
    edges = np.array([int(share * 2**64) for share in accumulate(fractions[:-1])], np.uint64)
    return edges.searchsorted(scramble(hashes, "key", seed), side="right")


def _number(key: str) -> int:
    digits = key.removeprefix("-")
    if digits.isascii() and digits.isdigit() and len(key) <= 20 and -(2**63) <= int(key) < 2**63:
        return int(key) % 2**64
    return xxh3_64_intdigest(key.encode())
