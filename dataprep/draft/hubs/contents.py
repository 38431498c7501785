"""A look at the values of a source, for what the hub's metadata leaves open."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats import Format, lookup
from dataprep.formats.image import Header
from dataprep.formats.image.decoder import read_header
from dataprep.formats.image.picture import Request, channels_of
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


def make_format(options: Mapping[str, Any]) -> Format:
    return lookup(options["name"]).model_validate({k: v for k, v in options.items() if k != "name"})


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


def headers_in(columns: Iterable[Column]) -> Iterator[Header]:
    """Those that can be read, of the images in some columns of bytes."""
    for block in (block for column in columns for block in column.blocks()):
        for example in block:
            if not isinstance(example, Bad):
                yield from _header(example)


def _header(data: Array) -> Iterator[Header]:
    with suppress(DataprepError):
        yield read_header(io.BytesIO(data.tobytes()), Request("auto", None))


@dataclass(frozen=True)
class Images:
    """What it takes to store some images as they are."""

    options: dict[str, Any]
    """For the `image` format, or the `decode` step."""
    keys: dict[str, Any]
    """For the source."""
    unreadable: int


def images_of(headers: Iterable[Header], count: int, seen_all: bool = True) -> Images:
    seen: set[Header] = set()
    readable = 0
    for header in headers:
        seen.add(header)
        readable += 1
    if not seen:
        raise DataprepError("none of its images can be read")
    modes = {header.mode for header in seen}
    options: dict[str, Any] = {"mode": "rgb"} if len(modes) > 1 else {}
    options |= {"depth": 8} if len({header.dtype for header in seen}) > 1 else {}
    keys: dict[str, Any] = {"axes": ["batch", "height", "width", "channel"]}
    if len({(header.height, header.width) for header in seen}) > 1 or not seen_all:
        channels = 3 if len(modes) > 1 else channels_of(modes.pop())
        reason = "each image keeps its own size. For one size, put a `resize` step in its place"
        keys["shape"] = Guess([None, None, channels], reason)
    return Images(options, keys, count - readable)


def skipping(unreadable: int) -> dict[str, Any]:
    reason = f"drop the examples whose files cannot be read ({unreadable:,})"
    return {"on_error": Guess("skip", reason)} if unreadable else {}


def are_classes(values: set[Any], classes: Sequence[str]) -> bool:
    """Whether each value is the name of a class, or its number."""
    is_usable = len(set(classes)) == len(classes) and all(classes)
    return is_usable and (values <= set(classes) or values <= set(range(len(classes))))
