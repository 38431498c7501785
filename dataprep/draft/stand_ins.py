"""Numbers such as -999, and whole rows, which a table may have in place of data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, values_in
from dataprep.draft.survey import Survey, make_format
from dataprep.errors import listing
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.steps.values import as_number
from dataprep.table import Workspace

_FEWEST_REPEATS = 3
_FEWEST_OTHERS = 10


def stand_ins(
    files: Sequence[Input],
    columns: Sequence[ColumnProfile],
    options: Mapping[str, Any],
    survey: Survey,
    work: Workspace,
) -> list[str]:
    """The cells that the user says are missing values, in each spelling that the files have."""
    if "missing" not in lookup(survey.format).model_fields:
        return []
    by_column = {c.select: number for c in columns if (number := _stand_in(c)) is not None}
    if not by_column:
        return []
    numbers = sorted(set(by_column.values()))
    question = (
        f"{listing(numbers)} recurs far below the other values of {listing(by_column, most=4)}. "
        "Does it stand for a missing value, or is it a number?"
    )
    if survey.choices.choose("stand_in", question, ["missing", "number"]) == "number":
        return []
    format = make_format({"name": survey.format, **options})
    wants = {select: Want(select, "str") for select in by_column}
    cells = values_in(read_table(format, files, wants, work).values())
    return sorted(cell for cell in cells if as_number(cell.replace(",", ".")) in numbers)


def confirm_no_filler(columns: Sequence[ColumnProfile], choices: Choices) -> None:
    """One row that recurs among rows that all differ may end each series, or fill a gap."""
    rows = Counter(zip(*(c.sample for c in columns if c.sample), strict=True))
    row, count = max(rows.items(), key=lambda item: item[1], default=((), 0))
    are_others_distinct = len(rows) > max(0.99 * (rows.total() - count), count)
    if len(row) > 2 and len(set(row)) == 1 and count >= _FEWEST_OTHERS and are_others_distinct:
        question = (
            f"Rows of nothing but {row[0]} recur. They may part series, or stand for missing data. "
            "Keep them as examples, or drop them with `where`."
        )
        choices.choose("filler", question, ["keep"])


def _stand_in(column: ColumnProfile) -> int | None:
    numbers = sorted(cell for cell in column.sample if cell != "") if column.numeric else []
    others = [number for number in numbers if number != numbers[0]]
    if len(numbers) - len(others) < _FEWEST_REPEATS or len(set(others)) < _FEWEST_OTHERS:
        return None
    least = numbers[0]
    return int(least) if least <= -9 and least % 1 == 0 and others[0] > least / 2 else None
