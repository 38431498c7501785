"""Notes and progress bars. Both go to stderr, and bars only to a terminal."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from time import time

from dataprep.errors import printable, reworded

log = logging.getLogger("dataprep")

Advance = Callable[[int], object]

_REDRAW_SECONDS = 0.3
_STAGE_DELAY_SECONDS = 1.0
_held: ContextVar[dict[str, dict[str, int]] | None] = ContextVar("held", default=None)
"""Within `merging_notes_on_files`: by message, each file's count."""


def note(message: str) -> None:
    """Say what is going on. The command line shows notes; a program sees them in its log."""
    log.info(reworded(message))


def note_on_file(name: str, message: str, count: int = 0) -> None:
    """A note that many files may need. `message` has `{}` for the count, if there is one."""
    if (notes := _held.get()) is not None:
        notes.setdefault(reworded(f"{name}: {message}")[len(name) :], {})[name] = count
    else:
        note(f"{name}: {message.replace('{}', f'{count:,}')}")


@contextmanager
def merging_notes_on_files() -> Iterator[None]:
    """Ends with one note for each message, and the sum of its counts."""
    notes: dict[str, dict[str, int]] = {}
    token = _held.set(notes)
    try:
        yield
    finally:
        _held.reset(token)
        for message, counts in notes.items():
            files = min(counts) + f" and {len(counts) - 1:,} more" * (len(counts) > 1)
            note(files + message.replace("{}", f"{sum(counts.values()):,}"))


@contextmanager
def progress(
    label: str, total: int | None, unit: str = "rows", shown: bool = True
) -> Iterator[Advance]:
    """Yield a function that advances a bar. The unit `B` counts bytes."""
    if not (shown and sys.stderr.isatty()):
        yield lambda count: None
        return
    scale, unit = unit == "B", unit if unit == "B" else f" {unit}"
    with _Bar(label, _REDRAW_SECONDS, total=total, unit=unit, unit_scale=scale) as bar:
        yield bar.advance


def stage(label: str) -> AbstractContextManager[object]:
    """Show a clock during work that has nothing to count, so that it never looks stuck."""
    if not sys.stderr.isatty():
        return nullcontext()
    return _Bar(label, _STAGE_DELAY_SECONDS, bar_format="{desc} [{elapsed}]")


def between_bars() -> AbstractContextManager[object]:
    """Take the bars off the screen while a line is printed."""
    if not _Bar.drawn:
        return nullcontext()
    from tqdm import tqdm

    return tqdm.external_write_mode(sys.stderr)


class _Bar:
    """A thread draws it, so its clock goes on while one step of the work takes long."""

    drawn = False
    """Whether any has been."""

    def __init__(self, label: str, delay: float, **looks: object) -> None:
        self._count, self._done = 0, threading.Event()
        self._thread = threading.Thread(target=self._draw, args=(label, delay, looks), daemon=True)

    def __enter__(self) -> "_Bar":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def advance(self, count: int) -> None:
        self._count += count

    def _draw(self, label: str, delay: float, looks: dict[str, object]) -> None:
        began = time()
        if self._done.wait(delay):
            return
        from tqdm import tqdm

        _Bar.drawn = True
        with tqdm(desc=printable(label), leave=False, **looks) as bar:  # type: ignore[call-overload]
            bar.start_t = began
            while True:
                bar.n = self._count
                bar.refresh()
                if self._done.wait(_REDRAW_SECONDS):
                    return
