"""Brings each source that `follows` another into line with it, before they share any geometry."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError, about
from dataprep.formats.volumes.orientation import NO_TURN, Position, turn_between, turned
from dataprep.steps.geometry.axes import (
    IMAGE,
    Names,
    is_channel,
    lower_names,
    names_of,
    plane_in_release_2,
    plane_of,
)
from dataprep.steps.geometry.frames import frames, image_frames, scan_positions
from dataprep.steps.geometry.grids import on_grid, turned_like
from dataprep.steps.geometry.objects import OBJECTS, objects_of
from dataprep.steps.step import Context, Outcome, TableStep, require_axes
from dataprep.table import Array, Column, Field, Mapped, Table
from dataprep.table.blocks import rows_of
from dataprep.table.spiller import Spiller

Kind = Literal["mask", "boxes", "labels"]


class Follow(TableStep):
    """The step behind `follows`. The followed source has it too, with no options, and waits there.

    An array is turned as its image was or put on its scan's voxels, and has to be of that size.
    Boxes and labels become objects.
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
    height_axis: int = 0
    """For boxes and labels: 1 if the leader was stored with its channels first."""
    upright: bool | None = None
    """Whether arrays were drawn on the leader's examples once turned, or as those are stored."""
    strict: bool = False
    """False in what release 2 stored, which guessed at `upright` and ignored where scans lie."""
    stacked: bool = False
    """Whether it needs its scan's very voxels, even if they share no geometry."""

    def meaning(self) -> dict[str, Any]:
        """However a follower was brought into line, it lies on its leader."""
        return self.model_dump(exclude_defaults=True, exclude={"upright", "strict"})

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
        follower, leader, *boxes = inputs
        require_axes(leader.field, 2)
        if follower.field.text:  # Only `preprocessor` is given names, and numbers those it knows.
            raise DataprepError("a label's name is none of the classes of the annotations")
        if plane_of(self._names_of(leader)) not in (None, (self.height_axis, self.height_axis + 1)):
            raise DataprepError(f"the height and width of '{self.leader}' have to come first")
        field = OBJECTS.replace(classes=follower.field.classes)
        return _row_wise(
            [follower, frames(leader), *boxes],
            partial(_as_objects, self.height_axis),
            field,
            spiller,
        )

    def _array(self, inputs: list[Column], spiller: Spiller) -> Column:
        follower, leader = inputs
        field, shape = follower.field, follower.field.shape
        leader_names = self._names_of(leader)
        names = _names_for(field, leader_names, self.rank)
        shared = self._shared_axes(field, names, leader.field, leader_names)
        require_axes(field, len(shared))
        if self.rank:  # The names tell each step which axes to change, alike in both sources.
            labels = ("batch", *names) if names else None
            if plane_in_release_2(names) != plane_in_release_2(names_of(field)):
                field = field.replace(axes=labels)
            field = field.replace(implied_axes=labels)
        if len(shape) > 1 and (exif := image_frames(leader)):
            if shape[0] != shape[1]:  # A turn may swap height and width.
                field = field.replace(shape=(None, None, *shape[2:]), measured=False)
            headers = [exif, *filter(None, [image_frames(follower)])]
            return _row_wise([follower, *headers], partial(self._on_image, shared), field, spiller)
        if len(shape) > 2 and self.strict and (positions := scan_positions(leader)):
            field = field.replace(shape=(None, None, None, *shape[3:]), measured=False)
            if field.axes and leader.field.axes:  # It may be turned, and is then as its scan is.
                field = field.replace(axes=(*leader.field.axes[:4], *field.axes[4:]))
            headers = [frames(leader), positions, *filter(None, [scan_positions(follower)])]
            return _row_wise([follower, *headers], partial(self._on_scan, shared), field, spiller)
        if not shared:
            return follower
        return _row_wise([follower, frames(leader)], partial(self._sized, shared), field, spiller)

    def _names_of(self, leader: Column) -> Names:
        """Decoded images are [height, width, channel], whatever the source's `axes` call them."""
        if image_frames(leader):
            return IMAGE
        declared = lower_names(self.axes)
        fits = len(declared) == len(leader.field.shape)
        return declared if fits else names_of(leader.field)

    def _shared_axes(
        self, field: Field, names: Names, leader: Field, leader_names: Names
    ) -> dict[int, int]:
        """Maps each axis of the follower to the axis of the leader that must be equally long."""
        if names and (self.kind == "mask" or self.rank):
            places = {name: at for at, name in enumerate(leader_names) if not is_channel(name)}
            shared = {at: places[name] for at, name in enumerate(names) if name in places}
            # Axes beyond the geometry's, such as a scan's modalities, may differ in length.
            last = max(self.rank - 1, *(plane_of(leader_names) or (1,)))
            is_mask = self.kind == "mask"
            return {at: other for at, other in shared.items() if is_mask or other <= last}
        count = self.rank
        if self.kind == "mask":  # All of its axes count, but for a last one of channels.
            has_channels = len(field.shape) > 2 and field.shape[-1] in (1, 3, 4)
            count = max(count, min(len(field.shape) - has_channels, len(leader.shape)))
        return {axis: axis for axis in range(count)}

    def _on_image(
        self,
        shared: dict[int, int],
        values: Array,
        frame: Array,
        follower_frame: Array | None = None,
    ) -> Array:
        from dataprep.formats.image.metadata import upright_array  # Pillow is slow to import.

        if (orientation := int(frame[0])) != 1 and (
            follower_frame is None or follower_frame[0] == 1
        ):
            values = self._as_is_or(upright_array(values, orientation), values, frame[1:3])
        return self._sized(shared, values, frame)

    def _on_scan(
        self, shared: dict[int, int], values: Array, frame: Array, *positions: Array
    ) -> Array:
        scan, follower, *_ = *map(Position.from_row, positions), Position()
        if scan.affine is not None and follower.affine is not None:
            if shared or self.stacked:
                shape = frame[1:4].tolist()
                values = on_grid(values, follower.affine, shape, scan.affine, self.kind == "mask")
            else:  # It shares no geometry, so it may have voxels of its own.
                values, _ = turned_like(values, follower.affine, scan.affine)
        elif scan.orientation and follower.orientation:
            values = turned(values, turn_between(follower.orientation, scan.orientation))
        elif scan.turn and scan.turn != NO_TURN and not follower.turn:
            values = self._as_is_or(turned(values, scan.turn), values, frame[1:4])
        return self._sized(shared, values, frame)

    def _as_is_or(self, turned: Array, values: Array, size: Array) -> Array:
        """`turned`, the follower turned like its leader; or `values`, if the follower was drawn on
        the leader after that was turned."""
        fits, fits_turned = (each.shape[: len(size)] == tuple(size) for each in (values, turned))
        upright = fits if fits != fits_turned else self.upright
        if upright is None and self.strict and fits and not np.array_equal(values, turned):
            raise NeverSkippedError(
                f"its '{self.leader}' is turned as its header asks, and the size does not show "
                "whether this has to be turned too. Give this source `upright: true` if it was "
                "drawn on the turned picture, as most tools show it, or `upright: false` if on "
                "the values as they are stored."
            )
        return values if upright else np.ascontiguousarray(turned)

    def _sized(self, shared: dict[int, int], values: Array, frame: Array) -> Array:
        shape = frame[1:].tolist()
        size, wanted = [values.shape[at] for at in shared], [shape[at] for at in shared.values()]
        if size == wanted:
            return values
        problem = f"its size is {size}, but that of its '{self.leader}' is {wanted}"
        # With its lengths in another order it is turned, which no resize mends.
        if self.kind == "mask" and not self.stacked and sorted(size) != sorted(wanted):
            problem += (
                ". If it shows the same region at another scale, remove its `follows`, and begin "
                f"the steps of both sources with `resize: {wanted}`. Then give both the same crop "
                "or pad, if any."
            )
        raise DataprepError(problem)


