"""The `resize` step: which axes change, and to what size. resampling.py computes the values."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import numpy as np
import pydantic

from dataprep.errors import DataprepError, warn_about
from dataprep.files import human_size
from dataprep.formats.mask_signs import are_too_dark_for_a_picture, is_named_as_mask, labels_in
from dataprep.formats.volumes.orientation import spacing_in
from dataprep.formats.whole import FILE_LIMIT
from dataprep.options import Many, Positive, as_null
from dataprep.steps.geometry.axes import first_examples, lower_names, plane_in_release_2
from dataprep.steps.geometry.frames import scan_positions
from dataprep.steps.geometry.objects import Move, Size
from dataprep.steps.geometry.step import GeometryStep
from dataprep.steps.resampling import (
    Filter,
    resize_image,
    resize_volume,
    respaced,
    shape_at_spacing,
)
from dataprep.steps.step import require_axes, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Reject

if TYPE_CHECKING:
    from dataprep.formats.image import ImageColumn
    from dataprep.steps.decode import DecodedImages

    Images = ImageColumn | DecodedImages

_Millimetres = Annotated[
    Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)] | None,
    pydantic.BeforeValidator(as_null),
]


class Resize(GeometryStep):
    """Resize the height and width, or a volume, with antialiasing."""

    shorthand = "size"
    libraries = ("pillow",)
    size: Annotated[Many[Positive], pydantic.Field(min_length=2, max_length=3)] | None = None
    """Height and width; or the lengths of a volume's three axes."""
    shorter: Positive | None = None
    """The length of the shorter side. The other keeps the aspect, rounded down."""
    longer: Positive | None = None
    """The length of the longer side, likewise."""
    spacing: Annotated[Many[_Millimetres], pydantic.Field(min_length=1, max_length=3)] | None = None
    """The size of a scan's voxels in millimetres: one for all axes, or three. null keeps one."""
    scan: str | None = None
    """The source whose headers give the old spacing. A build fills it in."""
    filter: Filter = "bilinear"
    fast: bool = False
    """Shrink images as they are decoded. Pixels then differ a little from Pillow's."""

    @pydantic.model_validator(mode="after")
    def _one_size(self) -> Self:
        if len(self._sizing) != 1:
            raise ValueError("it needs `size`, `shorter`, `longer` or `spacing`: only one of them")
        if self.spacing and len(self.spacing) == 2:
            raise ValueError("`spacing` has three sizes. Write null for an axis that is to stay.")
        if self.spacing and (self.fast or self.filter not in ("bilinear", "nearest")):
            raise ValueError("`spacing` takes the filter bilinear or nearest, and no `fast`")
        if self.fast and self.filter == "nearest":
            raise ValueError("`fast` blends pixels, so it cannot go with the filter nearest")
        return self

    @property
    def _sizing(self) -> dict[str, Any]:
        given: dict[str, Any] = {"size": self.size, "shorter": self.shorter, "longer": self.longer}
        given["spacing"] = self.spacing and [size or "null" for size in self.spacing]
        return {key: value for key, value in given.items() if value is not None}

    @property
    def rank(self) -> int:
        return len(self.size) if self.size else 3 if self.spacing else 2

    @property
    def reads(self) -> Sequence[str]:
        return [self.scan] if self.scan else []

    def in_source_of(self, name: str, *settings: Any, **options: Any) -> Self:
        step = super().in_source_of(name, *settings, **options)
        return step.model_copy(update={"scan": name}) if self.spacing else step

    @property
    def keeps_extent(self) -> bool:
        return True

    def _without_value_options(self) -> Self:
        return self.model_copy(update={"fast": False})

    def _explicit_options(self) -> dict[str, Any]:
        return {"filter": self.filter} if "filter" in self.model_fields_set else {}

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        return self.model_copy(update={"fast": False, "filter": "nearest"})

    def harm_to_mask(self, ignore: int | None) -> str | None:
        if "filter" in self.model_fields_set and self.filter != "nearest":
            return f"the filter {self.filter} would blend a mask's labels"
        return None

    def target(self, size: Sequence[int]) -> Size:
        """The new height and width of an image. They are rounded as torchvision rounds them."""
        if self.size:
            return self.size[0], self.size[1]
        new, old = (self.shorter, min(size)) if self.shorter else (self.longer or 0, max(size))
        height, width = (max(1, new * length // old) for length in size)
        _require_few_pixels([height, width])
        return height, width

    def move(self, size: Size) -> Move:
        height, width = self.on_picture(self.target([size[axis] for axis in self.places]), size)
        return Move((height, width), scale=(height / size[0], width / size[1]))

    def output(self, field: Field) -> Field:
        require_numbers(field)
        if self.spacing:
            require_axes(field, 3)
            return field.replace(shape=(None, None, None, *field.shape[3:]), measured=False)
        if self.size and self.rank == 3:
            return self.with_lengths(field, self.size)
        _require_few_pixels(self.size or [self.shorter or 1] * 2)
        unknown = self.with_lengths(field, [None, None])
        old = [field.fixed_shape[axis] for axis in self.places]
        return self.with_lengths(field, self.target(old)) if self.size or all(old) else unknown

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """The stored step says what was done, so that a `preprocessor` does the same."""
        step = super().suited_to(columns)
        if step.filter != "nearest" and step.axes:
            step.refuse_masks(columns[0])
        decoding = map(step._while_decoding, columns)
        if not self.fast or all(each and each.decoder.can_resize for each in decoding):
            return step
        warn_about(
            "`fast` has no effect here. It is for 8-bit images, when the `resize` is the source's "
            "first step or comes right after `decode`."
        )
        return step.model_copy(update={"fast": False})

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if not self.spacing:
            return super().on(column, reject)
        positions = scan_positions(others[0]) if others else None
        if positions is None:
            raise DataprepError(
                "`spacing` needs the headers of NIfTI or DICOM files, and a place in their "
                "source's own `steps`. For other volumes, give three lengths as `size`."
            )
        field, row_bytes = self.output(column.field), column.row_bytes
        with suppress(DataprepError):  # The first scan shows about how much they grow.
            if isinstance(first := positions.take(range(1))[0], np.ndarray):
                row_bytes = int(row_bytes / math.prod(self._steps(first)))
        return Mapped.by_example([column, positions], self._respaced, field, reject, row_bytes)

    def _steps(self, position: Array) -> list[float]:
        """The size of a new voxel along each axis, in old voxels."""
        old, new = spacing_in(position).tolist(), ((self.spacing or []) * 3)[:3]
        if unknown := [axis for axis in range(3) if new[axis] and not 0 < old[axis] < math.inf]:
            raise DataprepError(
                f"its header gives no even spacing along axis {unknown[0]}. To leave that axis as "
                "it is, write null in its place in `spacing`."
            )
        return [size / before if size else 1 for size, before in zip(new, old, strict=True)]

    def _respaced(self, volume: Array, position: Array) -> Array:
        steps = self._steps(position)
        shape = shape_at_spacing(volume.shape, steps)
        if math.prod(shape) * volume.itemsize > FILE_LIMIT:
            raise DataprepError(
                f"its voxels measure {spacing_in(position).round(4).tolist()} mm, so it would grow "
                f"to {list(shape)}, and one example may have at most {human_size(FILE_LIMIT)}"
            )
        return respaced(volume, steps, self.filter == "nearest")

    def on_values(self, column: Column, reject: Reject) -> Column:
        step = self
        if images := self._while_decoding(column):
            return self._on_images(images, reject)
        if self.axes is None and self.rank == 2:
            plane = plane_in_release_2(lower_names(column.field.axes))
            step = self.model_copy(update={"axes": list(plane)})
        return Mapped(column, step.apply, step.output(column.field), reject)

    def _while_decoding(self, column: Column) -> "Images | None":
        """The column, if its images have yet to be decoded and the sizes are for their sides."""
        from dataprep.formats.image import ImageColumn
        from dataprep.steps.decode import DecodedImages

        undecoded = isinstance(column, ImageColumn | DecodedImages)
        if undecoded and self.rank == 3:
            raise DataprepError("three sizes are for a volume. An image takes [height, width].")
        return cast("Images", column) if undecoded and self.places == [0, 1] else None

    def _on_images(self, column: "Images", reject: Reject) -> Column:
        from dataprep.formats.image.resizing import Resizing

        field = self.output(column.field)
        if column.decoder.request.mode == "indices" and self.filter != "nearest":
            raise DataprepError(
                f"`mode: indices` gives labels, which the filter {self.filter} would blend into "
                f"others. Write `resize: {{{self._size_option}, filter: nearest}}`."
            )
        if column.decoder.can_resize:
            return column.resized(Resizing(self.target, self.filter, self.fast), field)
        return Mapped(column, self.apply, field, reject)

    def apply_to_leading(self, block: Array) -> Array:
        if not block.size:
            raise DataprepError("an image with no pixels cannot be resized")
        size = self.size or self.target(block.shape[1:3])
        resized = np.empty((len(block), *size, *block.shape[1 + self.rank :]), block.dtype)
        resize = resize_volume if self.rank == 3 else resize_image
        for example, result in zip(block, resized, strict=True):
            resize(example, result, self.filter)
        return resized

    def refuse_masks(self, column: Column, step_name: str = "resize") -> None:
        """Stop if no filter was chosen, and the first examples that are not blank are masks."""
        if "filter" in self.model_fields_set or not column.rows:
            return
        self.output(column.field)  # A source that cannot be resized gets that error first.
        # Black and white, or flat colours, are a drawing unless something else speaks for a mask.
        paired, most_labels = self._followed or self._beside_image, 0
        suspect = paired or is_named_as_mask(f"{self._source} {column.origin(0)}")
        for example in first_examples(column):
            values = np.moveaxis(example, self.places, range(self.rank))
            size = () if self.spacing else tuple(self.size or self.target(values.shape[:2]))
            if (labels := labels_in(values)) is None or values.shape[: self.rank] == size:
                return
            # Blending two neighbouring integers, such as 0 and 1, rounds to one of them.
            blend = int(labels[-1]) - int(labels[0]) > (0 if values.dtype.kind == "f" else 1)
            if blend and (suspect or are_too_dark_for_a_picture(labels)):
                most_labels = max(most_labels, len(labels))
        if most_labels:
            raise DataprepError(
                f"its examples hold at most {most_labels} values each, in patches, as masks do. "
                f"The filter {self.filter} would blend them into values that are no labels. For "
                "masks, give the source `kind: mask`. For pictures, write "
                f"`{step_name}: {{{self._size_option}, filter: {self.filter}}}`"
                + (" in the source that it follows." if self._followed else ".")
            )

    @property
    def _size_option(self) -> str:
        ((key, value),) = self._sizing.items()
        return f"{key}: {value}".replace("'", "")


def _require_few_pixels(size: list[int]) -> None:
    from dataprep.formats.image import PIXEL_LIMIT

    if math.prod(size) > PIXEL_LIMIT:
        raise DataprepError(
            f"the size {size} has {math.prod(size):,} pixels, and an image may have at most "
            f"{PIXEL_LIMIT:,}"
        )
