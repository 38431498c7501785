"""How to read some images so that they have one kind and one size."""

from collections.abc import Collection, Sequence
from statistics import median
from typing import Any

from dataprep.draft.text import Guess, spelled
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.each_file import each_valid
from dataprep.formats.image import ImageHeader, header
from dataprep.progress import progress

AXES = ["batch", "channel", "height", "width"]
CHANNELS_FIRST = {"transpose": [2, 0, 1]}
_SIDES = (32, 64, 128, 224)
_SIDES_WITH_BOXES = (64, 128, 320, 640)
_JPEG = ("jpg", "jpeg", "jpe", "jfif")

Headers = dict[Input, ImageHeader]
"""Of the images that can be opened."""


def look_at(files: Sequence[Input]) -> Headers:
    seen = {}
    with progress("looking at images", len(files), "files") as advance:
        for file, found in each_valid(files, lambda file: (file, header(file))):
            seen[file] = found
            advance(1)
    if not seen:
        raise DataprepError(f"no image can be read, {files[0].name} among them")
    return seen


def image_recipe(seen: Headers, count: int, with_boxes: bool = False) -> dict[str, Any]:
    """A recipe, but for its `from`, that reads `count` images as `features`."""
    recipe: dict[str, Any] = {}
    if options := image_options(seen.values()):
        reason = "the images are of several kinds, and this converts them to one"
        recipe["format"] = Guess({"name": "image", **options}, reason)
    if unreadable := count - len(seen):
        recipe["on_error"] = Guess("skip", f"drop the files that cannot be read ({unreadable:,})")
    has_jpegs = any(suffix_of(file.name) in _JPEG for file in seen)
    steps = image_steps(seen.values(), has_jpegs, with_boxes)
    return recipe | {"sources": {"features": {"steps": steps, "axes": AXES}}}


def image_options(headers: Collection[ImageHeader]) -> dict[str, Any]:
    options: dict[str, Any] = {"mode": "rgb"} if len({each.mode for each in headers}) > 1 else {}
    return options | ({"depth": 8} if len({each.dtype for each in headers}) > 1 else {})


def image_steps(
    headers: Collection[ImageHeader], has_jpegs: bool, with_boxes: bool = False, first: Any = None
) -> Any:
    """One size, with the channels first. `first` is a step to put before those."""
    before = [first] if first else []
    sizes = [(each.height, each.width) for each in set(headers)]
    if len(set(sizes)) == 1:
        return [*before, CHANNELS_FIRST]
    resize: dict[str, Any]
    if with_boxes:
        side = _side(_SIDES_WITH_BOXES, median(map(max, sizes)))
        resize = {"longer": side}
        geometry: list[Any] = [{"resize": resize}, {"pad": [side, side]}]
        reason = "the images differ in size, so they are scaled to fit this square, and padded"
    else:
        side = _side(_SIDES, median(map(min, sizes)))
        resize, geometry = {"size": [side, side]}, [{"resize": [side, side]}]
        reason = "the images differ in size, so they are stretched to this height and width"
    faster = f"resize: {spelled(resize | {'fast': True})}"
    advice = f"`{faster}` is faster on JPEGs, and changes the pixels a little" if has_jpegs else ""
    return Guess([*before, *geometry, CHANNELS_FIRST], reason, advice)


def _side(sides: Sequence[int], typical: float) -> int:
    return max(side for side in sides if side <= max(typical, sides[0]))
