"""Takes rows that are slow to make from the dataset that a build is about to replace.

A row's key is a hash of what it was made from: a file's content or a table's cell, and the same
row of any source that it follows or is grouped by. A source's signature is a hash of how: its
format, its fitted steps and the installed libraries. The cache keeps both for each output. Where
both are as before, the stored row is the one we would make.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.files import stamp
from dataprep.inputs.input_table import Inputs
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.pipeline.fitting import Fitting, SourceFit
from dataprep.pipeline.row_keys import FileHashes, RowKeys, sources_behind
from dataprep.progress import note, progress
from dataprep.recipe import Recipe
from dataprep.recipe.geometry import split_at_geometry
from dataprep.recipe.sources import serialise_step
from dataprep.splits.segments import Segment, runs_of, training_among
from dataprep.steps import Step
from dataprep.store.reader import Stored
from dataprep.table import Array, Column
from dataprep.table.blocks import indices, narrow
from dataprep.table.combine import Placed, overlay
from dataprep.table.spiller import Spiller
from dataprep.version import __version__


@dataclass(frozen=True)
class Earlier:
    """The output of the previous build, and the cache that holds the keys of its rows."""

    path: Path
    stamps: Stamps
    file_hashes: Callable[[], FileHashes]
    """The hashes of this build's inputs. Calling it waits until they are known."""
    may_reuse: bool
    """Whether to take anything. The keys are noted for the next build either way."""


