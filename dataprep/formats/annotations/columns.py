"""The boxes, labels and masks of placed annotations, as columns."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.annotations.placing import NO_ENTRY, OnImages
from dataprep.formats.contract import Wants
from dataprep.table import Array, Column, Field, Mapped, Reject, Rows, Workspace, objects
from dataprep.table.blocks import indices
from dataprep.table.file_rows import NO_ROW, FileRows

_BACKGROUND = "background"
_BLOCK_ROWS = 1024
_ROW_BYTES = 1024
_MOST_PIXELS = 1 << 28


def columns_of(placed: OnImages, wants: Wants, work: Workspace) -> dict[str, Column]:
    labels = placed.annotations.labels[placed.objects]

    origins = _origins(placed)

    def each_row(values: Array, field: Field) -> Column:
        runs = placed.starts[:-1], placed.starts[1:]
        return _Runs(values, *runs, placed.names, origins, placed.problems, field, work.reject)

    label_column = each_row(
        labels, Field(labels.dtype, (None,), classes=placed.annotations.classes)
    )
    columns = {}
    for name, want in wants.items():
        if want.select == "mask":
            columns[name] = _masks(placed, label_column, work)
        elif want.select == "labels":
            columns[name] = label_column
        else:
            columns[name] = each_row(placed.boxes, Field(placed.boxes.dtype, (None, 4)))
    return columns


class _RowOrigin(NamedTuple):
    file: str
    entry: int
    """Which of the file's entries, or `NO_ENTRY`."""
    entries: int


def _origins(placed: OnImages) -> list[_RowOrigin]:
    names = [file.name for file in placed.annotations.files]
    sizes, counters = Counter(names), defaultdict[str, Iterator[int]](count)
    by_entry = [_RowOrigin(name, next(counters[name]), sizes[name]) for name in names]
    none = _RowOrigin("", NO_ENTRY, 0)
    return [none if entry == NO_ENTRY else by_entry[entry] for entry in placed.entries.tolist()]


class _Runs(Column):
    """Each example is a run of the rows of one array."""

    def __init__(
        self,
        values: Array,
        starts: Array,
        stops: Array,
        names: Sequence[str],
        origins: Sequence[_RowOrigin],
        problems: Mapping[int, str],
        field: Field,
        reject: Reject,
    ) -> None:
        super().__init__(field, len(starts), _ROW_BYTES)
        self._values, self._starts, self._stops = values, starts, stops
        self._names, self._problems, self._reject = names, problems, reject
        self._origins = origins

    def take(self, rows: Rows) -> Array:
        at = indices(rows)
        runs = zip(at.tolist(), self._starts[at].tolist(), self._stops[at].tolist(), strict=True)
        bad = self._problems
        return objects(
            [self._reject(bad[r]) if r in bad else self._values[a:b] for r, a, b in runs]
        )

    def pick(self, rows: Rows) -> Column:
        """The result holds only the picked rows' values, since it is sent to a worker."""
        at = indices(rows)
        counts = self._stops[at] - self._starts[at]
        stops = np.cumsum(counts)
        starts = stops - counts
        values = self._values[np.arange(counts.sum()) + (self._starts[at] - starts).repeat(counts)]
        old = at.tolist()
        problems = {new: self._problems[r] for new, r in enumerate(old) if r in self._problems}
        names, origins = [self._names[row] for row in old], [self._origins[row] for row in old]
        return _Runs(values, starts, stops, names, origins, problems, self.field, self._reject)

    def origin(self, row: int) -> str:
        return self._names[row]

    def file_rows(self) -> list[FileRows]:
        files, entries, sizes = map(list, zip(*self._origins, strict=True))
        places = np.cumsum(sizes) - sizes + entries
        return [FileRows(files, sizes, np.where(np.equal(entries, NO_ENTRY), NO_ROW, places))]


def _masks(placed: OnImages, labels: Column, work: Workspace) -> Column:
    """Outlines are spilled to disk, and a mask is drawn when it is read. 0 is the background."""
    annotations = placed.annotations
    assert (
        annotations.outlines is not None
        and annotations.draw is not None
        and annotations.classes is not None
    )
    outlines = annotations.outlines
    has_background = "".join(annotations.classes[:1]).strip("_").lower() == _BACKGROUND
    classes = annotations.classes if has_background else (_BACKGROUND, *annotations.classes)

    def examples() -> Iterator[Array]:
        runs = pairwise(placed.starts.tolist())
        for run, size, turn in zip(runs, placed.sizes.tolist(), placed.turns.tolist(), strict=True):
            row_outlines = [outlines[at] for at in placed.objects[slice(*run)].tolist()]
            yield np.frombuffer(marshal.dumps((size, turn, row_outlines)), np.uint8)

    waiting = examples()
    blocks = map(objects, iter(lambda: list(islice(waiting, _BLOCK_ROWS)), []))
    spilled = work.spill_column(Field(np.dtype(np.uint8), (None,)), blocks)
    field = Field(np.min_scalar_type(len(classes)), (None, None), classes=classes, measured=False)
    paint = partial(_paint, annotations.draw, int(not has_background), field.dtype)
    pixels = int(placed.sizes.prod(axis=1).max(initial=0))
    return Mapped.by_example(
        [labels, spilled], paint, field, work.reject, pixels * field.dtype.itemsize
    )


def _paint(
    draw: Callable[[bytes, int, int], Array],
    first_label: int,
    dtype: np.dtype[np.integer],
    labels: Array,
    packed: Array,
) -> Array:
    """Where objects overlap, the later one wins."""
    from dataprep.formats.image.metadata import upright_array  # Pillow is slow to import.

    (height, width), turn, outlines = marshal.loads(packed.tobytes())
    if not 0 < height * width <= _MOST_PIXELS:
        raise DataprepError(
            f"a mask needs a stated size of 1 to {_MOST_PIXELS:,} pixels, not {height} by {width}"
        )
    mask = np.zeros((height, width), dtype)
    for label, outline in zip(labels.tolist(), outlines, strict=True):
        mask[draw(outline, height, width)] = first_label + label
    return np.ascontiguousarray(upright_array(mask, turn))
