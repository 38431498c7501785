"""DICOM: a series in each folder, or else an image in each file. Masks may be NIfTI files."""

from dataclasses import replace
from typing import Any

from dataprep.draft.divisions import in_paths
from dataprep.draft.masks import names_masks
from dataprep.draft.survey import Division, Sketch, Survey, common_folder, evenly
from dataprep.draft.text import skipping
from dataprep.draft.volumes import Volumes, volume_format, volume_sources
from dataprep.formats import Input
from dataprep.formats.each_file import each_valid
from dataprep.table import Bad, Workspace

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
            recipe = drafted.recipe | skipping(problems, counted=False)
            return _with_patients(replace(drafted, recipe=recipe), work)
    reason = "each file is one example"
    if problems:
        reason += f", since a folder is no series: {problems[0].partition('. ')[0]}"
    drafted = volume_sources(found, Volumes.of(_EACH_FILE, files), labels, reason, work)
    return _with_patients(drafted, work)


def _with_patients(drafted: Sketch, work: Workspace) -> Sketch:
    """Suggests keeping together the examples whose headers name one patient."""
    if not drafted.undivided:
        return drafted
    reader = volume_format({"name": "dicom"})
    column = reader.meta(drafted.examples, "PatientID", replace(work, reject=Bad))
    ids = [each for block in column.blocks() for each in block if not isinstance(each, Bad)]
    patients = len(set(ids))
    if patients < 2:  # Some anonymisers give everybody one id.
        return drafted
    rivals = [drafted.group, *drafted.divisions, *in_paths(drafted.examples, drafted.labels)]
    if any(rivals) and patients == len(ids):  # Others give each scan its own.
        return drafted
    if drafted.group and _in_one_folder_each(drafted, ids):
        return drafted
    is_complete = len(ids) == len(drafted.examples)
    by_header = Division("group", "patient", {"select": {"meta": "PatientID"}}, is_sure=is_complete)
    return replace(drafted, divisions=[*drafted.divisions, by_header])


def _in_one_folder_each(drafted: Sketch, ids: list[str]) -> bool:
    """Whether grouping by the subjects' folders keeps each patient together already."""
    root = common_folder(drafted.examples)
    folders = [file.name.removeprefix(root).split("/")[0] for file in drafted.examples]
    return len(ids) == len(folders) and len({*zip(ids, folders, strict=True)}) == len({*ids})


def _problems(format: dict[str, Any], series: list[Input]) -> list[str]:
    problems: list[str] = []
    # The build asks about these two, in a recipe where the answer can be written down.
    reader = volume_format(format | {"allow_tilt": True, "nodata": "keep"})
    for _ in each_valid(series, reader.load, problems):
        pass
    return problems
