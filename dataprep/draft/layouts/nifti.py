"""NIfTI files, with or without volumes of labels, as in the Medical Segmentation Decathlon."""

from dataprep.draft.masks import examples_and_masks
from dataprep.draft.survey import Sketch, Survey
from dataprep.draft.volumes import Volumes, volume_sources
from dataprep.table import Workspace

_FORMAT = {"name": "nifti"}


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if found.format != "nifti":
        return None
    scans, masks = examples_and_masks(found.by_format["nifti"])
    labels = Volumes.of(_FORMAT, masks) if scans and masks else None
    volumes = Volumes.of(_FORMAT, scans or masks)
    return volume_sources(found, volumes, labels, "each file is one volume", work)
