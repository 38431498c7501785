"""Text with an example on each line."""

from dataprep.draft.layouts.tables import labels_lie_apart
from dataprep.draft.survey import Sketch, Survey, joined, origin
from dataprep.draft.text import Guess
from dataprep.formats import Want, lookup, read_table
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if found.format != "text" or labels_lie_apart(found):
        return None
    paths = {split: [file.name for file in files] for split, files in found.splits.items()}
    recipe = {
        "from": origin(paths),
        "format": Guess("text", "each line is an example. For columns, write csv"),
        "sources": {"features": {"select": "text"}},
    }
    files = joined(found.splits)
    if WHOLE not in found.splits:
        return Sketch(recipe, files, 0)
    return Sketch(recipe, files, read_table(lookup("text")(), files, {"": Want()}, work)[""].rows)
