"""A column with a row for each file."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from dataprep.errors import DataprepError
from dataprep.formats.input import Input
from dataprep.table import Array, Column, Field, Reject, Rows, stack

T = TypeVar("T")


class MismatchError(DataprepError):
    """A valid file that is unlike the others. It is never skipped: they may be the odd ones."""


class EachFile(Column):
    """`decode` can be pickled, and raises `DataprepError` for a bad file."""

    def __init__(
        self,
        files: Sequence[Input],
        decode: Callable[[Input], Any],
        field: Field,
        reject: Reject,
        row_bytes: int = 0,
    ) -> None:
        super().__init__(field, len(files), row_bytes)
        self._files, self._decode, self._reject = files, decode, reject

    def take(self, rows: Rows) -> Array:
        return stack([self._example(self._files[row]) for row in rows], self.field)

    def pick(self, rows: Rows) -> Column:
        files = [self._files[row] for row in rows]
        return type(self)(files, self._decode, self.field, self._reject, self.row_bytes)

    def where(self, row: int) -> str:
        return self._files[row].name

    def _example(self, file: Input) -> Any:
        try:
            return self._decode(file)
        except MismatchError as error:
            raise DataprepError(file.blame(error)) from error
        except DataprepError as error:
            return self._reject(file.blame(error))


def first_valid(files: Sequence[Input], look: Callable[[Input], T]) -> T:
    """What `look` sees in the first file that is not bad. Bad ones are reported when read."""
    problem = ""
    for file in files:
        try:
            return look(file)
        except DataprepError as error:
            problem = problem or file.blame(error)
    raise DataprepError(problem)


def largest(files: Sequence[Input]) -> int:
    return max(file.size for file in files)
