"""The `patches` step: many small examples from each large one."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, product
from typing import Annotated, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError, about, listing
from dataprep.files import require_space
from dataprep.options import Many, Positive
from dataprep.progress import note
from dataprep.steps.geometry.objects import Move, are_objects, moved, size_of
from dataprep.steps.geometry.step import Geometry
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import BLOCK_BYTES, Array, Bad, Column, Field, Table, Workspace, stack
from dataprep.table.blocks import as_range, rows_of
from dataprep.table.column import Picked
from dataprep.table.combine import Placed, concatenate_columns
from dataprep.table.spiller import SpilledPiece, Spiller

_OVERHEAD_BYTES = 200
_Length = Annotated[Positive, pydantic.Field(lt=2**63)]


class Patches(Geometry, TableStep):
    """Cut each example into patches, which stay in one split. Other sources repeat for each."""

    shorthand = "size"
    in_recipe, joint = False, True

    size: Annotated[Many[_Length], pydantic.Field(min_length=1)]
    """The lengths of a patch, height first. On an image, one number means a square."""
    stride: Many[_Length] | None = None
    """From one patch to the next: one number, or one for each axis. Default: `size`."""

    @pydantic.model_validator(mode="after")
    def _a_stride_an_axis(self) -> Self:
        if self.stride is not None and len(self.stride) not in (1, len(self.size)):
            raise ValueError("`stride` is one number, or as long as `size`")
        return self

    @property
    def rank(self) -> int:
        return len(self.size)

    @property
    def cuts(self) -> bool:
        return True

    def squared(self) -> Self:
        return self.model_copy(update={"size": self.size * 2})

    def run(self, table: Table, context: Context) -> Outcome:
        cuts = {}
        for name, step in context.sources.items():
            if isinstance(step, Patches) and name in table:
                with about(f"source '{name}'"):
                    cuts[name] = _Cut(step.with_axes_of(table[name]), table[name], context.spiller)
        if not cuts:  # This split lacks the sources.
            return Outcome(range(rows_of(table)))
        bad = _bad_examples(cuts, context.spiller)
        first = next(iter(cuts.values()))
        valid = np.ones(rows_of(table), bool)
        valid[list(bad)] = False
        first.report(valid, context.name, bad)
        origins = as_range(np.arange(len(valid)).repeat(first.counts * valid))
        columns: dict[str, Column] = {}
        for name, cut in cuts.items():
            patches = cut.patches.pick(as_range(np.flatnonzero(valid.repeat(cut.counts))))
            columns[name] = Placed(patches, Picked(table[name], origins))
        return Outcome(origins, columns, bad=bad)

    @property
    def strides(self) -> Array:
        return np.broadcast_to(self.stride or self.size, len(self.size))

    def grid(self, shapes: Array) -> Array:
        """How many patches fit along each axis, for one shape or a row of each of many."""
        return np.asarray(np.maximum((shapes - self.size) // self.strides + 1, 0))

    def patch_field(self, field: Field) -> Field:
        return field if are_objects(field) else self.with_lengths(field, self.size)

    def measure(self, example: Array, field: Field) -> tuple[list[int], list[int]]:
        """The example's lengths along the step's axes, and how many patches fit along each."""
        whole = size_of(example) if are_objects(field) else example.shape
        shape = [whole[axis] for axis in self.places]
        return shape, self.grid(np.array(shape)).tolist()

    def patch_bytes(self, example: Array, field: Field) -> int:
        """A lower bound. A patch of objects may hold no box, only the row that gives its size."""
        if are_objects(field):
            return int(example[0].nbytes)
        others = math.prod(n for axis, n in enumerate(example.shape) if axis not in self.places)
        return math.prod(self.size) * others * example.itemsize

    def bytes_of_each_example(self, field: Field) -> int:
        """The size of an example's patches, or 0 if the field does not fix it."""
        if field.ragged:
            return 0
        example = np.broadcast_to(np.zeros((), field.dtype), field.fixed_shape)
        counts = self.measure(example, field)[1]
        return math.prod(counts) * self.patch_bytes(example, field)

    def too_small(self, shape: list[int]) -> str:
        return (
            f"its size {shape} is smaller than a patch of {self.size}. To lengthen such examples, "
            f"put `pad: {{size: {self.size}, at_least: true}}` before `patches`."
        )

    def cut(self, example: Array, field: Field, counts: list[int]) -> Iterator[Array]:
        """The patches, the last axis fastest."""
        axes = zip(counts, self.strides.tolist(), strict=True)
        corners = product(*(range(0, count * stride, stride) for count, stride in axes))
        patch_at = self._objects_at if are_objects(field) else self._values_at
        return map(partial(patch_at, example), corners)

    def _values_at(self, example: Array, corner: tuple[int, ...]) -> Array:
        """A copy: a view would keep the whole example in memory."""
        spans = [slice(None)] * example.ndim
        for axis, start, length in zip(self.places, corner, self.size, strict=True):
            spans[axis] = slice(start, start + length)
        return example[*spans].copy()

    def _objects_at(self, objects: Array, corner: tuple[int, ...]) -> Array:
        down, across = self.on_picture(corner, (0, 0))
        size = self.on_picture(self.size, size_of(objects))
        return moved(objects, Move(size, shift=(-down, -across)))


