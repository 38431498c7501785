"""Which images or volumes are masks, and what their labels are."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from dataprep.draft.names import (
    common_folder,
    folder_of,
    grouped,
    names_masks,
    split_named,
    stem,
    words,
    words_without_split,
)
from dataprep.draft.survey import even_sample
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.formats.text import Text
from dataprep.formats.whole import contents
from dataprep.inputs.partners import partners_of_files
from dataprep.progress import progress
from dataprep.table import Array, Workspace

_CLASS_LIST = re.compile(r"(?i)(classes|labels|(class|label)_?names)\.txt|dataset\.json")
_SAMPLES = 100
_MOST_COLOURS = 256
_VOID = 255


class ClassList(NamedTuple):
    file: Input
    names: list[str]

    @property
    def keys(self) -> dict[str, Any]:
        return {"classes": Guess(self.names, f"{self.file.name} names the labels")}


def examples_and_masks(files: Sequence[Input]) -> tuple[list[Input], list[Input]]:
    """If masks lie in several folders, this gives those of the largest."""
    examples, masks = examples_and_mask_folders(files)
    return examples, next(iter(masks.values()), [])


def examples_and_mask_folders(files: Sequence[Input]) -> tuple[list[Input], dict[str, list[Input]]]:
    """Masks have a word such as `mask` in their path. Those among the examples are `beside`."""
    root = common_folder(files)
    by_folder: dict[str, list[Input]] = defaultdict(list)
    examples = []
    for file in files:
        *folders, name = file.name.removeprefix(root).split("/")
        if folder := next(filter(names_masks, folders), None):
            # `train_masks` and `test_masks` are one kind.
            by_folder["_".join(words_without_split(folder))].append(file)
        elif names_masks(name):
            by_folder["beside"].append(file)
        else:
            examples.append(file)
    if "beside" in by_folder and _are_named_so_by_chance(by_folder["beside"], examples):
        kept = {*examples, *by_folder.pop("beside")}
        examples = [file for file in files if file in kept]
    if not by_folder and (twins := _pngs_beside_others(examples)):
        examples = [file for file in files if file not in twins]
        stems = {file.name.rpartition(".")[0] for file in examples}

        def kind(mask: Input) -> str:
            return "beside" if mask.name[:-4] in stems else mask.name[:-4].rpartition("_")[2]

        return examples, grouped((file for file in files if file in twins), kind)
    by_size = sorted(by_folder.items(), key=lambda item: -len(item[1]))
    return examples, {name: _one_kind(masks, len(examples)) for name, masks in by_size}


def _are_named_so_by_chance(masks: Sequence[Input], examples: Sequence[Input]) -> bool:
    """Whether they are a few such as `trekker-gt-bicycle.jpg`, with no image of their names."""
    has_other_words = not any(all(map(names_masks, words(stem(file)))) for file in masks)
    return has_other_words and 2 * len(masks) < len(examples) and not paired(examples, masks)


def _pngs_beside_others(files: Sequence[Input]) -> set[Input]:
    """As `a.png` and `a_vessels.png` are beside `a.jpg`. Empty unless nearly half are such."""
    others = {f.name.rpartition(".")[0] for f in files if not f.name.lower().endswith(".png")}
    pngs = (file for file in files if file.name.lower().endswith(".png"))
    twins = {f for f in pngs if others & {f.name[:-4], f.name.rpartition("_")[0]}}
    return twins if len(twins) > 0.4 * len(files) else set()


def _one_kind(masks: list[Input], examples: int) -> list[Input]:
    """Where each image has masks such as `_color` and `_labelIds`, the kind named like labels."""
    kinds = defaultdict(list)
    for file in masks:
        kinds[stem(file).rpartition("_")[2]].append(file)
    is_complete = len(set(map(len, kinds.values()))) == 1 and all(map(str.isalpha, kinds))
    if not (is_complete and len(kinds) < len(masks) and examples < len(masks)):
        return masks
    return kinds[max(kinds, key=names_masks)]


def paired(files: Sequence[Input], others: Sequence[Input]) -> dict[Input, Input]:
    """For each file that has one, the other that has its name. Splits are paired one by one, as
    a build pairs them."""
    root = common_folder([*files, *others])
    ours, theirs = (_by_split(side, root) for side in (files, others))
    if None in theirs or not theirs.keys() <= ours.keys():
        ours, theirs = {None: list(files)}, {None: list(others)}
    partner_of: dict[Input, Input] = {}
    for split, candidates in theirs.items():
        places = partners_of_files([f.name for f in ours[split]], [f.name for f in candidates])
        partner_of |= {
            f: candidates[at] for f, at in zip(ours[split], places, strict=True) if at is not None
        }
    return partner_of


def _by_split(files: Sequence[Input], root: str) -> dict[str | None, list[Input]]:
    return grouped(files, lambda file: split_named(folder_of(file).removeprefix(root)))


def partners_by_split(
    splits: Mapping[str, Sequence[Input]], partner_of: Mapping[Input, Input]
) -> dict[str, list[Input]]:
    """Without the splits that have none, as a test set may have no masks."""
    partners = {s: [partner_of[f] for f in files if f in partner_of] for s, files in splits.items()}
    return {split: files for split, files in partners.items() if files}


def grey_labels(masks: Sequence[Input], work: Workspace) -> list[set[int]] | None:
    """The palette indices or grey values in each of some masks. None if they are in colour."""
    sample = even_sample(masks, _SAMPLES)
    labels = [set(np.unique(mask).tolist()) for mask in _pixels(sample, "indices", work)]
    is_grey = len(labels) == len(sample) or len(labels) == len(list(_pixels(sample, "rgb", work)))
    return labels if labels and is_grey else None


def has_few_colours(masks: Sequence[Input], work: Workspace) -> bool:
    """Whether some masks are drawings in a few colours, and not photographs."""
    pixels = _pixels(even_sample(masks, _SAMPLES // 10), "rgb", work)
    counts = [len(Image.fromarray(mask).getcolors(_MOST_COLOURS) or ()) for mask in pixels]
    return bool(counts) and min(counts) > 0 and max(counts) > 1


def are_black_and_white(masks: Sequence[Input], work: Workspace) -> bool:
    """Whether some masks are so, but for the edges that JPEG or resizing has blurred."""
    pixels = _pixels(even_sample(masks, _SAMPLES // 10), "rgb", work)
    shares = [((mask < 32).mean(), (mask >= 224).mean()) for mask in pixels]
    has_both = any(black and white for black, white in shares)
    return has_both and all(black + white > 0.9 for black, white in shares)


def grey_keys(labels: set[int], classes: ClassList | None) -> dict[str, Any] | None:
    """The keys of a mask with these values. None if they are the shades of soft edges."""
    nearly_white = [value for value in labels if _VOID - _VOID // 8 < value < _VOID]
    if {0, _VOID} <= labels and len(nearly_white) > 1 and len(labels) > 16 and not classes:
        return None
    if labels | {0} == {0, _VOID}:
        return {"steps": Guess([{"map": {_VOID: 1}}], "the masks are black and white")}
    keys: dict[str, Any] = {}
    # In a mask of 0, 128 and 255, white is a class like the others.
    if _VOID in labels and not nearly_white and (1 in labels or max(labels - {_VOID}) < _VOID // 5):
        keys["ignore"] = Guess(_VOID, "this value is no class")
        labels = labels - {_VOID}
    return keys | (classes.keys if classes and max(labels) < len(classes.names) else {})


def colour_keys(masks: Sequence[Input], work: Workspace) -> dict[str, Any] | None:
    """None if there are too many colours for labels. One that is not listed would stop a build,
    so every mask is read."""
    colours: set[Any] = set()
    with progress("looking at masks", len(masks), "files") as advance:
        for mask in _pixels(masks, "rgb", work):
            counted = Image.fromarray(mask).getcolors(_MOST_COLOURS)
            colours.update(colour for _, colour in counted or ())
            if counted is None or len(colours) > _MOST_COLOURS:
                return None
            advance(1)
    is_grey = all(len(set(colour)) == 1 for colour in colours)
    if is_grey and grey_keys({colour[0] for colour in colours}, None) is None:
        return None
    texts = ["#" + bytes(colour).hex() for colour in sorted(colours)]
    return {"colours": Guess(texts, "each colour is a class, numbered from 0 in this order")}


def _pixels(files: Sequence[Input], mode: str, work: Workspace) -> Iterator[Array]:
    """The pixels of each file that can be read."""
    format = lookup("image").model_validate({"mode": mode, "depth": 8 if mode == "rgb" else None})
    for file in files:
        with suppress(DataprepError):
            yield next(read_table(format, [file], {"": Want()}, work)[""].blocks())[0]


def class_list(files: Sequence[Input], work: Workspace) -> ClassList | None:
    """The first of these files that names the labels of masks."""
    for file in files:
        if _CLASS_LIST.fullmatch(file.name.rpartition("/")[2]):
            with suppress(DataprepError, ValueError, TypeError, KeyError, AttributeError):
                names = _in_json(file) if file.name.endswith(".json") else _on_lines(file, work)
                if names and len(set(names)) == len(names):
                    return ClassList(file, names)
    return None


def _on_lines(file: Input, work: Workspace) -> list[str]:
    lines = read_table(Text(), [file], {"": Want()}, work)[""]
    names = [line.strip() for block in lines.blocks() for line in block.tolist()]
    return [name for name in names if name != "__ignore__"]  # As labelme lists -1.


def _in_json(file: Input) -> list[str]:
    """The Decathlon maps numbers to names, and nnU-Net names to numbers."""
    labels = json.loads(contents(file))["labels"]
    pairs = (pair if pair[0].isdigit() else pair[::-1] for pair in labels.items())
    by_number = {int(number): str(name) for number, name in pairs}
    return [by_number[number] for number in range(len(by_number))]
