"""TIFF files that hold a stack each, with or without stacks of labels."""

from dataprep.draft.masks import examples_and_masks
from dataprep.draft.survey import Sketch, Survey, evenly
from dataprep.draft.volumes import Volumes, volume_sources
from dataprep.errors import DataprepError, cause_of
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.image import header
from dataprep.formats.image.picture import SeveralFramesError
from dataprep.table import Workspace

_FORMAT = {"name": "tiff"}


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if found.format != "image":
        return None
    sample = evenly(found.by_format["image"], 20)
    if sum(map(_is_stack, sample)) <= len(sample) / 2:
        return None
    stacks, masks = examples_and_masks(list(filter(_is_tiff, found.by_format["image"])))
    labels = Volumes.of(_FORMAT, masks) if stacks and masks else None
    volumes = Volumes.of(_FORMAT, stacks or masks)
    return volume_sources(found, volumes, labels, "each file's pages are one volume", work)


def _is_tiff(file: Input) -> bool:
    return suffix_of(file.name) in ("tif", "tiff")


def _is_stack(file: Input) -> bool:
    try:
        if _is_tiff(file):
            header(file)
    except DataprepError as error:
        return cause_of(error, SeveralFramesError) is not None
    return False
