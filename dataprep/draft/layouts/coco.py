"""Images with COCO's JSON: one file for all of them, or one for each split."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dataprep.draft.boxes import box_sources, parsed_by_split
from dataprep.draft.paths import folder_of
from dataprep.draft.survey import SPLITS, Sketch, Survey, common_folder, split_named
from dataprep.draft.text import Guess
from dataprep.formats import Input
from dataprep.formats.annotations.model import Annotations
from dataprep.formats.whole import contents
from dataprep.inputs.names import NameIndex
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_FORMAT = Guess(
    {"name": "coco"},
    "this has the boxes of the images that it names",
    "A source like this one with `select: mask` draws the objects' outlines, if they have any",
)


@dataclass(frozen=True)
class _Document:
    file: Input
    annotations: Annotations
    images: list[Input]
    split: str | None


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if "image" not in found.by_format or not (documents := list(_documents(found))):
        return None
    by_split = {each.split: each for each in reversed(documents)}
    chosen = {split: by_split[split] for split in SPLITS if split in by_split}
    if "train" not in chosen or len(chosen) < 2:
        chosen = {WHOLE: max(documents, key=lambda each: len(each.images))}
    images = {split: each.images for split, each in chosen.items()}
    if len(images) == 1 or _have_own_folders(list(images.values())):
        images = {s: _with_strays(own, found.by_format["image"]) for s, own in images.items()}
    files = {split: [each.file] for split, each in chosen.items()}
    parsed = {split: each.annotations for split, each in chosen.items()}
    return box_sources(found, images, files, _FORMAT, parsed)


def _documents(found: Survey) -> Iterator[_Document]:
    """COCO's keypoints have the same form as its instances, so those come first."""
    files = [file for file in found.files if file.name.lower().endswith(".json")]
    root = common_folder(found.files)
    for file in sorted(files, key=lambda file: "instances" not in file.name.removeprefix(root)):
        if b'"category_id"' not in contents(file):
            continue
        annotations = parsed_by_split(_FORMAT.value, {"": [file]}).get("")
        if annotations is None or not annotations.image_names:
            continue
        split = split_named(file.name.removeprefix(root))
        index = NameIndex(enumerate(annotations.image_names))
        if images := _named(index, found.by_format["image"], file, split, root):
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
    counts = Counter(folder_of(image) for own in by_entry.values() for image in own)
    named = {max(own, key=closeness) for own in by_entry.values()}
    return [image for image in images if image in named]


def _have_own_folders(splits: Sequence[list[Input]]) -> bool:
    folders = [set(map(folder_of, own)) for own in splits]
    return sum(map(len, folders)) == len(set().union(*folders))


def _with_strays(named: list[Input], images: Sequence[Input]) -> list[Input]:
    """A few images that the document lacks are skipped, so that one pattern takes the folder."""
    folders = set(map(folder_of, named))
    beside = [image for image in images if folder_of(image) in folders]
    return beside if len(beside) < 2 * len(named) else named
