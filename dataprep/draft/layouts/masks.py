"""Images with their masks, whose folders are not classes."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from dataprep.draft.examples import without_strays
from dataprep.draft.masks import (
    ClassList,
    are_black_and_white,
    class_list,
    colour_keys,
    examples_and_mask_folders,
    grey_keys,
    grey_labels,
    has_few_colours,
    paired,
    partners_by_split,
)
from dataprep.draft.media import AXES, CHANNELS_FIRST, Headers, image_headers, image_recipe
from dataprep.draft.names import common_folder, folder_of, grouped, stem
from dataprep.draft.path_labels import folder_classes
from dataprep.draft.paths import from_of
from dataprep.draft.survey import Sketch, Survey, all_files, even_sample
from dataprep.draft.text import FEW_BAD, Guess, skipping
from dataprep.errors import listing
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_IMAGE_FOLDER = re.compile(r"(?i)(^|/)(images?|imgs?|photos|JPEGImages|leftImg8bit)/")
_MOST_LABELS = 32
_MOST_FOLDERS = 8
_SAMPLES = 10


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "image":
        return None
    images, mask_folders = examples_and_mask_folders(survey.by_format["image"])
    masks = next(iter(mask_folders.values()), [])
    if is_by_content := not masks:
        masks = _unnamed_masks(images, survey, work)
        folders = set(map(folder_of, masks))
        images = [image for image in images if folder_of(image) not in folders]
    if not images or not masks:
        return None
    images = without_strays(images, common_folder(images))
    root = common_folder(survey.by_format["image"])
    in_image_folders = [f for f in images if _IMAGE_FOLDER.search(f.name.removeprefix(root))]
    if not (mask_of := paired(images, masks)) or 0 < len(images) - len(in_image_folders) <= FEW_BAD:
        # A further folder, as of borders, gives each mask two images of its name. A few are strays.
        images = in_image_folders or images
        mask_of = paired(images, masks)
    labels = grey_labels(list(mask_of.values()), work)
    are_twins = all(
        stem(image) == stem(mask) and folder_of(image) == folder_of(mask)
        for image, mask in mask_of.items()
    )
    if not (mask_of and (are_twins or is_by_content)) and not all(
        _IMAGE_FOLDER.search(file.name.removeprefix(root)) for file in images
    ):
        # `mask` and `face` may be two classes, and number their photographs alike.
        few = max(map(len, labels)) <= _MOST_LABELS if labels else has_few_colours(masks, work)
        if len(mask_of) < len(masks) / 2 or not (few or are_black_and_white(masks, work)):
            return None

    if len(rivals := {name: f for name, f in mask_folders.items() if paired(images, f)}) > 1:
        question = "Several folders hold masks. Which are the labels?"
        masks = survey.choices.choose_files("mask_folder", question, rivals)
        mask_of = paired(images, masks)
        labels = grey_labels(list(mask_of.values()), work)
    mask_of = _without_partial(mask_of, masks, survey)
    splits = survey.with_data("image", images).splits
    masks_by_split = partners_by_split(splits, mask_of)
    images, masks = all_files(splits), all_files(masks_by_split)
    seen = image_headers(images)
    headers = seen | (image_headers(masks) if masks else {})
    problems = {
        image: problem
        for image in all_files({split: splits[split] for split in masks_by_split})
        if (problem := _problem(image, mask_of.get(image), headers))
    }
    usable = [image for image in images if image not in problems]
    has_pairs = any(image in mask_of for image in usable)
    if has_pairs:  # A folder without one usable image, such as one of charts, holds no examples.
        folders = set(map(folder_of, usable))
        splits = {s: [f for f in splits[s] if folder_of(f) in folders] or splits[s] for s in splits}
        images = all_files(splits)
        problems = {image: problems[image] for image in images if image in problems}
    kept = usable if has_pairs else images
    recipe = image_recipe({image: seen[image] for image in kept if image in seen}, len(kept))
    recipe = {"from": from_of(splits, survey.files), **recipe}
    if not has_pairs:
        first = next(iter(mask_of), images[0])
        reason = f"the masks are left out, since {_problem(first, mask_of.get(first), headers)}"
        recipe["from"] = Guess(recipe["from"], reason)
        return Sketch(recipe, images, len(splits.get(WHOLE, ())), examples=images)
    classes = class_list(survey.files, work)
    # A palette image has the mode RGB.
    is_mixed = len({headers[mask].mode for mask in masks if mask in headers}) > 1
    keys = _labelling(masks, labels, classes, is_mixed, work)
    used = [*images, *masks, *([classes.file] if classes and "classes" in keys else [])]
    recipe["sources"]["masks"] = {
        "from": Guess(
            from_of(masks_by_split, survey.files),
            "each of these is the mask of the image with its name",
        ),
        "follows": "features",
        **keys,
    }
    if any(_turn_is_unclear(image, mask_of.get(image), headers) for image in usable):
        reason = "some images have an EXIF orientation, and most tools show them upright"
        advice = "Write false if the masks were drawn on the pixels as they are stored"
        recipe["sources"]["masks"]["upright"] = Guess(True, reason, advice)
    recipe |= skipping(list(problems.values()))
    labels_of_usable = []
    by_folder = folder_classes(survey.with_data("image", images))
    if by_folder and len(set(map(folder_of, usable))) > 1:
        recipe["sources"]["targets"] = {"select": by_folder.select, "classes": "auto"}
        labels_of_usable = by_folder.of(usable)
    rows = len(usable) * (WHOLE in splits)
    return Sketch(
        recipe, used, rows, "targets" in recipe["sources"], examples=usable, labels=labels_of_usable
    )


def _unnamed_masks(images: Sequence[Input], survey: Survey, work: Workspace) -> list[Input]:
    """Drawings in a folder whose name does not say so, with the names of another's photographs."""
    by_folder = grouped(images, folder_of)
    names = {folder: frozenset(map(stem, files)) for folder, files in by_folder.items()}
    counts = Counter(names.values())
    twins = [folder for folder in by_folder if counts[names[folder]] > 1]
    if len(twins) > _MOST_FOLDERS:
        return []

    def are_drawn(folder: str) -> bool:
        labels = grey_labels(even_sample(by_folder[folder], _SAMPLES), work)
        return bool(labels) and 1 < max(map(len, labels or [])) <= _MOST_LABELS

    drawn = list(filter(are_drawn, twins))
    photographs = {names[folder] for folder in twins if folder not in drawn}
    drawn = [folder for folder in drawn if names[folder] in photographs]
    masks = [file for folder in drawn for file in by_folder[folder]]
    if not masks or not paired([f for f in images if folder_of(f) not in drawn], masks):
        return []
    question = f"Are the images in {listing(drawn, most=3)} masks of those with their names?"
    return masks if survey.choices.choose("are_masks", question, ["yes", "no"]) == "yes" else []


