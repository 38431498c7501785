"""Brings together columns from different files or splits: by what they mean, or not at all."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError, listing
from dataprep.table.blocks import Array, as_array_type
from dataprep.table.cast import cast
from dataprep.table.column import Column
from dataprep.table.field import TEXT, Field
from dataprep.table.mapped import Mapped
from dataprep.table.rows import retyped
from dataprep.table.typed_rows import TypedRows, common_type


def alike(columns: Sequence[Column]) -> list[Column]:
    """The columns with one field, or an error that names the two that disagree."""
    columns = _without_spare_axes(columns)
    _require_same_units(columns)
    model = columns[0]
    columns = [in_axis_order_of(model, _in_column_order_of(model, column)) for column in columns]
    columns = _with_shared_classes(columns)
    field = columns[0].field
    for column in columns[1:]:
        if column.field != field:
            if (common := _common(field, column.field)) is None:
                raise DataprepError(
                    f"{columns[0].origin(0)} is {columns[0].field}, but {column.origin(0)} is "
                    f"{column.field}. {_advice(field, column.field)}"
                )
            field = common
    return [c if c.field == field else Mapped(c, partial(_widened, field), field) for c in columns]


def _widened(field: Field, block: Any) -> Any:
    if field.types:
        rows = TypedRows.of(block)
        spans = (_as_written(rows.span(at, at + 1), t) for at, t in enumerate(field.types))
        return retyped(field, TypedRows.of(*spans))
    is_of_table = field.columns and field.shape in ((), (len(field.columns),))
    return cast(_as_written(block, field.dtype) if is_of_table else block, field.dtype)


def _as_written(cells: Any, dtype: np.dtype[Any]) -> Any:
    """float32 widens by its shortest digits, so that its 0.7 equals another table's 0.7."""
    is_narrower = cells.dtype == np.float32 and dtype == np.float64
    return cells.astype(TEXT).astype(dtype) if is_narrower else cells


def _require_same_units(columns: Sequence[Column]) -> None:
    stated = [column for column in columns if column.field.units]
    for column in stated[1:]:
        if column.field.units != stated[0].field.units:
            raise NeverSkippedError(
                f"{stated[0].origin(0)} has the units '{stated[0].field.units}', but "
                f"{column.origin(0)} has '{column.field.units}'. If they mean the same, or the "
                "`steps` of an item or a split convert them, set the format's `use_units: false`."
            )


def _advice(first: Field, second: Field) -> str:
    if first.text != second.text:
        return "To read tables as text, give the source `dtype: str`. Save arrays with one type."
    return "Give one of them a `reshape` step of its own, or give each a source of its own."


def _without_spare_axes(columns: Sequence[Column]) -> Sequence[Column]:
    """A last axis of 1, such as a grey image's channel, says nothing beside inputs that lack it."""
    rank = min(len(column.field.shape) for column in columns)

    def trimmed(column: Column) -> Column:
        field = column.field
        if field.shape[rank:] != (1,):
            return column
        axes = field.axes and field.axes[:-1]
        field = field.replace(shape=field.shape[:-1], axes=axes, columns=field.columns)
        return Mapped(column, partial(np.squeeze, axis=-1), field)

    return [*map(trimmed, columns)]


def _common(first: Field, second: Field) -> Field | None:
    kinds = {first.dtype.kind, second.dtype.kind}
    if len(first.shape) != len(second.shape) or (len(kinds) > 1 and kinds & set("ST")):
        return None
    if first.encoding != second.encoding:
        return None
    if first.classes != second.classes:
        if not (first.classes and second.classes):
            names = listing(first.classes or second.classes or ())
            raise DataprepError(
                f"one input has the classes {names}, and another only numbers. List the classes "
                f"in the order of those numbers, as in `classes: [{names}]`."
            )
        raise DataprepError(
            f"one input has the classes {listing(first.classes)}, and another "
            f"{listing(second.classes)}. Give each a source of its own."
        )
    if first.rate != second.rate:
        raise DataprepError(
            f"the inputs have different sample rates, {first.rate} and {second.rate} Hz. "
            "Add a `resample` step; in a `from` list, to the `steps` of each item."
        )
    if first.rate and first.dtype != second.dtype and kinds != {"f"}:
        raise DataprepError(
            f"one input's samples are {first.dtype}, and another's {second.dtype}, on another "
            "scale. Read both with `format: audio`."
        )
    shape = tuple(a if a == b else None for a, b in zip(first.shape, second.shape, strict=True))
    # Fixed shapes that differ are a mistake unless the recipe asks for a ragged source.
    known = [field.measured for field in (first, second) if field.ragged]
    measured = None not in shape or any(known)
    dtype = np.result_type(first.dtype, second.dtype)
    common = first.replace(dtype=dtype, shape=shape, measured=measured)
    if not (first.types or second.types):
        return common
    if first.shape != second.shape:
        return None
    pairs = list(zip(first.column_types, second.column_types, strict=True))
    for at, pair in enumerate(pairs):
        if len({each.kind in "ST" for each in pair}) > 1:
            name = first.columns[at] if first.columns else at
            raise DataprepError(f"column '{name}' holds numbers in one input, and text in another")
    return common.replace(types=tuple(map(common_type, pairs)), marks=first.marks)


