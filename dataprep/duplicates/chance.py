"""Tells copies from examples that are equal by chance, for random splits and `inspect`.

Equal photographs or sentences are copies. Equal prices, user ids, short table rows and blank
slices are not, and nor are the values of a source that only ever takes a few.
"""

import math
import re
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from dataprep.table import Array, Bad, Column, Field
from dataprep.table.blocks import without_bad
from dataprep.table.typed_rows import Categorical, TypedRows

WIDE_ROW = 32
"""A table's row of fewer columns is short."""
MOST_COPIES = 20
"""A short row that occurs more often than this is a placeholder, like a blank picture."""
_LARGE_VALUES = 64
_SENTENCE_BYTES, _PASSAGE_BYTES = 40, 100
_SAMPLE_ROWS, _SAMPLE_BYTES = 256, 1 << 22
_MOST_COLOURS = 4
_FEWEST_ROWS, _MOST_REPEATS = 20, 4
_LABEL_NAME = re.compile(r"(.*[\W_])?(targets?|labels?|class|classes|y)([\W_].*)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?")


class Content(Enum):
    """How much one example holds, which decides how likely it is to repeat by chance."""

    CELL = auto()
    """A number, a date or an id."""
    SHORT_ROW = auto()
    PHRASE = auto()
    """A few words, such as a title."""
    SMALL_ARRAY = auto()
    LARGE = auto()
    """A picture, a recording, a long vector or a sentence."""

    @property
    def can_be_copied(self) -> bool:
        return self not in (Content.CELL, Content.SHORT_ROW)

    def is_category(self, distinct: int, rows: int, alone: bool) -> bool:
        """Whether a source has so few distinct examples that it is a category, like a label.

        The limit for pictures is low, so that those repeated to balance classes count as copies.
        """
        if self is Content.PHRASE and not alone:
            return 2 * distinct < rows
        most = {Content.LARGE: 4 if alone else 20, Content.SMALL_ARRAY: 1000}.get(self, rows)
        return distinct <= min(most, rows // 3)


def are_rows_copied(repeats: int, distinct: int, repeats_in_half: Callable[[], int]) -> bool:
    """Whether a table's rows repeat as a whole too often for chance, as when a file is read twice.

    By chance, rows would be equal in half of their columns far more often than in all of them.
    If the distinct rows mostly share their halves, the columns simply have few values.
    """
    few_each = distinct >= _FEWEST_ROWS and repeats <= _MOST_REPEATS * distinct
    limit = min(repeats / _MOST_REPEATS, distinct / 2)
    return repeats > 0 and few_each and repeats_in_half() < limit


def named_like_label(source: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(source))


def is_short_row(field: Field) -> bool:
    return field.shape == (len(field.columns or ()),) and field.fixed_shape < (WIDE_ROW,)


def content_of(column: Column, alone: bool, joined: bool = False) -> Content:
    """A source is `alone` if all the others are labels or names, so that it is the example.

    A source that is `joined` from a table of users or products repeats with their ids, so its
    repeats are no copies unless it is large.
    """
    content = _content(column, alone)
    return Content.CELL if joined and content is not Content.LARGE else content


def _content(column: Column, alone: bool) -> Content:
    field = column.field
    values = math.prod(field.fixed_shape)
    if field.classes:
        return Content.CELL
    if field.text and not field.ragged and (values == 1 or is_short_row(field)):
        rows = np.asarray(sample_of(column)).reshape(-1, values).tolist()
        content = _content_of_texts([max(cells, key=len) for cells in rows], alone and values == 1)
        return content if values == 1 or content is Content.LARGE else Content.SHORT_ROW
    if values == 1:
        return Content.PHRASE if field.dtype.kind == "S" and alone else Content.CELL
    if is_short_row(field):
        return Content.SHORT_ROW
    if field.rate:
        return Content.LARGE
    has_axes = sum(length != 1 for length in field.shape) > 1
    if not has_axes and values < _LARGE_VALUES:
        return Content.SMALL_ARRAY
    return Content.SMALL_ARRAY if not has_axes and _is_one_hot(column) else Content.LARGE


def _is_one_hot(column: Column) -> bool:
    sample = np.asarray(sample_of(column))
    if sample.dtype.kind not in "biuf":
        return False
    ones = (sample != 0).sum(axis=tuple(range(1, sample.ndim)))
    return bool((ones == 1).all() and sample.sum() == len(sample))


def _content_of_texts(sample: list[str], alone: bool) -> Content:
    texts = [text.strip() for text in sample if text.strip()]
    if all(map(_DATE.fullmatch, texts)):
        return Content.CELL
    size = np.mean([len(text[:10_000].encode(errors="replace")) for text in texts])
    spaces = np.array([text.count(" ") for text in texts])
    # An id has no spaces, but nor has Chinese.
    in_words = np.mean((spaces > 0) | ~np.array([*map(str.isascii, texts)])) > 0.5
    if size < _PASSAGE_BYTES and not (in_words or alone):
        return Content.CELL
    is_sentence = size >= _SENTENCE_BYTES or (alone and spaces.mean() >= 2)
    return Content.LARGE if is_sentence else Content.PHRASE


def sample_of(column: Column) -> Array:
    """Valid examples from all over the column, or from its start if it can only be read forward."""
    count = min(column.rows, _SAMPLE_ROWS, max(_SAMPLE_BYTES // max(column.row_bytes, 1), 4))
    if column.seekable:
        block = column.take(np.arange(count) * column.rows // count)
    else:
        block = next(column.read(range(count)))
    return without_bad(block, column.field)


def of_one_value(block: Array | TypedRows) -> Array:
    """For each example, whether it is empty or all of one value, or of one colour."""
    if isinstance(block, TypedRows):
        rows = np.arange(len(block))  # Those that no run has ruled out yet.
        for run in block.runs:
            some = run[rows]
            if isinstance(some, Categorical):
                rows = rows[np.ravel(some.translated(of_one_value))]
            else:
                rows = rows[of_one_value(some)]
        return np.bincount(rows, minlength=len(block)).astype(bool)
    if block.dtype == object:
        each = (isinstance(x, Bad) or of_one_value(np.asarray(x)[None])[0] for x in block)
        return np.fromiter(each, bool, len(block))
    count, shape = len(block), block.shape[1:]
    if block.dtype.kind in "STU":
        cells = block.reshape(count, math.prod(shape))
        return np.asarray(
            ((np.strings.str_len(cells) == 0) | np.strings.isspace(cells)).all(axis=1)
        )
    if len(shape) > 2 and 1 < shape[-1] <= _MOST_COLOURS < math.prod(shape[:-1]):
        return _constant(block.reshape(count, math.prod(shape[:-1]), shape[-1]))
    if len(shape) > 2 and 1 < shape[0] <= _MOST_COLOURS < math.prod(shape[1:]):
        return _constant(block.reshape(count, shape[0], math.prod(shape[1:])).swapaxes(1, 2))
    return _constant(block.reshape(count, math.prod(shape), 1))


def _constant(values: Array) -> Array:
    """`values` is (examples, pixels, channels). Checking a few pixels rules most examples out."""

    def same(some: Array) -> Array:
        first = some[:, :1]
        return np.asarray(((some == first) | ((some != some) & (first != first))).all(axis=(1, 2)))

    constant = same(values[:, :: values.shape[1] // 7 + 1])
    constant[constant] = same(values[constant])
    return constant


def blank_among(one_value: Array) -> Array:
    """Which examples are blank. If every one is `of_one_value`, that value is what they hold."""
    return np.zeros_like(one_value) if one_value.all() else one_value
