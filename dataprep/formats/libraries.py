"""What other packages raise for a damaged file, as an error of ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from dataprep.errors import DataprepError


@contextmanager
def read_as(kind: str) -> Iterator[None]:
    """The libraries raise errors of many classes for a damaged file."""
    try:
        yield
    except (DataprepError, MemoryError):
        raise
    except Exception as error:
        raise DataprepError(f"it cannot be read as {kind} ({error})") from error
