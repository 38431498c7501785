"""Texts, compared by the share of their word pairs that both have, as MinHash estimates it."""

import unicodedata
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dataprep.duplicates.matches import Allowed, LineUp, Matches
from dataprep.randomness import scramble
from dataprep.table import Array

_HASHES = 128
_BAND = 3
_NEIGHBOURS = 8
"""How many rows on each side a row is compared with, among those that share a band with it."""
BATCH_CHARACTERS = 1 << 18
_BATCH_PAIRS = 1 << 13
_FACTORS = scramble(np.arange(_HASHES, dtype=np.uint64), "minhash").astype(np.uint32) | 1

_GAP, _LETTER, _WORD = range(3)
_WRITTEN_WITHOUT_SPACES = (range(0x2E80, 0xA000), range(0x1F300, 0x40000))
"""Chinese, Japanese and emoji, in which each character counts as a word."""


def sketch_texts(block: Array) -> Array:
    """The MinHash signature of each text. It is all 0 for a text without words."""
    texts = block.ravel().tolist()
    # In batches whose arrays fit in the processor's cache. A longer text is cut into pieces.
    starts = [range(0, len(text) or 1, BATCH_CHARACTERS) for text in texts]
    pieces = [
        unicodedata.normalize("NFKC", text[start : start + BATCH_CHARACTERS]).casefold()
        for text, each in zip(texts, starts, strict=True)
        for start in each
    ]
    batch = np.cumsum([len(piece) + 1 for piece in pieces]) // BATCH_CHARACTERS
    edges = [*np.unique(batch, return_index=True)[1].tolist(), len(pieces)]
    batches = (_lowest_hashes(pieces[start:stop]) for start, stop in pairwise(edges))
    lowest, has_words = map(np.concatenate, zip(*batches, strict=True))
    if len(pieces) > len(texts):
        firsts = np.cumsum([0, *map(len, starts[:-1])])
        lowest = np.minimum.reduceat(lowest, firsts)
        has_words = np.logical_or.reduceat(has_words, firsts)
    return np.asarray((lowest ^ lowest >> 16).astype(np.uint16) * has_words[:, None])


def _lowest_hashes(texts: list[str]) -> tuple[Array, Array]:
    """For each text: the lowest of its word pairs by each hash, and whether it has any words."""
    words, firsts = _hash_words(texts)
    # A 0 stands before and after each text, so its first and last words are in two pairs too.
    padded = np.append(np.insert(words, firsts, 0), np.uint64(0))
    pairs = scramble(padded[:-1] * np.uint64(3) + padded[1:], "pair").astype(np.uint32)
    starts = firsts + np.arange(len(texts))
    lowest = np.array([np.minimum.reduceat(pairs * factor, starts) for factor in _FACTORS])
    return lowest.T, np.diff(firsts, append=len(words)) > 0


class Words(NamedTuple):
    """Some texts end to end, with a gap before each."""

    points: Array
    """The code point of each character, or 0 for a gap."""
    roles: Array
    begins: Array
    """Where each word begins."""
    firsts: Array
    """The place among the words of each text's first."""


def find_words(texts: list[str]) -> Words:
    joined = " ".join(["", *texts])
    if joined.isascii():
        encoded = joined.encode()
        points = np.frombuffer(encoded, np.uint8)
        roles = np.frombuffer(encoded.translate(_byte_roles()), np.uint8)
    else:
        points = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
        present = np.flatnonzero(counts := np.bincount(points))
        by_point = np.zeros(len(counts), np.uint8)
        by_point[present] = [_role(point) for point in present.tolist()]
        roles = by_point.take(points)
    kept = roles != _GAP
    begins = np.flatnonzero(kept[1:] & ((roles[1:] == _WORD) | (roles[:-1] != _LETTER))) + 1
    text_starts = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
    return Words(points * kept, roles, begins, begins.searchsorted(text_starts))


def _hash_words(texts: list[str]) -> tuple[Array, Array]:
    """A hash of every word, and the place among them of each text's first."""
    points, roles, begins, firsts = find_words(texts)
    # Each character is hashed with the two before it, and a word is the sum of its characters.
    letters = points.astype(np.uint64)
    context = letters.copy()
    context[1:] |= letters[:-1] << np.uint64(21)
    context[2:] |= (letters[:-2] << np.uint64(42)) * (roles[1:-1] == _LETTER)
    context[begins] = letters[begins]
    return np.add.reduceat(scramble(context, "letter") * (roles != _GAP), begins), firsts


@cache
def _byte_roles() -> bytes:
    return bytes(map(_role, range(256)))


def _role(point: int) -> int:
    category = unicodedata.category(chr(point))
    if category[0] in "PZ" or category in ("Cc", "Cf"):
        return _GAP
    return _WORD if any(point in script for script in _WRITTEN_WITHOUT_SPACES) else _LETTER


class Texts:
    """The search compares rows whose signatures agree in a whole band of a few hashes."""

    def __init__(self, signatures: Array) -> None:
        self._signatures = signatures
        self.blank = np.asarray(~signatures.any(axis=1))

    def similarity(self, first: Array, second: Array) -> Array:
        agree = self._signatures[first] == self._signatures[second]
        return np.asarray(np.bitwise_count(agree.view(np.uint64)).sum(axis=-1) / _HASHES)

    def closest(self, queries: Array, references: Array, allowed: Allowed) -> Matches:
        matches = Matches.none(len(queries))
        for places, rows in self._candidates(queries, references):
            new = np.flatnonzero(allowed(queries[places], rows) & (matches.rows[places] != rows))
            for start in range(0, len(new), _BATCH_PAIRS):
                batch = new[start : start + _BATCH_PAIRS]
                query_places, candidates = places[batch], rows[batch]
                matches.offer(
                    query_places, candidates, self.similarity(queries[query_places], candidates)
                )
        return matches

    def _candidates(self, queries: Array, references: Array) -> Iterator[tuple[Array, Array]]:
        """Places among the queries, and for each a reference that shares a band with it."""
        for start in range(0, _HASHES - _BAND + 1, _BAND):
            line_up = LineUp.of(partial(self._keys, start=start), queries, references)
            ordered, keys, places, query_keys, middle = line_up
            for step, first in ((-1, middle - 1), (1, middle)):
                active, at = np.arange(len(queries)), first
                for _ in range(_NEIGHBOURS):
                    inside = (at >= 0) & (at < len(keys))
                    shared = inside & (keys.take(at, mode="clip") == query_keys[active])
                    if not shared.any():
                        break
                    active, at = active[shared], at[shared]
                    yield places[active], ordered[at]
                    at = at + step

    def _keys(self, rows: Array, start: int) -> Array:
        keys = np.zeros(len(rows), np.uint32)
        for hashes in self._signatures[rows, start : start + _BAND].T:
            keys = keys * np.uint32(0x9E3779B1) + hashes
        return keys
