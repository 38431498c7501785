"""Whether rows are like their neighbours, as in a series or a video. A random split would leak."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np
from PIL import Image as Pillow

from dataprep.draft.columns import ColumnProfile
from dataprep.draft.names import folder_of, grouped
from dataprep.draft.split_rules import FEWEST_GROUPS, by_row, cells_of
from dataprep.draft.survey import SplitRule
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want, read_table
from dataprep.formats.image import Image
from dataprep.table import Array, Workspace

_FEWEST_RUNS = 50
_FEWEST_LEVELS = 20
_ALIKE = 0.5
"""A correlation that 20 independent rows have by chance less than once in 100 times."""
_FEWEST_ALIKE = 1 / 3
"""As a share of the columns. The others may be noise, as a signal's variances are."""
_SHORTEST_RUN = 3
_SHORTEST_SERIES = 10
_MOST_SERIES = 5000
_MOST_IMAGES = 100
_MOST_FOLDERS = 4
_THUMBNAIL = (8, 8)
_ROW = {"select": {"origin": "row"}}


def in_row_order(
    heads: Sequence[Sequence[float]], classes: Sequence[object], rows: int, class_count: int = 0
) -> Iterator[SplitRule]:
    """`heads` has the first values of each column, and `classes` those rows' classes, if any."""
    likeness = [each for head in heads if (each := _likeness(head, classes)) is not None]
    if likeness and np.mean(np.greater(likeness, _ALIKE)) >= _FEWEST_ALIKE:
        # The last rows of data that is sorted by class would be all of one class.
        is_sorted = bool(classes) and sum(a != b for a, b in pairwise(classes)) < len(set(classes))
        in_blocks = by_blocks(rows, class_count if is_sorted else 0)
        yield from [in_blocks, by_row(rows)] if is_sorted else [by_row(rows), in_blocks]


def _likeness(head: Sequence[float], classes: Sequence[object]) -> float | None:
    """The correlation of each value with the next, beyond what their classes explain.

    None if the column has few values, or nearly always moves one way, as a counter does.
    """
    is_known = np.isfinite(head)
    # Ranks, since one spike in a signal would outweigh all its other steps.
    levels, ranks = np.unique(np.array(head)[is_known], return_inverse=True)
    if len(levels) < _FEWEST_LEVELS:
        return None
    rises, falls = int(np.sum(np.diff(ranks) > 0)), int(np.sum(np.diff(ranks) < 0))
    if 5 * min(rises, falls) < max(rises, falls):
        return None
    of_rows = np.array(classes[: len(head)] or [0] * len(head))[is_known]
    codes = np.unique(of_rows, return_inverse=True)[1]
    means = np.divide(np.bincount(codes, ranks), np.bincount(codes))
    residuals = ranks - means[codes]
    return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1))


def by_blocks(rows: int, class_count: int) -> SplitRule:
    """The last fifth of each block is the test set. There is a block for each class."""
    size = max(rows // max(class_count, FEWEST_GROUPS), 5)

    def splits(row: str) -> dict[str, object]:
        return {"where": {"train": "rest", "test": f"{row} % {size} >= {size * 4 // 5}"}}

    return SplitRule("blocks", "row", _ROW, splits)


def in_image_order(files: Sequence[Input], work: Workspace) -> Iterator[SplitRule]:
    """The frames of a video are alike even as thumbnails, whatever their names."""
    by_folder = list(grouped(files, folder_of).values())
    # The first images, and those of a few further folders that have enough.
    runs = [inside for inside in by_folder[1:] if len(inside) >= _MOST_IMAGES][: _MOST_FOLDERS - 1]
    for run in (each[:_MOST_IMAGES] for each in (files, *runs) if len(each) >= _FEWEST_LEVELS):
        with suppress(DataprepError):  # The trial will report it.
            heads = np.array([_thumbnail(file, work) for file in run]).T
            classes = [folder_of(file) for file in run] if len(by_folder) > 1 else []
            if rules := list(in_row_order(heads.tolist(), classes, len(files), len(by_folder))):
                yield from rules
                return


def _thumbnail(file: Input, work: Workspace) -> Array:
    column = read_table(Image(), [file], {"": Want()}, work)[""]
    (pixels,) = next(iter(column.blocks()))
    brightness = Pillow.fromarray(pixels[..., 0].astype(np.float32))
    return np.asarray(brightness.resize(_THUMBNAIL, Pillow.Resampling.BOX)).ravel()


def in_runs(columns: Sequence[ColumnProfile]) -> Iterator[SplitRule]:
    """Runs of rows that share a value, in each of which another column counts up anew, are series:
    the weighings of one animal, or the days of one month. So are many runs in a first column."""
    counters = [np.array(c.head) for c in columns if c.numeric and not c.has_missing]
    falls = [steps for steps in (each[1:] <= each[:-1] for each in counters) if steps.any()]
    for column in (c for c in columns if c.field and not c.field.shape and not c.has_missing):
        ends = np.array([a != b for a, b in pairwise(column.head)], bool)
        runs = int(ends.sum()) + 1
        if not FEWEST_GROUPS <= runs == len(set(column.head)) < len(column.head):
            continue
        are_long = runs <= len(column.head) / _SHORTEST_RUN
        is_key = column.position == 0 and _FEWEST_RUNS <= runs <= len(column.head) * 2 / 3
        if is_key or (are_long and any(ends[steps].all() for steps in falls)):
            yield SplitRule("group", column.select, {"select": column.select})
            yield by_row(column.rows)


def in_restarts(columns: Sequence[ColumnProfile]) -> Iterator[SplitRule]:
    """A column that counts up and starts anew, as each recording's time does, marks series although
    no column names them. Every fifth is held out."""
    for column in (c for c in columns if c.numeric and c.column and not c.has_missing):
        if np.mean(np.diff(np.array(column.head, float)) > 0) < 1 - 1 / _SHORTEST_SERIES:
            continue
        values = np.array(cells_of(column), float)
        starts = [0, *(np.flatnonzero(np.diff(values) < 0) + 1).tolist(), len(values)]
        # A column that is sorted within each class starts from another value each time.
        are_clocks = 2 * len(set(values[starts[:-1]])) <= len(starts)
        if are_clocks and FEWEST_GROUPS < len(starts) <= _MOST_SERIES:
            held_out = [*pairwise(starts)][FEWEST_GROUPS - 1 :: FEWEST_GROUPS]
            yield SplitRule("runs", column.select, _ROW, partial(_in_ranges, held_out))


def _in_ranges(ranges: Sequence[tuple[int, int]], row: str) -> dict[str, object]:
    test = " or ".join(f"{start} <= {row} < {stop}" for start, stop in ranges)
    return {"where": {"train": "rest", "test": test}}
