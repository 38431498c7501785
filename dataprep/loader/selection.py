"""Some sources of some splits, lined up row by row."""

import numpy as np

from dataprep.errors import DataprepError
from dataprep.store.column_names import stored_pipeline
from dataprep.store.reader import Stored
from dataprep.table import Array, Rows
from dataprep.table.blocks import indices

_LEAST_ROW_BYTES = 64  # What the row numbers of a buffered row take while it is being read.


class Selection:
    def __init__(self, stored: Stored, splits: list[str], sources: list[str]) -> None:
        self.splits = splits
        self.handle = stored.handle
        self.pipeline = stored_pipeline(stored.description)
        rows, self._places = _lined_up(stored, splits, sources)
        self._lengths = [len(stored.description.splits[split][sources[0]]) for split in splits]
        self.rows = len(rows[sources[0]])
        self.columns = {name: stored.column(name).pick(rows[name]) for name in sources}
        self.shards = {shard for name in sources for shard in stored.shards(name)}
        widths = {name: column.row_bytes for name, column in self.columns.items()}
        self.row_bytes = max(sum(widths.values()), _LEAST_ROW_BYTES)
        self.run_bounds = _run_bounds(stored, rows, widths)
        """If a source is compressed: the edges of the runs of rows that are best read together."""

    def take(self, rows: Rows) -> dict[str, Array]:
        return {name: column.take(rows) for name, column in self.columns.items()}

    def place_of(self, row: int) -> tuple[str, int]:
        """The split that a row is from, and its row there."""
        starts = np.cumsum([0, *self._lengths])
        place = int(self._places[row])
        number = int(starts.searchsorted(place, "right")) - 1
        return self.splits[number], place - int(starts[number])


def _run_bounds(stored: Stored, rows: dict[str, Rows], widths: dict[str, int]) -> Array | None:
    """The storage chunks of the widest compressed source.

    If that is a narrow one, such as the labels beside text, one storage chunk has the rows of many
    buffers, which would never mix. A run then weighs only as much as the storage chunk does.
    """
    widest = max(*widths.values(), _LEAST_ROW_BYTES)
    for name in sorted(widths, key=widths.__getitem__, reverse=True):
        storage = stored.storage(name)
        if storage.compression and storage.chunk_rows:
            starts = stored.run_starts(name, max(storage.chunk_rows * widths[name] // widest, 1))
            return np.union1d(_places(rows[name], starts), [0, len(rows[name])])
    return None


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
    return {name: _as_range(rows[firsts]) for name, rows in joined.items()}, _as_range(firsts)


def _as_range(rows: Array) -> Rows:
    if len(rows) and (np.diff(rows) == 1).all():
        return range(int(rows[0]), int(rows[-1]) + 1)
    return rows
