"""What a recipe may say about a delimited file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dataprep.formats.csv.numbers import Notation
from dataprep.formats.csv.quotes import WHITESPACE
from dataprep.formats.inference import Inferred
from dataprep.formats.lines import Encoding
from dataprep.options import Count, Many


def _character(**words: str) -> AfterValidator:
    def check(text: str) -> str:
        if text in words.values() or (len(text) == 1 and text.isascii() and text not in "\r\n"):
            return text
        if text.lower() in words:
            return words[text.lower()]
        raise ValueError(f"write one ASCII character, or {' or '.join(words)}")

    return AfterValidator(check)


def _delimiter(text: str) -> str:
    words = {"tab": "\t", "\\t": "\t", "whitespace": WHITESPACE}
    if text.lower() in words:
        return words[text.lower()]
    # Letters among several characters mean a name or a regular expression, which we do not know.
    if not text or set(text) & set("\r\n") or (len(text) > 1 and any(map(str.isalnum, text))):
        raise ValueError(
            'write one ASCII character, signs such as "::" or "\\x01" in double quotes, '
            "or tab or whitespace"
        )
    return text


class CsvOptions(Inferred):
    value_options = ("decimal", "thousands", "missing", "trim", "dates", "day_first")

    header: bool | None = None
    """Whether a row names the columns. Default: told from the file and the selected names."""
    names: Many[str] | None = None
    """Names for the columns, in place of the header's if there is one."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """Such as `;`, `::`, `tab`, or `whitespace` for runs of spaces. Default: told from the file."""
    quote: Annotated[str, _character(none="")] | None = None
    """The character that quotes a cell, or `none`. Default: `"`, unless it is plainly text."""
    escape: Annotated[str, _character(backslash="\\", none="")] | None = None
    """The character that makes a quote or delimiter ordinary text: `backslash`, another, or `none`.

    Default: a backslash if the file's quotes need it.
    """
    trim: bool = True
    """If false, a cell of text keeps the spaces around it, as pandas keeps them. Default: true,
    but the build stops where that would merge many values."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Default: a point, unless a file with semicolons shows commas."""
    thousands: Annotated[str, _character(space=" ")] | None = None
    """The mark between groups of three digits, or `space`."""
    unit: Annotated[str, Field(min_length=1)] | None = None
    """A sign such as `$` or `%` that may stand before or after a number, and is dropped."""
    skip_rows: Count = 0
    """How many lines to skip at the top."""
    skip_footer: Annotated[int, Field(ge=0, le=1000)] | None = None
    """How many rows to skip at the bottom."""
    short_rows: bool = False
    """Whether a row may end early, as Excel's do when their last cells are empty."""
    subtotals: Literal["skip", "keep"] | None = None
    """What to do with rows labelled as totals. Default: stop if they sum up other rows."""
    comment: Annotated[str, Field(min_length=1)] | None = None
    """Lines that start with this are skipped."""
    encoding: Encoding = "utf-8"
    missing: Many[str] | None = None
    """Cells that mean a missing value, as an empty one does. Default: `NA` and the like among
    numbers."""
    allow_missing: bool = True
    """If false, a row with a missing value in a selected column is a bad example."""

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        if self.escape and self.escape in (self.quote or '"', self.delimiter):
            raise ValueError("`escape` must differ from `quote` and `delimiter`")
        return self

    def notation(self, decimal: str) -> Notation:
        return Notation(
            decimal, self.thousands, tuple(self.missing or ()), not self.trim, self.unit
        )
