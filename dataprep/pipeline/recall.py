"""The fitted pipeline of a stored dataset, whichever release wrote it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dataprep.pipeline.fitted import ATTACHMENT, FittedSource, Pipeline
from dataprep.pipeline.new_cells import known_texts
from dataprep.pipeline.tasks import classes_position
from dataprep.ranges import parse_range
from dataprep.recipe.sources import FormatChoice, Reading, SourceSpec, parse_step
from dataprep.splits.segments import training_among
from dataprep.steps import AnyStep, name_of
from dataprep.steps.classes import Classes
from dataprep.steps.map_values import MapValues
from dataprep.steps.one_hot import OneHot
from dataprep.steps.values import as_number
from dataprep.store.description import Description
from dataprep.table import Field

_RELEASE_2_OPTIONS: dict[str, dict[str, Any]] = {
    "image": {"nodata": "keep", "white_at_zero": "by_depth"},
    "tiff": {"nodata": "keep", "white_at_zero": "keep"},
    "dicom": {"nodata": "keep", "white_at_zero": "keep", "allow_tilt": True},
    "wav": {"length": "header"},
    "audio": {"length": "header"},
}
"""By format, the options under which new files give what release 2 stored for them."""


def pipeline_of(description: Description) -> Pipeline:
    record, fields = description.record, description.fields
    if record is not None and ATTACHMENT in record.attachments:
        pipeline = Pipeline.from_attachments(record.attachments)
        if "declared" in json.loads(record.attachments[ATTACHMENT]):
            return pipeline
        sources = {n: _from_release_2(record.recipe or {}, n, pipeline) for n in pipeline.sources}
        return replace(pipeline, sources=sources)
    if record is None or record.recipe is None:
        return Pipeline({name: FittedSource(f) for name, f in fields.items()}, from_recipe=False)
    recipe = record.recipe
    return Pipeline({name: _from_release_1(recipe, name, f) for name, f in fields.items()})


def _from_release_2(recipe: Mapping[str, Any], name: str, pipeline: Pipeline) -> FittedSource:
    """Release 2 kept the format only in the recipe, and read a row of words and numbers as text."""
    source, spec = pipeline.sources[name], recipe.get("sources", {}).get(name, {})
    source = replace(
        source,
        file_reading=_reading_of_release_2(source.file_reading),
        may_reshape=spec.get("shape") is not None,
        of_release_2=True,
    )
    if source.read is None or not source.columns:
        return source
    if format := spec.get("format") or recipe.get("format"):
        source = replace(source, format=FormatChoice.model_validate(format))
    if spec.get("join"):
        others = (c for n, other in pipeline.sources.items() if n != name for c in other.columns)
        source = replace(source, shadowed=tuple({*source.columns} & {*others}))
    read, texts = source.read, known_texts(source)
    if read and read.text and read.shape and texts and not source.stored.text:
        marks = tuple("" if column in texts else "." for column in source.columns)
        source = replace(source, read=read.replace(marks=marks))
    return source


def _reading_of_release_2(reading: Reading | None) -> Reading | None:
    if reading is None or reading.format is None:
        return reading
    options = _RELEASE_2_OPTIONS.get(reading.format.name.lower(), {})
    format = FormatChoice.model_validate(options | reading.format.model_dump())
    return reading.model_copy(update={"format": format})


def _from_release_1(recipe: Mapping[str, Any], name: str, stored: Field) -> FittedSource:
    """Release 1 stored the recipe, and with each source its classes and what its steps learnt."""
    spec = SourceSpec.model_validate(recipe["sources"][name])
    origin = spec.from_ or SourceSpec.model_validate({"from": recipe.get("from")}).from_
    parts = origin if isinstance(origin, dict) else {"all": Reading()}
    first = training_among(parts) or next(iter(parts))
    select = parts[first].select or spec.select
    names = [select] if isinstance(select, str) else select if isinstance(select, list) else []
    columns = tuple(each for each in names if isinstance(each, str) and not parse_range(each))
    return FittedSource(
        stored,
        declared=tuple(spec.steps),
        steps=tuple(_fitted_steps(spec, stored)),
        split_steps={part: tuple(parts[part].steps) for part in (first, *parts)},
        columns=columns if len(columns) == len(names) else (),
    )


def _fitted_steps(spec: SourceSpec, stored: Field) -> list[AnyStep]:
    learnt = [parse_step(each) for each in stored.learned]
    steps: list[AnyStep] = []
    for step in spec.steps:
        if step.must_learn and learnt and name_of(learnt[0]) == name_of(step):
            step = learnt.pop(0)
        elif step.must_learn and isinstance(step, OneHot):
            step = step.model_copy(update={"size": len(stored.classes or ())})
        elif isinstance(step, MapValues) and None in map(as_number, step.values):
            step = step.to_floats() if (spec.dtype or "").startswith("float") else step
        steps.append(step)
    if spec.classes is not None and stored.classes is not None:
        # It did not store whether numbers were names or positions, so the values have to show it.
        classes = Classes(
            names=list(stored.classes), numbered=False if spec.classes == "auto" else None
        )
        steps.insert(classes_position(spec.steps), classes)
    return steps
