"""Published splits that share rows, as when `reviews.csv` holds all of `reviews_test.csv`."""

from typing import NamedTuple

import numpy as np

from dataprep.draft.choices import Choices
from dataprep.pipeline.plan import Plan
from dataprep.splits.overlaps import is_held_out
from dataprep.table import Column, Rows
from dataprep.table.equality import Hashes, column_hashes

_FEWEST_ROWS = 10
_SMALLEST_SHARE = 0.05
_SENTENCE = 30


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


def _longest_text(plan: Plan) -> str | None:
    """Without `features`, that source is likeliest to hold the examples."""
    lengths = {name: _text_length(c) for name, c in plan.columns.items() if name != "targets"}
    return max(filter(lengths.get, lengths), key=lengths.__getitem__, default=None)


def _text_length(column: Column) -> float:
    """The mean of its first texts, in characters. 0 unless each example is one text."""
    if not column.field.text or column.field.shape:
        return 0
    texts = next((block for block in column.blocks() if len(block)), [""])
    return float(np.mean([len(text) for text in texts]))


def overlap_in(plan: Plan) -> Overlap | None:
    """The first held-out split that has far more of train's examples than chance explains."""
    source = "features" if "features" in plan.columns else _longest_text(plan)
    if source is None or source not in plan.splits.get("train", ()):
        return None

    def hashed(rows: Rows) -> Hashes:
        return column_hashes(plan.columns[source].pick(rows))

    training, counts = np.unique(hashed(plan.splits["train"][source]), return_counts=True)
    # A new row equals one of train about as often as a row of train equals another.
    by_chance = counts[counts > 1].sum() / counts.sum()
    if _text_length(plan.columns[source]) >= _SENTENCE:  # Equal sentences are copies.
        by_chance = 0
    for split, rows in plan.splits.items():
        if is_held_out(split) and source in rows:
            shared = np.isin(hashed(rows[source]), training)
            if shared.sum() >= _FEWEST_ROWS and shared.mean() > max(2 * by_chance, _SMALLEST_SHARE):
                return Overlap(source, split, int(shared.sum()))
    return None
