"""Images with boxes, in the formats of COCO, PASCAL VOC and YOLO."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dataprep.draft.choices import Choices
from dataprep.draft.first_lines import start_of
from dataprep.draft.masks import examples_and_masks, paired, partners_by_split
from dataprep.draft.media import Headers, image_headers, image_recipe
from dataprep.draft.names import SPLITS, common_folder, folder_of, grouped, split_named, stem, words
from dataprep.draft.paths import from_of
from dataprep.draft.survey import Sketch, Survey, all_files, even_sample, make_format
from dataprep.draft.text import Guess, as_yaml, bare_format, skipping
from dataprep.draft.versions import belonging_to, one_of_namesakes, one_tree_of_splits
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations
from dataprep.formats.annotations.placing import AnnotatedImages, place
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.whole import contents
from dataprep.inputs.annotated import entries_of
from dataprep.inputs.names import NameIndex
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_COCO = Guess(
    {"name": "coco"},
    "this has the boxes of the images that it names",
    "A source like this one with `select: mask` draws the objects' outlines, if they have any",
)
_BOX = re.compile(
    rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+-?[01]?(\.\d*|\b)([eE]-\d+)?){4,}[ \t]*(\r|\n|$)"
)
_FEWEST_WORDS_OF_POLYGON = 7
_NAMES = re.compile(r"(?i).*(\.ya?ml|\.names|(^|/)classes\.txt)")
Files = Mapping[str, list[Input]]
"""By split."""


@dataclass(frozen=True)
class _Document:
    file: Input
    annotations: Annotations
    images: list[Input]
    split: str | None


def coco(survey: Survey, work: Workspace) -> Sketch | None:
    if "image" not in survey.by_format or not (documents := list(_documents(survey))):
        return None
    by_split = grouped(documents, lambda each: each.split)
    rivals = {split: by_split[split] for split in SPLITS if split in by_split}
    if "train" not in rivals or len(rivals) < 2:
        rivals = {WHOLE: sorted(documents, key=lambda each: -len(each.images))}
    chosen = {split: _one_document(each, split, survey) for split, each in rivals.items()}
    images = {split: each.images for split, each in chosen.items()}
    if len(images) == 1 or _have_own_folders(list(images.values())):
        images = {s: _with_strays(named, survey.by_format["image"]) for s, named in images.items()}
    files = {split: [each.file] for split, each in chosen.items()}
    parsed = {split: each.annotations for split, each in chosen.items()}
    return _box_sources(survey, images, files, _COCO, parsed)


def _one_document(documents: Sequence[_Document], split: str, survey: Survey) -> _Document:
    """Another file for the same images may hold a model's predictions, or an older version."""
    # COCO's files of keypoints have the same form as those of instances.
    documents = [each for each in documents if "instances" in words(stem(each.file))] or documents
    if len(documents) == 1:
        return documents[0]
    root = common_folder([each.file for each in documents])
    options = {each.file.name.removeprefix(root): each for each in documents}
    topic = "boxes" if split == WHOLE else f"boxes_{split}"
    question = "Several files have boxes. Which are the labels?"
    files = {name: [each.file] for name, each in options.items()}
    return options[survey.choices.choose_one(topic, question, files)]


def _documents(survey: Survey) -> Iterator[_Document]:
    files = [file for file in survey.files if file.name.lower().endswith(".json")]
    root = common_folder(survey.files)
    for file in files:
        if b'"category_id"' not in contents(file):
            continue
        annotations = _parsed_by_split(_COCO.value, {"": [file]}).get("")
        if annotations is None or not annotations.image_names:
            continue
        split = split_named(file.name.removeprefix(root))
        index = NameIndex(enumerate(annotations.image_names))
        if images := _named(index, survey.by_format["image"], file, split, root):
            split = split or split_named(common_folder(images).removeprefix(root))
            yield _Document(file, annotations, images, split)


def _named(
    index: NameIndex, images: Sequence[Input], document: Input, split: str | None, root: str
) -> list[Input]:
    """Of several images with one name, the one of the document's split, or else beside it."""

    def closeness(image: Input) -> tuple[bool, bool, int]:
        folder = folder_of(image)
        same_split = split is not None and split_named(folder.removeprefix(root)) == split
        return same_split, folder == folder_of(document), counts[folder]

    by_entry = defaultdict(list)
    for image in images:
        if mention := index.find_file(image.name):
            by_entry[mention.row].append(image)
    counts = Counter(folder_of(image) for namesakes in by_entry.values() for image in namesakes)
    named = {max(namesakes, key=closeness) for namesakes in by_entry.values()}
    return [image for image in images if image in named]