def _without_partial(
    mask_of: dict[Input, Input], masks: Sequence[Input], survey: Survey
) -> dict[Input, Input]:
    """Beside `a_mask_1.png`, `a_mask.png` holds only some of the objects of its image."""
    spare = sorted(set(masks) - set(mask_of.values()), key=lambda file: file.name)
    firsts = {re.sub(r"[-_ ]\d+(?=\.\w+$)", "", file.name): file for file in spare}
    partial = {image: firsts[m.name] for image, m in mask_of.items() if m.name in firsts}
    if not partial:
        return mask_of
    question = (
        f"Some images ({len(partial):,}) have further masks, such as "
        f"{next(iter(partial.values())).name}. Skip those images, or take only their first mask?"
    )
    if survey.choices.choose("masks", question, ["skip", "first"]) == "first":
        return mask_of
    return {image: mask for image, mask in mask_of.items() if image not in partial}


def _problem(image: Input, mask: Input | None, headers: Headers) -> str | None:
    if mask is None:
        return f"{image.name} has no mask of its name"
    if unreadable := [file for file in (image, mask) if file not in headers]:
        return f"{unreadable[0].name} cannot be read"
    size, mask_size = ((headers[file].height, headers[file].width) for file in (image, mask))
    if mask_size == size or (headers[image].orientation > 1 and mask_size == size[::-1]):
        return None
    return f"{mask.name} has another size than its image"


def _turn_is_unclear(image: Input, mask: Input | None, headers: Headers) -> bool:
    if mask is None or headers[mask].orientation > 1:
        return False
    seen = headers[image]
    return seen.orientation in (2, 3, 4) or (seen.orientation > 1 and seen.height == seen.width)


def _are_greys(colours: Sequence[str]) -> bool:
    return all(colour[1:3] == colour[3:5] == colour[5:] for colour in colours)


def _are_white_but_for_specks(labels: list[set[int]]) -> bool:
    """White that outlines objects, as in VOC, comes with their classes. Here it is the class."""
    with_white = [values for values in labels if 255 in values]
    plain = sum(values <= {0, 255} for values in with_white)
    others = set().union(*labels) - {0, 255}
    return 2 * plain > len(labels) and bool(others) and max(others) < _MOST_LABELS


def _labelling(
    masks: Sequence[Input],
    labels: list[set[int]] | None,
    classes: ClassList | None,
    is_mixed: bool,
    work: Workspace,
) -> dict[str, Any]:
    """`is_mixed` says that only some masks have a palette, whose indices need not be its shades."""
    has_jpegs = any(suffix_of(file.name) in ("jpg", "jpeg") for file in masks)
    by_colour = colour_keys(masks, work) if is_mixed or (labels is None and not has_jpegs) else None
    if by_colour and _are_greys(by_colour["colours"].value):
        labels = None
    keys = None
    if not has_jpegs:
        if labels is None:
            keys = by_colour
        elif _are_white_but_for_specks(labels):
            reason = "the masks are black and white, but for stray values in a few"
            keys = {"format": Guess({"name": "image", "threshold": 128}, reason)}
        else:
            keys = grey_keys(set().union(*labels), classes)
    if keys is not None:
        return {"format": "image", "kind": "mask", **keys, "axes": ["batch", "height", "width"]}
    reason = "as JPEGs, or with soft edges or many colours, these are no labels and stay images"
    format = {"name": "image", "mode": "rgb" if labels is None else "grey"}
    return {"format": Guess(format, reason), "steps": [CHANNELS_FIRST], "axes": AXES}
