"""Reads annotations for the images that they follow."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats import Input
from dataprep.formats.annotations.columns import columns_of
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations
from dataprep.formats.annotations.placing import NO_ENTRY, AnnotatedImages, place
from dataprep.formats.contract import AmbiguousError
from dataprep.inputs.names import NameIndex, in_different_splits
from dataprep.inputs.partners import partners_of_files
from dataprep.inputs.plan import Read
from dataprep.progress import note, progress
from dataprep.steps.geometry.frames import frames
from dataprep.table import Array, Column, Workspace
from dataprep.table.blocks import apart_from_bad

_MOST_STRAYS = 0.1
"""Above this share of unpaired images and of unpaired label files, their names must be at odds."""


def grouped_by_paths(reads: Sequence[Read]) -> list[list[Read]]:
    """One read for each input. Inputs whose annotations are in the same files form a group."""
    groups = defaultdict(list)
    for read in {read.input.name: read for read in reads}.values():
        groups[read.input.paths].append(read)
    return list(groups.values())


def read_annotations(
    format: AnnotationFormat,
    reads: Sequence[Read],
    files: Mapping[str, list[Input]],
    images: Mapping[str, Column],
    work: Workspace,
) -> dict[Read, Column]:
    """A column for each read. `files` and `images` are those of the followed source, by input."""
    groups = grouped_by_paths(reads)
    wants = {read.name: read.want for read in reads}
    # A file of class names has to stay the last, so each file counts where it is last named.
    all_files = [file for group in groups for file in group[0].files]
    annotations = format.load(list(dict.fromkeys(reversed(all_files)))[::-1], wants)
    parts = [read.input.name for group in groups for read in group]
    entries = [
        entries_of(
            annotations,
            set(group[0].files),
            [f.name for s in group for f in files[s.input.name]],
            format,
        )
        for group in groups
    ]
    headers = _image_headers(
        [images[part] for part in parts], [f.name for p in parts for f in files[p]]
    )
    table = columns_of(
        place(format, annotations, np.concatenate(entries), headers, wants), wants, work
    )
    starts = dict(
        zip(parts, np.cumsum([0, *(len(files[p]) for p in parts)]).tolist(), strict=False)
    )
    return {
        s: table[s.name].pick(
            range(starts[s.input.name], starts[s.input.name] + len(files[s.input.name]))
        )
        for s in reads
    }


def entries_of(
    annotations: Annotations, within: set[Input], images: list[str], format: AnnotationFormat
) -> Array:
    """For each image, the number of its entry in the annotation files `within`, or `NO_ENTRY`."""
    candidates = [entry for entry, file in enumerate(annotations.files) if file in within]
    if annotations.image_names is None:
        places = partners_of_files(
            images, [annotations.origin(e) for e in candidates], exactly=format.optional
        )
        entries = [NO_ENTRY if at is None else candidates[at] for at in places]
    else:
        entries = _named(annotations, candidates, images, format.trusts_names)
    if format.optional:
        entries = _with_other_letter_case(annotations, candidates, images, entries)
    used = set(entries) - {NO_ENTRY}
    absent = [annotations.origin(entry) for entry in candidates if entry not in used]
    if not used:
        example = f", such as {absent[0]}," if absent else ""
        raise DataprepError(f"no annotations{example} are of any image, such as {images[0]}")
    unlabelled = [image for image, entry in zip(images, entries, strict=True) if entry == NO_ENTRY]
    if format.optional and unlabelled:
        _require_one_image_each(unlabelled, absent)
        if absent and not format.trusts_names:
            _require_unrelated(unlabelled, len(images), absent, len(candidates))
        note(f"{len(unlabelled):,} of {len(images):,} images have no file of labels, so no objects")
    if absent:
        warn(
            f"left out the annotations of {len(absent):,} of {len(candidates):,} images, which "
            f"are not among the files: {listing(absent, most=3)}"
        )
    return np.array(entries, np.int64)


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0].casefold()


def _with_other_letter_case(
    annotations: Annotations, candidates: list[int], images: list[str], entries: list[int]
) -> list[int]:
    """Pair the remaining images and label files whose names differ only in letter case."""
    unused = [(_stem(annotations.origin(entry)), entry) for entry in set(candidates) - set(entries)]
    lacking = Counter(_stem(name) for name, e in zip(images, entries, strict=True) if e == NO_ENTRY)
    counts = Counter(stem for stem, _ in unused)
    by_stem = {stem: entry for stem, entry in unused if counts[stem] == lacking[stem] == 1}
    return [
        by_stem.get(_stem(name), entry) if entry == NO_ENTRY else entry
        for name, entry in zip(images, entries, strict=True)
    ]


def _require_one_image_each(images: list[str], files: list[str]) -> None:
    """Stop if an unpaired label file has the name of two images, as of `a.jpg` and `a.png`."""
    by_stem, firsts = {_stem(file): file for file in files}, dict[str, str]()
    for image in (image for image in images if _stem(image) in by_stem):
        if (first := firsts.setdefault(posixpath.splitext(image)[0], image)) != image:
            raise DataprepError(
                f"{by_stem[_stem(image)]} could mean {first} or {image}. Remove the image that "
                "it does not describe."
            )


def _require_unrelated(images: list[str], of_images: int, files: list[str], of_files: int) -> None:
    """Stop if the unpaired label files may belong to the unpaired images, which would otherwise be
    stored as having no objects."""

    def key(name: str) -> tuple[object, ...]:
        return tuple(map(int, re.findall(r"\d+", _stem(name)))) or (_stem(name).partition(".")[0],)

    by_key = {key(file): file for file in files}
    alike = next(((image, by_key[key(image)]) for image in images if key(image) in by_key), None)
    if alike or min(len(images) / of_images, len(files) / of_files) > _MOST_STRAYS:
        image, file = alike or (images[0], files[0])
        raise AmbiguousError(
            f"{len(images):,} images have no file of labels, such as {image}, while {len(files):,} "
            f"files have no image, such as {file}. If they belong together, give them the same "
            "names. If those images have no objects, set the format's `backgrounds: true`.",
            {"backgrounds": True},
        )


def _named(
    annotations: Annotations, candidates: list[int], images: list[str], allow_moved: bool
) -> list[int]:
    """Each image's entry, by the image names that the annotations state.

    The annotation files nearest to an image's folder are searched first, because labelling tools
    give the same image names to different tasks.
    """
    by_folder = defaultdict(list)
    for entry in candidates:
        by_folder[posixpath.dirname(annotations.files[entry].name)].append(entry)

    @cache
    def index_of(folders: tuple[str, ...]) -> NameIndex:
        names = annotations.image_names or []
        return NameIndex((entry, names[entry]) for each in folders for entry in by_folder[each])

    @cache
    def nearest_to(folder: str) -> tuple[str, ...]:
        parts = folder.split("/")
        shared = {f: len(posixpath.commonprefix([parts, f.split("/")])) for f in by_folder}
        most = max(shared.values(), default=0)
        return tuple(each for each, depth in shared.items() if depth == most)

    entries, owners = [], dict[int, str]()
    nearby = [index_of(nearest_to(posixpath.dirname(image))).find_file(image) for image in images]
    taken = {mention.row for mention in nearby if mention}
    for image, mention in zip(images, nearby, strict=True):
        if mention is None:
            mention = index_of(tuple(by_folder)).find_file(image)
            if mention is None or mention.row in taken:
                entries.append(NO_ENTRY)
                continue
        origin = annotations.origin(mention.row)
        written = (annotations.image_names or [])[mention.row]
        if not allow_moved and mention.likeness == "moved" and in_different_splits(written, image):
            raise AmbiguousError(
                f"{origin} lies in another split than {image}, so it may be another image. If the "
                "folder was only renamed, set the format's `moved: true`.",
                {"moved": True},
            )
        if mention.rival is not None:
            raise DataprepError(
                f"{image} is listed twice: {origin}, and {annotations.origin(mention.rival)}. "
                "Remove one of the two entries, and its objects."
            )
        if (owner := owners.setdefault(mention.row, image)) != image:
            raise DataprepError(
                f"{origin} could mean {owner} or {image}. Give each split its own images and "
                "annotation files in `from`, or put the folders in the annotations' file names."
            )
        entries.append(mention.row)
    return entries


def _image_headers(columns: Sequence[Column], names: list[str]) -> AnnotatedImages:
    """The images' headers. A source of names or bytes has none, and stated sizes are trusted."""
    if len(columns[0].field.shape) < 2:
        return AnnotatedImages(names, None, {})
    blocks: list[Array] = []
    problems: dict[int, str] = {}
    start = 0
    with progress("measuring images", len(names)) as advance:
        for column in map(frames, columns):
            for block in column.blocks():
                block, reasons = apart_from_bad(block, column.field)
                problems |= {start + row: why for row, why in reasons.items()}
                blocks.append(block[:, :3])
                start += len(block)
                advance(len(block))
    return AnnotatedImages(names, np.concatenate(blocks), problems)
