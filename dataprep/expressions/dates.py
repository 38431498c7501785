"""The functions of dates, each of the time as it is written, and comparisons of dates."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions.values import WHOLE, Faults, Unsuitable, Value, require_single
from dataprep.table import TEXT, Array
from dataprep.table.dates import (
    LIKE_A_DATE,
    NO_DATE,
    AmbiguousDateError,
    month_named,
    parse_date,
    plain_iso,
    seconds_of_day,
)

_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)


def _require_text(x: Value) -> None:
    require_single(x)
    if x.kind != "text":
        raise Unsuitable(f"it needs text, but this is {x.kind}. str(x) turns a number into text.")


def _moments(faults: Faults, x: Value) -> tuple[Array, Array, Array]:
    """The times as written, the microseconds that they are ahead of UTC, and which are missing."""
    _require_text(x)
    ticks, ahead = np.zeros((2, len(x.data)), WHOLE)
    missing, present = x.missing.copy(), np.flatnonzero(~x.missing)
    texts = x.data[present] if missing.any() else x.data
    if (plain := plain_iso(texts)) is not None:
        ticks[present] = plain.astype("datetime64[us]").view(WHOLE)
    else:
        cells, reasons = texts.tolist(), {}
        parsed = dict.fromkeys(cells, (0, 0, True))
        for text in parsed:
            try:
                moment = parse_date(text)
            except DataprepError as error:
                if isinstance(error, AmbiguousDateError):
                    raise Unsuitable(str(error)) from None
                if text.strip().lower() not in NO_DATE:
                    reasons[text] = str(error)
                continue
            offset = (moment.utcoffset() or timedelta()) // _TICK
            parsed[text] = (moment.replace(tzinfo=None) - _EPOCH) // _TICK, offset, False
        by_row = np.array([parsed[text] for text in cells], WHOLE).reshape(-1, 3)
        ticks[present], ahead[present], missing[present] = by_row.T
        if reasons:
            failed = np.zeros(len(missing), bool)
            failed[present] = [text in reasons for text in cells]
            faults.add(failed, lambda row: reasons[x.data[row]])
    return ticks.view("datetime64[us]"), ahead, missing


def is_date(constant: object) -> bool:
    """Whether text in quotes names a day. '2011-12' does not, since it may be a season."""
    if not isinstance(constant, str) or len(re.findall(r"\w+", constant)) < 3:
        return False
    try:
        parse_date(constant)
    except DataprepError as error:
        return isinstance(error, AmbiguousDateError)
    return True


def as_times(left: Value, right: Value) -> tuple[Value, Value] | None:
    """Both in seconds, if they hold times of day. A date in quotes that is unclear is refused."""
    sides = []
    for side in (left, right):
        if isinstance(side.constant, str) and LIKE_A_DATE.match(side.constant):
            raise Unsuitable(
                f"{side.constant!r} would be compared as text. Write it as '2024-01-31', and give "
                'the format a pattern for the column, as in `dates: {COLUMN: "%d-%b-%y"}`.'
            )
    for side in (left, right):
        seconds: dict[str, float] = {"": np.nan}
        for text in (texts := side.data.tolist()):
            if text not in seconds:
                if (time := seconds_of_day(text)) is None:
                    return None
                seconds[text] = time
        sides.append(Value(np.array([seconds[text] for text in texts]), side.missing))
    return sides[0], sides[1]


def compare_dates(
    comparison: Callable[[Any, Any], Any], left: Value, right: Value
) -> tuple[Value, dict[int, str]]:
    """Compare in order of time, and say which rows hold something other than a date.

    A date in quotes that has no zone means the time as each row writes it, as `hour` does.
    """
    faults, sides, as_written = Faults(), [], False
    for side in (left, right):
        if is_date(side.constant):
            try:
                as_written |= parse_date(side.constant).tzinfo is None
            except DataprepError:
                raise Unsuitable(
                    f"{side.constant!r} could mean two days. Write the year first: '2024-01-31'."
                ) from None
            side = Value(np.array([side.constant], TEXT), np.zeros(1, bool))
        sides.append(_moments(faults, side))
    times = [moments.view(WHOLE) - (0 if as_written else ahead) for moments, ahead, _ in sides]
    missing = sides[0][2] | sides[1][2] | left.missing | right.missing
    verdicts = np.broadcast_to(comparison(*times), len(missing))
    return Value(verdicts, missing), {r: w.removeprefix(": ") for r, w in faults.reasons.items()}


def _since(unit: str, start: str) -> Callable[[Array], Array]:
    """How many of numpy's `unit` have passed since the last whole `start`."""
    return lambda moments: (moments.astype(f"M8[{unit}]") - moments.astype(f"M8[{start}]")).astype(
        WHOLE
    )


PARTS: dict[str, Callable[[Array], Array]] = {
    "year": lambda moments: moments.astype("M8[Y]").astype(WHOLE) + 1970,
    "month": lambda moments: _since("M", "Y")(moments) + 1,
    "day": lambda moments: _since("D", "M")(moments) + 1,
    "hour": _since("h", "D"),
    "minute": _since("m", "h"),
    "second": _since("s", "m"),
    "weekday": lambda moments: (moments.astype("M8[D]").astype(WHOLE) + _EPOCH.weekday()) % 7,
    "dayofyear": lambda moments: _since("D", "Y")(moments) + 1,
    "date": lambda moments: moments.astype("M8[D]").astype("S10").astype(TEXT),
}


def part_of_date(part: str, faults: Faults, x: Value) -> Value:
    moments, _, missing = _moments(faults, x)
    return Value(PARTS[part](moments), missing)


def month(faults: Faults, x: Value) -> Value:
    """Of a date, or of a month's name."""
    _require_text(x)
    named = np.zeros(len(x.data), WHOLE)
    words = np.strings.isalpha(np.strings.strip(x.data, " .")) & ~x.missing
    numbers = {word: month_named(word) or 0 for word in set(x.data[words].tolist())}
    named[words] = [numbers[word] for word in x.data[words].tolist()]
    others = part_of_date("month", faults, Value(x.data, x.missing | (named > 0)))
    return Value(np.where(named, named, others.data), others.missing & (named == 0))


def timestamp(faults: Faults, x: Value) -> Value:
    """A time without a zone counts as UTC, so that the machine's own zone does not matter."""
    moments, ahead, missing = _moments(faults, x)
    return Value((moments.view(WHOLE) - ahead) / 1e6, missing)
