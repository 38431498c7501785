"""A cell as text that loses nothing of its value, whatever the sheet shows of it."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any


def time_precisions(rows: Iterable[list[Any]]) -> dict[int, str]:
    """For each column whose dates have times of day, the `timespec` that shows them all."""
    precisions: dict[int, str] = {}
    for row in rows:
        for column, cell in enumerate(row):
            if type(cell) is datetime and precisions.get(column) != "milliseconds":
                precisions[column] = "milliseconds" if cell.microsecond else "seconds"
    return precisions


def format_cell(cell: Any, precision: str | None) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):  # A sheet has no integers.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, date) and precision:  # Midnight comes as a date without a time.
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment.isoformat(" ", precision)
    if isinstance(cell, timedelta):
        minutes, rest = divmod(abs(cell), timedelta(minutes=1))
        seconds = f"{rest.total_seconds():06.3f}".removesuffix(".000")
        return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return str(cell)
