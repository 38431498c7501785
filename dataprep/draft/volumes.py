"""What the drafts of NIfTI, DICOM and TIFF share: volumes, their masks and their sizes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.examples import example_sources
from dataprep.draft.masks import class_list, paired, partners_by_split
from dataprep.draft.paths import folder_of, from_of
from dataprep.draft.survey import Sketch, Survey, joined, make_format, source_name, stem
from dataprep.draft.text import Guess, skipping
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.each_file import each_valid
from dataprep.formats.volumes.format import VolumeFormat, VolumeHeader
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_MOST_CHANNELS = 8


@dataclass(frozen=True)
class Volumes:
    """Examples of one format, with the same axes."""

    format: dict[str, Any]
    headers: dict[Input, VolumeHeader]

    @classmethod
    def of(cls, format: dict[str, Any], files: Sequence[Input]) -> "Volumes":
        """Those of the files that can be opened, and have the commonest axes."""
        reader, problems = volume_format(format), list[str]()
        seen = dict(each_valid(files, lambda file: (file, reader.header(file)), problems))
        if not seen:
            raise DataprepError(problems[0])
        ((common, _),) = Counter(map(_kind, seen.values())).most_common(1)
        return cls(format, {file: each for file, each in seen.items() if _kind(each) == common})


def _kind(header: VolumeHeader) -> tuple[object, ...]:
    lengths = zip(header.axes, header.shape, strict=True)
    return tuple((axis, length) if axis == "channel" else axis for axis, length in lengths)


def volume_format(options: Mapping[str, Any]) -> VolumeFormat:
    format = make_format(options)
    assert isinstance(format, VolumeFormat)
    return format


def volume_sources(
    found: Survey, scans: Volumes, masks: Volumes | None, reason: str, work: Workspace
) -> Sketch:
    """`reason` says why the scans have their format."""
    headers = scans.headers | (masks.headers if masks else {})
    orientations = {each.orientation for each in headers.values()}
    # A lone slice, such as an X-ray, has to keep its height and width.
    can_turn = None not in orientations and all(h.shape[0] > 1 for h in scans.headers.values())
    turned = {"orientation": "RAS"} if can_turn and len(orientations) > 1 else {}
    reason += ". The volumes lie in different ways, so all are turned to one" * bool(turned)

    def format_of(volumes: Volumes) -> Any:
        options = volumes.format | turned
        return options if len(options) > 1 else options["name"]

    def shape_of(files: Sequence[Input]) -> dict[str, Any]:
        return _shape([headers[file] for file in files], bool(turned))

    (_, files), *others = _by_kind_of_scan(list(scans.headers)).items()
    own = found.about(scans.format["name"], files)
    reading = {"format": Guess(format_of(scans), reason), "sources": {"features": shape_of(files)}}
    drafted = example_sources(own, work, lambda _: reading, of_subjects=True)
    recipe, used, problems = drafted.recipe, list(drafted.used), dict[Input, str]()
    followers = {source_name(name, {"features", "targets", "masks"}): f for name, f in others}
    followers |= {"masks": list(masks.headers)} if masks else {}
    kept = set(drafted.examples)
    splits = {split: [f for f in files if f in kept] for split, files in own.splits.items()}
    for name, candidates in followers.items():
        partner_of = paired(joined(splits), candidates)
        by_split = partners_by_split(splits, partner_of)
        faults = {
            scan: fault
            for scan in joined({split: splits[split] for split in by_split})
            if (fault := _fault(scan, partner_of.get(scan), name, headers, bool(turned)))
        }
        if faults.keys() >= partner_of.keys():
            continue
        source = {
            "from": Guess(from_of(by_split, found.files), "each goes with the scan of its name"),
            "format": format_of(masks if masks and name == "masks" else scans),
            "follows": "features",
        }
        if name == "masks":
            source["kind"] = "mask"
            if classes := class_list(found.files, work):
                source |= classes.keys
                used.append(classes.file)
        recipe["sources"][name] = source | shape_of(joined(by_split))
        used += joined(by_split)
        problems |= faults
    usable = [file for file in drafted.examples if file not in problems]
    return replace(
        drafted,
        recipe=recipe | skipping(list(problems.values())),
        used=used,
        undivided=len(usable) * (WHOLE in splits),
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
    is_complete = len(first) > 1 and all(own == first for own in cases.values())
    if not (are_names and is_complete and len(kinds) <= _MOST_CHANNELS):
        return {"": files}
    return {f"channel_{int(k)}" if k.isdigit() else k: own for k, own in kinds.items()}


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
