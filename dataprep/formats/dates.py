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
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject, cast
from dataprep.table.blocks import as_array_type
from dataprep.table.dates import NO_DATE, iso_text, parse_date, plain_iso
from dataprep.table.typed_rows import Categorical, converted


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
        """The date columns that no source selects. They are read too, to catch a misspelt name."""
        named = {fold(item) for want in wants.values() for item in items(want.select)}
        return {f"date/{n}": Want(n, quiet=True) for n in self.dates if fold(n) not in named}

    def with_iso_dates(self, column: Column, reject: Reject) -> Column:
        field = column.field
        patterns = {fold(name): pattern for name, pattern in self.dates.items()}
        by_position = {
            at: patterns[fold(name)]
            for at, name in enumerate(field.columns or ())
            if fold(name) in patterns
        }
        if not by_position:
            return column
        marks = tuple(
            "" if at in by_position else mark for at, mark in enumerate(field.column_marks)
        )
        result = field.replace(dtype=TEXT, classes=None, marks=marks)
        if field.types:
            result = result.with_types(
                [TEXT if at in by_position else t for at, t in enumerate(field.types)]
            )
        return Mapped(
            column, partial(_convert, by_position, result, self.day_first), result, reject
        )


def _convert(
    patterns: Mapping[int, str | None], field: Field, day_first: bool | None, block: Any
) -> Array:
    if field.types:
        new = {
            range(at, at + 1): Categorical.of(converted(block.span(at, at + 1), TEXT)).translated(
                partial(_iso_texts, day_first, pattern)
            )
            for at, pattern in patterns.items()
        }
        return as_array_type(block.replacing(new))
    rows = np.array(cast(block, TEXT)).reshape(-1, len(field.columns or ()))
    for at, pattern in patterns.items():
        rows[:, at] = _iso_texts(day_first, pattern, rows[:, at])
    return rows.reshape(block.shape)


def _iso_texts(day_first: bool | None, pattern: str | None, texts: Array) -> Array:
    has_seconds = not (np.strings.str_len(texts) == len("2024-01-31 23:59")).any()
    if pattern is None and has_seconds and plain_iso(texts[texts != ""]) is not None:
        return np.strings.replace(texts, "T", " ")
    cells = texts.tolist()
    iso = {text: _iso(text, day_first, pattern) for text in dict.fromkeys(cells)}
    return np.array([iso[text] for text in cells], TEXT)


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
