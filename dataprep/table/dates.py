"""Dates and times as people write them. The standard library parses; this chooses the patterns."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.table.blocks import Array

_CLOCK = re.compile(
    r"""(?: t | \bat\s+ )? (?<![\d:])
    (?P<clock> \d\d? : \d\d (?: : \d\d (?: [.,] \d{1,6} )? )? | \d\d? (?= \s* [ap]\.?m\b ) )
    (?: (?<= [.,] \d{6} ) \d+ )? (?! \d )
    \s* (?: (?P<half> [ap] ) \.? m \b \.? )?
    \s* (?: (?: utc | gmt )? \s* (?P<offset> [+-] \d\d? (?: :? \d\d )? ) \b
          | (?P<zone> z | utc | (?! oct | sept ) [a-z]{1,3}t ) \b )?""",
    re.VERBOSE | re.ASCII,
)
_END_OF_DAY = re.compile(r"24:00(:00([.,]0+)?)?")
# Others, such as CST, IST and BST, each stand for several zones.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cdt": -5}
_ZONES |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_FILLERS = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|of)\b|(?<=\d)(?:st|nd|rd|th)\b")
_WITH_MONTH_NAME = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b")
_UNAMBIGUOUS = (
    *("%Y %m %d", "%Y %m"),
    *(pattern.replace("%b", name) for pattern in _WITH_MONTH_NAME for name in ("%b", "%B")),
)
_PLAIN_ISO = [b"0000-00-00"]
_PLAIN_ISO += [b"0000-00-00" + gap + t for gap in (b" ", b"T") for t in (b"00:00", b"00:00:00")]
_ZERO_FOR_DIGITS = bytes.maketrans(b"123456789", b"000000000")

_MONTH = (
    "(january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
)
_TIME_OF_DAY = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?")

LIKE_A_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]?{_MONTH}[-, ]*\d\d(\d\d)?|{_MONTH}\.? \d\d?,? \d{{4}})($|,? +\d|T\d)"
    rf"|({_MONTH}[- ]\d\d|\d\d?[- ]{_MONTH}|(0?[1-9]|1[0-2])/(19|20)\d\d)$",
    re.IGNORECASE,
)
"""Also those that need a pattern. As text, they would not be in the order of time."""
NO_DATE = frozenset({"", "nan", "nat", "na", "n/a", "null", "none"})
"""In lower case, what tables have in place of a missing date."""


class AmbiguousDateError(NeverSkippedError):
    """Skipping such rows would drop twelve days of each month."""


def parse_date(text: str, day_first: bool | None = None, pattern: str | None = None) -> datetime:
    """`day_first` says how to read 01/02/2024. `pattern` is one of `strptime`'s."""
    text = text.strip()
    if pattern is not None:
        with suppress(ValueError):
            return datetime.strptime(text, pattern)
    # New rows may come as ISO text, which a pattern that starts with the year could contradict.
    if pattern is None or (text[4:5] == "-" and not pattern.startswith("%Y-")):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if pattern is not None:
        raise DataprepError(f"{text!r:.40} is not a date that fits {pattern}")
    try:
        if len(text) > 100:
            raise ValueError
        words = " ".join(text.lower().split())
        if (clock := _CLOCK.search(words)) is None:
            return datetime.combine(_day(words, day_first), time())
        day = _day(f"{words[: clock.start()]} {words[clock.end() :]}", day_first)
        hours, half, *zone = clock.groups()
        if not half and _END_OF_DAY.fullmatch(hours) and day < date.max:
            day, hours = day + timedelta(days=1), "00:00"
        return datetime.combine(day, _time(hours, half, *zone))
    except DataprepError as error:
        raise type(error)(f"{text!r:.40} {error}") from None
    except ValueError:
        order = {None: "", True: " with the day first", False: " with the month first"}[day_first]
        raise DataprepError(
            f"{text!r:.40} is not a date{order}, such as 2024-01-31 23:59:00 or 31 Jan 2024. For "
            "another spelling, or a year of two digits, give the format a pattern, as in "
            '`dates: {COLUMN: "%d/%m/%y"}`.'
        ) from None


