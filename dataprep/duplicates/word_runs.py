"""Finds the texts that share a run of words with some others, such as a benchmark's."""

import json
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from dataprep.duplicates.matches import NO_ROW
from dataprep.duplicates.texts import BATCH_CHARACTERS, find_words
from dataprep.randomness import scramble
from dataprep.table import Array, Bad, Column

_FACTOR = 0x9E3779B97F4A7C15
_SIEVE_BITS = 22


class WordRuns:
    """The hash of every run (n-gram) of `words` words in a column. Each takes 16 bytes."""

    def __init__(self, column: Column, words: int) -> None:
        self._words = words
        hashes, rows, start = [np.empty(0, np.uint64)], [np.empty(0, np.int64)], 0
        for block in column.blocks():
            for batch_hashes, batch_rows in _runs(block, words):
                hashes.append(batch_hashes)
                rows.append(start + batch_rows)
            start += len(block)
        every_row = np.concatenate(rows)
        self.too_short = column.rows - len(np.unique(every_row))
        """How many rows have no run at all."""
        self._hashes, firsts = np.unique(np.concatenate(hashes), return_index=True)
        self._rows = every_row[firsts]
        # Most runs match nothing, and one look in this table is far quicker than a search.
        self._sieve = np.zeros(1 << _SIEVE_BITS, bool)
        self._sieve[_top_bits(self._hashes)] = True

    def shared_with(self, block: Array) -> Array:
        """For each example: a row that it shares a run with, or `NO_ROW`."""
        matches = np.full(len(block), NO_ROW, np.int64)
        for hashes, rows in _runs(block, self._words):
            likely = np.flatnonzero(self._sieve[_top_bits(hashes)])
            places = self._hashes.searchsorted(hashes[likely]).clip(max=len(self._hashes) - 1)
            equal = self._hashes[places] == hashes[likely]
            matches[rows[likely[equal]]] = self._rows[places[equal]]
        return matches


def _top_bits(hashes: Array) -> Array:
    return np.asarray(hashes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def _runs(block: Array, length: int) -> Iterator[tuple[Array, Array]]:
    """In batches that fit the processor's cache: the hash of each run, and its row."""
    texts = [_text_of(example) for example in block]
    batches = np.cumsum([len(text) + 1 for text in texts]) // BATCH_CHARACTERS
    for start, stop in pairwise([*np.unique(batches, return_index=True)[1].tolist(), len(texts)]):
        points, _, begins, firsts = find_words(texts[start:stop])
        # Gaps are 0, which adds nothing to the hash of the word before them.
        words = scramble(_span_hashes(points, begins, np.append(begins, len(points))[1:]), "word")
        count = max(len(words) - length + 1, 0)
        hashes = _span_hashes(words, slice(count), slice(length, length + count))
        rows = np.repeat(np.arange(start, stop), np.diff(firsts, append=len(words)))
        within = rows[:count] == rows[length - 1 :][:count]
        yield hashes[within], rows[:count][within]


def _span_hashes(values: Array, starts: Array | slice, stops: Array | slice) -> Array:
    """A polynomial hash of each `values[start:stop]`, from one running sum, as in Rabin-Karp."""
    powers, inverses = _powers(max(len(values), 2 * BATCH_CHARACTERS).bit_length())
    sums = np.zeros(len(values) + 1, np.uint64)
    np.multiply(values, powers[: len(values)], out=sums[1:])
    np.cumsum(sums, out=sums)
    return np.asarray((sums[stops] - sums[starts]) * inverses[starts])


@lru_cache(2)
def _powers(bits: int) -> tuple[Array, Array]:
    """The first `2**bits` powers of the factor and of its inverse, modulo 2**64."""
    factors = _FACTOR, pow(_FACTOR, -1, 1 << 64)
    powers, inverses = (np.cumprod(np.full(1 << bits, each, np.uint64)) for each in factors)
    return powers, inverses


def _text_of(example: Any) -> str:
    """A list of texts, or a row of them, is read as one."""
    cells = [example] if isinstance(example, str) else []
    cells = cells or ([] if isinstance(example, Bad) else np.ravel(example).tolist())
    return unicodedata.normalize("NFKC", " ".join(map(_unescaped, cells))).casefold()


def _unescaped(cell: str) -> str:
    """A message is read as JSON, in which `\\n` would stick to the word after it."""
    if cell.startswith(('{"', '["', "[{")):
        try:
            return " ".join(_texts_in(json.loads(cell)))
        except (ValueError, RecursionError):
            return cell
    return cell


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif value is not None:
        yield _unescaped(str(value))
