"""`dedupe`'s `against`: drops the examples that share a run of words with other files."""

import numpy as np

from dataprep.duplicates.matches import NO_ROW
from dataprep.duplicates.record import Dropped
from dataprep.duplicates.word_runs import WordRuns
from dataprep.errors import DataprepError, about
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.progress import note, progress
from dataprep.recipe import Recipe
from dataprep.recipe.combinations import losing_split
from dataprep.recipe.dedupe import Dedupe
from dataprep.splits.segments import Segment
from dataprep.table import Column, Mapped
from dataprep.table.blocks import as_range, indices
from dataprep.table.field import Field
from dataprep.table.rows import as_array
from dataprep.table.spiller import Spiller


def drop_overlaps(
    recipe: Recipe, dedupe: Dedupe, others: Column, fitting: Fitting
) -> list[Dropped]:
    """Rows are dropped only from the training split or, before a random split, from all the
    rows."""
    runs, spiller = _runs_of(others, dedupe.words), fitting.spiller
    split = losing_split(recipe) or recipe.divided or ""
    segments = fitting.segments or [
        Segment(n, range(p.rows), (n,)) for n, p in fitting.parts.items()
    ]
    candidates = [each for each in segments if split in each.splits]
    name, rows = (
        candidates[0].part,
        np.sort(np.concatenate([indices(each.rows) for each in candidates])),
    )
    matches = np.full(len(rows), NO_ROW, np.int64)
    for source in dedupe.by:
        texts = spiller.seekable(_texts_of(source, fitting.parts[name], spiller))
        texts, start = texts.pick(as_range(rows)), 0
        shared = Mapped(texts, runs.shared_with, Field(matches.dtype), takes_ragged=True)
        with progress(f"comparing {source}", len(rows)) as advance:
            for block in shared.blocks(spiller.threads):
                span = slice(start, start := start + len(block))
                matches[span] = np.maximum(matches[span], block)
                advance(len(block))
    overlapping = np.flatnonzero(matches != NO_ROW).tolist()
    counts = f"{len(overlapping):,} of the {len(rows):,} rows" + f" of '{split}'" * (
        len(segments) > 1
    )
    if len(overlapping) == len(rows):
        raise DataprepError(f"dedupe: {counts} share {dedupe.words} words with `against`")
    if overlapping:
        note(f"dedupe dropped {counts}, which share {dedupe.words} words with `against`")
    dropped = [
        Dropped(texts.origin(at), others.origin(int(matches[at])), 1.0, False) for at in overlapping
    ]
    fitting.leave_out(name, rows[overlapping].tolist(), {})
    return dropped


def _runs_of(others: Column, words: int) -> WordRuns:
    with about("dedupe: against"):
        if not others.field.text:
            raise DataprepError(f"it needs text, but its rows are {others.field}")
        runs = WordRuns(as_array(others), words)
        if runs.too_short == others.rows:
            raise DataprepError(f"none of its rows has {words} words. Give a lower `words`.")
    if runs.too_short:
        note(
            f"{runs.too_short:,} of the {others.rows:,} rows of `against` have fewer than {words} "
            "words, so nothing can match them"
        )
    return runs


def _texts_of(source: str, part: Part, spiller: Spiller) -> Column:
    """After the source's steps, or as it was read if those have made it into numbers."""
    column = part.table[source]
    if not column.field.text and source in part.input.sources:
        column = part.as_read(source, spiller)
    if not column.field.text:
        raise DataprepError(f"dedupe: `against` compares text, but '{source}' is {column.field}")
    return as_array(column)
