"""Whether the spaces around cells line a file up, or belong to its text."""

from collections.abc import Sequence

import numpy as np

from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.grid import Grid

_COMPARED_COLUMNS = 20


def trimmed_cells(grid: Grid, words: Sequence[int], numeric: Sequence[int], name: str) -> int:
    """How many cells in the columns `words` lost spaces that were no padding.

    Spaces are padding where numbers have them too, or where a whole column starts with one. A few
    are slips of the hand. But many cells with one only before them may be tokens or indented code.
    """
    if grid.typed is None or not words:
        return 0
    before, after = grid.trimmed(words)
    if not (before | after).any():
        return 0
    if numeric and np.any(grid.trimmed(numeric[:_COMPARED_COLUMNS])):
        return 0
    counts, filled = before.sum(axis=0), np.count_nonzero(grid.lengths(words), axis=0)
    leading = before & ~after
    if len(doubtful := np.flatnonzero((counts < filled) & (10 * leading.sum(axis=0) > filled))):
        row, column = int(leading[:, doubtful[0]].argmax()), words[doubtful[0]]
        raise AmbiguousError(
            f"{name}, line {grid.lines[row]}: {grid.cell(row, column)[:40]!r} has a space before "
            "it, as have some other cells of its column, but not all. Set the format's "
            "`trim: false` if the spaces belong to the text, or `trim: true` to remove them.",
            likely={"trim": False},
        )
    return int((before | after)[:, counts < filled].sum())
