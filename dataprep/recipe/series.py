"""A recipe's `series`: which rows belong together, their order, and the time between them."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from dataprep.options import Many, Options

_DAY = 86400
UNITS = {
    "y": 365.2425 * _DAY,
    "mo": 365.2425 / 12 * _DAY,
    "w": 7 * _DAY,
    "d": _DAY,
    "h": 3600,
    "min": 60,
    "s": 1,
    "ms": 0.001,
}
"""The seconds in each, from the longest."""
ROW: Literal["row"] = "row"
_INTERVAL = re.compile(rf"(\d{{1,20}}(?:\.\d{{1,12}})?) ?({'|'.join(UNITS)})?")


class Interval(NamedTuple):
    """The distance from one step of a series to the next."""

    number: float
    unit: str = ""
    """Empty for a series that is ordered by numbers."""

    @classmethod
    def parse(cls, text: str) -> "Interval":
        if not (match := _INTERVAL.fullmatch(text)) or not float(match[1]):
            raise ValueError(
                f"'{text}' is no step. Write one such as 15min, 1h, 1d, 1w or 1mo; a number, if "
                "`order` holds numbers; or `row`."
            )
        return cls(float(match[1]), match[2] or "")

    @classmethod
    def near(cls, seconds: float) -> "Interval":
        """`seconds` in the longest unit that fits, allowing for February or a day of 23 hours."""
        for unit, length in UNITS.items():
            count = round(seconds / length)
            if count and abs(seconds - count * length) <= length / 12:
                return cls(count, unit)
        return cls(float(f"{seconds * 1000:.6g}"), "ms")

    @property
    def length(self) -> float:
        return self.number * UNITS.get(self.unit, 1)

    @property
    def slack(self) -> float:
        """How far a step may be off: months differ, summer time moves days, and clocks drift."""
        return min(self.length, UNITS[self.unit]) / 4 if self.unit else self.length / 100

    def __str__(self) -> str:
        return f"{self.number:.12f}".rstrip("0").rstrip(".") + self.unit


def _every(text: str) -> str:
    return ROW if text.lower() == ROW else str(Interval.parse(text))


class Series(Options):
    """Sorts the rows into series, which no window and no function such as `lag` leaves."""

    by: Many[str] = []
    """The sources or columns that tell one series from another."""
    order: str | None = None
    """The source or column that holds the time."""
    every: Annotated[str, AfterValidator(_every)] | None = None
    """The time between rows, such as 15min, 1h, 1d, 1w or 1mo: windows break where a step is
    absent, and lags go by time. `row` says that each row is a step."""

    @property
    def keys(self) -> list[str]:
        return [*self.by, *filter(None, [self.order])]

    @property
    def interval(self) -> Interval | None:
        return None if self.every in (None, ROW) else Interval.parse(str(self.every))
