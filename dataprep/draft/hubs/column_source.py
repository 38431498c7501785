"""The source that stores one column of a hub's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dataprep.draft.encoded import headers_in
from dataprep.draft.hubs.contents import are_classes, gaps_in, images_of, values_in
from dataprep.draft.hubs.contract import HubColumn
from dataprep.draft.label import positions_among
from dataprep.draft.text import Guess
from dataprep.errors import listing, printable
from dataprep.table import Column

_UNLABELLED = {-1}
"""The datasets library's label for a row without one."""


@dataclass(frozen=True)
class ColumnSource:
    column: HubColumn
    keys: dict[str, Any]
    """What the source needs besides `from` and `select`."""
    splits: tuple[str, ...]
    """Those that have values for it."""
    is_number: bool
    unreadable: int


def column_source(
    column: HubColumn, parts: Mapping[str, Column], seen_all: bool
) -> ColumnSource | None:
    """None if only some of the column's rows can be stored."""
    gaps = {split: gaps_in(part) for split, part in parts.items()}
    filled = {split: part for split, part in parts.items() if not gaps[split].everywhere}
    if column.classes:
        filled = {s: part for s, part in filled.items() if values_in([part]) != _UNLABELLED}
    parts = filled or parts
    bad = sum(gaps[split].bad for split in parts)
    fields = [part.field for part in parts.values()]
    keys: dict[str, Any] = {}
    is_bytes = all(field.dtype == "uint8" and field.shape for field in fields)
    if column.decode and is_bytes and filled:
        keys, bad = _decoding(column, list(parts.values()), bad, seen_all)
    elif bad or (column.decode and not filled):
        return None
    elif column.classes:
        complete = not any(gaps[split].missing for split in parts)
        if complete and are_classes(values := values_in(parts.values()), column.classes):
            numbered = values <= set(range(len(column.classes)))
            keys = positions_among(column.classes) if numbered else {"classes": [*column.classes]}
        else:
            keys["classes"] = Guess(None, _why_no_classes(column))
    elif column.role == "target" and fields[0].text and not any(gaps[s].missing for s in parts):
        keys["classes"] = "auto"
    elif column.type == "text" or len({field.text for field in fields}) > 1:
        keys["dtype"] = "str"
    is_number = not keys and not any(field.text or field.shape for field in fields)
    return ColumnSource(column, keys, tuple(parts), is_number, bad)


def _why_no_classes(column: HubColumn) -> str:
    names = printable(listing(column.classes, most=100))
    return f"some rows have no class, so the values stay as they are. The classes are: {names}"


def _decoding(
    column: HubColumn, parts: Sequence[Column], bad: int, seen_all: bool
) -> tuple[dict[str, Any], int]:
    """The keys of a source of images or recordings, and how many of them cannot be read."""
    if column.decode == "audio":
        resample = [{"resample": column.sample_rate}] if column.sample_rate else []
        return {"steps": [{"decode": "audio"}, *resample]}, bad
    images = images_of(headers_in(parts), sum(part.rows for part in parts), seen_all)
    decode = {"format": "image", **images.options} if images.options else "image"
    return {"steps": [{"decode": decode}], **images.keys}, images.unreadable
