"""The names of the sources' columns, which are stored as a part of the fitted pipeline."""

import json
from collections.abc import Mapping

from dataprep.store.description import Description
from dataprep.table import Field

PIPELINE = "pipeline"
"""The name of its attachment."""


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
