"""What `weights`, `balance` and `bucket` need to know about every row."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from dataprep.errors import DataprepError, about
from dataprep.loader.selection import Selection
from dataprep.store.encoded import shape_in
from dataprep.table import Array, Column

_USE_WEIGHTS = "Give each row a weight of your own, with `weights`."


def weights_of(
    selection: Selection, weights: ArrayLike | None, balance: str | None
) -> Array | None:
    if balance is None:
        return None if weights is None else _checked(weights, selection.rows)
    if weights is not None:
        raise DataprepError("`balance` makes weights of its own, so give only it or `weights`")
    return _measured(selection, "balance", balance, _balancing_weights)


def shapes_in(selection: Selection, source: str) -> Array:
    """For each row, its length along each axis that varies."""
    return _measured(selection, "bucket", source, _varying_lengths)


def _measured(
    selection: Selection, option: str, source: str, measure: Callable[[Column], Array]
) -> Array:
    with about(option):
        column = selection.column(source)
        if (option, source) not in selection.measured:
            with about(f"source '{source}'"):
                selection.measured[option, source] = measure(column)
    return selection.measured[option, source]


def _checked(given: ArrayLike, rows: int) -> Array:
    wanted = f"weights must be one number for each of the {rows:,} rows"
    try:
        weights = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise DataprepError(f"{wanted}: {error}") from None
    if weights.dtype.kind not in "biuf" or weights.shape not in ((rows,), (rows, 1)):
        raise DataprepError(
            f"{wanted}, not {weights.dtype.name} {list(weights.shape)}. To draw evenly among the "
            "classes of a source, use `balance=SOURCE`."
        )
    weights = weights.astype(np.float64).ravel()
    if len(wrong := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise DataprepError(
            f"weights must be finite and at least 0, but row {wrong[0]} has {weights[wrong[0]]}"
        )
    if rows and not weights.any():
        raise DataprepError("the weights are all 0, so no row could be drawn")
    return np.asarray(weights / weights.max(initial=0))  # Their sum then cannot overflow.


def _balancing_weights(column: Column) -> Array:
    field = column.field
    if field.ragged or sum(length != 1 for length in field.shape) > 1:
        raise DataprepError(f"it needs one label for each row, but has {field}. {_USE_WEIGHTS}")
    if not column.rows:
        return np.zeros(0)
    labels = np.concatenate([_labels(block.reshape(len(block), -1)) for block in column.blocks()])
    _, class_of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(1 / counts[class_of_row])


def _labels(block: Array) -> Array:
    if block.shape[1] != 1:
        is_numbers = block.dtype.kind in "biuf"
        if not (is_numbers and np.isin(block, (0, 1)).all() and (block.sum(axis=1) == 1).all()):
            raise DataprepError(f"its rows are neither single labels nor one-hot. {_USE_WEIGHTS}")
        return np.asarray(block.argmax(axis=1))
    if block.dtype.kind in "fc" and len(others := block[block != np.round(block)]):
        raise DataprepError(f"it has values such as {others[0]}, which is no label. {_USE_WEIGHTS}")
    return block[:, 0]


def _varying_lengths(column: Column) -> Array:
    field, encoding = column.field.decoded, column.field.encoding
    if field.ragged:
        varying = [axis for axis, length in enumerate(field.shape) if length is None]
        shape_of = partial(shape_in, encoding) if encoding else np.shape
        shapes = (shape_of(example) for block in column.blocks() for example in block)
        return np.fromiter(shapes, (np.int64, (len(field.shape),)), column.rows)[:, varying]
    if not field.text:
        raise DataprepError(
            f"every row is {field}, so none is longer than another. Name a ragged source, or text."
        )
    lengths = (np.strings.str_len(b).reshape(len(b), -1).sum(axis=1) for b in column.blocks())
    return np.concatenate([np.zeros(0, np.int64), *lengths])[:, np.newaxis]
