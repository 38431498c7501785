"""The one rule for which axes of an example the sizes of a geometry step belong to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.table import Array, Column, Field

Names = tuple[str, ...]
"""Of one example's axes, so without the batch axis."""

IMAGE: Names = ("height", "width", "channel")

_CHANNELS = {"channel", "channels", "band", "bands", "variable"}
_TIMES = {"time", "frame"}
_DEPTHS = {"depth", "slice"}
_HEIGHTS = {"height", "y", "lat", "latitude"}
_WIDTHS = {"width", "x", "lon", "longitude"}
_MOST_COLOURS = 4
_SAMPLES = 8


def lower_names(labels: Sequence[str] | None) -> Names:
    """From a field's or a source's `axes`."""
    return tuple(label.lower() for label in (labels or ())[1:])


def names_of(field: Field) -> Names:
    return lower_names(field.implied_axes or field.axes)


def is_channel(name: str) -> bool:
    return name in _CHANNELS


def plane_of(names: Names) -> tuple[int, int] | None:
    """The positions of the height and the width, if the names show them."""
    if "height" in names and "width" in names:
        return names.index("height"), names.index("width")
    return _map_axes(names) or _two_remaining(names)


def plane_in_release_2(names: Names) -> tuple[int, int]:
    """What a stored `resize` means if it does not record its `axes`."""
    if "height" in names and "width" in names:
        return names.index("height"), names.index("width")
    return _two_remaining(names) or (0, 1)


def _map_axes(names: Names) -> tuple[int, int] | None:
    """Such as x and y. Either may be drawn upright, so the first one counts as the height."""
    places = [at for at, name in enumerate(names) if name in _HEIGHTS | _WIDTHS]
    return (places[0], places[1]) if len(places) == 2 else None


def _two_remaining(names: Names) -> tuple[int, int] | None:
    places = [at for at, name in enumerate(names) if name not in _CHANNELS | _TIMES | _DEPTHS]
    return (places[0], places[1]) if len(places) == 2 < len(names) else None


def named_axes_for(names: Names, count: int, may_be_square: bool) -> tuple[int, ...] | None:
    """The axes for `count` sizes, or None if the names do not tell.

    A square on an image has one size and two axes.
    """
    plane = plane_of(names)
    moving = [at for at, name in enumerate(names) if name not in _CHANNELS]
    spatial = [at for at in moving if names[at] not in _TIMES]
    if plane and (count == 2 or (may_be_square and len(moving) == 2)):
        return plane
    if may_be_square and plane and _map_axes(names):
        raise DataprepError(
            f"one size could be for any of the axes {listing(names[at] for at in moving)}. Give "
            f"two sizes for {names[plane[0]]} and {names[plane[1]]}, or say which axis is meant, "
            f"as in `{{size: ..., axes: {moving[0]}}}`."
        )
    if len(spatial) == len(names) or count > len(moving):
        return tuple(range(count)) if plane else None
    return tuple(spatial if count == len(spatial) > 2 else moving[:count])


def require_leading_axes(column: Column, count: int, may_be_square: bool) -> None:
    """Sizes are for the leading axes of unnamed ones, unless the shape suggests others as well."""
    rank = len(column.field.shape)
    if count >= rank or count > 2 or column.field.rate:
        return
    if count == 1 and not may_be_square:
        return
    shapes = [column.field.fixed_shape]
    if column.field.ragged:
        shapes = [example.shape for example in first_examples(column)]
    if count == 1 and shapes and _may_be_images(shapes):
        raise DataprepError(
            f"examples of {list(shapes[0])} may be images or sequences. Give two sizes for a "
            "height and a width, or write `{size: ..., axes: 0}` for the first axis alone."
        )
    if count == 2 and shapes and all(map(_may_be_stack, shapes)):
        height = 1 if len(shapes[0]) == 3 else len(shapes[0]) - 3
        raise DataprepError(
            f"any two axes of {list(shapes[0])} could be the height and the width. Name them in "
            f"the source's `axes`, as in `axes: {_example_names(shapes[0])}`, or give the step "
            f"their positions, as in `axes: [{height}, {height + 1}]`."
        )


def _may_be_images(shapes: list[tuple[int, ...]]) -> bool:
    if len({shape[1:] for shape in shapes}) == 1 < len(set(shapes)):
        return False  # Only the first axis varies, as in sequences.
    return all(
        _MOST_COLOURS < shape[-2] == shape[-1]
        or (len(shape) == 3 and _MOST_COLOURS < shape[0] == shape[1])
        or (len(shape) > 2 and shape[-1] in (1, 3, 4) and shape[-2] > _MOST_COLOURS)
        for shape in shapes
    )


def _may_be_stack(shape: tuple[int, ...]) -> bool:
    """Whether it may be slices, frames or channels first, and not [height, width, channel]."""
    if len(shape) > 3:
        return True
    first, second, last = shape
    like_a_width = last == second or (first != second and last >= min(first, second))
    return last > _MOST_COLOURS and (first in (1, 3, 4) or like_a_width)


def _example_names(shape: tuple[int, ...]) -> str:
    if len(shape) == 3:
        return f"[batch, {'channel' if shape[0] <= _MOST_COLOURS else 'depth'}, height, width]"
    return f"[batch, {'time, ' + 'depth, ' * (len(shape) - 4)}height, width, channel]"


def first_examples(column: Column) -> Iterator[Array]:
    """Read one at a time, and only if asked for. Bad ones are reported when the step runs."""
    for row in range(min(column.rows, _SAMPLES)):
        with suppress(DataprepError):
            example = next(column.read(range(row, row + 1)))[0]
            if isinstance(example, np.ndarray) and example.size:
                yield example
