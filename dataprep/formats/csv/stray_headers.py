"""Headers below the top of a file, as when files were joined end to end or lines were shuffled."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from dataprep.formats.csv.grid import CellGrid
from dataprep.formats.csv.numbers import CellKind, Notation
from dataprep.table import Array
from dataprep.table.arrow_buffers import mask, strings


def repeated_headers(grid: CellGrid, header: list[str], raw: bytes) -> Array:
    """Which rows are the file's header again. `raw` is what the grid was read from."""
    # Among numbers, one letter is found or ruled out many times faster than a word.
    if len(header) < 2 or not all(byte in raw for byte in header[1].encode()):
        return np.zeros(len(grid), bool)
    repeats: Array = grid.counts == len(header)
    if header[1]:
        repeats &= grid.initials(1) == header[1].encode()[0]
    repeats[repeats] = mask(pc.is_in(grid[repeats].take([1]), strings(header[1:2])))
    for row in np.flatnonzero(repeats).tolist():
        repeats[row] = grid.row(row) == header
    return repeats


def stray_headers(grid: CellGrid, numeric: Sequence[int], notation: Notation) -> list[int]:
    """The rows with a different word in each of the `numeric` columns, as a header has."""
    if len(numeric) < 2:
        return []
    rows = np.flatnonzero(grid.initials(numeric[0]) > ord("9"))
    for columns in (numeric[:2], numeric):  # Most rows fail at once, which spares a wide table.
        if len(rows):
            kinds = notation.read(grid[rows].take(columns)).kinds.reshape(-1, len(columns))
            rows = rows[(kinds == CellKind.WORD).all(axis=1)]
    words = {row: grid[row : row + 1].take(numeric).to_pylist() for row in rows.tolist()}
    return [row for row, own in words.items() if len(set(own)) == len(own)]
