"""Detects rows of totals or averages, and notes below a table. They are not data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from dataprep.errors import listing
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.grid import CellGrid
from dataprep.formats.csv.numbers import Notation
from dataprep.formats.select import fold
from dataprep.table import Array
from dataprep.table.arrow_buffers import mask, offsets_of, pick

_SUMMARY = re.compile(
    r"((grand|sub|overall|column|class) ?)?"
    r"(totals?|sum|summe|gesamt|insgesamt|totale|totaal|suma|somme|合计|总计|合計|итого"
    r"|averages?|avg|means?|median|mittelwert|durchschnitt|moyenne|promedio|平均)"
    r"\.?:?( ?\(.*\))?"
)
_PANDAS_MARGIN = "All"
_FURTHER_SUMMARY = re.compile(
    r"(min|max)(imum)?:?|count:?|n|sd|std.*|st\.? ?dev.*|standard .*|variance|mode|range|\d+%"
)
"""These could be names or data, unless they lie beside one of the labels above."""
_TOTAL = "(sub-?)?totals?|totale|totaal|(zwischen)?summe|(ins)?gesamt|ergebnis|итого"
_SUBTOTAL = rf"(?i)^((.*[ (-])?({_TOTAL})([ :.)].*)?|.*[小合总][计計]:?|sum:?|average:?)$"
_SUBTOTAL_PARTS = [part.encode() for part in ("ota", "OTA", "Sum", "summe", "esamt", "Ergebnis")]
_SUBTOTAL_PARTS += [part.encode() for part in ("SUM", "Average", "того", "计", "計")]
"""A piece of a file without any of these needs no closer look."""
_LABEL_COLUMNS, _LABEL_BYTES, _SUMMED_COLUMNS = 3, 80, 20
_LAST_ROWS, _ROWS_ABOVE = 10, 200
_TWO_WORDS = re.compile(r"[^\W\d]\W* \W*[^\W\d]")
# A spreadsheet adds up exact values, and saves rounded ones.
_ROUNDING = 1e-3
_HALF_A_CENT = 0.0051


def refuse_labelled_summary(grid: CellGrid, name: str) -> None:
    """`grid` holds the last rows of the file `name`."""
    first, shown = _labelled_summary(grid)
    if shown:
        problem = f"'{shown}' looks like a row of totals or averages"
        raise _refusal(f"{name}, line {grid.lines[first]}: {problem}.", len(grid) - first)


def refuse_notes(grid: CellGrid, width: int, name: str) -> None:
    """Raise if the last rows are mostly empty, unlike all those above them, and hold prose.

    A row that is short of cells is a bad example already.
    """
    last = grid[-_ROWS_ABOVE:]
    if width < 3 or not len(last) or last.counts[-1] < width:
        return
    if 2 * sum(map(bool, last.row(len(last) - 1))) > width:
        return
    rows = [[cell for cell in last.row(row) if cell] for row in range(len(last))]
    first = next(at for at, cells in enumerate(rows) if 2 * len(cells) <= width)
    notes = rows[first:]
    if len(notes) > min(first, _LAST_ROWS) or any(2 * len(cells) > width for cells in notes):
        return
    if prose := [cell for cells in notes for cell in cells if _TWO_WORDS.search(cell)]:
        problem = f"this starts notes below the table, such as '{prose[0][:40]}'"
        raise _refusal(f"{name}, line {last.lines[first]}: it seems that {problem}.", len(notes))


def _labelled_summary(grid: CellGrid) -> tuple[int, str]:
    """The row at which a summary starts, and its label. Notes may lie below a summary."""
    first, shown = len(grid), ""
    for row in reversed(range(len(grid))[1:][-_LAST_ROWS:]):
        filled = [(at, cell) for at, cell in enumerate(grid.row(row)) if cell.strip()]
        column, label = filled[0] if filled else (0, "")
        is_new = len(label) < 100 and label not in grid[:row].take([column]).to_pylist()
        if is_new and (label == _PANDAS_MARGIN or _SUMMARY.fullmatch(fold(label))):
            first, shown = row, label
        elif is_new and _FURTHER_SUMMARY.fullmatch(fold(label)):
            first, shown = (row, label) if shown else (first, shown)
        elif shown or len(filled) > 1:
            break
    return first, shown


def labelled_as_totals(grid: CellGrid, raw: bytes) -> Array:
    """Which rows have a label such as `Subtotal` or `East Total`. `raw` is the grid's text."""
    labelled = np.zeros(len(grid), bool)
    # Among numbers, one letter is ruled out many times faster than a word.
    possible = (part for part in _SUBTOTAL_PARTS if all(byte in raw for byte in part))
    if len(grid) and any(part in raw for part in possible):
        lengths = np.diff(offsets_of(grid.spans))
        for column in range(_LABEL_COLUMNS):
            rows = np.flatnonzero(grid.counts > max(column, 1))
            cells = 2 * (grid.first[rows] + column)
            short = lengths[cells] < _LABEL_BYTES
            labels = pick(grid.spans, cells[short])
            labelled[rows[short]] |= mask(pc.match_substring_regex(labels, _SUBTOTAL))
    return labelled


