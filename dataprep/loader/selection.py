"""Some sources of some splits, lined up row by row."""

import copy
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
import xxhash

from dataprep.errors import DataprepError, choices
from dataprep.store.description import feed
from dataprep.store.encoded import decoded
from dataprep.store.paging import disk
from dataprep.store.pipeline_facts import roles_in, stored_pipeline
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Rows
from dataprep.table.aligned import aligned
from dataprep.table.blocks import as_range, indices, narrow

_LEAST_ROW_BYTES = 64  # What the row numbers of a buffered row take while it is being read.
_SAMPLED_ROWS = 8
_SMALL_BYTES = 1 << 20
"""A source of this size, such as the labels, is hashed whole and not by a sample."""
_RUN_BYTES = 256 << 10

Identity = dict[str, dict[str, str]]
"""For each source, hashes that tell its rows from those of another dataset."""


class Selection:
    def __init__(
        self, stored: Stored, splits: list[str], sources: list[str], decode: bool, in_runs: bool
    ) -> None:
        """`in_runs` says that scattered rows are slow to read, even if none are compressed."""
        self.splits = splits
        self.handle = stored.handle
        self.pipeline = stored_pipeline(stored.description)
        rows, self._places = _lined_up(stored, splits, sources)
        self._lengths = [len(stored.description.splits[split][sources[0]]) for split in splits]
        self.rows = len(rows[sources[0]])
        self.columns = {name: stored.column(name).pick(rows[name]) for name in sources}
        """Each source as it is stored, so perhaps as encoded files."""
        self.fields = {n: c.field.decoded if decode else c.field for n, c in self.columns.items()}
        """The field of each source as it is given out."""
        self.encodings = {
            name: encoding
            for name, column in self.columns.items()
            if decode and (encoding := column.field.encoding)
        }
        """The encoding of each source that is to be decoded."""
        self.shards = {shard for name in sources for shard in stored.shards(name)}
        widths = {name: column.row_bytes for name, column in self.columns.items()}
        self.row_bytes = max(sum(widths.values()), _LEAST_ROW_BYTES)
        self.run_bounds = _run_bounds(stored, rows, widths, in_runs)
        """If scattered rows are slow to read: the edges of the runs that are best read together."""
        self.storage_order: Rows = range(self.rows)
        """The order of the rows in which `run_bounds` counts them."""
        self._stored_rows, self._checksums = rows, stored.description.checksums
        self._identity: Identity = {}
        self.measured: dict[tuple[str, str], Array] = {}
        """What has been read of every row, such as its length, and need not be read again."""

    def subset(self, rows: Rows) -> Self:
        subset = copy.copy(self)
        subset.rows, subset._places = len(rows), narrow(self._places, rows)
        subset.columns = {name: column.pick(rows) for name, column in self.columns.items()}
        subset._stored_rows = {name: narrow(each, rows) for name, each in self._stored_rows.items()}
        subset._identity, subset.measured = {}, {}
        subset.storage_order = range(len(rows))
        if self.run_bounds is not None:
            places = narrow(np.argsort(indices(self.storage_order)), rows)
            subset.storage_order = np.argsort(places, kind="stable")
            subset.run_bounds = np.unique(_places(places, self.run_bounds))
        return subset

    def column(self, name: object) -> Column:
        if not isinstance(name, str):
            raise DataprepError(f"it takes the name of a source, not {name!r:.60}")
        if name not in self.columns:
            raise DataprepError(f"no source '{name}' is loaded. {choices(name, self.columns)}")
        return self.columns[name]

    def fitted_sources(self) -> dict[str, Any]:
        """What the stored pipeline says of each source, as JSON. Parsing its steps is slow."""
        return dict(json.loads(self.pipeline)["sources"]) if self.pipeline else {}

    @cached_property
    def ignored_labels(self) -> dict[str, int]:
        """The label that a loss should pass over, for each source that has one among its values."""
        roles = roles_in(self.pipeline).items()
        return {name: role["ignore"] for name, role in roles if role["ignore"] is not None}

    def identity(self) -> Identity:
        self._identity = self._identity or {name: self._hashes(name) for name in self.columns}
        return copy.deepcopy(self._identity)

    def is_same(self, other: Identity) -> bool:
        """Whether the sources that both have hold the same rows, in shards or not."""
        pairs = [(hashes, other[name]) for name, hashes in self.identity().items() if name in other]
        return bool(pairs) and all(
            (not (ours["sample"] and theirs["sample"]) or ours["sample"] == theirs["sample"])
            and (ours["blocks"] != theirs["blocks"] or ours["rows"] == theirs["rows"])
            for ours, theirs in pairs
        )

    def _hashes(self, name: str) -> dict[str, str]:
        """Checksums cover every value, but compare only between files with the same blocks.
        Another writer's file has none."""
        rows, column = self._stored_rows[name], self.columns[name]
        rows = rows if isinstance(rows, range) else as_range(rows)
        numbers = [rows.start, rows.stop] if isinstance(rows, range) else rows
        ends, checksums = self._checksums.get(name, np.zeros((0, 2), np.uint64)).T
        sample, digest = "", xxhash.xxh3_64()
        field = column.field
        is_small = not (field.ragged or field.text) and self.rows * field.nbytes <= _SMALL_BYTES
        count = self.rows if is_small else min(self.rows, _SAMPLED_ROWS)
        places = as_range(np.arange(count) * (self.rows - 1) // max(count - 1, 1))
        with suppress(DataprepError):  # A checkpoint is most needed when the file has failed.
            for block in column.pick(places).blocks():
                feed(digest, block, column.field)
            sample = digest.hexdigest()
        return {"sample": sample, "blocks": _hash(ends), "rows": _hash(numbers, checksums)}

    def take(self, rows: Rows) -> dict[str, Array]:
        return {name: column.take(rows) for name, column in self.columns.items()}

    def take_decoded(self, rows: Rows) -> dict[str, Array]:
        return {
            name: (decoded(column) if name in self.encodings else column).take(rows)
            for name, column in self.columns.items()
        }

    def take_batches(self, rows: Rows, edges: list[int]) -> Iterator[dict[str, Array]]:
        """One read, which is done by the time this returns, cut at `edges`."""
        if len(edges) == 2:
            return iter([{name: aligned(block) for name, block in self.take(rows).items()}])
        opened: set[object] = set()
        sources = [column.take_batches(rows, edges, opened) for column in self.columns.values()]
        return map(dict, map(zip, repeat(self.columns), zip(*sources, strict=True)))

    def expect(self, rows: Rows) -> None:
        if disk.is_busy and not self.handle.remote:
            for column in self.columns.values():
                column.expect(rows)

    def places(self, rows: Rows) -> Array:
        """Numbers for these rows that are the same in every subset."""
        return indices(narrow(self._places, rows))

    def place_of(self, row: int) -> tuple[str, int]:
        """The split that a row is from, and its row there."""
        starts = np.cumsum([0, *self._lengths])
        place = int(self._places[row])
        number = int(starts.searchsorted(place, "right")) - 1
        return self.splits[number], place - int(starts[number])


def _hash(*numbers: Any) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(np.asarray(n, "<u8").tobytes() for n in numbers))


