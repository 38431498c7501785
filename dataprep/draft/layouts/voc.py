"""Images with an XML file of PASCAL VOC's for each."""

from dataprep.draft.boxes import box_sources, file_for_each_image, parsed_by_split
from dataprep.draft.survey import Sketch, Survey, evenly, start_of
from dataprep.draft.text import Guess
from dataprep.table import Workspace


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    documents = [file for file in found.files if file.name.lower().endswith(".xml")]
    if "image" not in found.by_format or not (pairs := file_for_each_image(found, documents)):
        return None
    images, files = pairs
    if not any(b"<annotation" in start_of(f) for own in files.values() for f in evenly(own, 10)):
        return None
    format = Guess({"name": "voc"}, "each XML file has the boxes of the image with its name")
    parsed = parsed_by_split(format.value, files)
    if any((each.boxes[:, :2] == -1).any() for each in parsed.values()):
        reason = f"{format.reason}. Some boxes start at 0, so pixels are counted from there"
        format = Guess({"name": "voc", "origin": 0}, reason)
        parsed = parsed_by_split(format.value, files)
    return box_sources(found, images, files, format, parsed)
