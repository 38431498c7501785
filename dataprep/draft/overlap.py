"""Published splits that share rows, as when `reviews.csv` holds all of `reviews_test.csv`."""

from typing import NamedTuple

import numpy as np

from dataprep.draft.choices import Choices
from dataprep.pipeline.plan import Plan
from dataprep.splits.overlaps import is_held_out
from dataprep.table import Rows
from dataprep.table.equality import Hashes, column_hashes

_FEWEST_ROWS = 10
_SMALLEST_SHARE = 0.05


class Overlap(NamedTuple):
    source: str
    split: str
    rows: int
    """How many rows of the held-out `split` are in train too."""

    def is_unwanted(self, choices: Choices) -> bool:
        question = (
            f"{self.rows:,} rows of {self.split} are in train too, by their {self.source}. "
            "Drop them from train, or keep them?"
        )
        return choices.choose("overlap", question, ["drop", "keep"]) == "drop"


def overlap_in(plan: Plan) -> Overlap | None:
    """The first held-out split that has far more of train's examples than chance explains."""
    source = next((name for name in ("features", "text") if name in plan.columns), None)
    if source is None or source not in plan.splits.get("train", ()):
        return None

    def hashed(rows: Rows) -> Hashes:
        return column_hashes(plan.columns[source].pick(rows))

    training, counts = np.unique(hashed(plan.splits["train"][source]), return_counts=True)
    # A new row equals one of train about as often as a row of train equals another.
    by_chance = counts[counts > 1].sum() / counts.sum()
    for split, rows in plan.splits.items():
        if is_held_out(split) and source in rows:
            shared = np.isin(hashed(rows[source]), training)
            if shared.sum() >= _FEWEST_ROWS and shared.mean() > max(2 * by_chance, _SMALLEST_SHARE):
                return Overlap(source, split, int(shared.sum()))
    return None
