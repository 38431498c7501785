"""The `dates` option of the table formats, which turns columns into ISO text as they are read."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, model_validator

from dataprep.errors import DataprepError
from dataprep.formats.contract import Want, Wants
from dataprep.formats.select import fold, items
from dataprep.options import Options, as_list
from dataprep.table import TEXT, Array, Bad, Column, Mapped, Reject, cast, fail
from dataprep.table.dates import AMBIGUOUS, NO_DATE, iso_text, parse_date, plain_iso


def _by_column(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return dict.fromkeys(as_list(given))
    return given


def _usable(pattern: str) -> str:
    try:
        datetime.strptime(datetime(2024, 1, 31, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error) as error:
        raise ValueError(f"'{pattern}' is no pattern such as %d/%m/%y: {error}") from error
    if "%" not in pattern:
        raise ValueError(f"'{pattern}' is no pattern such as %d/%m/%y")
    return pattern


class DateOptions(Options):
    dates: Annotated[
        dict[str, Annotated[str, AfterValidator(_usable)] | None], BeforeValidator(_by_column)
    ] = {}
    """The columns that hold dates, which become ISO text: a list, or a `strptime` pattern each."""
    day_first: bool | None = None
    """Whether 01/02/2024 in those columns is in February. Default: such a date is an error."""

    @model_validator(mode="after")
    def _order_has_dates(self) -> Self:
        if self.day_first is not None and not self.dates:
            raise ValueError("`day_first` is about the columns that `dates` lists, so list some")
        return self

    def date_wants(self, wants: Wants) -> Wants:
        """The date columns that nothing names. Reading them too shows up a misspelt one."""
        named = {fold(item) for want in wants.values() for item in items(want.select)}
        return {f"date/{n}": Want(n, quiet=True) for n in self.dates if fold(n) not in named}

    def with_iso_dates(self, column: Column, reject: Reject) -> Column:
        field = column.field
        patterns = {fold(name): pattern for name, pattern in self.dates.items()}
        found = {
            at: patterns[fold(name)]
            for at, name in enumerate(field.columns or ())
            if fold(name) in patterns
        }
        if not found:
            return column
        convert = partial(_convert, found, len(field.columns or ()), self.day_first)
        reject = partial(_reject_unless_ambiguous, reject)
        return Mapped(column, convert, field.replace(dtype=TEXT, classes=None), reject)


def _reject_unless_ambiguous(reject: Reject, reason: str) -> Bad:
    return fail(reason) if reason.endswith(AMBIGUOUS) else reject(reason)


def _convert(
    patterns: Mapping[int, str | None], width: int, day_first: bool | None, block: Array
) -> Array:
    rows = np.array(cast(block, TEXT)).reshape(-1, width)
    for at, pattern in patterns.items():
        texts = rows[:, at]
        has_seconds = not (np.strings.str_len(texts) == len("2024-01-31 23:59")).any()
        if pattern is None and has_seconds and plain_iso(texts[texts != ""]) is not None:
            rows[:, at] = np.strings.replace(texts, "T", " ")
        else:
            cells = texts.tolist()
            iso = {text: _iso(text, day_first, pattern) for text in dict.fromkeys(cells)}
            rows[:, at] = [iso[text] for text in cells]
    return rows.reshape(block.shape)


def _iso(text: str, day_first: bool | None, pattern: str | None) -> str:
    if text.strip().lower() in NO_DATE:
        return ""
    if text.removesuffix(".0").isdigit():  # 20240131 is read as a float beside a missing value.
        text = text.removesuffix(".0")
    moment = parse_date(text, day_first, pattern)
    try:
        return iso_text(moment, with_time=":" in text)
    except OverflowError:
        raise DataprepError(f"{text!r:.40} is out of range in UTC") from None