@dataclass
class Reuse:
    recipe: Recipe
    inputs: Inputs
    spiller: Spiller
    earlier: Earlier
    _fitting_keys: dict[str, Callable[[], str]] = field(default_factory=dict)
    _verdicts: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._keys_of = RowKeys(
            self.recipe, self.inputs, self.earlier.file_hashes, self.spiller.sharing
        ).of

    def take_fitted_parameters(self, fitting: Fitting) -> None:
        """Steps need not learn again if their training rows and the steps before are the same."""
        for name, fit in self._slow_sources(fitting):
            if fitting.waiting(name) and fit.known is None and fit.spec.classes is None:
                self._fitting_keys[name] = fitting_key = self._fitting_key(fitting, name, fit)
                index = self._index(name)
                if (
                    index
                    and str(index["lesson"]) == fitting_key()
                    and (stored := self._stored(name))
                ):
                    from dataprep.pipeline.recall import pipeline_of

                    fit.known = pipeline_of(stored.description).sources[name]

    def take_rows(self, fitting: Fitting) -> None:
        """For each source that has been through all of its steps."""
        for name, fit in self._slow_sources(fitting):
            if self.earlier.may_reuse and not fitting.waiting(name) and name not in self._verdicts:
                self._verdicts[name] = self._take_rows(fitting, name, fit)

    def find_keys(self, fitting: Fitting) -> None:
        """Compute the keys now: a sharded build deletes its spilled tables before `remember`
        runs."""
        for name, _ in self._slow_sources(fitting) if self.spiller.sharing.in_pieces else ():
            for part in fitting.columns(name):
                self._keys_of(name, fitting.parts[part])

    def report(self) -> None:
        if self._verdicts:
            note("; ".join(f"{name}: {verdict}" for name, verdict in self._verdicts.items()))

    def remember(self, fitting: Fitting, segments: Sequence[Segment]) -> None:
        """Note the key of each row that was written, in the order of `segments`."""
        if slow := list(self._slow_sources(fitting)):
            description = Stored(self.earlier.path).description
        for name, fit in slow:
            runs = ((fitting.parts[part], rows) for part, rows in runs_of(segments))
            keys = [
                self._keys_of(name, part)[indices(narrow(part.origins, rows))]
                for part, rows in runs
                if name in part.table
            ]
            index = {
                "keys": np.concatenate(keys),
                "signature": np.array(self._signature(fitting, name, fit)),
                # The cache calls the fitting key so.
                "lesson": np.array(
                    self._fitting_keys[name]() if name in self._fitting_keys else ""
                ),
                "checksums": description.checksums[name],
            }
            self.earlier.stamps.remember_arrays(["rows", self.earlier.path, name], index)

    def _slow_sources(self, fitting: Fitting) -> Iterator[tuple[str, SourceFit]]:
        """Other sources are read from their inputs as quickly as they would be from the output."""
        for name, fit in list(fitting.sources.items()):
            if not fit.spec.stored or name not in self.recipe.sources:
                continue
            slow = any(step.slow for step in (*fit.done, *fitting.waiting(name)))
            origins = [t.readings[name] for t in self.inputs.values() if name in t.readings]
            if (slow or all(each.files for each in origins)) and self._is_keyed(fitting, name):
                yield name, fit

    def _is_keyed(self, fitting: Fitting, name: str) -> bool:
        """Whether each of the source's rows depends on nothing but what its key covers."""
        if not all(isinstance(step, Step) for step in fitting.waiting(name)):
            return False
        for source in sources_behind(self.recipe, name):
            origins = [t.readings.get(source) for t in self.inputs.values() if name in t.readings]
            if any(each is None or (each.file_reading and not each.files) for each in origins):
                return False
            fit = fitting.sources.get(source) or fitting.removed[source]
            if any(step.changes_values or not step.keeps_rows for step in fit.rewritten_by):
                return False
        return True

    def _take_rows(self, fitting: Fitting, name: str, fit: SourceFit) -> str:
        if not (index := self._index(name)) or (stored := self._stored(name)) is None:
            return "nothing reused, since the cache has no note of the earlier rows"
        if str(index["signature"]) != self._signature(fitting, name, fit):
            return "nothing reused, since its steps, fitted parameters or libraries have changed"
        order = np.argsort(index["keys"], kind="stable")
        old_keys, places = index["keys"][order], {}
        for part in fitting.columns(name):
            keys = self._keys_of(name, fitting.parts[part])[indices(fitting.parts[part].origins)]
            at = np.minimum(old_keys.searchsorted(keys), len(old_keys) - 1)
            places[part] = np.where(old_keys[at] == keys, order[at], -1)
        old_rows = np.concatenate(list(places.values()))
        if not (count := int((old_rows >= 0).sum())):
            return "nothing reused, since all of its inputs are new"
        try:
            old = self._checked(stored, name)
        except DataprepError:
            return "nothing reused, since the earlier rows are damaged"
        columns = fitting.columns(name).items()
        fitting.replace(
            name,
            {p: Placed(overlay(self.spiller.seekable(c), old, places[p]), c) for p, c in columns},
        )
        return f"reusing {count:,} of {len(old_rows):,} rows"

    def _checked(self, stored: Stored, name: str) -> Column:
        """Reading every row checks it. Rows that are slow to pick out are copied on the way."""
        column = stored.column(name)
        blocks = column.blocks(self.spiller.threads)
        if stored.storage(name).compression or column.field.ragged or column.field.text:
            return self.spiller.work.spill_column(column.field, blocks, column.rows)
        with progress(f"checking {name}", column.rows) as advance:
            for block in blocks:
                advance(len(block))
        return column

    def _index(self, name: str) -> Mapping[str, Array]:
        return (
            self.earlier.stamps.recall_arrays(["rows", self.earlier.path, name])
            if self.earlier.may_reuse
            else {}
        )

    def _stored(self, name: str) -> Stored | None:
        """The dataset that is about to be replaced, if the index describes it."""
        with suppress(DataprepError):
            stored = Stored(self.earlier.path)
            if np.array_equal(
                stored.description.checksums.get(name, ()), self._index(name)["checksums"]
            ):
                return stored
        return None

    def _signature(self, fitting: Fitting, name: str, fit: SourceFit) -> str:
        """A hash of how the source is made: its reading, and its steps so far and to come."""
        readings = [
            [reading.model_dump(include={"select", "format", "steps"}), origin.field.as_json()]
            for source in sources_behind(self.recipe, name)
            for part, reading in self.recipe.readings(source).items()
            if (origin := self.inputs[part].readings[source])
        ]
        steps = [serialise_step(step) for step in (*fit.done, *fitting.waiting(name))]
        now = next(iter(fitting.columns(name).values())).field.as_json()
        followed = self.recipe.sources[fit.spec.follows].steps if fit.spec.follows else []
        leading = [serialise_step(step) for step in split_at_geometry(followed)[0]]
        return digest_of([_libraries(), readings, steps, leading, fit.spec.axes, now])

    def _fitting_key(self, fitting: Fitting, name: str, fit: SourceFit) -> Callable[[], str]:
        """A hash of all that the source's fitted parameters depend on. It is computed on call,
        since it needs the inputs' hashes."""
        splits = list(dict.fromkeys(split for each in fitting.segments for split in each.splits))
        training = training_among(splits) or splits[0]
        training_rows = [
            (fitting.parts[s.part], s.rows) for s in fitting.segments if training in s.splits
        ]
        signature = self._signature(fitting, name, fit)

        def fitting_key() -> str:
            digest = xxhash.xxh3_128(repr([signature, training, len(splits) == 1]).encode())
            for part, rows in training_rows:
                if name in part.table:
                    keys = self._keys_of(name, part)[indices(narrow(part.origins, rows))]
                    digest.update(keys.tobytes())
            return digest.hexdigest()

        return fitting_key


def _libraries() -> list[object]:
    """Changes whenever a package is installed, since another Pillow may give other pixels."""
    folders = (path for path in sys.path if path.endswith("-packages") and Path(path).is_dir())
    return [__version__, *(stamp(folder) for folder in folders)]
