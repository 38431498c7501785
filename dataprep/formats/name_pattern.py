"""A recipe's regular expression, which takes a part of each file's name."""

import re
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dataprep.errors import DataprepError
from dataprep.patterns import composed

_MOST_SECONDS = 2
_NAMES_TIMED_TOGETHER = 1000


class NamePattern:
    def __init__(self, pattern: str) -> None:
        self.text = pattern
        try:
            self._compiled = re.compile(composed(pattern))
        except re.error as error:
            raise DataprepError(f"'{pattern}' is not a regular expression: {error}") from error

    def extract(self, path: str) -> str | None:
        """The first group, or else all that matches. Only a pattern with `/` sees the folders."""
        name = path if "/" in self.text else path.rpartition("/")[2]
        match = self._compiled.search(composed(name))
        return match[min(self._compiled.groups, 1)] if match else None

    def extract_all(self, paths: Sequence[str]) -> list[str | None]:
        """`extract` for many files, refusing a pattern that backtracks without end."""
        parts: list[str | None] = []

        def check_time() -> None:
            if time.thread_time() - started > _MOST_SECONDS:
                raise DataprepError(
                    f"the pattern '{self.text}' takes too long on {paths[len(parts) - len(paths)]}."
                    " Write it without a repeat inside a repeat, such as (a+)+."
                )

        started = time.thread_time()
        with _while_busy(check_time):
            for path in paths:
                parts.append(self.extract(path))
                if len(parts) % _NAMES_TIMED_TOGETHER == 0:
                    started = time.thread_time()
        return parts


@contextmanager
def _while_busy(check: Callable[[], None]) -> Iterator[None]:
    """Calls `check` a few times a second of processor time.

    `re` has no time limit, and only a signal interrupts it. Other engines would change what some
    patterns mean. Python gives signals to the main thread alone, so other threads go unchecked.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, lambda *_: check())
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, 0.25, 0.25)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
