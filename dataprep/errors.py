"""How dataprep speaks to its user: errors, warnings and notes."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

E = TypeVar("E", bound=BaseException)

_subjects: ContextVar[tuple[object, ...]] = ContextVar("subjects", default=())
_reword: ContextVar[Callable[[str], str]] = ContextVar("reword", default=str)


class DataprepError(ValueError):
    """A failure that the user can mend. The message names the thing, the cause and the way out."""


class NeverSkippedError(DataprepError):
    """Stops the build even under `on_error: skip`, because the example may well be valid."""


class WholeBlockError(NeverSkippedError):
    """No one example is at fault, so the block is not tried again in pieces to find it."""


class HoldsObjectsError(DataprepError):
    """A column's cells are JSON objects or structs, which only JSON text can hold."""


class UnknownColumnError(DataprepError):
    """A `select` names no column. An expression that used the name can then point at it."""

    def __init__(self, message: str, name: str = "", columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.name, self.columns = name, list(columns)


class DataprepWarning(UserWarning):
    """The job was done, but something about it deserves a look."""


def warn(message: str) -> None:
    warnings.warn(DataprepWarning(reworded(message)), stacklevel=2)


@contextmanager
def silencing(category: type[Warning]) -> Iterator[None]:
    """Hide a library's warning. Unlike `catch_warnings`, threads may do this side by side."""
    filters: Any = warnings.filters
    filters.insert(0, rule := ("ignore", None, category, None, 0))
    try:
        yield
    finally:
        with suppress(ValueError):  # The program has reset its filters meanwhile.
            filters.remove(rule)


def reworded(message: str) -> str:
    return _reword.get()(message)


@contextmanager
def rewording(change: Callable[[str], str]) -> Iterator[None]:
    """Change each error, warning and note from within, as one about a temporary copy needs."""
    token = _reword.set(change)
    try:
        yield
    except DataprepError as error:
        error.args = (change(str(error)),)
        raise
    finally:
        _reword.reset(token)


def warn_about(message: str) -> None:
    """A warning that starts, as an error would, with the subjects of the enclosing `about`s."""
    warn(": ".join((*subjects(), message)))


def subjects() -> tuple[str, ...]:
    """Those of the enclosing `about`s."""
    return tuple(map(str, _subjects.get()))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Say which file, source or split an error is about."""
    outer = _subjects.get()
    _subjects.set((*outer, subject))
    try:
        yield
    except DataprepError as error:
        raise DataprepError(f"{subject}: {error}") from error
    finally:
        _subjects.set(outer)


def cause_of(error: BaseException | None, kind: type[E]) -> E | None:
    """The error of this kind that `error` is or was raised from, as through `about`."""
    while error is not None and not isinstance(error, kind):
        error = error.__cause__
    return error


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise DataprepError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f"In a checkout of dataprep, run: pip install '.[{extra}]'"
        ) from error


def printable(text: str) -> str:
    """Text from a file, with anything that could steer a terminal escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listing(names: Iterable[object], most: int = 12) -> str:
    """`a, b, c and 40 more`."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def choices(typed: str, valid: Iterable[str]) -> str:
    """A sentence that leads from a wrong name to a right one."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in valid}
    if nearest := get_close_matches(typed.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {listing(by_lower.values(), most=20)}."
