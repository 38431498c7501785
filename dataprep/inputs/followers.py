"""Reads the sources that follow another's files: a row for each of those, found by its name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from dataprep import formats
from dataprep.errors import DataprepError, about, listing, warn
from dataprep.formats import Input, Want
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.inputs.annotated import read_annotations, sharing_files
from dataprep.inputs.gaps import with_gaps
from dataprep.inputs.partners import partners_of_files
from dataprep.inputs.read import Parts, read_parts
from dataprep.inputs.slots import UNCAST, Slot
from dataprep.recipe import Recipe
from dataprep.recipe.sources import FormatChoice, SourceSpec
from dataprep.table import Column, Workspace

_FILES = "{}/files"  # No source has a slash in its name.


def as_masks(recipe: Recipe, slot: Slot) -> Slot:
    """The image files of a `kind: mask` are decoded to labels, or to the colours of those."""
    source, format = _source_of(recipe, slot), slot.reading.format
    if source is None or source.kind != "mask" or format is None or format.name.lower() != "image":
        return slot
    options = {"mode": source.image_mode} | (format.model_extra or {})
    chosen = FormatChoice(name=format.name, **options)
    return replace(slot, reading=slot.reading.model_copy(update={"format": chosen}))


def read_with_followers(recipe: Recipe, slots: list[Slot], work: Workspace) -> Parts:
    by_key = {(slot.part, slot.source): slot for slot in slots}
    leaders = {key: _leader_of(recipe, slot, by_key) for key, slot in by_key.items()}
    names = {(s.part, s.source): _names_slot(s) for s in leaders.values() if s is not None}
    ordinary = [slot for key, slot in by_key.items() if leaders[key] is None]
    parts = read_parts([*ordinary, *names.values()], work)

    def files_of(leader: Slot) -> list[Input]:
        """In the order of its rows, which pairing it with other sources may have changed."""
        column = parts[leader.part][_FILES.format(leader.source)]
        by_name = {file.name: file for file in leader.files}
        return [by_name[name] for block in column.blocks() for name in block]

    # All that is read alike is read together, so that classes and types agree between splits.
    together = defaultdict(list)
    for key, slot in by_key.items():
        if (leader := leaders[key]) is not None:
            annotations = isinstance(slot.format, AnnotationFormat)
            alike = leader.source, slot.reading.format, None if annotations else slot.source
            origin = _origin(recipe, slot) if annotations else None
            together[repr((alike, origin))].append((slot, leader))
    for pairs in together.values():
        own, (first, leader) = [slot for slot, _ in pairs], pairs[0]
        led = {slot.part: files_of(each) for slot, each in pairs}
        with about(f"source '{first.source.rpartition('/')[2]}'"):
            if isinstance(format := first.format, AnnotationFormat):
                images = {part: parts[part][leader.source] for part in led}
                found = read_annotations(format, own, led, images, work)
            else:
                found = _read_files(own, led, work)
        for (part, name), column in found.items():
            parts[part][name] = column
    return parts


def _source_of(recipe: Recipe, slot: Slot) -> SourceSpec | None:
    return recipe.sources.get(slot.source.removeprefix(UNCAST.format("")))


def _origin(recipe: Recipe, slot: Slot) -> object:
    source = _source_of(recipe, slot)
    return source and source.from_


def _leader_of(recipe: Recipe, slot: Slot, slots: Mapping[tuple[str, str], Slot]) -> Slot | None:
    """The slot whose files this one's are found by. None if rows pair as any sources' do."""
    source = _source_of(recipe, slot)
    if source is None or source.follows is None or slot.reading.join:
        return None
    leader = slots.get((slot.part, source.follows))
    if leader is None or leader.reading.join or not formats.one_example(leader.format):
        if isinstance(slot.format, AnnotationFormat):
            raise DataprepError(
                f"source '{slot.source}': annotations are paired with files by name, but the "
                f"examples of '{source.follows}' are not a file each"
            )
        return None
    if isinstance(slot.format, AnnotationFormat):
        return leader
    return leader if formats.one_example(slot.format) and slot.files != leader.files else None


def _names_slot(leader: Slot) -> Slot:
    name = _FILES.format(leader.source)
    return replace(leader, source=name, wants={name: Want(origin="file")})


def _read_files(
    slots: list[Slot], led: Mapping[str, list[Input]], work: Workspace
) -> dict[tuple[str, str], Column]:
    """One source with a file for each example, in each of its parts."""
    found: dict[str, list[Input | None]] = {}
    for sharing in sharing_files(slots):
        files = sharing[0].files
        leading = [file for slot in sharing for file in led[slot.part]]
        places = partners_of_files([f.name for f in leading], [f.name for f in files])
        taken = set(places)
        if strays := [file.name for at, file in enumerate(files) if at not in taken]:
            problem = f"there is no file to follow with the name of {listing(strays, most=3)}"
            work.reject(problem)
            warn(f"left out {len(strays):,} files, since {problem}")
        remaining = (None if at is None else files[at] for at in places)
        found |= {slot.part: [next(remaining) for _ in led[slot.part]] for slot in sharing}
    present = [[file for file in found[slot.part] if file] for slot in slots]
    tables = formats.read_together(slots[0].format, present, slots[0].wants, work)
    columns = {}
    for slot, table in zip(slots, tables, strict=True):
        column, own = table[slot.source], found[slot.part]
        missing = {
            row: f"{file.name}: no file of its name is beside {slot.files[0].name}"
            for row, file in enumerate(led[slot.part])
            if own[row] is None
        }
        columns[slot.part, slot.source] = with_gaps(column, missing, work.reject)
    return columns
