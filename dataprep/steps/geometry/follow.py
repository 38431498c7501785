"""Brings each source that `follows` another into line with it, before they share any geometry."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.steps.geometry.frames import Framed, frames
from dataprep.steps.geometry.objects import OBJECTS, objects_of
from dataprep.steps.geometry.step import named_axes
from dataprep.steps.step import Context, Outcome, TableStep, require_axes
from dataprep.table import Array, Column, Field, Mapped, Table
from dataprep.table.blocks import rows_of
from dataprep.table.spiller import Spiller

Kind = Literal["mask", "boxes", "labels"]


class Follow(TableStep):
    """The step behind `follows`. The followed source has it too, with no options, and waits there.

    An array is turned as its image was, and has to be of that image's size. Boxes and labels
    become objects.
    """

    changes_values = in_recipe = False
    joint = keeps_rows = keeps_axes = True

    leader: str | None = None
    """The source that is followed."""
    kind: Kind | None = None
    rank: int = 0
    """How many axes the shared geometry works on."""
    axes: list[str] | None = None
    """The names that the leader's axes have for that geometry, if the recipe gives them."""
    boxes: str | None = None
    """For labels, the source that holds their boxes."""

    def run(self, table: Table, context: Context) -> Outcome:
        followers = {}
        for name, step in context.sources.items():
            if isinstance(step, Follow) and step.leader and name in table:
                names = [each for each in (name, step.leader, step.boxes) if each]
                if lacking := [each for each in names if each not in table]:
                    raise DataprepError(f"source '{name}' also needs the source '{lacking[0]}'")
                follow = step._objects if step.kind in ("boxes", "labels") else step._array
                with about(f"source '{name}'"):
                    followers[name] = follow([table[each] for each in names], context.spiller)
        return Outcome(range(rows_of(table)), followers)

    def _objects(self, inputs: list[Column], spiller: Spiller) -> Column:
        own, leader, *boxes = inputs
        require_axes(leader.field, 2)
        if named_axes(self._axes_of(leader)) not in (None, (0, 1)):
            raise DataprepError(f"the height and width of '{self.leader}' have to come first")
        field = OBJECTS.replace(classes=own.field.classes)
        return _row_wise([own, frames(leader), *boxes], _as_objects, field, spiller)

    def _array(self, inputs: list[Column], spiller: Spiller) -> Column:
        own, leader = inputs
        axes, shape = self._axes_of(leader), own.field.shape
        rank = max(self.rank, *(1 + at for at in named_axes(axes) or (-1,))) if self.rank else 0
        if self.kind == "mask":  # All of its axes count, but for a last one of channels.
            has_channels = len(shape) > 2 and shape[-1] in (1, 3, 4)
            rank = max(rank, min(len(shape) - has_channels, len(leader.field.shape)))
        require_axes(own.field, rank)
        field = own.field
        # Axes' names tell `resize` which to change, and it has to change the same ones in both.
        if self.rank and named_axes(field.axes) != named_axes(axes):
            names = [*(axes or ()), "channel"][: 1 + len(shape)]
            field = field.replace(axes=tuple(names) if len(names) > len(shape) and axes else None)
        if isinstance(leader, Framed) and len(shape) > 1:  # A turn may swap height and width.
            if shape[0] != shape[1]:
                field = field.replace(shape=(None, None, *shape[2:]), measured=False)
        elif not rank:
            return own
        inputs = [own, frames(leader), *([own.frames()] if isinstance(own, Framed) else [])]
        return _row_wise(inputs, partial(self._aligned, rank), field, spiller)

    def _axes_of(self, leader: Column) -> tuple[str, ...] | None:
        """Decoded images are [height, width, channel], whatever the source's `axes` call them."""
        if isinstance(leader, Framed):
            return None
        declared = self.axes and len(self.axes) == 1 + len(leader.field.shape)
        return tuple(self.axes or ()) if declared else leader.field.axes

    def _aligned(self, rank: int, values: Array, frame: Array, own: Array | None = None) -> Array:
        orientation, *shape = frame.tolist()
        if orientation != 1 and (own is None or own[0] == 1):
            values = _turned(values, orientation, shape)
        if list(values.shape[:rank]) != shape[:rank]:
            raise DataprepError(
                f"its size is {list(values.shape[:rank])}, but that of its '{self.leader}' is "
                f"{shape[:rank]}"
            )
        return values


def _row_wise(
    inputs: list[Column], function: Callable[..., Array], field: Field, spiller: Spiller
) -> Column:
    return Mapped.by_example([*map(spiller.seekable, inputs)], function, field, spiller.work.reject)


def _turned(values: Array, orientation: int, upright: list[int]) -> Array:
    """As its image was, unless its size shows that it was drawn on the upright image."""
    from dataprep.formats.image.metadata import upright_array  # Pillow is slow to import.

    turned = upright_array(values, orientation)
    fits = [list(each.shape[:2]) == upright[:2] for each in (values, turned)]
    return values if fits == [True, False] else np.ascontiguousarray(turned)


def _as_objects(own: Array, frame: Array, boxes: Array | None = None) -> Array:
    size = int(frame[1]), int(frame[2])
    return objects_of(size, own) if boxes is None else objects_of(size, boxes, own)