def _have_own_folders(splits: Sequence[list[Input]]) -> bool:
    folders = [set(map(folder_of, images)) for images in splits]
    return sum(map(len, folders)) == len(set().union(*folders))


def _with_strays(named: list[Input], images: Sequence[Input]) -> list[Input]:
    """A few images that the document lacks are skipped, so that one pattern takes the folder."""
    folders = set(map(folder_of, named))
    beside = [image for image in images if folder_of(image) in folders]
    return beside if len(beside) < 2 * len(named) else named


def voc(survey: Survey, work: Workspace) -> Sketch | None:
    documents = [file for file in survey.files if file.name.lower().endswith(".xml")]
    if not (pairs := _file_for_each_image(survey, documents, lambda xml: b"<annotation" in xml)):
        return None
    images, files = pairs
    format = Guess({"name": "voc"}, "each XML file has the boxes of the image with its name")
    parsed = _parsed_by_split(format.value, files)
    if any((each.boxes[:, :2] == -1).any() for each in parsed.values()):
        reason = f"{format.reason}. Some boxes start at 0, so pixels are counted from there"
        format = Guess({"name": "voc", "origin": 0}, reason)
        parsed = _parsed_by_split(format.value, files)
    return _box_sources(survey, images, files, format, parsed)


def yolo(survey: Survey, work: Workspace) -> Sketch | None:
    texts = [file for file in survey.files if file.name.lower().endswith(".txt")]
    if not (pairs := _file_for_each_image(survey, texts, _BOX.match)):
        return None
    images, files = pairs
    if (base := _yolo_format(all_files(files), survey.choices)) is None:
        return None
    reason = "each text file has the boxes of the image with its name"
    lists = [file for file in survey.files if _NAMES.fullmatch(file.name)]
    lists = belonging_to(all_files(images), survey.choices.declined, lists)
    if survey.choices.declined:  # The deepest is the chosen folder's own.
        lists.sort(key=lambda file: -file.name.count("/"))
    for names in lists:
        format = base | {"names": names.name}
        # The format takes its last file for the names.
        if _parsed_by_split(format, {"": [names]}):
            parsed = _parsed_by_split(format, {s: [*texts, names] for s, texts in files.items()})
            sketched = _box_sources(survey, images, files, Guess(format, reason), parsed)
            if sketched:
                return replace(sketched, used=[*sketched.used, names])
    guess = Guess(base, reason, "No file names the classes: list them in the format's `names`")
    return _box_sources(survey, images, files, guess, _parsed_by_split(base, files))


def _yolo_format(files: Sequence[Input], choices: Choices) -> dict[str, Any] | None:
    """None if the user says that longer lines are no polygons. They may be keypoints."""
    for file in files:
        lines = filter(_BOX.match, contents(file).splitlines())
        if any(len(line.split()) >= _FEWEST_WORDS_OF_POLYGON for line in lines):
            question = (
                f"Does {file.name} hold polygons, and not keypoints? Then the box around each is "
                "stored. Their outlines cannot be."
            )
            are_polygons = choices.choose("polygons", question, ["yes", "no"]) == "yes"
            return {"name": "yolo", "boxes": "segmentation"} if are_polygons else None
    return {"name": "yolo"}


def _annotation_format(options: Mapping[str, Any]) -> AnnotationFormat:
    format = make_format(options)
    assert isinstance(format, AnnotationFormat)
    return format


def _file_for_each_image(
    survey: Survey, files: Sequence[Input], fits: Callable[[bytes], object]
) -> tuple[Files, Files] | None:
    """The images and their files of annotations. None unless some file is named as an image is,
    and has a start that `fits`."""
    if "image" not in survey.by_format:
        return None
    images, _ = examples_and_masks(survey.by_format["image"])
    shared = set(map(_bare, images)) & set(map(_bare, files))
    if not shared:
        return None
    folders = {folder_of(file) for file in (*images, *files) if _bare(file) in shared}
    files = [file for file in files if folder_of(file) in folders]
    sample = even_sample([file for file in files if file.size and _bare(file) in shared], 20)
    if not any(fits(start_of(file)) for file in sample):
        return None
    root = common_folder([*images, *files])

    def split_of(file: Input) -> str | None:
        return split_named(folder_of(file).removeprefix(root))

    # A test set may have no annotations.
    images = [file for file in images if folder_of(file) in folders or split_of(file) == "test"]
    splits = survey.with_data("image", one_tree_of_splits(images, survey.choices)).splits
    if WHOLE in splits:
        splits = {WHOLE: one_of_namesakes(splits[WHOLE], survey.choices)}
    taken = set(all_files(splits))
    files = belonging_to(taken, set(images) - taken, files)
    if WHOLE in splits and len(shared) == len(taken) < len(files):
        files = _one_folder_of_annotations(files, survey)
    by_split = {split: [file for file in files if split_of(file) == split] for split in splits}
    if not any(by_split.values()):
        by_split = dict.fromkeys(splits, files)
    return splits, {
        split: documents
        for split, documents in by_split.items()
        if not set(map(_bare, documents)).isdisjoint(map(_bare, splits[split]))
    }


