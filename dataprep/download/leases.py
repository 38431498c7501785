"""Which cached files running programs are using, so that `cache prune` can spare them.

A lease is a file in the cache's `leases/` with one line for each folder in use. Its owner keeps it
locked, so an unlocked one was left by a killed process. One lease covers a whole build: a lock for
each cached file would soon pass macOS's limit of 256 open files.
"""

import fcntl
import os
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

from dataprep.download.settings import Settings
from dataprep.files import draft_of, remove

# Where locks do not work, only its age suggests that a lease's owner has gone.
_SECONDS_WITHOUT_LOCKS = 7 * 86400
_PATTERN = f"leases/{'[0-9a-f]' * 24}"


class Lease:
    def __init__(self, cache: Path) -> None:
        self._path = cache / "leases" / os.urandom(12).hex()
        self._descriptor: int | None = None
        self._process = os.getpid()
        self._folders: set[str] = set()
        self._lock = threading.Lock()

    def add(self, folder: Path) -> None:
        with self._lock, suppress(OSError):  # A read-only cache can still be used.
            if (name := _name(folder)) not in self._folders:
                if self._descriptor is None:
                    self._descriptor = self._create()
                os.write(self._descriptor, f"{name}\n".encode())
                self._folders.add(name)

    def _create(self) -> int:
        """Lock the file before it gets its name, or `prune` could take it for abandoned."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_of(self._path)
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        with suppress(OSError):  # A file system without locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        draft.rename(self._path)
        return descriptor

    def end(self) -> None:
        if self._descriptor is not None and os.getpid() == self._process:  # Not a forked child.
            remove(self._path)
            os.close(self._descriptor)


_leases: dict[int, Lease] = {}


def lease_of(settings: Settings) -> Lease:
    """The lease that lasts as long as this `settings` object. A build keeps its own to the end."""
    new = Lease(settings.cache)
    lease = _leases.setdefault(identity := id(settings), new)
    if lease is new:
        weakref.finalize(settings, lambda: _leases.pop(identity).end())
    return lease


class FoldersInUse:
    """Each `in` looks at the leases again, since a build may start while we prune."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[Path, tuple[int, set[str]]] = {}
        """For each lease, its size when it was last read and its lines."""

    def __contains__(self, folder: Path) -> bool:
        return any(_name(folder) in self._lines(path) for path in self._cache.glob(_PATTERN))

    def _lines(self, lease: Path) -> set[str]:
        try:
            size = lease.stat().st_size
            if lease not in self._known or self._known[lease][0] != size:
                lines = set() if _is_abandoned(lease) else set(lease.read_text().split())
                self._known[lease] = size, lines
        except (FileNotFoundError, PermissionError):  # It has ended, or is another user's alone.
            return set()
        return self._known[lease][1]


def remove_abandoned(cache: Path) -> None:
    for lease in cache.glob(_PATTERN):
        with suppress(OSError):
            if _is_abandoned(lease):
                remove(lease)


def _is_abandoned(lease: Path) -> bool:
    with open(lease, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:
            return time.time() - lease.stat().st_mtime > _SECONDS_WITHOUT_LOCKS
    return True


def _name(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"
