"""Examples on the page: a picture if they are images, volumes or sound, or else their values."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from dataprep.errors import listing
from dataprep.origins.attachment import Origins
from dataprep.report.kinds import kinds_of
from dataprep.report.model import Report
from dataprep.report.page import pictures
from dataprep.report.page.markup import as_text, tag
from dataprep.report.page.pictures import Overlays, Palette, layout_of
from dataprep.report.preview import class_name, label_text, preview
from dataprep.report.tokens import token_sources
from dataprep.store.reader import Stored
from dataprep.table import Array, Column

_THUMBNAIL, _LARGE, _LARGE_SLICE = 72, 272, 180
_MOST_NAMES = 12
_SOUNDS = ("sound", "spectrogram")


class Examples:
    def __init__(self, report: Report, stored: Stored) -> None:
        self._report, self._description = report, stored.description
        self._columns = {name: stored.column(name) for name in stored.description.fields}
        self.kinds, self.palette = kinds_of(stored.description), Palette()
        self._tokens = token_sources(stored.description)
        self.origins = Origins(stored.description.record)

    def column(self, source: str, split: str) -> Column:
        return self._columns[source].pick(self._description.splits[split][source])

    def drawable(self, split: str) -> list[str]:
        """The split's sources to draw. A mask that follows one of them is an overlay instead."""
        with_pictures = list(filter(self._has_pictures, self._description.splits[split]))
        not_overlaid = [
            n
            for n in with_pictures
            if self.kinds[n].name != "mask" or self.kinds[n].follows not in with_pictures
        ]
        return sorted(not_overlaid, key=lambda name: self.kinds[name].name == "mask")

    def pictured_by(self, label: str, split: str) -> str | None:
        """The source whose pictures show the classes of `label`."""
        drawable, kind = self.drawable(split), self.kinds[label]
        if kind.annotation:
            return next((name for name in (kind.follows, label) if name in drawable), None)
        return next(iter(drawable), None)

    def subject(self, source: str, split: str) -> str:
        """`image`, `annotated`, `volume` or `sound`, by the split's first row."""
        if self.kinds[source].name in _SOUNDS:
            return "sound"
        example, overlays = self._row(source, split, 0), self._overlays(source, split, 0)
        space = overlays.masks[0].labels.ndim if overlays.masks else None
        if layout_of(example.shape, self._columns[source].field, space).volume:
            return "volume"
        return "annotated" if self._annotations(source, split) else "image"

    def show(
        self, source: str, split: str, rows: Sequence[int], only: str | None = None
    ) -> list[Element]:
        """Thumbnails. Of masks and boxes, they show the class `only`, or else all."""
        return [self._shown(source, split, row, only, large=False)[0] for row in rows]

    def figure(self, source: str, split: str, row: int) -> Element:
        """A large picture, with a key to the colours of its classes."""
        shown, names = self._shown(source, split, row, None, large=True)
        keys = [self.key(name) for name in names[:_MOST_NAMES]]
        more = "..." * (len(names) > _MOST_NAMES)
        return tag("figure", shown, tag("figcaption", tag("b", f"{split}[{row}]"), *keys, more))

    def key(self, name: str) -> Element:
        return tag("span.class", tag("i.key", style=self.palette.style(name)), name)

    def label(self, source: str, split: str, row: int) -> str:
        example, field = self._row(source, split, row), self._columns[source].field
        if self.kinds[source].name == "multi_hot":
            example = np.flatnonzero(example)
        elif self.kinds[source].name not in ("mask", "labels"):
            return label_text(example, field)
        return listing(class_name(label, field.classes) for label in np.unique(example).tolist())

    def _row(self, source: str, split: str, row: int) -> Array:
        return np.asarray(self.column(source, split).take(range(row, row + 1))[0])

    def _has_pictures(self, source: str) -> bool:
        field, kind = self._columns[source].field, self.kinds[source]
        return kind.name in _SOUNDS or (
            field.dtype.kind in "biuf"
            and (kind.name == "mask" or not (kind.name or kind.annotation or kind.columns))
            and sum(length != 1 for length in field.shape) >= 2
        )

    def _annotations(self, source: str, split: str) -> list[str]:
        """The masks and boxes to draw over a source. A mask is drawn over itself."""
        return [
            name
            for name in self._description.splits[split]
            if source in (name, self.kinds[name].follows)
            and (self.kinds[name].name == "boxes" or self._is_mask(name))
        ]

    def _is_mask(self, source: str) -> bool:
        return self.kinds[source].name == "mask" and self._has_pictures(source)

    def _overlays(self, source: str, split: str, row: int, only: str | None = None) -> Overlays:
        overlays = Overlays(self.palette, only)
        for name in self._annotations(source, split):
            example, kind = self._row(name, split, row), self.kinds[name]
            if kind.name == "boxes":
                overlays.add_boxes(example, self._box_names(name, split, row, len(example)))
            elif example.size:
                overlays.add_mask(example, self._columns[name].field, kind)
        return overlays

    def _box_names(self, boxes: str, split: str, row: int, count: int) -> list[str]:
        """Boxes without labels are named after their source."""
        source = self.kinds[boxes].labels
        if source is not None and source in self._description.splits[split]:
            labels, classes = (
                self._row(source, split, row).ravel(),
                self._columns[source].field.classes,
            )
            if len(labels) == count:
                return [class_name(label, classes) for label in labels.tolist()]
        return [boxes] * count

    def _shown(
        self, source: str, split: str, row: int, only: str | None, large: bool
    ) -> tuple[Element, list[str]]:
        """An example's element, and the names of the classes that are drawn on it."""
        example, place = self._row(source, split, row), f"{split}[{row}]"
        title = ": ".join(filter(None, [place, self.origins.text(split, row)]))
        if source in self._tokens and (pieces := self._tokens[source].pieces(example)):
            return as_text(pieces, title=title), []
        if not example.size or not self._has_pictures(source):
            return tag("code", preview(example), title=title), []
        overlays = self._overlays(source, split, row, only)
        if self.kinds[source].name in _SOUNDS:
            size = (_LARGE, _LARGE // 2) if large else (_THUMBNAIL, _THUMBNAIL)
            image = pictures.spectrogram(self._levels(source, example), size)
        else:
            image = self._picture(source, example, overlays, large)
        wide = ".wide" * (image.width > _THUMBNAIL and not large)
        shown = tag(f"img{wide}", src=pictures.data_url(image), alt=place, title=title)
        return shown, list(overlays.names)

    def _levels(self, source: str, example: Array) -> Array:
        """Loudness by time and frequency."""
        field, kind = self._columns[source].field, self.kinds[source]
        lengths = [n for n, fixed in zip(example.shape, field.shape, strict=True) if fixed != 1]
        table = example.reshape(lengths[0], -1)
        if kind.name == "spectrogram":
            return table if kind.time_first else table.T
        assert field.rate is not None
        return pictures.spectrum(table if len(table) >= table.shape[1] else table.T, field.rate)

    def _picture(self, source: str, example: Array, overlays: Overlays, large: bool) -> Image.Image:
        """An image, or three slices of a volume."""
        space = overlays.masks[0].labels.ndim if overlays.masks else 2 if overlays.boxes else None
        layout = layout_of(example.shape, self._columns[source].field, space)
        pixels = layout.arrange(example)
        shape = pixels.shape[: len(layout.space)]
        # A `python` step may have given a mask another shape than its image.
        overlays.masks = [mask for mask in overlays.masks if mask.labels.shape == shape]
        size = _THUMBNAIL if not large else _LARGE_SLICE if layout.volume else _LARGE

        if not layout.volume:
            image = pictures.plane(pixels, self._range(source), size)
            if large or overlays.masks or overlays.boxes:
                return pictures.annotated(image, shape, overlays.masks, overlays.boxes, size)
            return image
        return pictures.slices(pixels, overlays.masks, overlays.centre(shape), layout.upright, size)

    def _range(self, source: str) -> tuple[float, float]:
        """The values of black and white, shared by all images so that they can be compared."""
        split_stats = [
            each[source] for each in (self._report.stats or {}).values() if source in each
        ]
        low = min((stats.min for stats in split_stats if stats.min is not None), default=0)
        high = max((stats.max for stats in split_stats if stats.max is not None), default=1)
        return low, high if high > low else low + 1
