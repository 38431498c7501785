"""Images with a text file of YOLO's for each."""

import re
from dataclasses import replace

from dataprep.draft.boxes import box_sources, file_for_each_image, parsed_by_split
from dataprep.draft.survey import Sketch, Survey, evenly, joined, start_of
from dataprep.draft.text import Guess
from dataprep.table import Workspace

_BOX = re.compile(
    rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+-?[01]?(\.\d*|\b)([eE]-\d+)?){4}[ \t]*(\r|\n|$)"
)
_NAMES = re.compile(r"(?i).*(\.ya?ml|\.names|(^|/)classes\.txt)")


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    texts = [file for file in found.files if file.name.lower().endswith(".txt")]
    if "image" not in found.by_format or not (pairs := file_for_each_image(found, texts)):
        return None
    images, files = pairs
    sample = evenly([file for file in joined(files) if file.size], 20)
    if not any(_BOX.match(start_of(file)) for file in sample):
        return None
    reason = "each text file has the boxes of the image with its name"
    for names in (file for file in found.files if _NAMES.fullmatch(file.name)):
        format = {"name": "yolo", "names": names.name}
        # The format takes its last file for the names.
        if parsed_by_split(format, {"": [names]}):
            parsed = parsed_by_split(format, {s: [*own, names] for s, own in files.items()})
            drafted = box_sources(found, images, files, Guess(format, reason), parsed)
            if drafted:
                return replace(drafted, used=[*drafted.used, names])
    format = {"name": "yolo"}
    guess = Guess(format, reason, "No file names the classes: list them in the format's `names`")
    return box_sources(found, images, files, guess, parsed_by_split(format, files))
