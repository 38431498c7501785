"""The data files that the user's code opens. An edit to one puts its results out of date."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from dataprep.files import stamp

Opened = dict[str, list[int]]
"""By absolute path, the stamp that each file had when it was first opened. An absent file's is
empty, since the code may act otherwise once that file is there."""

_recording: ContextVar[Opened | None] = ContextVar("recording", default=None)


@contextmanager
def recording(opened: Opened) -> Iterator[None]:
    """Adds what this thread opens for reading. A compiled library's own reads are not seen."""
    _listen()
    new: Opened = {}
    token = _recording.set(new)
    try:
        yield
    finally:
        _recording.reset(token)
        for path, before in new.items():
            if not before or os.path.exists(path):  # The others were temporary files.
                opened.setdefault(path, before)


def _stamp(path: str) -> list[int]:
    return stamp(path) if os.path.isfile(path) else []


def are_unchanged(opened: Opened) -> bool:
    return all(_stamp(path) == before for path, before in opened.items())


@cache
def _listen() -> None:
    """Python cannot remove an audit hook, so there is only ever one."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (opened := _recording.get()) is None:
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return
    path = os.path.abspath(os.fsdecode(file))
    is_data = not path.startswith(_places_of_libraries()) and not path.endswith((".py", ".pyc"))
    if is_data and path not in opened:
        opened[path] = _stamp(path)


@cache
def _places_of_libraries() -> tuple[str, ...]:
    """How the paths of their own files and settings begin, which differ from machine to machine."""
    python = [sysconfig.get_path("stdlib"), *site.getsitepackages(), os.path.dirname(__file__)]
    system = ["/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share"]
    return (*(folder + os.sep for folder in python + system), os.path.expanduser("~/."))
