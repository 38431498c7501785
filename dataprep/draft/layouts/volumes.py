"""Volumes and their masks, in NIfTI files, DICOM series and TIFF stacks."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.examples import example_sources
from dataprep.draft.masks import (
    class_list,
    examples_and_masks,
    paired,
    partners_by_split,
)
from dataprep.draft.names import common_folder, folder_of, names_masks, source_name, stem
from dataprep.draft.path_splits import in_paths
from dataprep.draft.paths import from_of
from dataprep.draft.survey import Sketch, SplitRule, Survey, all_files, even_sample, make_format
from dataprep.draft.text import Guess, skipping
from dataprep.errors import DataprepError, cause_of
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.each_file import each_valid
from dataprep.formats.image import header
from dataprep.formats.image.picture import SeveralFramesError
from dataprep.formats.volumes.dicom import is_index
from dataprep.formats.volumes.format import VolumeFormat, VolumeHeader
from dataprep.recipe.model import WHOLE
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
_MOST_CHANNELS = 8


@dataclass(frozen=True)
class _Volumes:
    """Examples of one format, with the same axes."""

    format: dict[str, Any]
    headers: dict[Input, VolumeHeader]

    @classmethod
    def of(cls, format: dict[str, Any], files: Sequence[Input]) -> "_Volumes":
        """Those of the files that can be opened, and have the commonest axes."""
        reader, problems = _volume_format(format), list[str]()
        seen = dict(each_valid(files, lambda file: (file, reader.header(file)), problems))
        if not seen:
            raise DataprepError(problems[0])
        ((common, _),) = Counter(map(_kind, seen.values())).most_common(1)
        return cls(format, {file: each for file, each in seen.items() if _kind(each) == common})


def nifti(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "nifti":
        return None
    scans, masks = examples_and_masks(survey.by_format["nifti"])
    labels = _Volumes.of({"name": "nifti"}, masks) if scans and masks else None
    volumes = _Volumes.of({"name": "nifti"}, scans or masks)
    return _volume_sources(survey, volumes, labels, "each file is one volume", work)


def tiff(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "image":
        return None
    sample = even_sample(survey.by_format["image"], 20)
    if sum(map(_is_stack, sample)) <= len(sample) / 2:
        return None
    stacks, masks = examples_and_masks(list(filter(_is_tiff, survey.by_format["image"])))
    labels = _Volumes.of({"name": "tiff"}, masks) if stacks and masks else None
    volumes = _Volumes.of({"name": "tiff"}, stacks or masks)
    return _volume_sources(survey, volumes, labels, "each file's pages are one volume", work)


def _is_tiff(file: Input) -> bool:
    return suffix_of(file.name) in ("tif", "tiff")


def _is_stack(file: Input) -> bool:
    try:
        if _is_tiff(file):
            header(file)
    except DataprepError as error:
        return cause_of(error, SeveralFramesError) is not None
    return False


def dicom(survey: Survey, work: Workspace) -> Sketch | None:
    files = [f for f in survey.by_format.get("dicom", ()) if not is_index(f.name)]
    niftis = survey.by_format.get("nifti", [])
    root = common_folder(survey.files)
    masks = [file for file in niftis if names_masks(file.name.removeprefix(root))]
    if not files or not (
        survey.format == "dicom" or (survey.format == "nifti" and masks == niftis)
    ):
        return None
    labels = _Volumes.of({"name": "nifti"}, masks) if masks else None
    series = _volume_format(_READINGS[0][0]).gather(files)
    sample = even_sample([each for each in series if len(each.files) > 1], _SERIES_TO_TRY)
    problems: list[str] = []
    for format, reason in _READINGS if sample else ():
        problems = _problems(format, sample)
        if len(problems) <= len(sample) / 2 and len(problems) < len(sample):
            sketched = _volume_sources(survey, _Volumes.of(format, series), labels, reason, work)
            recipe = sketched.recipe | skipping(problems, counted=False)
            return _with_patients(replace(sketched, recipe=recipe), work)
    reason = "each file is one example"
    if problems:
        reason += f", since a folder is no series: {problems[0].partition('. ')[0]}"
    sketched = _volume_sources(survey, _Volumes.of(_EACH_FILE, files), labels, reason, work)
    return _with_patients(sketched, work)


def _with_patients(sketched: Sketch, work: Workspace) -> Sketch:
    """Suggests keeping together the examples whose headers name one patient."""
    if not sketched.rows_to_split:
        return sketched
    reader = _volume_format({"name": "dicom"})
    column = reader.meta(sketched.examples, "PatientID", replace(work, reject=Bad))
    ids = [each for block in column.blocks() for each in block if not isinstance(each, Bad)]
    patients = len(set(ids))
    if patients < 2:  # Some anonymisers give everybody one id.
        return sketched
    rivals = [sketched.group, *sketched.split_rules, *in_paths(sketched.examples, sketched.labels)]
    if any(rivals) and patients == len(ids):  # Others give each scan its own.
        return sketched
    if sketched.group and _in_one_folder_each(sketched, ids):
        return sketched
    is_complete = len(ids) == len(sketched.examples)
    by_header = SplitRule(
        "group", "patient", {"select": {"meta": "PatientID"}}, is_sure=is_complete
    )
    return replace(sketched, split_rules=[*sketched.split_rules, by_header])


def _in_one_folder_each(sketched: Sketch, ids: list[str]) -> bool:
    """Whether grouping by the subjects' folders keeps each patient together already."""
    root = common_folder(sketched.examples)
    folders = [file.name.removeprefix(root).split("/")[0] for file in sketched.examples]
    return len(ids) == len(folders) and len({*zip(ids, folders, strict=True)}) == len({*ids})


