"""Text with an example on each line."""

from dataprep.draft.layouts.tables import labels_lie_apart
from dataprep.draft.paths import bare_from
from dataprep.draft.survey import Sketch, Survey, joined
from dataprep.draft.text import Guess
from dataprep.formats import Want, lookup, read_table
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "text" or labels_lie_apart(survey):
        return None
    paths = {split: [file.name for file in files] for split, files in survey.splits.items()}
    recipe = {
        "from": bare_from(paths),
        "format": Guess("text", "each line is an example. For columns, write csv"),
        "sources": {"features": {"select": "text"}},
    }
    files = joined(survey.splits)
    if WHOLE not in survey.splits:
        return Sketch(recipe, files, 0)
    return Sketch(recipe, files, read_table(lookup("text")(), files, {"": Want()}, work)[""].rows)