def seconds_of_day(text: str) -> float | None:
    """For a time such as `9:05`, `13:30:10` or `1:30 pm`."""
    if not (clock := _TIME_OF_DAY.fullmatch(text.strip().lower())):
        return None
    hours, minutes, seconds, half = clock.groups()
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float(seconds or 0)


def month_named(text: str) -> int | None:
    moment = _first_fit(_words(text.lower()), ("%b", "%B"))
    return moment.month if moment else None


def plain_iso(texts: Array) -> Array | None:
    """As datetime64, if all are ISO dates or times without a zone: the usual case, done quickly."""
    with suppress(ValueError):  # Not ASCII, or no such day.
        encoded = texts.astype("S20")
        layouts = np.frombuffer(encoded.tobytes().translate(_ZERO_FOR_DIGITS), "S20")
        if np.isin(layouts, _PLAIN_ISO).all():
            # Not from `encoded`: numpy crashes on a day that does not exist among many bytes.
            return texts.astype("datetime64[s]")
    return None


@lru_cache(maxsize=1 << 16)
def _day(text: str, day_first: bool | None) -> date:
    words = _words(_FILLERS.sub(" ", text))
    is_fraction = re.fullmatch(r"\d+[.,]\d+", text)  # 2024.5 is not May.
    if is_fraction or not re.search(r"\b\d{4}\b", words):
        raise ValueError
    if moment := _first_fit(words, _UNAMBIGUOUS):
        return moment.date()
    orders = {True: ["%d %m %Y"], False: ["%m %d %Y"], None: ["%d %m %Y", "%m %d %Y"]}[day_first]
    days = {moment.date() for order in orders if (moment := _first_fit(words, (order,)))}
    if len(days) > 1:
        raise AmbiguousDateError(
            "could have its day or its month first. In the format, list the column in `dates`, and "
            "set `day_first` to true or false."
        )
    if not days:
        raise ValueError
    return days.pop()


def _words(text: str) -> str:
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"\bsept\b", "sep", text)))


@lru_cache(maxsize=1 << 17)
def _time(clock: str, half: str | None, offset: str | None, zone: str | None) -> time:
    if zone is not None and zone not in _ZONES:
        raise DataprepError(f"has the zone {zone.upper()}, which is unclear. Write it as +05:30.")
    clock = clock.replace(",", ".")
    pattern = ("%I" if half else "%H") + ":%M:%S"[: 3 * clock.count(":")] + ".%f" * ("." in clock)
    if half:
        clock, pattern = f"{clock} {half}m", f"{pattern} %p"
    if offset:
        digits = offset[1:].replace(":", "")
        digits += "00" if len(digits) <= 2 else ""
        clock, pattern = f"{clock} {offset[0]}{digits.zfill(4)}", f"{pattern} %z"
    parsed = datetime.strptime(clock, pattern).timetz()
    return parsed.replace(tzinfo=timezone(timedelta(hours=_ZONES[zone]))) if zone else parsed


def _first_fit(words: str, patterns: tuple[str, ...]) -> datetime | None:
    # `strptime` keeps only five patterns compiled, so those that cannot fit are not tried.
    kinds = [word.isdigit() for word in words.split()]
    for pattern in patterns:
        if kinds == [part not in ("%b", "%B") for part in pattern.split()]:
            with suppress(ValueError):
                return datetime.strptime(words, pattern)
    return None


def iso_text(moment: datetime, with_time: bool) -> str:
    """Text that sorts as the moments do, for which one with a zone has to be in UTC."""
    if moment.tzinfo is not None:
        return moment.astimezone(UTC).isoformat(" ")
    return moment.isoformat(" ") if with_time or moment.time() != time() else str(moment.date())
