"""Decodes a file once, however many rows name it."""

from collections.abc import Mapping

import numpy as np

from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.pipeline.row_keys import sources_behind
from dataprep.recipe import Recipe
from dataprep.splits.segments import Segment, runs_of
from dataprep.table import Array, Column
from dataprep.table.blocks import indices, narrow
from dataprep.table.combine import Placed


class RepeatedFiles:
    """Decodes each named file into the spill stage once, and repeats its row from there.

    It waits until all of a source's rows are about to be read, so that a trial or a rebuild decodes
    no more than it has to.
    """

    def __init__(self, recipe: Recipe, fitting: Fitting) -> None:
        self._recipe, self._fitting = recipe, fitting
        readings = (pair for part in fitting.parts.values() for pair in part.input.readings.items())
        self._waiting = {name for name, each in readings if each.file_numbers is not None}

    def before_screening(self) -> None:
        for source in sorted(self._waiting & self._fitting.sources.keys()):
            self._spill(source)
        self._waiting.clear()  # Screening spills every source.

    def before_learning(self) -> None:
        for source in sorted(self._waiting & self._fitting.sources.keys()):
            learns = any(step.must_learn for step in self._fitting.waiting(source))
            if learns and self._fitting.sources[source].known is None:
                self._spill(source)

    def before_writing(
        self, columns: Mapping[str, Column], segments: list[Segment]
    ) -> dict[str, Column]:
        """`columns` have the rows of `segments`."""
        columns = dict(columns)
        for source in sorted(self._waiting & columns.keys()):
            runs = ((self._fitting.parts[part], rows) for part, rows in runs_of(segments))
            keys = [
                self._keys(source, p, narrow(p.origins, r)) for p, r in runs if source in p.table
            ]
            columns[source] = self._by_file(source, columns[source], np.concatenate(keys))
        return columns

    def _spill(self, source: str) -> None:
        for name, column in self._fitting.columns(source).items():
            part = self._fitting.parts[name]
            spilled = self._by_file(source, column, self._keys(source, part, part.origins))
            if spilled is not column:
                self._fitting.replace(source, {name: spilled})
                self._waiting.discard(source)

    def _keys(self, source: str, part: Part, origins: Array | range) -> Array:
        """For each row: its input, its file, and whatever else its value depends on."""
        rows, keys = indices(origins), []
        for name in sources_behind(self._recipe, source):
            reading = part.input.readings.get(name)
            numbers = reading.file_numbers if reading else None
            keys.append(rows if numbers is None else numbers[rows])
        parts = enumerate(self._fitting.parts.values())
        input = next(number for number, each in parts if each.input is part.input)
        return np.column_stack([np.full(len(rows), input), *keys])

    def _by_file(self, source: str, column: Column, keys: Array) -> Column:
        rewrites = self._fitting.sources[source].rewritten_by
        if any(step.changes_values or not step.keeps_rows for step in rewrites):
            return column
        _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        # Rows that each take their own part of a file need only be read one after another.
        scattered = _runs(keys) > 2 * _runs(keys[firsts])
        if len(firsts) == len(keys) and not scattered:
            return column
        spiller = self._fitting.spiller
        once, _ = spiller.screen(spiller.seekable(column).pick(firsts), f"reading {source}")
        return Placed(once.pick(places.ravel()), column)


def _runs(keys: Array) -> int:
    """How many times the file changes."""
    return 1 + int(np.count_nonzero(np.diff(keys[:, :2], axis=0).any(axis=1)))
