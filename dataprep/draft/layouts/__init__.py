"""The ways in which data lies in files. Each has a module, with one function: a `Layout`."""

from collections.abc import Callable

from dataprep.draft.layouts import (
    arrays,
    coco,
    dicom,
    grids,
    images,
    keyed_files,
    lines,
    manifests,
    masks,
    nifti,
    sound,
    tables,
    tiff,
    voc,
    whole_files,
    yolo,
)
from dataprep.draft.survey import Sketch, Survey
from dataprep.table import Workspace

Layout = Callable[[Survey, Workspace], Sketch | None]
"""Gives a recipe that builds as it stands, or None if the files do not lie this way."""

LAYOUTS: tuple[Layout, ...] = (
    coco.sketch,
    voc.sketch,
    yolo.sketch,
    tiff.sketch,
    masks.sketch,
    manifests.sketch,
    images.sketch,
    dicom.sketch,
    nifti.sketch,
    sound.sketch,
    grids.sketch,
    keyed_files.sketch,
    whole_files.sketch,
    tables.sketch,
    lines.sketch,
    arrays.sketch,
)
"""The first that fits is taken, so images with annotations come before images alone."""
