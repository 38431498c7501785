"""The contract of the steps that a source passes on to those that follow it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.options import Count, Many, tidy_key
from dataprep.steps.geometry.axes import lower_names, named_axes_for, names_of, require_leading_axes
from dataprep.steps.geometry.frames import Framed
from dataprep.steps.geometry.objects import Move, Size, are_objects, each_moved
from dataprep.steps.step import BaseStep, Step, require_axes
from dataprep.table import Array, Column, Field, Mapped, Reject, fail


class Geometry(BaseStep):
    """A step that moves values along an example's spatial axes. axes.py says which those are."""

    changes_values, keeps_axes = False, True

    axes: Many[Count] | None = None
    """The axis that each size is for, from 0. A build fills it in from the names of the axes."""
    _one_number: bool = pydantic.PrivateAttr(False)
    """Whether `size` was written as 64, which may mean a square, and not as [64]."""
    _as_written: bool = pydantic.PrivateAttr(True)
    """False once a build has fitted it."""
    _source: str = pydantic.PrivateAttr("")
    _declared: Sequence[str] | None = pydantic.PrivateAttr(None)
    _beside_image: bool = pydantic.PrivateAttr(False)
    """Whether a source from other files has images too, of which these may be the masks."""
    _followed: bool = pydantic.PrivateAttr(False)

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _note_one_number(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        step = validate(given)
        if step is not given:
            options = given if isinstance(given, Mapping) else {"size": given}
            sizes = (value for key, value in options.items() if tidy_key(key) == "size")
            step._one_number = not isinstance(next(sizes, ()), list | tuple)
        return step

    @pydantic.model_serializer(mode="wrap")
    def _serialise(self, serialise: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """The recipe that a dataset stores has to build the same rows again."""
        options = serialise(self)
        if self._as_written and self._one_number and "size" in options:
            options["size"] = options["size"][0]
        return options | (self._explicit_options() if self._as_written else {})

    def meaning(self) -> dict[str, Any]:
        step = self.model_copy()
        step._as_written = False
        return step.model_dump(exclude_defaults=True)

    def _explicit_options(self) -> dict[str, Any]:
        """The options that must be stored even at their default, because writing them matters."""
        return {}

    @pydantic.model_validator(mode="after")
    def _an_axis_a_size(self) -> Self:
        if self.axes is not None and not len(set(self.axes)) == len(self.axes) == self.rank:
            raise ValueError("`axes` has to name another axis for each size")
        return self

    @property
    def rank(self) -> int:
        """How many sizes it has."""
        raise NotImplementedError

    @property
    def keeps_extent(self) -> bool:
        """Whether its result shows all of the example and nothing more, at whatever scale."""
        return False

    @property
    def cuts(self) -> bool:
        """Whether it may leave an object out."""
        return False

    @property
    def places(self) -> list[int]:
        """The axis of each size. A stored step with no `axes` was for the leading ones."""
        return self.axes or list(range(self.rank))

    @property
    def may_be_square(self) -> bool:
        return self._one_number and self.rank == 1 and self.axes is None

    def squared(self) -> Self:
        """The step with its one size for both the height and the width."""
        return self

    def in_source_of(
        self, name: str, declared: Sequence[str] | None, beside_image: bool = False
    ) -> Self:
        """A copy that knows its source, and what that source's `axes` call the axes here."""
        step = self.model_copy()
        step._source, step._declared, step._as_written = name, declared, False
        step._beside_image = beside_image
        return step

    def for_follower(self) -> Self:
        """The same geometry, without the options that concern the followed source's values."""
        step = self._without_value_options()
        step._followed = True
        return step

    def _without_value_options(self) -> Self:
        return self.model_copy()

    def harm_to_mask(self, ignore: int | None) -> str | None:
        """What is wrong with the options that a recipe gave it, if its source is a mask."""
        return None

    def with_axes_of(self, column: Column) -> Self:
        """A copy that records its `axes`, so that new examples are treated alike."""
        field = column.field
        if are_objects(field):
            if not set(self.places) <= {0, 1}:
                raise DataprepError("boxes have a height and a width, so give at most two sizes")
            return self
        require_axes(field, 1 + max(self.places))
        if self.axes is not None:
            return self
        # Decoded images are [height, width, channel], whatever the source's `axes` call them.
        declared = () if isinstance(column, Framed) else lower_names(self._declared)
        fits = len(declared) == len(field.shape) and not self._followed
        names = declared if fits else names_of(field)
        if (axes := named_axes_for(names, self.rank, self.may_be_square)) is None:
            if not self._followed:  # Otherwise the followed source has settled it.
                require_leading_axes(column, self.rank, self.may_be_square)
            axes = tuple(self.places)
        step = self.squared() if len(axes) > self.rank else self.model_copy()
        step._as_written = False
        # After a `transpose` that swaps them, the former width is what a reader calls the height.
        return step.model_copy(update={"axes": list(axes) if declared else sorted(axes)})

    def with_lengths(self, field: Field, lengths: Sequence[int | None]) -> Field:
        """The field with these lengths along the step's axes."""
        require_axes(field, 1 + max(self.places))
        new = dict(zip(self.places, lengths, strict=True))
        return field.replace(shape=tuple(new.get(at, old) for at, old in enumerate(field.shape)))

    def on_picture(self, values: Sequence[int], default: Size) -> Size:
        """Rearrange one value for each size into (height, width)."""
        by_axis = dict(zip(self.places, values, strict=True))
        return by_axis.get(0, default[0]), by_axis.get(1, default[1])


class GeometryStep(Geometry, Step):
    """Geometry that makes one example of each."""

    def move(self, size: Size) -> Move:
        """What becomes of an image of this height and width."""
        raise NotImplementedError

    def apply_to_leading(self, block: Array) -> Array:
        """Transform examples whose axes have been ordered as the sizes are."""
        raise NotImplementedError

    def suited_to(self, columns: Sequence[Column]) -> Self:
        return self.with_axes_of(columns[0])

    def require_plain_axes(self, column: Column) -> None:
        """For the step of one split, which is stored as it is written, and so records nothing."""
        settled = self.suited_to([column])
        if settled.on(column, fail).field.shape != self.on(column, fail).field.shape:
            sizes = "a size for each of them, and " * (settled.rank > self.rank)
            raise DataprepError(
                f"in the `steps` of a split or an item, a step does not look for its axes. Give it "
                f"{sizes}`axes: {settled.axes}`, or put it in the source's own `steps`."
            )

    def apply(self, block: Array) -> Array:
        places, leading = [1 + axis for axis in self.places], range(1, 1 + self.rank)
        result = self.apply_to_leading(np.moveaxis(block, places, leading))
        return np.ascontiguousarray(np.moveaxis(result, leading, places))

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if are_objects(column.field):
            return Mapped(column, each_moved(self.move), column.field, reject)
        return self.on_values(column, reject)

    def on_values(self, column: Column, reject: Reject) -> Column:
        return Step.on(self, column, reject)
