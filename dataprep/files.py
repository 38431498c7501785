"""Files that are whole or absent: write beside the target, sync, rename."""

import errno
import glob
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dataprep.errors import DataprepError
from dataprep.progress import note

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SYNC_SECONDS = 0.03
# What `flock` says on Lustre without its `flock` option, NFS without its lock service, and SMB.
# The last is Linux's internal ENOTSUPP, which some network file systems let through.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, 524)


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def syncing(path: Path) -> Iterator[None]:
    """Sync a file as it is written. A single sync at the end would take as long as the writing."""
    from concurrent.futures import ThreadPoolExecutor

    def keep_up() -> None:
        while not done.wait(_SYNC_SECONDS):
            sync(path)

    done = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        task = thread.submit(keep_up)
        try:
            yield
        finally:
            done.set()
    task.result()  # A disk reports a failed write to one sync only.


def publish(draft: Path, target: Path) -> None:
    """Give a finished file or folder its real name, in a way that survives a power cut."""
    if not draft.is_dir():
        sync(draft)
    for folder, _, names in os.walk(draft):
        for name in names:
            sync(Path(folder, name))
        _sync_names(Path(folder))
    draft.replace(target)
    _sync_names(target.parent)


def _sync_names(folder: Path) -> None:
    with suppress(OSError):  # Some network file systems cannot sync a folder.
        sync(folder)


def draft_of(target: Path) -> Path:
    """An unused name beside `target`, which `clear_drafts` will find."""
    return target.with_name(f".{target.name}.{os.urandom(6).hex()}.draft")


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and publish it if the block ends without an error."""
    draft = draft_of(target)
    try:
        yield draft
        publish(draft, target)
    finally:
        remove(draft)


def clear_drafts(target: Path) -> None:
    """Remove what killed runs left beside `target`. Call it only while holding the lock."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 12}.draft"):
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


@contextmanager
def locked(target: Path, wait: bool = True) -> Iterator[None]:
    """Be the only process working on `target`. A killed process does not keep the lock.

    Without `wait`, a lock that is taken raises `TimeoutError`.
    """
    from filelock import FileLock, SoftFileLock

    path = target.with_name(f".{target.name}.lock")
    waiting = f"waiting for another run that is working on {target}"
    with ExitStack() as stack:
        try:
            stack.enter_context(_acquired(FileLock(path, fallback_to_soft=False), wait, waiting))
            # Removed before the release, when no one else can hold it. A process that waits on the
            # removed file notices, and makes a new one.
            stack.callback(remove, path)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            # The file's existence is then the lock. filelock breaks it if its owner has died, but
            # can tell that only on the owner's machine.
            remove(path)
            marker = path.with_suffix(".pid")
            waiting += f". If there is none, on any machine, delete {marker}"
            stack.enter_context(_acquired(SoftFileLock(marker), wait, waiting))
        yield


def _acquired(lock: "BaseFileLock", wait: bool, waiting: str) -> AbstractContextManager[object]:
    try:
        return lock.acquire(timeout=1 if wait else 0)
    except TimeoutError:
        if not wait:
            raise
        note(waiting)
        return lock.acquire()


def stamp(path: str | Path) -> list[int]:
    """Numbers that change whenever the file does, even if its modification time is put back."""
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def require_space(folder: Path, size: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise DataprepError(
            f"not enough space in {folder} for {purpose}: it needs {human_size(size)} "
            f"and {human_size(free)} is free. Free some space or choose another disk."
        )


def human_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 1000 or unit == "TB":
            break
        size /= 1000
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
