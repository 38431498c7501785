"""Which columns of a table give its label away, or may do."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dataprep.draft.columns import ColumnProfile, hints_at_label
from dataprep.draft.label import MOST_NUMBERED_CLASSES, is_finer_label, names_an_event
from dataprep.draft.names import grouped, words

_FEWEST_TO_COMPARE = 30
_FEWEST_TO_PREDICT = 100
_MOST_BEYOND = 5
_EXACT = 0.01
"""In standard deviations of the label. It allows for sums that were rounded."""


def gives_away(column: ColumnProfile, label: ColumnProfile) -> bool:
    """Whether a column is the label under other values or in other units, or is another label."""
    if hints_at_label(column.name) or is_finer_label(column, label):
        return True
    if label.few_words and len(label.values) > 2 and column.values == label.values:
        return True  # As the ratings of two aspects have the same classes.
    if names_an_event(column) and names_an_event(label):
        return True
    if min(len(column.sample), len(label.sample)) < _FEWEST_TO_COMPARE:
        return False
    pairs = set(zip(column.sample, label.sample, strict=True))
    one_to_one = len(pairs) == len(set(column.sample)) == len(set(label.sample))
    return (one_to_one and 2 <= len(pairs) <= len(label.sample) / 5) or likeness(
        column, label
    ) > 0.999


def other_outcomes(
    columns: Sequence[ColumnProfile], label: ColumnProfile, are_all: bool
) -> list[ColumnProfile]:
    """The columns that may be further labels, or the parts that the label is made from.

    `are_all` says that the table has no others. If the label is their sum, that is what to learn.
    """
    # Tables list their features first, so the few columns beyond a late label are like it.
    beyond = [column for column in columns if column.position > label.position]
    is_late = len(beyond) <= min(_MOST_BEYOND, len(columns) / 2) and len(columns) > 2
    beyond = [c for c in beyond if _has_few(c) == _has_few(label) and not c.in_folders]
    alike = [column for column in columns if _are_named_alike(column.name, label.name)]
    suspects = [*beyond * is_late, *alike * (2 * len(alike) < len(columns) or len(columns) == 1)]
    if _has_few(label) and len(label.sample) >= _FEWEST_TO_PREDICT and len(columns) > 2:
        suspects += [c for c in columns if _predicts(c, label) or _is_cut_into(c, label)]
    suspects += [c for c in columns if c.few_words and _is_cut_into(label, c)]
    if len(label.sample) >= max(_FEWEST_TO_PREDICT, 5 * len(label.values)):
        suspects += [column for column in columns if _is_coarser(column, label)]
    terms = _terms_of(label, columns)
    suspects += [] if are_all and len(terms) == len(columns) else terms
    positions = {column.position for column in suspects}
    return [column for column in columns if column.position in positions]


def _has_few(column: ColumnProfile) -> bool:
    return len(column.values) <= MOST_NUMBERED_CLASSES


def _are_named_alike(first: str, second: str) -> bool:
    """As `Y1` and `Y2` are, or `heating_load` and `cooling_load`."""
    ours, theirs = ([w for w in words(name) if not w.isdigit()] for name in (first, second))
    return bool(ours and theirs) and (ours[0] == theirs[0] or ours[-1] == theirs[-1])


def _predicts(column: ColumnProfile, label: ColumnProfile) -> bool:
    """Whether its few values, or else its gaps, avoid nine in ten of a blind guess's errors."""

    def errors(rows: list[tuple[object, object]]) -> int:
        return len(rows) - max(Counter(answer for _, answer in rows).values())

    clues = column.sample if _has_few(column) else [cell == "" for cell in column.sample]
    rows = list(zip(clues, label.sample, strict=False))
    by_clue = grouped(rows, lambda row: row[0])
    return bool(rows) and 10 * sum(map(errors, by_clue.values())) < errors(rows)


def _is_coarser(column: ColumnProfile, label: ColumnProfile) -> bool:
    """Whether the label decides it, as a species does its genus."""
    pairs = set(zip(column.sample, label.sample, strict=False))
    return 2 <= len(set(column.sample)) < len(set(label.sample)) == len(pairs)


def _is_cut_into(column: ColumnProfile, label: ColumnProfile) -> bool:
    """Whether the classes are adjacent ranges of it, as up and down are of a change in price."""
    rows = [row for row in zip(column.sample, label.sample, strict=False) if "" not in row]
    if not column.numeric or len(rows) < _FEWEST_TO_PREDICT:
        return False
    by_class = grouped(rows, lambda row: row[1]).values()
    ranges = sorted((min(each)[0], max(each)[0]) for each in by_class)
    gaps = [start - end for (_, end), (start, _) in pairwise(ranges)]
    # Classes that lie far apart are merely easy to tell.
    return bool(gaps) and all(0 < gap < (ranges[-1][1] - ranges[0][0]) / 20 for gap in gaps)


def _terms_of(label: ColumnProfile, columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """The columns whose weighted sum is the label, as fare and tip are the total."""
    numbers = [c for c in columns if c.numeric and c.sample and "" not in c.sample]
    if not label.numeric or "" in label.sample or not 1 < len(numbers) <= len(label.sample) / 10:
        return []
    values = np.array([column.sample for column in [*numbers, label]], float).T
    if not np.isfinite(values).all():
        return []
    values = (values - values.mean(0)) / np.maximum(values.std(0), np.finfo(float).tiny)
    weights = np.linalg.lstsq(values[:, :-1], values[:, -1], rcond=None)[0]
    is_exact = np.std(values[:, :-1] @ weights - values[:, -1]) < _EXACT
    terms = [c for c, weight in zip(numbers, weights, strict=True) if abs(weight) > _EXACT]
    return terms if is_exact else []


def likeness(column: ColumnProfile, label: ColumnProfile) -> float:
    """The size of the correlation of two columns of numbers, over a sample of rows."""
    pairs = [pair for pair in zip(column.sample, label.sample, strict=False) if "" not in pair]
    if not (column.numeric and label.numeric) or len(pairs) < _FEWEST_TO_COMPARE:
        return 0
    with np.errstate(all="ignore"):
        return abs(float(np.nan_to_num(np.corrcoef(np.array(pairs, float).T)[0, 1])))
