"""The contract of the steps that a source passes on to those that follow it."""

from typing import Self

from dataprep.steps.geometry.objects import Move, Size, are_objects, each_moved
from dataprep.steps.step import BaseStep, Step
from dataprep.table import Column, Mapped, Reject

_NOT_SPATIAL = {"channel", "channels", "band", "bands", "depth", "slice", "time", "frame"}


class Geometry(BaseStep):
    """A step that moves values along an example's leading axes."""

    changes_values, keeps_axes = False, True

    @property
    def rank(self) -> int:
        """How many axes it works on."""
        raise NotImplementedError

    @property
    def cuts(self) -> bool:
        """Whether it may leave an object out."""
        return False

    def for_follower(self) -> Self:
        """The same geometry, without the options that concern the followed source's values."""
        return self

    def for_mask(self, ignore: int | None) -> Self:
        """The step as labels need it: never blended, and padded with `ignore`."""
        return self


class GeometryStep(Geometry, Step):
    """Geometry that makes one example of each."""

    def move(self, size: Size) -> Move:
        """What becomes of an image of this height and width."""
        raise NotImplementedError

    def on(self, column: Column, reject: Reject) -> Column:
        if are_objects(column.field):
            return Mapped(column, each_moved(self.move), column.field, reject)
        return self.on_values(column, reject)

    def on_values(self, column: Column, reject: Reject) -> Column:
        return Step.on(self, column, reject)


def named_axes(axes: tuple[str, ...] | None) -> tuple[int, int] | None:
    """The positions of the height and the width in an example, if a field's labels show them."""
    names = [name.lower() for name in (axes or ())[1:]]
    if "height" in names and "width" in names:
        return names.index("height"), names.index("width")
    others = [axis for axis, name in enumerate(names) if name not in _NOT_SPATIAL]
    return (others[0], others[1]) if len(others) == 2 < len(names) else None
