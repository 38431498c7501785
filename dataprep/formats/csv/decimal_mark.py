"""Whether a file with semicolons has decimal points or decimal commas."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from dataprep.errors import DataprepError
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.csv.sample import Row

_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FRACTION = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class DecimalMarks:
    """What the recipe and the first rows show."""

    given: str | None
    votes: Counter[tuple[int, str]] = field(default_factory=Counter)
    """For a column and a mark, in how many cells it can only be a decimal mark."""
    doubts: dict[int, str] = field(default_factory=dict)
    """For a column, the first cell such as `1.234`, whose mark could also part thousands."""

    @classmethod
    def of(cls, rows: list[Row], delimiter: str, options: CsvOptions) -> "DecimalMarks":
        if given := options.decimal or {".": ",", ",": "."}.get(options.thousands or ""):
            return cls(given)
        if delimiter != ";":
            return cls(".")
        marks = cls(None)
        for row in rows:
            for column, cell in enumerate(row.cells):
                if _DOUBTFUL.fullmatch(cell):
                    marks.doubts.setdefault(column, f"'{cell}' on line {row.line}")
                elif found := _FRACTION.fullmatch(cell):
                    marks.votes[column, found[1]] += 1
        return marks

    @property
    def likeliest(self) -> str:
        totals: Counter[str] = Counter()
        for (_, mark), count in self.votes.items():
            totals[mark] += count
        return self.given or max(".,", key=totals.__getitem__)

    def for_columns(self, columns: Collection[int]) -> str:
        """The mark of the selected columns. The others have a say only if these show nothing."""
        if len(shown := {mark for column, mark in self.votes if column in columns}) == 1:
            return shown.pop()
        doubts = [cell for column, cell in self.doubts.items() if column in columns]
        if doubts and not self.votes:
            raise DataprepError(
                f"the mark in {doubts[0]} could be a decimal mark or part thousands. "
                "Set the format's `decimal` or `thousands` to it."
            )
        return self.likeliest
