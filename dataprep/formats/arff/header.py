"""The attributes that an ARFF file declares above its data."""

import re
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from dataprep.errors import DataprepError, about
from dataprep.formats.arff.dates import strptime_format
from dataprep.formats.arff.syntax import QUOTED, dense_values, without_comment
from dataprep.formats.input import Input
from dataprep.formats.lines import pieces

MAX_ATTRIBUTES = 200_000
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)(.*)", re.IGNORECASE)
_DEFAULT_DATE = "yyyy-MM-dd'T'HH:mm:ss"


@dataclass(frozen=True)
class Attribute:
    name: str
    type: Literal["integer", "real", "string", "nominal", "date"]
    values: tuple[str, ...] = ()
    """Those that a nominal attribute may have."""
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
    """How many lie above the first row of data."""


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
    if not (found := _ATTRIBUTE.fullmatch(text)):
        raise DataprepError(f"expected `@attribute NAME TYPE`, but found {text[:60]!r}")
    name, kind, rest = _unquoted(found[1]), found[2], found[3].strip()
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
