"""Reads annotations for the images that they follow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats import Input
from dataprep.formats.annotations.columns import columns_of
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations
from dataprep.formats.annotations.placing import NO_ENTRY, Images, place
from dataprep.inputs.names import NameIndex
from dataprep.inputs.partners import partners_of_files
from dataprep.inputs.slots import Slot
from dataprep.progress import progress
from dataprep.steps.geometry.frames import frames
from dataprep.table import Array, Column, Workspace
from dataprep.table.blocks import apart_from_bad


def sharing_files(slots: Sequence[Slot]) -> list[list[Slot]]:
    """One slot for each part, grouped where several parts look in the same files."""
    groups = defaultdict(list)
    for slot in {slot.part: slot for slot in slots}.values():
        groups[repr(slot.reading.from_)].append(slot)
    return list(groups.values())


def read_annotations(
    format: AnnotationFormat,
    slots: Sequence[Slot],
    files: Mapping[str, list[Input]],
    images: Mapping[str, Column],
    work: Workspace,
) -> dict[tuple[str, str], Column]:
    """A column for each slot. `files` and `images` are those of the followed source, by part."""
    groups = sharing_files(slots)
    wants = {name: want for slot in slots for name, want in slot.wants.items()}
    # A file of class names has to stay the last, so each file counts where it is last named.
    every = [file for group in groups for file in group[0].files]
    found = format.load(list(dict.fromkeys(reversed(every)))[::-1], wants)
    parts = [slot.part for group in groups for slot in group]
    entries = [
        entries_of(
            found, set(group[0].files), [f.name for s in group for f in files[s.part]], format
        )
        for group in groups
    ]
    seen = _look_at([images[part] for part in parts], [f.name for p in parts for f in files[p]])
    table = columns_of(place(format, found, np.concatenate(entries), seen, wants), wants, work)
    starts = dict(
        zip(parts, np.cumsum([0, *(len(files[p]) for p in parts)]).tolist(), strict=False)
    )
    return {
        (s.part, s.source): table[s.source].pick(
            range(starts[s.part], starts[s.part] + len(files[s.part]))
        )
        for s in slots
    }


def entries_of(
    found: Annotations, within: set[Input], images: list[str], format: AnnotationFormat
) -> Array:
    """For each image, its entry among those of these files."""
    own = [entry for entry, file in enumerate(found.files) if file in within]
    if found.image_names is None:
        places = partners_of_files(images, [found.where(e) for e in own], exactly=format.optional)
        entries = [NO_ENTRY if at is None else own[at] for at in places]
    else:
        entries = _named(found, NameIndex((e, found.image_names[e]) for e in own), images)
    used = set(entries) - {NO_ENTRY}
    absent = [found.where(entry) for entry in own if entry not in used]
    if not used:
        example = f", such as {absent[0]}," if absent else ""
        raise DataprepError(f"no annotations{example} are of any image, such as {images[0]}")
    if absent:
        warn(
            f"left out the annotations of {len(absent):,} of {len(own):,} images, which are not "
            f"among the files: {listing(absent, most=3)}"
        )
    return np.array(entries, np.int64)


def _named(found: Annotations, index: NameIndex, images: list[str]) -> list[int]:
    entries, owners = [], dict[int, str]()
    for image in images:
        if (mention := index.find_file(image)) is None:
            entries.append(NO_ENTRY)
            continue
        where = found.where(mention.row)
        if mention.rival is not None:
            raise DataprepError(
                f"{image} is listed twice: {where}, and {found.where(mention.rival)}"
            )
        if (owner := owners.setdefault(mention.row, image)) != image:
            raise DataprepError(
                f"{where} could mean {owner} or {image}. Give each split its own `from`."
            )
        entries.append(mention.row)
    return entries


def _look_at(columns: Sequence[Column], names: list[str]) -> Images:
    """The images' headers. A source of names or bytes has none, and stated sizes are trusted."""
    if len(columns[0].field.shape) < 2:
        return Images(names, None, {})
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
    return Images(names, np.concatenate(blocks), problems)
