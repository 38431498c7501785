"""What the drafts of COCO, VOC and YOLO share: images, and the boxes that follow them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dataprep.draft.images import Headers, image_recipe, look_at
from dataprep.draft.masks import examples_and_masks, paired, partners_by_split
from dataprep.draft.paths import folder_of, from_of
from dataprep.draft.survey import Sketch, Survey, common_folder, joined, make_format, split_named
from dataprep.draft.text import Guess, skipping, spelled
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations
from dataprep.formats.annotations.placing import AnnotatedImages, place
from dataprep.formats.contract import AmbiguousError
from dataprep.inputs.annotated import entries_of
from dataprep.recipe.model import WHOLE

Files = Mapping[str, list[Input]]
"""By split."""


def annotation_format(options: Mapping[str, Any]) -> AnnotationFormat:
    format = make_format(options)
    assert isinstance(format, AnnotationFormat)
    return format


def file_for_each_image(found: Survey, files: Sequence[Input]) -> tuple[Files, Files] | None:
    """The images and their files of annotations. None if no file is named as an image is."""
    images, _ = examples_and_masks(found.by_format["image"])
    shared = set(map(_bare, images)) & set(map(_bare, files))
    if not shared:
        return None
    folders = {folder_of(file) for file in (*images, *files) if _bare(file) in shared}
    files = [file for file in files if folder_of(file) in folders]
    root = common_folder([*images, *files])

    def split_of(file: Input) -> str | None:
        return split_named(folder_of(file).removeprefix(root))

    # A test set may have no annotations.
    images = [file for file in images if folder_of(file) in folders or split_of(file) == "test"]
    splits = found.about("image", images).splits
    by_split = {split: [file for file in files if split_of(file) == split] for split in splits}
    if not any(by_split.values()):
        by_split = dict.fromkeys(splits, files)
    return splits, {
        split: own
        for split, own in by_split.items()
        if not set(map(_bare, own)).isdisjoint(map(_bare, splits[split]))
    }


def _bare(file: Input) -> str:
    return file.name.rpartition("/")[2].rpartition(".")[0]


def box_sources(
    found: Survey, images: Files, files: Files, format: Guess, parsed: Mapping[str, Annotations]
) -> Sketch | None:
    """`parsed` is what `format` makes of each split's `files`. None if no image is usable, or if
    far more of them have masks."""
    used = joined(images)
    seen = look_at(used)
    problems: dict[Input, str] = {}
    try:
        for split, annotations in parsed.items():
            problems |= _problems(annotation_format(format.value), annotations, images[split], seen)
    except AmbiguousError as error:
        format = Guess(format.value | error.likely, format.reason, str(error))
        return box_sources(found, images, files, format, parsed_by_split(format.value, files))
    boxed = sum(len(images[split]) for split in parsed) - len(problems)
    mask_of = paired(used, examples_and_masks(found.by_format["image"])[1])
    if not boxed or (found.format == "image" and len(mask_of) > 2 * boxed):
        return None
    recipe = {"from": from_of(images, found.files), **image_recipe(seen, len(used), True)}
    paths = from_of(files, found.files)
    if format.value["name"] == "coco" and WHOLE in files:
        paths = files[WHOLE][0].name
    value = format.value if len(format.value) > 1 else format.value["name"]
    reading = {"from": paths, "format": value, "follows": "features"}
    recipe["sources"] |= {
        "boxes": reading
        | {"format": Guess(value, format.reason, format.advice), "select": "boxes"},
        "labels": reading | {"select": "labels"},
    }
    recipe["sources"] = _offering_masks(recipe["sources"], found, images, mask_of)
    usable = [file for file in used if file not in problems]
    return Sketch(
        recipe | skipping(list(problems.values())),
        [*used, *joined(files)],
        len(usable) * (WHOLE in images),
        examples=usable,
    )


def _problems(
    format: AnnotationFormat, annotations: Annotations, images: list[Input], seen: Headers
) -> dict[Input, str]:
    """The bad examples that a build would meet."""
    names = [file.name for file in images]
    headers = [seen.get(file) for file in images]
    frames = [(h.orientation, h.height, h.width) if h else (1, 0, 0) for h in headers]
    unreadable = {at: f"{names[at]} cannot be read" for at, h in enumerate(headers) if h is None}
    entries = entries_of(annotations, set(annotations.files), names, format)
    looked_at = AnnotatedImages(names, np.array(frames), unreadable)
    placed = place(format, annotations, entries, looked_at, {"": Want("boxes")})
    return {images[row]: problem for row, problem in sorted(placed.problems.items())}


def _offering_masks(
    sources: dict[str, Any], found: Survey, images: Files, mask_of: Mapping[Input, Input]
) -> Any:
    """In PASCAL VOC only some of the images have masks, so taking those would drop the others."""
    if not mask_of:
        return sources
    paths = from_of(partners_by_split(images, mask_of), found.files)
    source = spelled({"from": paths, "format": "image", "kind": "mask", "follows": "features"})
    advice = f"For the masks that {len(mask_of):,} images have, add the source `masks: {source}`"
    advice += " and `on_error: skip`" * (len(mask_of) < len(joined(images)))
    return Guess(sources, "the boxes are wanted, and not the masks", advice)


def parsed_by_split(format: Mapping[str, Any], files: Files) -> dict[str, Annotations]:
    """Empty if the files are not of this format."""
    with suppress(DataprepError):
        return {split: annotation_format(format).parse(own, False) for split, own in files.items()}
    return {}