def _names_for(follower: Field, leader: Names, sizes: int) -> Names:
    """The follower's axes by the leader's names. Empty if the leading axes simply correspond."""
    plane, count = plane_of(leader), len(follower.shape)
    if not (plane or any(map(is_channel, leader[:1]))):
        return ()
    names = names_of(follower)
    moving = tuple(name for name in leader if not is_channel(name))
    if tuple(name for name in names if not is_channel(name)) == moving:
        return names
    if count == 3 == len(moving) + 1 and follower.shape[0] == 1 and follower.shape[2] != 1:
        return ("channel", *moving)  # As PyTorch has its masks.
    if count == len(leader):
        return leader
    if count == len(moving) + 1:
        return (*moving, "channel")
    if plane and count == 2 < len(moving) and sizes == 2:  # One mask for all frames or slices.
        return tuple(leader[axis] for axis in sorted(plane))
    return (*moving, *[""] * count)[:count]


def _row_wise(
    inputs: list[Column], function: Callable[..., Array], field: Field, spiller: Spiller
) -> Column:
    return Mapped.by_example([*map(spiller.seekable, inputs)], function, field, spiller.work.reject)


def _as_objects(height_axis: int, values: Array, frame: Array, boxes: Array | None = None) -> Array:
    size = int(frame[1 + height_axis]), int(frame[2 + height_axis])
    return objects_of(size, values) if boxes is None else objects_of(size, boxes, values)
