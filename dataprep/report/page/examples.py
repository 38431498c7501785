"""Examples on the page: a picture if they are images, and otherwise their first values."""

import base64
import io
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from dataprep.report.model import Report
from dataprep.report.page.markup import tag
from dataprep.report.preview import preview
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Field

_THUMBNAIL = (72, 72)
_COLOURS = (1, 3, 4)


class Examples:
    def __init__(self, report: Report, stored: Stored) -> None:
        self._report, self._description = report, stored.description
        self._columns = {name: stored.column(name) for name in stored.description.fields}

    def column(self, source: str, split: str) -> Column:
        return self._columns[source].pick(self._description.splits[split][source])

    def images(self, split: str) -> str | None:
        """The split's first source that can be drawn."""
        sources = self._description.splits[split]
        return next((name for name in sources if _drawable(self._columns[name].field)), None)

    def show(self, source: str, split: str, rows: Sequence[int]) -> list[Element]:
        column = self.column(source, split)
        shown = []
        for row in rows:
            example, place = column.take(range(row, row + 1))[0], f"{split}[{row}]"
            pixels = _pixels(example, column.field) if _drawable(column.field) else None
            if pixels is None:
                shown.append(tag("code", preview(example), title=place))
            else:
                address = _png(pixels, *self._range(source))
                shown.append(tag("img", src=address, alt=place, title=place))
        return shown

    def label(self, source: str, split: str, row: int) -> str:
        column = self.column(source, split)
        text = preview(column.take(range(row, row + 1))[0])
        return {str(n): name for n, name in enumerate(column.field.classes or ())}.get(text, text)

    def _range(self, source: str) -> tuple[float, float]:
        """What black and white stand for: the same in every picture, so they can be compared."""
        found = [each[source] for each in (self._report.stats or {}).values() if source in each]
        low = min((stats.min for stats in found if stats.min is not None), default=0)
        high = max((stats.max for stats in found if stats.max is not None), default=1)
        return low, high if high > low else low + 1


def _drawable(field: Field) -> bool:
    return (
        field.dtype.kind in "biuf"
        and len(field.shape) in (2, 3)
        and sum(length != 1 for length in field.shape) >= 2
        and (len(field.shape) == 2 or bool({field.shape[0], field.shape[2]} & {None, *_COLOURS}))
    )


def _pixels(example: Array, field: Field) -> Array | None:
    """The example as height, width and, if it is in colour, three channels."""
    if not example.size:
        return None
    if example.ndim == 2:
        return example
    last = field.axes is not None and field.axes[-1] == "channel"
    if example.shape[0] in _COLOURS and not last:
        example = np.moveaxis(example, 0, 2)
    if example.shape[2] not in _COLOURS:
        return None
    return example[..., 0] if example.shape[2] == 1 else example[..., :3]


def _png(pixels: Array, low: float, high: float) -> str:
    step = max(max(pixels.shape[:2]) // (4 * _THUMBNAIL[0]), 1)  # A huge image is not copied whole.
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num((pixels[::step, ::step].astype(float) - low) / (high - low))
    image = Image.fromarray((scaled.clip(0, 1) * 255).round().astype(np.uint8))
    image.thumbnail(_THUMBNAIL)
    image.save(encoded := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
