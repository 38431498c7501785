"""Images, with labels from their folders, their names or a table."""

from dataprep.draft.examples import example_sources
from dataprep.draft.images import image_recipe, look_at
from dataprep.draft.survey import Sketch, Survey
from dataprep.table import Workspace


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if found.format != "image":
        return None
    return example_sources(found, work, lambda files: image_recipe(look_at(files), len(files)))
