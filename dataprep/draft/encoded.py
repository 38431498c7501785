"""Sources for the columns of a table whose cells are image or sound files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from dataprep.draft.images import AXES, image_options, image_steps
from dataprep.draft.recordings import Kind, conversions, kind_of
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats.image import ImageHeader
from dataprep.formats.image.decoder import read_header
from dataprep.formats.image.picture import ImageRequest
from dataprep.table import Bad, Column

_CELLS_TO_TELL = 20


def decoding(columns: Sequence[Column]) -> tuple[dict[str, Any], int] | None:
    """The keys of the source that decodes a column, given for each split, and how many of its
    cells cannot be read. None if they are neither images nor sound."""
    if not all(c.field.dtype == "uint8" and len(c.field.shape) == 1 for c in columns):
        return None
    headers: list[ImageHeader] = []
    kinds: list[Kind] = []
    has_jpegs = False
    for at, data in enumerate(_cells(columns)):
        if at == _CELLS_TO_TELL and not (headers or kinds):
            break
        has_jpegs |= data.startswith(b"\xff\xd8")
        if not kinds:
            with suppress(DataprepError):
                headers.append(read_header(io.BytesIO(data), ImageRequest("auto", None)))
        if not headers:
            with suppress(DataprepError):
                kinds.append(kind_of(io.BytesIO(data)))
    unreadable = sum(column.rows for column in columns) - len(headers) - len(kinds)
    if headers:
        options = image_options(headers)
        decode = {"decode": {"format": "image", **options} if options else "image"}
        return {"steps": image_steps(headers, has_jpegs, first=decode), "axes": AXES}, unreadable
    steps = Guess([{"decode": "audio"}, *conversions(kinds)], "each cell is a recording")
    return ({"steps": steps}, unreadable) if kinds else None


def headers_in(columns: Sequence[Column]) -> Iterator[ImageHeader]:
    """Those that can be read, of the images in some columns of bytes."""
    for data in _cells(columns):
        with suppress(DataprepError):
            yield read_header(io.BytesIO(data), ImageRequest("auto", None))


def _cells(columns: Sequence[Column]) -> Iterator[bytes]:
    for block in (block for column in columns for block in column.blocks()):
        yield from (cell.tobytes() for cell in block if not isinstance(cell, Bad) and len(cell))
