"""`append` of windows or packed tokens that were cut from another split's data.

Cut at other places, they equal none of its rows. So half of each such row is looked for in them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataprep.errors import DataprepError, about
from dataprep.pipeline.recall import pipeline_of
from dataprep.randomness import scramble
from dataprep.steps import TableStep
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Table
from dataprep.table.blocks import as_range, indices
from dataprep.table.equality import Hashes, hashes

_LONGEST_STRETCH = 32
_FEW_MATCHES = 2


def refuse_stretches_of(others: Sequence[str], new: Table, split: str, stored: Stored) -> None:
    """Stretches recur by chance, so the split's own rows show how many matches are usual."""
    splits = stored.description.splits
    for name, source in pipeline_of(stored.description).sources.items():
        is_cut = any(isinstance(step, TableStep) and step.needs_splits for step in source.steps)
        if not is_cut or name not in new or new[name].field.fixed_shape[:1] < (2,):
            continue
        length = min(max(new[name].field.fixed_shape[0] // 2, 2), _LONGEST_STRETCH)
        for other in (other for other in others if name in splits[other]):
            with about(f"source '{name}'"):
                blocks = stored.column(name).pick(as_range(indices(splits[other][name]))).blocks()
                wanted = np.concatenate([_stretches(b[:, :length], length) for b in blocks])
                if not (matches := _count_in(new[name], wanted, length)):
                    continue
                latest = stored.column(name).pick(splits[split][name][-new[name].rows :])
                usual = _count_in(latest, wanted, length) * max(new[name].rows / latest.rows, 1)
            if matches > 2 * usual + min(_FEW_MATCHES, len(wanted) - 1):
                raise DataprepError(
                    f"the new rows of '{name}' hold parts of {matches:,} of the {len(wanted):,} "
                    f"rows of '{other}', so their input seems to include that split's. Append "
                    "only what is new, or build the dataset again from all of it. If they match "
                    "by chance, pass --force (force=True in Python)."
                )


def _count_in(column: Column, wanted: Hashes, length: int) -> int:
    """How many of the `wanted` stretches occur anywhere in the column's examples."""
    distinct, counts = np.unique(wanted, return_counts=True)
    seen = np.zeros(len(distinct), bool)
    for block in column.blocks():
        stretches = _stretches(block, length)
        places = distinct.searchsorted(stretches).clip(max=len(distinct) - 1)
        seen[places[distinct[places] == stretches]] = True
    return int(counts[seen].sum())


def _stretches(block: Array, length: int) -> Hashes:
    """A hash of each run of `length` steps within an example."""
    steps = hashes(block.reshape(-1, *block.shape[2:])).reshape(block.shape[:2])
    weights = scramble(np.arange(length, dtype=np.uint64), "stretch") | np.uint64(1)
    return np.ravel(sliding_window_view(steps, length, axis=1) @ weights)
