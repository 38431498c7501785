"""Drops the examples in which `truncate` cut off all that told two texts apart, such as the chosen
and the rejected answer of a preference pair."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.pipeline.fitting import Fitting
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.steps import Step, name_of
from dataprep.table import Array, Bad
from dataprep.table.equality import column_hashes
from dataprep.table.rows import as_array


def drop_pairs_cut_alike(recipe: Recipe, fitting: Fitting) -> None:
    uncut = _steps_without_truncation(recipe)
    for name in list(fitting.parts):
        part = fitting.parts[name]
        sources = {s: uncut[s] for s in uncut if s in part.table and s in part.input.sources}
        if len(sources) < 2 or not (alike := _cut_alike(name, sources, fitting)).any():
            continue
        place = "" if name == "all" else f" of '{name}'"
        counts = f"{alike.sum():,} of the {part.rows:,} examples{place}"
        problem = f"`truncate` cut two of {', '.join(sources)} to the same ids"
        if alike.all():
            raise DataprepError(f"{problem} in {counts}. Raise `truncate`.")
        note(f"dropped {counts}, in which {problem}")
        fitting.leave_out(name, np.flatnonzero(alike).tolist(), {})


def _steps_without_truncation(recipe: Recipe) -> dict[str, list[Step]]:
    """For each stored source that `tokenise` truncates, the steps that give its ids whole."""
    chains = {}
    for name, source in recipe.sources.items():
        steps: list[Step] = []
        for step in source.steps if source.stored else ():
            if not isinstance(step, Step) or step.must_learn or step.reads:
                break
            if name_of(step) == "tokenise" and getattr(step, "truncate", None):
                chains[name] = [*steps, step.model_copy(update={"truncate": False})]
                break
            steps.append(step)
    return chains


def _cut_alike(name: str, uncut: Mapping[str, Sequence[Step]], fitting: Fitting) -> Array:
    """For each row of a part, whether two sources have equal ids only since they were cut."""
    part, spiller, ids = fitting.parts[name], fitting.spiller, {}
    for source in uncut:
        with about(f"source '{source}'"):  # They are read again to be written: tokenise once.
            column, _ = spiller.screen(part.table[source], f"tokenising {source}")
        fitting.replace(source, {name: column})
        ids[source] = column_hashes(column, spiller.threads)

    def hashes_after(steps: Sequence[Step], source: str, rows: Array) -> Array:
        column = part.as_read(source, spiller).pick(rows)
        for step in steps:
            column = step.applied(column, Bad)
        return column_hashes(as_array(column, Bad), spiller.threads, verbatim=True)

    alike = np.zeros(part.rows, bool)
    for first, second in combinations(uncut, 2):
        rows = np.flatnonzero((ids[first] == ids[second]) & (ids[first] != 0))  # Bad ones have 0.
        for steps in ({}, uncut):  # Only texts that differ are tokenised again.
            if len(rows):
                ours, theirs = (hashes_after(steps.get(s, ()), s, rows) for s in (first, second))
                rows = rows[ours != theirs]
        alike[rows] = True
    return alike
