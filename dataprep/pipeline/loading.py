"""Runs the `steps` of `batches` on each batch. They are fitted once, before the first."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.inputs.input_table import InputTable
from dataprep.pipeline import tasks
from dataprep.pipeline.part import Part
from dataprep.pipeline.run import Run
from dataprep.pipeline.tasks import Task
from dataprep.randomness import uniform
from dataprep.recipe.load_steps import LoadedSource, chains_of
from dataprep.steps import AnyStep
from dataprep.steps.geometry.random import RandomGeometry
from dataprep.steps.step import Setting, Stage
from dataprep.store.encoded import DecodedSource
from dataprep.table import Array, Column, Field, InMemory, Table, Workspace, fail, objects
from dataprep.table.aligned import aligned_empty
from dataprep.table.blocks import indices, rows_of
from dataprep.table.spiller import Spiller

_BATCH = "the batch"
_TRIAL_ROWS = 8
_PIECE_BYTES = 2 << 20


class LoadSteps:
    """The load-time steps of some sources. It holds no open file, and can be pickled."""

    def __init__(
        self, given: Any, stored: Table, loaded: Mapping[str, Field], fitted: Mapping[str, Any]
    ) -> None:
        """`loaded` has each source as `load` gives it, and `fitted` as the stored pipeline does."""
        sources = {name: _described(name, each.field, fitted) for name, each in stored.items()}
        chains = chains_of(given, sources)
        steps = [step for chain in chains.values() for step in chain]
        self._draws = {s.reads[0]: s.draw_count for s in steps if isinstance(s, RandomGeometry)}
        needed = {*chains, *(name for step in steps for name in step.reads)} & stored.keys()
        self._inputs = {name: (stored[name].field, sources[name].field) for name in needed}
        """The field of each source that is read: as it is stored, and as the steps get it."""
        if encoded := [name for name in needed if loaded[name].encoding]:
            raise DataprepError(f"steps need the values of '{encoded[0]}': drop `decode=False`")
        self._followed = {sources[name].follows for name in chains} & needed
        self.fields: dict[str, Field] = {}
        """Of each source that the steps change."""
        if not chains:
            return
        trial = range(min(rows_of(stored), _TRIAL_ROWS))
        batch = {name: stored[name].take(trial) for name in needed}
        with about("steps"):
            fitting = _Fitting(self._table(0, 0, indices(trial), batch), tasks.of_sources(chains))
            self._tasks = fitting.done
            self.fields = {name: fitting.table[name].field for name in chains}
            self(0, 0, indices(trial), batch)

    def __call__(
        self, seed: int, epoch: int, rows: Array, batch: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Apply the steps to a stored batch. Returns only the sources that they change."""
        table, results = _Loading(self._table(seed, epoch, rows, batch), self._tasks).table, {}
        for name in self.fields:
            with about(f"source '{name}'"):
                results[name] = _gathered(table[name])
        return results

    def _table(self, seed: int, epoch: int, rows: Array, batch: Mapping[str, Array]) -> InputTable:
        sources: dict[str, Column] = {}
        for name, (stored, field) in self._inputs.items():
            sources[name] = _BatchColumn(batch[name], stored if stored.encoding else field, rows)
            if stored.encoding:
                sources[name] = DecodedSource(sources[name], replace(stored.encoding, field=field))
            if name in self._followed:  # Its followers need its sizes. It is decoded only once.
                sources[name] = _BatchColumn(sources[name].take(range(len(rows))), field, rows)
        draws = {
            name: InMemory(uniform(rows[:, None] * count + np.arange(count), name, seed, epoch))
            for name, count in self._draws.items()
        }
        return InputTable(sources, draws)


class _BatchColumn(InMemory):
    """Values whose messages name their rows in the split, not in the batch."""

    def __init__(self, values: Array, field: Field, rows: Array) -> None:
        super().__init__(values, field)
        self._numbers = rows

    def origin(self, row: int) -> str:
        return f"row {self._numbers[row]}"


class _Loading(Run):
    def __init__(self, table: InputTable, tasks: Iterable[Task]) -> None:
        super().__init__({_BATCH: Part.of(table)}, tasks, {})
        # A batch is in memory, so nothing is ever spilled.
        self.spiller, self.reject = Spiller(Workspace(Path(os.devnull), bars=False)), fail
        self.advance(Stage.SPLIT)
        self.table = self.parts[_BATCH].table


class _Fitting(_Loading):
    """Settles what the steps leave open, such as their axes."""

    def __init__(self, table: InputTable, tasks: Iterable[Task]) -> None:
        self.done: list[Task] = []
        super().__init__(table, tasks)

    def _settled(self, source: str, step: AnyStep) -> AnyStep:
        part = self.parts[_BATCH]
        fits_float32 = np.can_cast(part.input.sources[source].field.dtype, np.float32)
        setting = Setting(later=self.waiting(source), fits_float32=fits_float32)
        return step.in_setting(part.table[source].field, setting)

    def _fitted(self, source: str, step: AnyStep, declared: AnyStep) -> AnyStep:
        step = step.suited_to(list(self.columns(source).values()))
        if step.must_learn:
            raise DataprepError(
                "it would have to learn from the training split, which only a build does. Give it "
                "its parameters, such as `mean` and `std`, or put it in the recipe."
            )
        return step

    def _run(self, task: Task, steps: dict[str, AnyStep]) -> None:
        super()._run(task, steps)
        self.done.append(Task(steps))


def _described(name: str, stored: Field, fitted: Mapping[str, Any]) -> LoadedSource:
    field, source = stored.decoded, fitted.get(name, {})
    labels = source.get("stored", {}).get("implied_axes")
    if stored.encoding and stored.encoding.format != "flac":
        labels = ("batch", "height", "width", "channel")[: 1 + len(field.shape)]
    orders = [step.get("transpose", {}).get("order") for step in source.get("steps", ())]
    if source.get("kind") == "mask" and orders.count([1, 0]) % 2:
        labels = ("batch", "width", "height")
    if labels and not field.axes:
        field = field.replace(implied_axes=tuple(labels))
    steps = {name: options for step in source.get("steps", ()) for name, options in step.items()}
    names = [name for step in source.get("steps", ()) for name in step]
    first_on_pixels = names.index("from_objects") if "from_objects" in names else 0
    kind, follows = source.get("kind"), source.get("follows")
    beside = [
        n for n, s in fitted.items() if (s.get("kind"), s.get("follows")) == ("boxes", follows)
    ]
    # A build names the boxes only if it cut them. Otherwise they are known if there is one choice.
    boxes = steps.get("follows", {}).get("boxes") or (beside[0] if len(beside) == 1 else None)
    return LoadedSource(field, kind, follows, source.get("ignore"), boxes, names[first_on_pixels:])


def _gathered(column: Column) -> Array:
    """A few rows at a time, which stay in the processor's cache from one step to the next.

    Each array is contiguous and writable, so that PyTorch can take it as it is.
    """
    field, size = column.field, max(_PIECE_BYTES // max(column.row_bytes, 1), 1)
    spans = [range(column.rows)[at : at + size] for at in range(0, column.rows, size)]
    if field.ragged:
        examples = (example for span in spans for example in column.take(span))
        return objects([np.require(example, requirements=("C", "W")) for example in examples])
    result = aligned_empty((column.rows, *field.fixed_shape), field.dtype)
    for span in spans:
        result[span.start : span.stop] = column.take(span)
    return result