def _one_folder_of_annotations(files: list[Input], survey: Survey) -> list[Input]:
    """Where an image has a file in each of several folders, as in pixels and in fractions."""
    if len(set(map(_bare, files))) == len(files):
        return files
    root = common_folder(files)
    by_folder = grouped(files, lambda file: f"{folder_of(file)}/".removeprefix(root)[:-1] or ".")
    question = "Several folders have a file of boxes for each image. Which are the labels?"
    return survey.choices.choose_files("boxes", question, by_folder)


def _bare(file: Input) -> str:
    return file.name.rpartition("/")[2].rpartition(".")[0]


def _box_sources(
    survey: Survey, images: Files, files: Files, format: Guess, parsed: Mapping[str, Annotations]
) -> Sketch | None:
    """`parsed` is what `format` makes of each split's `files`. None if no image is usable, or if
    their masks are to be the labels."""
    used = all_files(images)
    seen = image_headers(used)
    problems: dict[Input, str] = {}
    try:
        for split, annotations in parsed.items():
            problems |= _problems(
                _annotation_format(format.value), annotations, images[split], seen
            )
    except AmbiguousError as error:
        if "backgrounds" in error.likely:
            survey.choices.choose("backgrounds", str(error), ["true"])
        format = Guess(format.value | error.likely, format.reason, str(error))
        return _box_sources(survey, images, files, format, _parsed_by_split(format.value, files))
    boxed = sum(len(images[split]) for split in parsed) - len(problems)
    mask_of = paired(used, examples_and_masks(survey.by_format["image"])[1])
    if not boxed or (survey.format == "image" and _prefers_masks(len(mask_of), boxed, survey)):
        return None
    recipe = {"from": from_of(images, survey.files), **image_recipe(seen, len(used), True)}
    paths = from_of(files, survey.files)
    if format.value["name"] == "coco" and WHOLE in files:
        paths = files[WHOLE][0].name
    value = bare_format(format.value)
    reading = {"from": paths, "format": value, "follows": "features"}
    recipe["sources"] |= {
        "boxes": reading
        | {"format": Guess(value, format.reason, format.advice), "select": "boxes"},
        "labels": reading | {"select": "labels"},
    }
    recipe["sources"] = _offering_masks(recipe["sources"], survey, images, mask_of)
    usable = [file for file in used if file not in problems]
    # Lists such as `train.txt` may lie among the files of boxes.
    names = set(map(_bare, used))
    documents = [f for f in all_files(files) if _bare(f) in names or not f.name.endswith(".txt")]
    return Sketch(
        recipe | skipping(list(problems.values())),
        [*used, *documents],
        len(usable) * (WHOLE in images),
        examples=usable,
    )


def _prefers_masks(masked: int, boxed: int, survey: Survey) -> bool:
    if not masked:
        return False
    question = f"{boxed:,} images have boxes, and {masked:,} have masks. Which are the labels?"
    assumed = "masks" if masked > 2 * boxed else "boxes" if boxed > 2 * masked else None
    answer = survey.choices.choose("annotations", question, ["boxes", "masks"], assumed=assumed)
    return answer == "masks"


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
    sources: dict[str, Any], survey: Survey, images: Files, mask_of: Mapping[Input, Input]
) -> Any:
    """In PASCAL VOC only some of the images have masks, so taking those would drop the others."""
    if not mask_of:
        return sources
    paths = from_of(partners_by_split(images, mask_of), survey.files)
    source = as_yaml({"from": paths, "format": "image", "kind": "mask", "follows": "features"})
    advice = f"For the masks that {len(mask_of):,} images have, add the source `masks: {source}`"
    advice += " and `on_error: skip`" * (len(mask_of) < len(all_files(images)))
    return Guess(sources, "the boxes are wanted, and not the masks", advice)


def _parsed_by_split(format: Mapping[str, Any], files: Files) -> dict[str, Annotations]:
    """Empty if the files are not of this format."""
    with suppress(DataprepError):
        return {
            split: _annotation_format(format).parse(documents, False)
            for split, documents in files.items()
        }
    return {}