def in_axis_order_of(model: Column, column: Column) -> Column:
    """The column, transposed if it has the named axes of `model` in another order."""
    wanted, axes = (model.field.axes or ())[1:], (column.field.axes or ())[1:]
    shared = (set(wanted) & set(axes)) - {""}
    if len(wanted) != len(axes) or all(wanted.index(n) == axes.index(n) for n in shared):
        return column
    if len(shared) < len(axes) - 1 or column.field.ragged:
        raise DataprepError(
            f"{model.origin(0)} has the axes {listing(wanted)}, but {column.origin(0)} has "
            f"{listing(axes)}. Read them apart, and give one a `transpose` step."
        )
    # At most one axis has another name in each, as `lat` and `latitude`.
    other = next((at for at, name in enumerate(axes) if name not in shared), 0)
    order = [axes.index(name) if name in shared else other for name in wanted]
    shape = tuple(column.field.shape[at] for at in order)
    field = column.field.replace(shape=shape, axes=model.field.axes)
    return Mapped(column, partial(np.transpose, axes=(0, *(at + 1 for at in order))), field)


def _in_column_order_of(model: Column, column: Column) -> Column:
    """The column, reordered if its row has the names of `model`'s in another order."""
    field = column.field
    if model.field.columns == field.columns or not (model.field.columns and field.columns):
        return column
    wanted, names = (
        [name.casefold() for name in each.field.columns or ()] for each in (model, column)
    )
    if wanted == names or sorted(wanted) != sorted(names) or len(set(names)) < len(names):
        return column
    places = {name: at for at, name in enumerate(names)}
    order = [places[name] for name in wanted]
    types = field.types and tuple(field.types[at] for at in order)
    marks = field.marks and tuple(field.marks[at] for at in order)
    moved = field.replace(columns=model.field.columns, types=types, marks=marks)
    return Mapped(column, partial(_reordered, order), moved)


def _reordered(order: Sequence[int], block: Any) -> Array:
    if isinstance(block, TypedRows):
        return as_array_type(TypedRows([values for _, values in block.spans(order)]))
    return np.ascontiguousarray(block[..., order])


def _with_shared_classes(columns: Sequence[Column]) -> Sequence[Column]:
    """Labels numbered by one list of classes, in the order in which the inputs name them."""
    fields = [column.field for column in columns]
    if all(field.classes == fields[0].classes for field in fields) or not all(map(_labels, fields)):
        return columns
    classes = tuple(dict.fromkeys(name for field in fields for name in field.classes or ()))
    places = {name: at for at, name in enumerate(classes)}

    def renumbered(column: Column) -> Column:
        dtype = np.promote_types(column.field.dtype, np.min_scalar_type(len(classes)))
        new = np.array([places[name] for name in column.field.classes or ()], dtype)
        return Mapped(
            column, partial(_labels_in, new), column.field.replace(dtype=dtype, classes=classes)
        )

    return [*map(renumbered, columns)]


def _labels(field: Field) -> bool:
    """Whether its values are positions among its classes, and cannot be one-hot vectors."""
    return (
        bool(field.classes)
        and field.dtype.kind in "iu"
        and (field.shape[-1:] != (len(field.classes or ()),))
    )


def _labels_in(new: Array, block: Array) -> Array:
    if block.size and not 0 <= block.min() <= block.max() < len(new):
        raise DataprepError(f"a label is not one of its {len(new)} classes, numbered from 0")
    return np.asarray(new[block])
