"""A column with a row for each file, and the errors that decoding a file may raise."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from dataprep.errors import DataprepError, NeverSkippedError, cause_of, needs_extra
from dataprep.formats.input import Input
from dataprep.table import Array, Column, Field, Reject, Rows, stack
from dataprep.table.file_rows import FileRows

T = TypeVar("T")


class MismatchError(NeverSkippedError):
    """A valid file that is unlike the others. It is never skipped, since they may be at fault."""


@contextmanager
def needs_decoder(extra: str, purpose: str) -> Iterator[None]:
    """`needs_extra` for one file. Skipping it would make the rows depend on what is installed."""
    try:
        with needs_extra(extra, purpose):
            yield
    except DataprepError as error:
        raise NeverSkippedError(str(error)) from error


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

    @property
    def files(self) -> Sequence[Input]:
        return self._files

    def take(self, rows: Rows) -> Array:
        files = [self._files[row] for row in rows]
        # The rows of a table may name one file many times.
        examples = {key: self._example(file) for key, file in {id(f): f for f in files}.items()}
        return stack([examples[id(file)] for file in files], self.field)

    def pick(self, rows: Rows) -> Column:
        files = [self._files[row] for row in rows]
        return type(self)(files, self._decode, self.field, self._reject, self.row_bytes)

    def origin(self, row: int) -> str:
        return self._files[row].name

    def file_rows(self) -> list[FileRows]:
        return [FileRows.whole([file.name for file in self._files], [1] * self.rows)]

    def _example(self, file: Input) -> Any:
        try:
            return self._decode(file)
        except DataprepError as error:
            return self._reject(_why_bad(file, error))


def _why_bad(file: Input, error: DataprepError) -> str:
    """The reason for a bad example, unless the error is one that has to stop the build."""
    if cause_of(error, NeverSkippedError):
        raise DataprepError(file.blame(error)) from error
    return file.blame(error)


def each_valid(
    files: Sequence[Input], parse: Callable[[Input], T], problems: list[str] | None = None
) -> Iterator[T]:
    """`parse(file)` for each valid file. Bad files are reported later, when they are read."""
    for file in files:
        try:
            yield parse(file)
        except DataprepError as error:
            reason = _why_bad(file, error)
            if problems is not None:
                problems.append(reason)


def first_valid(files: Sequence[Input], parse: Callable[[Input], T]) -> T:
    problems: list[str] = []
    for parsed in each_valid(files, parse, problems):
        return parsed
    raise DataprepError(problems[0])


def largest(files: Sequence[Input]) -> int:
    return max(file.size for file in files)


@contextmanager
def read_as(kind: str) -> Iterator[None]:
    """Turn any library's error into a `DataprepError`. Damaged files raise many classes."""
    try:
        yield
    except (DataprepError, MemoryError):
        raise
    except Exception as error:
        raise DataprepError(f"it cannot be read as {kind} ({error})") from error