def _run_bounds(
    stored: Stored, rows: dict[str, Rows], widths: dict[str, int], in_runs: bool
) -> Array | None:
    """The storage chunks of the widest compressed source; or, with `in_runs`, a request each.

    If that is a narrow one, such as the labels beside text, one storage chunk has the rows of many
    buffers, which would never mix. A run then weighs only as much as the storage chunk does.
    """
    widest = max(*widths.values(), _LEAST_ROW_BYTES)
    for name in sorted(widths, key=widths.__getitem__, reverse=True):
        storage = stored.storage(name)
        if storage.compression and storage.chunk_rows:
            starts = stored.run_starts(name, max(storage.chunk_rows * widths[name] // widest, 1))
            break
    else:
        if not in_runs:
            return None
        name = max(widths, key=widths.__getitem__)
        starts = stored.run_starts(name, max(_RUN_BYTES // widest, 1))
    return np.union1d(_places(rows[name], starts), [0, len(rows[name])])


def _places(rows: Rows, starts: Array) -> Array:
    if isinstance(rows, range):
        return np.asarray(np.clip(starts - rows.start, 0, len(rows)))
    return np.searchsorted(np.sort(rows), starts)


def _lined_up(
    stored: Stored, splits: list[str], sources: list[str]
) -> tuple[dict[str, Rows], Rows]:
    """Each source's rows of the joined splits, and each row's place among the splits end to end.

    Fuel sorts each source's rows by themselves, which parts features from their targets if the
    sources hold the splits in different orders. Here all sources follow the first.
    """
    parts = [stored.description.splits[split] for split in splits]
    for split, part in zip(splits, parts, strict=True):
        if len({len(part[name]) for name in sources}) > 1:
            counts = ", ".join(f"{len(part[name]):,} of {name}" for name in sources)
            raise DataprepError(
                f"{stored.path}: the sources of split '{split}' differ in their rows: {counts}. "
                "Load them one by one, with `sources`."
            )
    if len(parts) == 1:
        return {name: parts[0][name] for name in sources}, range(len(parts[0][sources[0]]))
    joined = {name: np.concatenate([indices(part[name]) for part in parts]) for name in sources}
    _, firsts = np.unique(joined[sources[0]], return_index=True)
    return {name: as_range(rows[firsts]) for name, rows in joined.items()}, as_range(firsts)
