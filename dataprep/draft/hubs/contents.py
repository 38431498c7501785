"""A look at the values of a source, for what the hub's metadata leaves open."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.draft.images import image_options
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats.image import ImageHeader
from dataprep.formats.image.picture import channels_of
from dataprep.steps.values import distinct
from dataprep.table import Array, Bad, Column


@dataclass(frozen=True)
class Gaps:
    """How many of a column's rows have no value."""

    rows: int
    bad: int
    missing: int

    @property
    def everywhere(self) -> bool:
        return self.bad + self.missing >= self.rows


def gaps_in(column: Column) -> Gaps:
    bad = missing = 0
    for block in column.blocks():
        if block.dtype == object:
            bad += sum(isinstance(example, Bad) for example in block)
        elif block.ndim == 1:
            missing += int((block == "" if column.field.text else block != block).sum())
    return Gaps(column.rows, bad, missing)


def values_in(columns: Iterable[Column]) -> set[Any]:
    """The different values, without missing ones and those of bad examples."""

    def blocks() -> Iterator[Array]:
        for block in (block for column in columns for block in column.blocks()):
            if block.dtype == object:
                yield from (np.asarray(row) for row in block if not isinstance(row, Bad))
            else:
                yield block

    return distinct(blocks())


@dataclass(frozen=True)
class Images:
    """What it takes to store some images as they are."""

    options: dict[str, Any]
    """For the `image` format, or the `decode` step."""
    keys: dict[str, Any]
    """For the source."""
    unreadable: int


def images_of(headers: Iterable[ImageHeader], count: int, seen_all: bool = True) -> Images:
    counts = Counter(headers)
    if not (seen := set(counts)):
        raise DataprepError("none of its images can be read")
    options = image_options(seen)
    keys: dict[str, Any] = {"axes": ["batch", "height", "width", "channel"]}
    if len({(header.height, header.width) for header in seen}) > 1 or not seen_all:
        channels = 3 if "mode" in options else channels_of(next(iter(seen)).mode)
        reason = "each image keeps its own size. For one size, put a `resize` step in its place"
        keys["shape"] = Guess([None, None, channels], reason)
    return Images(options, keys, count - counts.total())


def skipping(unreadable: int) -> dict[str, Any]:
    reason = f"drop the examples whose files cannot be read ({unreadable:,})"
    return {"on_error": Guess("skip", reason)} if unreadable else {}


def are_classes(values: set[Any], classes: Sequence[str]) -> bool:
    """Whether each value is the name of a class, or its number."""
    is_usable = len(set(classes)) == len(classes) and all(classes)
    return is_usable and (values <= set(classes) or values <= set(range(len(classes))))
