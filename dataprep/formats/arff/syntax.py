"""The values on one line of ARFF, which liac-arff splits and unquotes.

Its `load` does not serve: it knows no dates, cuts the fraction off a value of an `integer`
attribute, and cannot go on after a bad row.
"""

import re
from functools import cache
from typing import Any

from dataprep.errors import DataprepError, needs_extra

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:{QUOTED}|[^'"%]|(?<=[^\s'"}}])%)*+(?=%)""")
_WEIGHT = re.compile(r"[,\s]\{\s*[0-9.]+\s*\}$")

Cell = str | None
"""None is a missing value."""


def without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


@cache
def _library() -> Any:
    with needs_extra("arff", "reading ARFF"):
        import arff
    return arff


def split(text: str) -> list[Cell] | dict[int, Cell]:
    """The values of a dense row or, by position, of a sparse one."""
    arff = _library()
    try:
        values: list[Cell] | dict[int, Cell] = arff._parse_values(text)
    except (arff.ArffException, ValueError) as error:
        if _WEIGHT.search(text):
            raise DataprepError("the row has a weight. Make the weights an attribute.") from error
        raise DataprepError(
            f"cannot tell the values in {text[:60]!r} apart. Put commas between them, and quotes "
            "around any that holds a space, a comma, a quote or a brace."
        ) from error
    return values


def dense_values(text: str) -> list[Cell]:
    """Weka separates values by spaces and tabs as well as by commas."""
    if not re.search(r"[,'\"{]", text):
        text = ",".join(text.split())
    if isinstance(values := split(text), dict):
        raise DataprepError(f"expected a list of values, but found {text[:60]!r}")
    return values
