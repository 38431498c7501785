"""DICOM: a series in each folder, or else an image in each file. Masks may be NIfTI files."""

from dataclasses import replace
from typing import Any

from dataprep.draft.masks import names_masks
from dataprep.draft.survey import Sketch, Survey, common_folder, evenly
from dataprep.draft.text import skipping
from dataprep.draft.volumes import Volumes, volume_format, volume_sources
from dataprep.formats import Input
from dataprep.formats.each_file import each_valid
from dataprep.table import Workspace

_SERIES_TO_TRY = 20
_READINGS: list[tuple[dict[str, Any], str]] = [
    ({"name": "dicom"}, "the slices in each folder are one volume"),
    (
        {"name": "dicom", "allow_gaps": True},
        "the slices in each folder are one volume, though they are unevenly spaced",
    ),
]
_EACH_FILE = {"name": "dicom", "series": False}


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    files = [f for f in found.by_format.get("dicom", ()) if not f.name.endswith("DICOMDIR")]
    niftis = found.by_format.get("nifti", [])
    root = common_folder(found.files)
    masks = [file for file in niftis if names_masks(file.name.removeprefix(root))]
    if not files or not (found.format == "dicom" or (found.format == "nifti" and masks == niftis)):
        return None
    labels = Volumes.of({"name": "nifti"}, masks) if masks else None
    series = volume_format(_READINGS[0][0]).gather(files)
    sample = evenly([each for each in series if len(each.files) > 1], _SERIES_TO_TRY)
    problems: list[str] = []
    for format, reason in _READINGS if sample else ():
        problems = _problems(format, sample)
        if len(problems) <= len(sample) / 2 and len(problems) < len(sample):
            drafted = volume_sources(found, Volumes.of(format, series), labels, reason, work)
            return replace(drafted, recipe=drafted.recipe | skipping(problems, counted=False))
    reason = "each file is one example"
    if problems:
        reason += f", since a folder is no series: {problems[0].partition('. ')[0]}"
    return volume_sources(found, Volumes.of(_EACH_FILE, files), labels, reason, work)


def _problems(format: dict[str, Any], series: list[Input]) -> list[str]:
    problems: list[str] = []
    # The build asks about these two, in a recipe where the answer can be written down.
    reader = volume_format(format | {"allow_tilt": True, "nodata": "keep"})
    for _ in each_valid(series, reader.load, problems):
        pass
    return problems
