"""What a recipe may say about a delimited file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dataprep.formats.csv.cells import WHITESPACE
from dataprep.formats.inference import Inferred
from dataprep.formats.lines import Encoding
from dataprep.options import Count, Many


def _character(**words: str) -> AfterValidator:
    def check(text: str) -> str:
        if text in words.values() or (len(text) == 1 and text.isascii() and text not in "\r\n"):
            return text
        if (word := text.lower().replace("\\t", "tab")) in words:
            return words[word]
        raise ValueError(f"write one ASCII character, or {' or '.join(words)}")

    return AfterValidator(check)


class CsvOptions(Inferred):
    header: bool | None = None
    """Whether a row names the columns. Default: told from the file and the selected names."""
    names: Many[str] | None = None
    """Names for the columns, in place of the header's if there is one."""
    delimiter: Annotated[str, _character(tab="\t", whitespace=WHITESPACE)] | None = None
    """A character, `tab`, or `whitespace` for runs of spaces. Default: told from the file."""
    quote: Annotated[str, _character(none="")] = '"'
    """The character that quotes a cell, or `none`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Default: a point, unless a file with semicolons shows commas."""
    thousands: Annotated[str, _character(space=" ")] | None = None
    """The mark between groups of three digits, or `space`."""
    skip_rows: Count = 0
    """How many lines to skip at the top."""
    skip_footer: Annotated[int, Field(ge=0, le=1000)] | None = None
    """How many rows to skip at the bottom."""
    comment: Annotated[str, Field(min_length=1)] | None = None
    """Lines that start with this are skipped."""
    encoding: Encoding = "utf-8"
    missing: Many[str] = Field(default_factory=list)
    """Cells that mean a missing value, as an empty one does."""
    allow_missing: bool = True
    """If false, a row with a missing value in a selected column is a bad example."""

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        return self
