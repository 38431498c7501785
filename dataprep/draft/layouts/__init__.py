"""The ways in which data lies in files. Each has a function that drafts a recipe for it."""

from collections.abc import Callable

from dataprep.draft.layouts import (
    arrays,
    boxes,
    grids,
    hinted,
    keyed_files,
    lines,
    manifests,
    masks,
    sound,
    tables,
    volumes,
    webdataset,
    whole_files,
)
from dataprep.draft.survey import Sketch, Survey
from dataprep.table import Workspace

Layout = Callable[[Survey, Workspace], Sketch | None]
"""Gives a recipe that builds as it stands, or None if the files do not lie this way."""

LAYOUTS: tuple[Layout, ...] = (
    hinted.sketch,
    boxes.coco,
    boxes.voc,
    boxes.yolo,
    volumes.tiff,
    masks.sketch,
    manifests.sketch,
    webdataset.sketch,
    whole_files.images,
    volumes.dicom,
    volumes.nifti,
    sound.sketch,
    grids.sketch,
    keyed_files.sketch,
    whole_files.other_files,
    tables.sketch,
    lines.conll,
    lines.sketch,
    arrays.sketch,
)
"""The first that fits is taken, so images with annotations come before images alone."""
