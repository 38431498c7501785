"""The attributes that an ARFF file declares above its data."""

import re
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal

import pyarrow as pa

from dataprep.errors import DataprepError, about
from dataprep.formats.arff.syntax import QUOTED, dense_values, without_comment
from dataprep.formats.input import Input
from dataprep.formats.lines import pieces

MAX_ATTRIBUTES = 200_000
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)(.*)", re.IGNORECASE)
_DEFAULT_DATE = "yyyy-MM-dd'T'HH:mm:ss"
_CODES = {
    **dict.fromkeys(["y", "yyy", "yyyy"], "%Y"),
    "yy": "%y",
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


@dataclass(frozen=True)
class Attribute:
    name: str
    type: Literal["integer", "real", "string", "nominal", "date"]
    values: tuple[str, ...] = ()
    """The values that a nominal attribute may have."""
    date_format: str = ""
    """For `strptime`."""

    @property
    def omitted(self) -> str | None:
        """What a sparse row means by leaving the attribute out. For text, ARFF does not say."""
        if self.type in ("integer", "real"):
            return "0"
        return self.values[0] if self.values else None


@dataclass(frozen=True)
class ArffHeader:
    attributes: list[Attribute]
    lines: int
    """How many lines come before the first row of data."""


def read_header(file: Input, encoding: str) -> ArffHeader:
    attributes: list[Attribute] = []
    with closing(pieces(file, encoding)) as stream:
        for piece in stream:
            for number, line in enumerate(piece.data.decode().split("\n"), piece.line):
                text = without_comment(line)
                if text.lower() == "@data" and attributes:
                    return ArffHeader(attributes, number)
                if text and not text.lower().startswith("@relation"):
                    with about(f"{file.name}, line {number}"):
                        attributes.append(_attribute(text))
                if len(attributes) > MAX_ATTRIBUTES:
                    raise DataprepError(
                        f"{file.name} has more than the limit of {MAX_ATTRIBUTES:,} attributes"
                    )
    raise DataprepError(f"{file.name} has no @data line: it is cut short, or it is not ARFF")


def _attribute(text: str) -> Attribute:
    if not (match := _ATTRIBUTE.fullmatch(text)):
        raise DataprepError(f"expected `@attribute NAME TYPE`, but found {text[:60]!r}")
    name, kind, rest = _unquoted(match[1]), match[2], match[3].strip()
    if kind.startswith("{"):
        values = dense_values(kind[1:-1].strip()) if kind[1:-1].strip() else []
        return Attribute(name, "nominal", tuple(value for value in values if value is not None))
    match kind.lower():
        case "numeric" | "real":  # Older files give a range after it, which Weka ignores too.
            return Attribute(name, "real")
        case "integer":
            return Attribute(name, "integer")
        case "string":
            return Attribute(name, "string")
        case "date":
            pattern = _unquoted(rest) or _DEFAULT_DATE
            return Attribute(name, "date", date_format=strptime_format(pattern))
    raise DataprepError(
        f"the attribute '{name}' is of type {kind}. The types that can be read are numeric, real, "
        "integer, string, date and a list of values in braces. Quote a name that holds a space."
    )


def _unquoted(text: str) -> str:
    return dense_values(text)[0] or "" if re.fullmatch(QUOTED, text) else text


def strptime_format(pattern: str) -> str:
    """Translate a pattern of Java's SimpleDateFormat, in which ARFF describes dates."""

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
