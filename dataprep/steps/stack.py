"""The `stack` step: several sources, such as a scan's modalities, as the channels of one."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError, about
from dataprep.formats.volumes.orientation import Position, turn_between, turned
from dataprep.options import Many
from dataprep.steps.geometry.axes import is_channel, names_of
from dataprep.steps.geometry.frames import scan_positions
from dataprep.steps.geometry.grids import on_grid
from dataprep.steps.step import Context, Outcome, TableStep, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Table
from dataprep.table.blocks import rows_of

Grid = Literal["as_read", "followed", "moved", "moved_apart"]
"""`followed`: `follows` has put it on the same voxels. `moved`: steps may have moved either's.
`moved_apart`: each has had other geometry, such as a `crop` against a `resize`."""

_SAME_MM = 0.01


class Stack(TableStep):
    """Add other sources, after their own steps, as further channels on a last axis."""

    shorthand = "sources"
    in_recipe = False
    joint = keeps_rows = keeps_axes = True

    sources: Many[str] = []
    """In the order of their channels. A build gives each of them this step too, with none, and
    they wait there."""
    grids: dict[str, Grid] = {}
    """How each has come to lie beside this source. A build fills it in."""

    def run(self, table: Table, context: Context) -> Outcome:
        stacked = {}
        for name, step in context.sources.items():
            if isinstance(step, Stack) and step.sources and name in table:
                if lacking := [each for each in step.sources if each not in table]:
                    raise DataprepError(f"'{name}' also needs the source '{lacking[0]}'")
                stacked[name] = step._stacked(name, table, context)
        return Outcome(range(rows_of(table)), stacked)

    def _stacked(self, name: str, table: Table, context: Context) -> Column:
        seekable, reject = context.spiller.seekable, context.spiller.work.reject
        names = [name, *self.sources]
        columns = [seekable(table[each]) for each in names]
        field = _stacked_field(names, [column.field for column in columns])
        positions = [scan_positions(context.as_read(each)) for each in names]
        for at, other in enumerate(self.sources, 1):
            grid, ours, theirs = self.grids.get(other, "as_read"), positions[0], positions[at]
            if ours and theirs and grid != "followed":
                shape = None, None, None, *columns[at].field.shape[3:]
                columns[at] = Mapped.by_example(
                    [columns[at], theirs, ours],
                    partial(_on_the_same_voxels, name, grid),
                    columns[at].field.replace(shape=shape),
                    reject,
                )
        join = partial(_joined, names, field)
        return Mapped.by_example(
            columns, join, field, reject, 2 * sum(c.row_bytes for c in columns)
        )


def _has_channels(field: Field) -> bool:
    names = names_of(field)
    return is_channel(names[-1]) if names else bool(field.rate) and len(field.shape) == 2


def _stacked_field(names: Sequence[str], fields: Sequence[Field]) -> Field:
    first, ranks = fields[0], {len(field.shape) for field in fields}
    adds_axis = len(ranks) == 1 and not any(map(_has_channels, fields))
    rank = max(ranks) + adds_axis
    channels = []
    for name, field in zip(names, fields, strict=True):
        with about(f"'{name}'"):
            require_numbers(field)
        if len(field.shape) < rank - 1:
            raise DataprepError(f"'{name}' is {field}, so it has too few axes beside the others")
        if any(map(is_channel, names_of(field)[:-1])):
            raise DataprepError(f"the channels of '{name}' are not last. Put `transpose` later.")
        if field.rate and first.rate and field.rate != first.rate:
            raise DataprepError(
                f"'{name}' is at {field.rate} Hz, but '{names[0]}' at {first.rate}. Give it the "
                f"step `resample: {first.rate}`."
            )
        channels.append(field.shape[-1] if len(field.shape) == rank else 1)

    def with_channel(labels: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return labels and (*labels, "channel")[: 1 + rank]

    count = None if None in channels else sum(filter(None, channels))
    return first.replace(
        dtype=np.result_type(*(field.dtype for field in fields)),
        shape=(*first.shape[: rank - 1], count),
        axes=with_channel(first.axes),
        implied_axes=with_channel(first.implied_axes),
        classes=None,
        measured=first.measured and count is not None,
    )


def _on_the_same_voxels(name: str, grid: Grid, values: Array, *positions: Array) -> Array:
    """Swapped and flipped to lie as the first scan does. Nothing is interpolated."""
    added, first = map(Position.from_row, positions)
    if added.affine is not None and first.affine is not None:
        if grid == "as_read":
            return on_grid(values, added.affine, first.size, first.affine, is_mask=False)
        # An error in the size of a voxel adds up along its axis.
        is_alike = np.allclose(added.affine, first.affine, 0, [_SAME_MM / 100] * 3 + [_SAME_MM])
    elif added.orientation and first.orientation:
        if grid == "as_read":
            return turned(values, turn_between(added.orientation, first.orientation))
        is_alike = added.orientation == first.orientation
    else:
        return values
    if is_alike and added.size == first.size and grid == "moved":
        return values
    raise NeverSkippedError(
        f"its voxels are not those of its '{name}', going by their headers and the steps that have "
        f"moved them. Put `stack` before those steps, and give them to '{name}' alone."
    )


def _joined(names: Sequence[str], field: Field, *examples: Array) -> Array:
    rank = len(field.shape)
    parts = [each if np.ndim(each) == rank else np.expand_dims(each, -1) for each in examples]
    for name, part in zip(names, parts, strict=True):
        if part.shape[:-1] != parts[0].shape[:-1]:
            raise DataprepError(
                f"its size is {list(parts[0].shape[:-1])}, but that of its '{name}' is "
                f"{list(part.shape[:-1])}"
            )
    return np.concatenate(parts, axis=-1, dtype=field.dtype)
