"""What the stored pipeline says of its sources, read without importing any step."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dataprep.store.description import Description
from dataprep.table import Field

PIPELINE = "pipeline"
"""The name of its attachment."""
_KEEPING_OBJECTS = {"follows", "from_objects", "labels", "classes", "require_label", "restore"}


def stored_pipeline(description: Description) -> bytes | None:
    return description.record.attachments.get(PIPELINE) if description.record else None


def column_names(pipeline: bytes | None, fields: Mapping[str, Field]) -> dict[str, tuple[str, ...]]:
    """For each source that has them: a name for each place on its last axis, or for its value."""
    sources = json.loads(pipeline)["sources"] if pipeline else {}
    by_source = {}
    for source, field in fields.items():
        names = sources[source]["stored"]["columns"] if source in sources else None
        if names and len(names) == (field.shape[-1] if field.shape else 1):
            by_source[source] = tuple(names)
    return by_source


def roles_in(pipeline: bytes | None) -> dict[str, dict[str, Any]]:
    """Each source's `kind`, `follows` and `ignore`, as far as they hold for its stored values."""
    roles = {}
    for name, source in json.loads(pipeline)["sources"].items() if pipeline else ():
        roles[name] = role = {key: source.get(key) for key in ("kind", "follows", "ignore")}
        steps = [step_name for step in source["steps"] for step_name in step]
        if {"one_hot", "multi_hot"} & {*steps}:
            role["ignore"] = None
        if role["kind"] in ("boxes", "labels") and not are_still_objects(steps):
            role["follows"] = None
    return roles


def are_still_objects(steps: Sequence[str]) -> bool:
    """Whether boxes are still in pixels, with a label each, after the steps of these names."""
    start = steps.index("from_objects") if "from_objects" in steps else 0
    return {*steps[start:]} <= _KEEPING_OBJECTS
