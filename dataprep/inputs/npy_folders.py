"""Whether the .npy files that a pattern matches hold one example each, or many rows each."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.binary import BinaryLayout
from dataprep.formats.each_file import each_valid
from dataprep.formats.npy import read_header
from dataprep.formats.whole import contents

_SAMPLED_FILES = 100
_MOST_UNNAMED_SHARDS = 20
_SMALLEST_IMAGE_SIDE = 8
_LONGEST_LABEL_LINE = 10_000
_SHARD_NAME = re.compile(r"(?<![a-z])(shard|part|batch|chunk)(e?s)?(?![a-z])", re.IGNORECASE)


class Partner(NamedTuple):
    """Other files, whose rows are paired with those of the .npy files."""

    files: Sequence[Input]
    format: str
    one_example: bool


def hold_one_example_each(files: Sequence[Input], partners: Sequence[Partner]) -> bool | None:
    """None if the files give no sign either way, and are too many to be assumed to be shards."""
    layouts = _layouts(files)
    shapes = [layout.shape for layout in layouts]
    if len(shapes) < 2 or layouts[0].dtype.names:
        return False
    if () in shapes:
        return True
    if sum(shape[0] for shape in shapes) < 2 * len(shapes):
        return False  # A file of one row gives one example as it is.
    if any(_has_rows(partner, len(files)) for partner in partners):
        return True
    if _SHARD_NAME.search(files[0].name):
        return False
    if len(shapes) > 2 and len({shape[1:] for shape in shapes}) > 1:
        return True
    are_images = len(set(shapes)) == 1 and _is_square_image(shapes[0])
    arrays = [each for each in partners if each.format == "npy" and len(each.files) == 1]
    if are_images and not all(_has_rows(each, len(files) * shapes[0][0]) for each in arrays):
        return True  # Neither reading fits the labels, and this one makes the error plain.
    # If this guess is wrong, the labels will differ in length, which stops the build.
    if partners and (len(shapes[0]) == 1 or not all(map(_could_be_masks, partners))):
        return False
    if are_images:
        return True
    return None if len(files) > _MOST_UNNAMED_SHARDS else False


def undecided(paths: Sequence[str], files: Sequence[Input]) -> DataprepError:
    return DataprepError(
        f"each of the {len(files):,} files of {', '.join(paths)} could be one example, or hold "
        f"many: the first has the shape {list(_layouts(files)[0].shape)}. Add `format: npy_file` "
        "for one example each, or `format: npy` to join their rows."
    )


def _layouts(files: Sequence[Input]) -> list[BinaryLayout]:
    def layout(file: Input) -> BinaryLayout:
        with file.open() as stream:
            return read_header(stream)

    return list(islice(each_valid(files, layout), _SAMPLED_FILES))


def _has_rows(partner: Partner, rows: int) -> bool:
    if partner.one_example:
        return len(partner.files) == rows
    if len(partner.files) > 1:
        return False
    if partner.format == "npy":
        return any(layout.shape[:1] == (rows,) for layout in _layouts(partner.files))
    (file,) = partner.files
    if partner.format in ("csv", "text", "jsonl") and file.size < rows * _LONGEST_LABEL_LINE:
        return len(contents(file).strip().splitlines()) in (rows, rows + 1)  # With a header.
    return False


def _could_be_masks(partner: Partner) -> bool:
    several_arrays = partner.format == "npy" and len(partner.files) > 1
    return several_arrays and all(len(each.shape) > 1 for each in _layouts(partner.files[:1]))


def _is_square_image(shape: tuple[int, ...]) -> bool:
    sides = shape[:2] if shape[2:] in ((1,), (3,), (4,)) else shape
    return len(sides) == 2 and sides[0] == sides[1] >= _SMALLEST_IMAGE_SIDE