def _problems(format: dict[str, Any], series: list[Input]) -> list[str]:
    problems: list[str] = []
    # The build asks about these two, in a recipe where the answer can be written down.
    reader = _volume_format(format | {"allow_tilt": True, "nodata": "keep"})
    for _ in each_valid(series, reader.load, problems):
        pass
    return problems


def _kind(header: VolumeHeader) -> tuple[object, ...]:
    lengths = zip(header.axes, header.shape, strict=True)
    return tuple((axis, length) if axis == "channel" else axis for axis, length in lengths)


def _volume_format(options: Mapping[str, Any]) -> VolumeFormat:
    format = make_format(options)
    assert isinstance(format, VolumeFormat)
    return format


def _volume_sources(
    survey: Survey, scans: _Volumes, masks: _Volumes | None, reason: str, work: Workspace
) -> Sketch:
    """`reason` says why the scans have their format."""
    headers = scans.headers | (masks.headers if masks else {})
    orientations = {each.orientation for each in headers.values()}
    # A lone slice, such as an X-ray, has to keep its height and width.
    can_turn = None not in orientations and all(h.shape[0] > 1 for h in scans.headers.values())
    turned = {"orientation": "RAS"} if can_turn and len(orientations) > 1 else {}
    reason += ". The volumes lie in different ways, so all are turned to one" * bool(turned)

    def format_of(volumes: _Volumes) -> Any:
        options = volumes.format | turned
        return options if len(options) > 1 else options["name"]

    def shape_of(files: Sequence[Input]) -> dict[str, Any]:
        return _shape([headers[file] for file in files], bool(turned))

    (_, files), *others = _by_kind_of_scan(list(scans.headers)).items()
    of_scans = survey.with_data(scans.format["name"], files)
    reading = {"format": Guess(format_of(scans), reason), "sources": {"features": shape_of(files)}}
    sketched = example_sources(of_scans, work, lambda _: reading, of_subjects=True)
    recipe, used, problems = sketched.recipe, list(sketched.used), dict[Input, str]()
    followers = {source_name(name, {"features", "targets", "masks"}): f for name, f in others}
    followers |= {"masks": list(masks.headers)} if masks else {}
    kept = set(sketched.examples)
    splits = {split: [f for f in files if f in kept] for split, files in of_scans.splits.items()}
    for name, candidates in followers.items():
        partner_of = paired(all_files(splits), candidates)
        by_split = partners_by_split(splits, partner_of)
        faults = {
            scan: fault
            for scan in all_files({split: splits[split] for split in by_split})
            if (fault := _fault(scan, partner_of.get(scan), name, headers, bool(turned)))
        }
        if faults.keys() >= partner_of.keys():
            continue
        source = {
            "from": Guess(from_of(by_split, survey.files), "each goes with the scan of its name"),
            "format": format_of(masks if masks and name == "masks" else scans),
            "follows": "features",
        }
        if name == "masks":
            source["kind"] = "mask"
            if classes := class_list(survey.files, work):
                source |= classes.keys
                used.append(classes.file)
        recipe["sources"][name] = source | shape_of(all_files(by_split))
        used += all_files(by_split)
        problems |= faults
    usable = [file for file in sketched.examples if file not in problems]
    return replace(
        sketched,
        recipe=recipe | skipping(list(problems.values())),
        used=used,
        rows_to_split=len(usable) * (WHOLE in splits),
        examples=usable,
    )


def _by_kind_of_scan(files: list[Input]) -> dict[str, list[Input]]:
    """Where each case has `a_t1.nii` and `a_t2.nii`, the files of `t1` and those of `t2`."""
    kinds, cases = defaultdict(list), defaultdict(set)
    for file in files:
        case, _, kind = stem(file).rpartition("_")
        kinds[kind].append(file)
        cases[kind].add((folder_of(file), case))
    first = next(iter(cases.values()))
    # `cat/1.nii` and `cat/2.nii` are two cases. nnU-Net numbers a case's channels from 0000.
    are_names = all(re.fullmatch(r"000\d|[A-Za-z]+\d?[A-Za-z]*", kind) for kind in kinds)
    is_complete = len(first) > 1 and all(each == first for each in cases.values())
    if not (are_names and is_complete and len(kinds) <= _MOST_CHANNELS):
        return {"": files}
    return {f"channel_{int(k)}" if k.isdigit() else k: scans for k, scans in kinds.items()}


def _fault(
    scan: Input,
    partner: Input | None,
    source: str,
    headers: Mapping[Input, VolumeHeader],
    turned: bool,
) -> str | None:
    if partner is None:
        return f"{scan.name} has no partner in '{source}'"
    ours, theirs = (_stored_shape(headers[file], turned) for file in (scan, partner))
    if source == "masks" and ours[: len(theirs)] != theirs[: len(ours)]:
        return f"{partner.name} has another size than its scan"
    return None


def _stored_shape(header: VolumeHeader, turned: bool) -> tuple[int, ...]:
    if not (turned and header.orientation):
        return header.shape
    order = ["RLAPSI".index(letter) // 2 for letter in header.orientation]
    return (*(header.shape[order.index(axis)] for axis in range(3)), *header.shape[3:])


def _shape(headers: Sequence[VolumeHeader], turned: bool) -> dict[str, Any]:
    lengths = [set(axis) for axis in zip(*(_stored_shape(h, turned) for h in headers), strict=True)]
    shape = [axis.pop() if len(axis) == 1 else None for axis in lengths]
    if None not in shape:
        return {}
    advice = "For one size, put a `resize` or `patches` step on `features`, and remove `shape`"
    return {"shape": Guess(shape, "each volume keeps its own size", advice)}
