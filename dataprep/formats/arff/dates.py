"""ARFF describes its dates by the patterns of Java's SimpleDateFormat."""

import re
from datetime import UTC, date, datetime

import pyarrow as pa

from dataprep.errors import DataprepError

_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "EEEE": "%A",
    "SSS": "%f",
    **dict.fromkeys(["M", "MM"], "%m"),
    **dict.fromkeys(["d", "dd"], "%d"),
    **dict.fromkeys(["E", "EE", "EEE"], "%a"),
    **dict.fromkeys(["H", "HH"], "%H"),
    **dict.fromkeys(["h", "hh"], "%I"),
    **dict.fromkeys(["m", "mm"], "%M"),
    **dict.fromkeys(["s", "ss"], "%S"),
    **dict.fromkeys(["a", "aa"], "%p"),
    **dict.fromkeys(["Z", "X", "XX", "XXX"], "%z"),
}


def strptime_format(pattern: str) -> str:
    def translate(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0][1:-1] or "'"
        if part[0] not in _CODES:
            raise DataprepError(
                f"cannot read '{part[0]}' in the date format \"{pattern}\". "
                "Declare the attribute as `string` to keep its dates as they are typed."
            )
        return _CODES[part[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translate, pattern.replace("%", "%%"))


def arrow_type(date_format: str) -> pa.DataType:
    if not re.search("%[HIMSz]", date_format):
        return pa.date32()
    return pa.timestamp(
        "ms" if "%f" in date_format else "s", "UTC" if "%z" in date_format else None
    )


def parse_date(text: str, date_format: str) -> date | None:
    """None if the text is not a date of that format."""
    try:
        moment = datetime.strptime(text, date_format)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError, re.error):
        return None
