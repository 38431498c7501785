"""The `START:STOP` notation."""

import re

from dataprep.errors import DataprepError

_RANGE = re.compile(r"\s*(-?[\d_]*\d)?\s*:\s*(-?[\d_]*\d)?\s*")


def parse_range(text: str) -> slice | None:
    """The slice that `text` stands for, or None if it is not a range."""
    match = _RANGE.fullmatch(text)
    return match and slice(*(end and int(end.replace("_", "")) for end in match.groups()))


def within(bounds: slice, count: int, unit: str) -> range:
    """As `range(count)[bounds]`, but a range that overshoots or holds nothing is an error."""
    ends = (bounds.start, bounds.stop)
    text = ":".join("" if end is None else str(end) for end in ends)
    if any(end is not None and abs(end) > count for end in ends):
        raise DataprepError(f"{text} is out of range: there are {count} {unit}")
    if not (chosen := range(count)[bounds]):
        raise DataprepError(f"{text} is empty: it holds none of the {count} {unit}")
    return chosen