def refuse_subtotals(
    grid: CellGrid, labelled: Array, numeric: Sequence[int], notation: Notation, name: str
) -> None:
    """Raise if most of the `labelled` rows sum up the rows before them, or those after them.

    The label alone says little, as the film `Total Recall` shows.
    """
    rows, columns = np.flatnonzero(labelled), numeric[:_SUMMED_COLUMNS]
    if not (len(rows) and columns):
        return
    values = notation.read(grid.take(columns)).values.reshape(len(grid), -1).astype(np.float64)
    terms = np.where(np.isfinite(values) & ~labelled[:, np.newaxis], values, 0)
    # The first run of rows lies above the first label, and each further one starts at a label.
    sums, sizes, counts = (
        np.add.reduceat(np.pad(each, [(1, 0), (0, 0)]), np.append(0, rows + 1))
        for each in (terms, np.abs(terms), (terms != 0).astype(np.int64))
    )
    totals, confirmed = values[rows], np.zeros(len(rows), bool)
    for runs in (slice(None, -1), slice(1, None)):
        is_sum = np.abs(totals - sums[runs]) <= _ROUNDING * sizes[runs]
        means = sums[runs] / counts[runs].clip(min=1)
        is_mean = (np.abs(totals - means) <= _HALF_A_CENT) & (totals * 2 % 1 != 0)
        confirmed |= ((is_sum | is_mean) & (counts[runs] > 1)).any(axis=1)
    if (
        2 * confirmed.sum() >= len(rows)
        and (row := rows[confirmed][0]) < _labelled_summary(grid)[0]
    ):
        shown = listing((cell[:20] for cell in grid.row(row)), most=4)
        raise AmbiguousError(
            f"{name}, line {grid.lines[row]} ({shown}) sums up other rows of the table. Set the "
            "format's `subtotals: skip` to leave out the rows that are labelled as totals, or "
            "`subtotals: keep`.",
            likely={"subtotals": "skip"},
        )


def _refusal(problem: str, rows: int) -> AmbiguousError:
    those = "it" if rows == 1 else "it and the rows below"
    return AmbiguousError(
        f"{problem} Set the format's `skip_footer` to {rows} to leave {those} out, or to 0 to "
        "keep it.",
        likely={"skip_footer": rows},
    )


class Sums:
    """For each column: its last value, and the count, sum and range of the values before."""

    def __init__(self, width: int) -> None:
        self._count, self._sum = np.zeros((2, width))
        self._last, self._least, self._greatest = np.full((3, width), np.nan)
        self._line = 0

    def add(self, groups: Sequence[Array], last_line: int) -> None:
        """Take in some rows. Each group holds a few of the columns, with NaN for words."""
        with np.errstate(all="ignore"):
            above = np.concatenate([_statistics(group[:-1]) for group in groups], axis=1)
        last = np.concatenate([group[-1] for group in groups], dtype=np.float64)
        self.extend(above, last, last_line)

    def extend(self, above: Array, last: Array, last_line: int) -> None:
        """Take in some rows, of which all but the last are known by their statistics."""
        with np.errstate(all="ignore"):
            for count, total, least, greatest in (above, _statistics(self._last[np.newaxis])):
                self._count += count
                self._sum += total
                self._least = np.fmin(self._least, least)
                self._greatest = np.fmax(self._greatest, greatest)
        self._last, self._line = last, last_line

    def so_far(self) -> tuple[Array, Array, int] | None:
        """What `extend` takes. None if there have been no rows."""
        above = np.array([self._count, self._sum, self._least, self._greatest])
        return (above, self._last, int(self._line)) if self._line else None

    def refuse_summary(self, name: str) -> None:
        """Raise if the last row of the file `name` adds up the others, or is their mean."""
        place = f"{name}, line {self._line}"
        with np.errstate(all="ignore"):
            if self._is_total():
                raise _refusal(f"{place}: this adds up the rows above, like a row of totals.", 1)
            if self._is_mean():
                raise _refusal(f"{place}: this holds the averages of the rows above.", 1)

    def _is_total(self) -> bool:
        largest = np.fmax(np.fmax(self._greatest, -self._least), 0)
        # A sum near zero is rounded like the values that went into it.
        slack = _ROUNDING * (np.abs(self._sum) + largest)
        adds_up = not (np.abs(self._last - self._sum) > slack).any()
        # Small counts and labels, such as 0, 1, 2, 3, also add up by chance.
        return adds_up and (np.isfinite(self._last) & (np.abs(self._last) / 2 > largest)).any()

    def _is_mean(self) -> bool:
        spread, error = self._greatest - self._least, np.abs(self._last - self._sum / self._count)
        slack = np.fmin(_HALF_A_CENT, _ROUNDING * spread)
        # One column, or a round number in the middle of the others, matches by chance.
        telling = (error <= slack) & (spread > 0) & (self._count >= 4)
        uneven = telling & (self._last * 2 % 1 != 0)
        return bool(not (error > _HALF_A_CENT).any() and telling.sum() >= 2 and uneven.any())


def _statistics(rows: Array) -> Array:
    """The count, sum, least and greatest of each column's numbers."""
    if not len(rows):
        return np.repeat([[0], [0], [np.nan], [np.nan]], rows.shape[1], axis=1)
    counts, sums = np.full(rows.shape[1], len(rows)), rows.sum(axis=0, dtype=np.float64)
    if np.isnan(sums).any():  # `nansum` copies the rows, which most files can be spared.
        counts, sums = (rows == rows).sum(axis=0), np.nansum(rows, axis=0, dtype=np.float64)
    return np.array([counts, sums, np.fmin.reduce(rows), np.fmax.reduce(rows)], np.float64)
