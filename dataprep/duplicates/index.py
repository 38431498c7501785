"""Reads sources once, and then says which of their rows are equal or similar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dataprep.duplicates import images
from dataprep.duplicates.matches import NO_ROW, Allowed, Matches, Sketches, any_pair
from dataprep.duplicates.texts import Texts, sketch_texts
from dataprep.duplicates.vectors import MOST_DIMENSIONS, Vectors, one_blas_thread, sketch_vectors
from dataprep.errors import DataprepError
from dataprep.progress import progress
from dataprep.table import Array, Column, Field
from dataprep.table.equality import combined, first_equal, hashes

Kind = Literal["images", "images on a plain background", "text", "vectors"]

THRESHOLDS: dict[Kind, float] = {
    "images": 0.8,
    # Centred objects all have much the same outline. docs/duplicates.md has the figures.
    "images on a plain background": 0.96,
    "text": 0.5,
    "vectors": 0.95,
}
WHAT_NEAR_COMPARES = (
    "images of 8x8 pixels or more, text, and vectors of floats or bytes that have one length, "
    f"from 2 to {MOST_DIMENSIONS:,}"
)
_SKETCHED_AT_ONCE = 256


def kind_of(field: Field) -> Kind | None:
    """What `near` takes the examples for, or None if it cannot compare them."""
    if field.text:
        return "text" if all(length == 1 for length in field.shape) else None
    if images.holds_images(field):
        return "images"
    # Wider whole numbers are counts or ids, such as tokens, whose cosine means nothing.
    measures = field.dtype.kind == "f" or field.dtype in (np.int8, np.uint8)
    if measures and len(field.shape) == 1 and field.rate is None:
        return "vectors" if 2 <= (field.shape[0] or 0) <= MOST_DIMENSIONS else None
    return None


def require_comparable(source: str, field: Field) -> None:
    if kind_of(field) is None:
        what = "sound" if field.rate else str(field)
        raise DataprepError(
            f"`near` cannot compare '{source}', which is {what}. It compares "
            f"{WHAT_NEAR_COMPARES}. Without `near`, equal examples of any kind are found."
        )


@dataclass(frozen=True)
class Index:
    first_equal: Array
    """For each row, the first that is equal to it."""
    sketches: Sketches | None = None
    kind: Kind | None = None
    threshold: float = 1.0
    """Rows that are at least this similar are copies."""

    def closest(self, queries: Array, references: Array, allowed: Allowed = any_pair) -> Matches:
        """For each query, the first equal reference, or else the most similar. Rows are rising."""
        matches = Matches.none(len(queries))
        if not (len(queries) and len(references)):
            return matches
        values, firsts = np.unique(self.first_equal[references], return_index=True)
        distinct, wanted = references[firsts], self.first_equal[queries]
        at = values.searchsorted(wanted).clip(max=len(values) - 1)
        equal = (values[at] == wanted) & allowed(queries, distinct[at])
        matches.offer(np.flatnonzero(equal), distinct[at[equal]], np.ones(equal.sum()))
        if self.sketches is not None:
            places = np.flatnonzero(~equal & ~self.sketches.blank[queries])
            distinct = np.sort(distinct[~self.sketches.blank[distinct]])
            if len(places) and len(distinct):
                with one_blas_thread():
                    near = self.sketches.closest(queries[places], distinct, allowed)
                matches.offer(places, near.rows, near.similarity)
        return matches

    def are_copies(self, matches: Matches) -> Array:
        return np.asarray((matches.rows != NO_ROW) & (matches.similarity >= self.threshold))


def read_index(sources: Sequence[Sequence[Column]], near: bool | float, threads: int) -> Index:
    """Each source is a list of columns, whose rows are numbered one after another.

    `near` is a threshold, or True for the usual one. It takes one source.
    """
    count = sum(column.rows for column in sources[0])
    sketcher = _Sketcher(sources[0][0].field, count) if near else None
    hashed = [np.empty(count, np.uint64) for _ in sources]
    with progress("looking for copies", count * len(sources)) as advance, one_blas_thread():
        for columns, own in zip(sources, hashed, strict=True):
            start = 0
            for block in (block for column in columns for block in column.blocks(threads)):
                own[start : (start := start + len(block))] = hashes(block)
                if sketcher is not None:
                    sketcher.add(block)
                advance(len(block))
    if sketcher is None:
        return Index(first_equal(combined(hashed)))
    kind, values = sketcher.kind, sketcher.sketches
    threshold = THRESHOLDS[kind] if near is True else near
    sketches = Texts(values) if kind == "text" else Vectors(values, threshold, threads)
    return Index(first_equal(combined(hashed)), sketches, kind, threshold)


class _Sketcher:
    def __init__(self, field: Field, count: int) -> None:
        self._field, self._kind, self._count = field, kind_of(field), count
        self.sketches = np.empty((count, 0), np.int16)
        self._done = self._on_plain_background = 0

    def add(self, block: Array) -> None:
        step = len(block) if self._kind == "text" else _SKETCHED_AT_ONCE
        for start in range(0, len(block), step or 1):
            sketches = self._sketch(block[start : start + step])
            if not self._done:
                self.sketches = np.empty((self._count, sketches.shape[1]), sketches.dtype)
            self.sketches[self._done : self._done + len(sketches)] = sketches
            self._done += len(sketches)

    @property
    def kind(self) -> Kind:
        assert self._kind is not None
        mostly_plain = self._on_plain_background > np.count_nonzero(self.sketches.any(axis=1)) / 2
        return "images on a plain background" if mostly_plain else self._kind

    def _sketch(self, block: Array) -> Array:
        if self._kind == "text":
            return sketch_texts(block)
        if self._kind == "vectors":
            return sketch_vectors(block)
        squares = images.thumbnails(block, self._field)
        sketches = images.sketch_thumbnails(squares)
        plain = images.on_plain_background(squares) & sketches.any(axis=1)
        self._on_plain_background += int(plain.sum())
        return sketches