class _Cut:
    """One source's patches. They are spilled, so that in any order each example is read once."""

    def __init__(self, step: Patches, column: Column, spiller: Spiller) -> None:
        self._step, self.origin = step, column.origin
        work = partial(_spill_patches, step, step.patch_field(column.field))
        row_bytes = step.bytes_of_each_example(column.field)
        pieces = list(spiller.in_pieces({"": column}, work, "cutting patches", row_bytes))
        self.patches = concatenate_columns([piece.tables[0][""] for piece in pieces])
        results = [each for piece in pieces for each in piece.notes]
        self.bad = {row: each for row, each in enumerate(results) if isinstance(each, str)}
        self.shapes = np.array([[0] * step.rank if isinstance(e, str) else e for e in results])
        self.grids = step.grid(self.shapes)
        self.counts = self.grids.prod(axis=1)

    def report(self, valid: Array, part: str, bad: Mapping[int, str]) -> None:
        """Count the patches and the remainders."""
        step, count = self._step, int(self.counts[valid].sum())
        if not valid.any():
            raise DataprepError(f"every example is bad. The first: {bad[0]}")
        grids, shapes = self.grids[valid], self.shapes[valid]
        reach = (grids - 1) * np.minimum(step.strides, step.size) + step.size
        covered, whole = reach.prod(axis=1), shapes.prod(axis=1)
        left = whole - covered
        place = "" if part == "all" else f" of '{part}'"
        summary = f"cut {count:,} patches from {len(left):,} examples{place}"
        if left.any():
            summary += f", and dropped a remainder of {left.sum():,} of {whole.sum():,} positions"
        note(summary)


def _spill_patches(
    step: Patches, field: Field, table: Table, work: Workspace, threads: int
) -> SpilledPiece:
    """The notes hold each example's shape, or why it is bad."""
    column = table[""]
    notes: list[list[int] | str] = []

    def patches_of(block: Array) -> Iterator[Array]:
        for example in block:
            if isinstance(example, Bad):
                notes.append(work.reject(example.reason).reason)
                continue
            shape, counts = step.measure(example, field)
            if all(counts):
                notes.append(shape)
                size = math.prod(counts) * step.patch_bytes(example, field)
                if size > BLOCK_BYTES:
                    require_space(work.folder, size, "the patches")
                yield from step.cut(example, field, counts)
            else:
                problem = f"{column.origin(len(notes))}: {step.too_small(shape)}"
                notes.append(work.reject(problem).reason)

    # A block's generator ends, and lets go of its examples, before the next block is read.
    patches = chain.from_iterable(map(patches_of, column.blocks(threads)))
    blocks = (stack(some, field) for some in _in_blocks(patches))
    return SpilledPiece([{"": work.spill_column(field, blocks)}], notes)


def _in_blocks(patches: Iterator[Array]) -> Iterator[list[Array]]:
    held, size = [], 0
    for patch in patches:
        held.append(patch)
        size += patch.nbytes + _OVERHEAD_BYTES
        if size >= BLOCK_BYTES:
            yield held
            held, size = [], 0
    if held:
        yield held


def _bad_examples(cuts: Mapping[str, _Cut], spiller: Spiller) -> dict[int, str]:
    """Those that any source could not read, and those whose sources give different patches."""
    bad = {row: why for cut in reversed([*cuts.values()]) for row, why in cut.bad.items()}
    first, *others = cuts.values()
    for cut in others:
        differs = cut.counts != first.counts
        if cut.grids.shape == first.grids.shape:
            differs |= (cut.grids != first.grids).any(axis=1) & (first.counts > 0)
        for row in sorted(set(np.flatnonzero(differs).tolist()) - bad.keys()):
            grids = listing(f"{each.grids[row].tolist()} in '{n}'" for n, each in cuts.items())
            problem = f"{first.origin(row)}: its sources give different numbers of patches: {grids}"
            bad[row] = spiller.work.reject(problem).reason
    return dict(sorted(bad.items()))
