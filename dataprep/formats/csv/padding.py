"""Whether the spaces before cells line a file up, or tell its values apart."""

from collections.abc import Sequence

import numpy as np

from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.grid import CellGrid

_COMPARED_COLUMNS = 20


def refuse_merging(grid: CellGrid, words: Sequence[int], numeric: Sequence[int], name: str) -> None:
    """Raise if trimming the columns `words` would make one value of tokens such as ` a` and `a`.

    Spaces are padding where numbers have them too, and a few of them are slips of the hand.
    """
    if grid.typed is None or not words:
        return
    before, after = grid.padding(words)
    leading = before & ~after
    if not leading.any() or (numeric and np.any(grid.padding(numeric[:_COMPARED_COLUMNS]))):
        return
    for place in np.flatnonzero(leading.any(axis=0)).tolist():
        cells = grid.take([words[place]]).to_pylist()
        bare = {cells[row] for row in np.flatnonzero(~before[:, place]).tolist()} - {""}
        merged = [row for row in np.flatnonzero(leading[:, place]).tolist() if cells[row] in bare]
        if len(merged) > max(1, len(cells) / 10):
            raise AmbiguousError(
                f"{name}, line {grid.lines[merged[0]]}: {cells[merged[0]][:40]!r} occurs both with "
                "and without a space before it. Set the format's `trim: false` to keep such "
                "values apart, or `trim: true` to make them one.",
                likely={"trim": False},
            )
