"""What each source holds beyond its type and shape, as far as the stored pipeline says.

The pipeline is read as plain JSON: the classes that built it are in a layer above this one.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from dataprep.duplicates.chance import is_short_row
from dataprep.store.description import Description
from dataprep.store.pipeline_facts import column_names, stored_pipeline
from dataprep.table import Field

_MOST_SOUND_CHANNELS = 16
_EDGES = ("left", "top", "right", "bottom")

Name = Literal["mask", "boxes", "labels", "multi_hot", "tokens", "sound", "spectrogram"]
_Steps = Sequence[tuple[str, Mapping[str, Any]]]


@dataclass(frozen=True)
class SourceKind:
    name: Name | None = None
    """`labels` means the labels of boxes."""
    annotation: bool = False
    """Whether it began as masks, boxes or their labels, whatever its steps have made of them."""
    follows: str | None = None
    ignore: int | None = None
    labels: str | None = None
    """For boxes, the source that holds their labels."""
    columns: tuple[str, ...] | None = None
    """The column names, along the last axis."""
    short_row: bool = False
    """Whether it was made of a few cells of a table, however wide its steps have made it."""
    time_first: bool = True
    """For a spectrogram, whether its time axis comes before its bands."""


def recipe_part(description: Description, *path: str) -> Any:
    """A part of the stored recipe, or None."""
    part: Any = description.record and description.record.recipe
    for key in path:
        part = part.get(key) if isinstance(part, Mapping) else None
    return part


def kinds_of(description: Description) -> dict[str, SourceKind]:
    """A file without a pipeline gets default kinds."""
    pipeline = stored_pipeline(description)
    fitted = json.loads(pipeline)["sources"] if pipeline else {}
    columns = column_names(pipeline, description.fields)

    def selected(source: str) -> tuple[str, ...] | None:
        """A file without a pipeline has only its recipe to name a table's columns."""
        select = recipe_part(description, "sources", source, "select")
        fits = isinstance(select, list) and description.fields[source].shape == (len(select),)
        return tuple(map(str, select)) if fits and not fitted else None

    kinds = {
        source: _kind(field, fitted.get(source, {}), columns.get(source) or selected(source))
        for source, field in description.fields.items()
    }

    def files_of(source: str) -> list[Any]:
        return [recipe_part(description, "sources", source, key) for key in ("from", "follows")]

    for source, kind in kinds.items():
        if kind.name == "boxes":
            label_sources = (
                n for n in kinds if kinds[n].name == "labels" and files_of(n) == files_of(source)
            )
            kinds[source] = replace(kind, labels=next(label_sources, None))
    return kinds


def _kind(field: Field, fitted: Mapping[str, Any], columns: tuple[str, ...] | None) -> SourceKind:
    steps = [pair for step in fitted.get("steps", ()) for pair in step.items()]
    time_first = _time_first(field, steps)
    name = _name(field, fitted.get("kind"), [step for step, _ in steps], time_first is not None)
    return SourceKind(
        name,
        annotation=fitted.get("kind") is not None,
        follows=fitted.get("follows"),
        ignore=fitted.get("ignore"),
        columns=_EDGES if name == "boxes" else columns,
        short_row=name != "tokens" and _made_of_few_cells(field, fitted.get("read")),
        time_first=time_first is not False,
    )


def _made_of_few_cells(field: Field, as_read: Mapping[str, Any] | None) -> bool:
    if not (as_read and as_read.get("columns")) or field.text:
        return False
    read = Field.from_json(as_read)
    return is_short_row(read) or (read.shape == () and not read.text)


def _name(field: Field, declared: Name | None, steps: list[str], spectrogram: bool) -> Name | None:
    if field.dtype.kind not in "biuf":
        return None
    if "multi_hot" in steps:
        return "multi_hot" if field.shape == (len(field.classes or ()),) else None
    if declared == "boxes":
        in_pixels = not {"scale", "standardise"} & {*steps}
        return declared if field.shape[1:] == (4,) and in_pixels else None
    if declared:
        return None if "one_hot" in steps else declared
    if {"tokenise", "tokenise_parts"} & {*steps}:
        return "tokens"
    long_axes = sum(length != 1 for length in field.shape)
    if spectrogram or "log_mel" in steps:
        return "spectrogram" if spectrogram and long_axes == 2 else None
    has_channels = long_axes == 2 and any(1 < n <= _MOST_SOUND_CHANNELS for n in field.fixed_shape)
    return "sound" if field.rate and (long_axes == 1 or has_channels) else None


def _time_first(field: Field, steps: _Steps) -> bool | None:
    """Follow the axes of `log_mel` through the later steps. None if they are lost."""
    axes: list[str | None] = []
    for step, options in steps:
        if step == "log_mel":
            axes = ["time", "mel"]
        elif step == "transpose" and len(options["order"]) == len(axes):
            axes = [axes[axis] for axis in options["order"]]
        elif step == "reshape":
            long = filter(None, axes)
            axes = [None if length == 1 else next(long, None) for length in options["shape"]]
    axes = axes or list(field.axes or ())  # It may have been made in an earlier dataset.
    return axes.index("time") < axes.index("mel") if {"time", "mel"} <= {*axes} else None
