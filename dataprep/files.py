"""Files that are whole or absent: write beside the target, sync, rename."""

import glob
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dataprep.errors import DataprepError
from dataprep.progress import note

_SYNC_SECONDS = 0.1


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
    """Be the only process working on `target`. The system frees the lock if we are killed.

    Without `wait`, a lock that is taken raises `TimeoutError`.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=1 if wait else 0)
    except Timeout:
        if not wait:
            raise
        note(f"waiting for another run that is working on {target}")
        lock.acquire()
    try:
        yield
    finally:
        remove(Path(lock.lock_file))  # While we hold it: filelock lets go of a deleted file.
        lock.release()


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
