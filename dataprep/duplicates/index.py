"""Reads sources once, and then says which of their rows are equal or similar."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from dataprep.duplicates import images
from dataprep.duplicates.matches import NO_ROW, Allowed, Matches, Sketches, any_pair
from dataprep.duplicates.texts import Texts, sketch_texts
from dataprep.duplicates.vectors import MOST_DIMENSIONS, Vectors, one_blas_thread, sketch_vectors
from dataprep.errors import DataprepError
from dataprep.parallel.sharing import Sharing
from dataprep.progress import progress
from dataprep.table import Array, Column, Field
from dataprep.table.equality import combined, first_equal, hashes
from dataprep.table.summaries import summaries

Kind = Literal["images", "images on a plain background", "text", "vectors"]

THRESHOLDS: dict[Kind, float] = {
    "images": 0.8,
    # Centred objects all have much the same outline. docs/performance.md has the measurements.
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
        """For each query, the first equal reference, or else the most similar. Rows are sorted."""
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


def read_index(sources: Sequence[Sequence[Column]], near: bool | float, sharing: Sharing) -> Index:
    """Each source is a list of columns, whose rows are numbered one after another.

    `near` is a threshold, or True for the usual one. It takes one source.
    """
    count, field = sum(column.rows for column in sources[0]), sources[0][0].field
    hashed = [np.empty(count, np.uint64) for _ in sources]
    values, on_plain_background = np.empty((count, 0), np.int16), 0
    summarise = partial(_summarise, field if near else None)
    with progress("looking for copies", count * len(sources)) as advance, one_blas_thread():
        for columns, source_hashes in zip(sources, hashed, strict=True):
            start = 0
            for numbers, sketched, plain in summaries([[c] for c in columns], summarise, sharing):
                rows = slice(start, start := start + len(numbers))
                source_hashes[rows] = numbers
                if sketched is not None:
                    if not rows.start:
                        values = np.empty((count, sketched.shape[1]), sketched.dtype)
                    values[rows] = sketched
                on_plain_background += plain
                advance(len(numbers))
    if not near:
        return Index(first_equal(combined(hashed)))
    kind = kind_of(field)
    assert kind is not None
    if on_plain_background > np.count_nonzero(values.any(axis=1)) / 2:
        kind = "images on a plain background"
    threshold = THRESHOLDS[kind] if near is True else near
    sketches = Texts(values) if kind == "text" else Vectors(values, threshold, sharing.threads)
    return Index(first_equal(combined(hashed)), sketches, kind, threshold)


def _summarise(sketched: Field | None, block: Array) -> tuple[Array, Array | None, int]:
    """(hashes, sketches, count of images on a plain background). Only hashes without a field."""
    if sketched is None:
        return hashes(block), None, 0
    step = len(block) if sketched.text else _SKETCHED_AT_ONCE
    with one_blas_thread():  # This may be a worker process.
        parts = [_sketch(block[at : at + step], sketched) for at in range(0, len(block), step)]
    sketches, plain = zip(*parts, strict=True)
    return hashes(block), np.concatenate(sketches), sum(plain)


def _sketch(block: Array, field: Field) -> tuple[Array, int]:
    if (kind := kind_of(field)) != "images":
        return sketch_texts(block) if kind == "text" else sketch_vectors(block), 0
    squares = images.thumbnails(block, field)
    sketches = images.sketch_thumbnails(squares)
    return sketches, int((images.on_plain_background(squares) & sketches.any(axis=1)).sum())
