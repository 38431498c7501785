"""Finding files in the cache, which needs no lock and no right to write.

docs/downloads.md specifies the layout, and later releases have to go on reading it.
"""

import errno
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dataprep.download.hashes import DEFAULT, algorithm_of, hash_file, key
from dataprep.download.leases import Lease
from dataprep.download.remote import Fetched, Remote
from dataprep.download.urls import redact, safe_name, scheme_of, without_user
from dataprep.errors import DataprepError, warn
from dataprep.files import locked, publish, stamp

# Time stamps are coarse: a file written this recently can change again and keep its stamp.
_TIMESTAMP_RESOLUTION = 2
_LONGEST_LINK = 4096
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_note(path: Path) -> Any:
    """What `write_note` stored, or None. Whatever is stored this way can be worked out again."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def write_note(path: Path, value: object) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))


def sidecar_of(folder: Path) -> Path:
    """The JSON file beside `folder` that describes it."""
    return folder.with_suffix(".json")


def mark_used(folder: Path) -> None:
    with suppress(OSError):
        os.utime(sidecar_of(folder))


@contextmanager
def locked_for_writing(folder: Path) -> Iterator[None]:
    """Lock a folder of the cache in order to write it."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        raise DataprepError(
            f"cannot write to the cache {folder.parents[1]}: {error.strerror}. "
            "Fix that and run again, or choose another cache with --cache."
        ) from error


class Cache:
    def __init__(self, root: Path, lease: Lease | None = None) -> None:
        """The files that are found or added are entered in `lease`."""
        self.root, self._lease = root, lease

    def find(self, remote: Remote) -> Fetched | None:
        """The cached file, if it is there and undamaged."""
        hash = remote.hash or read_note(self._url_entry(remote))
        if not isinstance(hash, str):
            return None
        server_name = self._server_name(remote, hash)
        path = self._path(server_name or remote.file_name, hash)
        if not path.is_file():
            return None
        self._protect(path.parent)
        if self.hash_of(path, algorithm_of(hash)) != hash:
            warn(f"{path} was changed or damaged in the cache, and has to be fetched again")
            return None
        mark_used(path.parent)
        return Fetched(path, hash, server_name)

    def _server_name(self, remote: Remote, hash: str) -> str:
        """The name under which the file is cached, if that came from its server."""
        if not remote.takes_server_name:
            return ""
        name = read_note(self._name_entry(remote, remote.hash))
        name = safe_name(name) if isinstance(name, str) else ""
        return name if name and self._path(name, hash).is_file() else ""

    def _protect(self, folder: Path) -> None:
        if self._lease:
            self._lease.add(folder)

    def add(self, remote: Remote, draft: Fetched, url: str) -> Fetched:
        """Move a verified file in."""
        path = self._path(draft.server_name or remote.file_name, draft.hash)
        self._protect(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError):  # Another user began this download.
            os.utime(draft.path, (time.time(), time.time() - _TIMESTAMP_RESOLUTION))
        publish(draft.path, path)
        write_note(self._hash_entry(path, algorithm_of(draft.hash)), draft.hash)
        sidecar = {"hash": draft.hash, "url": redact(url), "size": path.stat().st_size}
        write_note(sidecar_of(path.parent), sidecar)
        if draft.server_name:
            for hash in (draft.hash, None):  # The next request may come with or without one.
                write_note(self._name_entry(remote, hash), draft.server_name)
        if algorithm_of(draft.hash) == DEFAULT:
            write_note(self._url_entry(remote), draft.hash)
        return replace(draft, path=path)

    def hash_of(self, path: Path, algorithm: str) -> str:
        """The hash of any local file, which is read only if it changed since last time."""
        note = self._hash_entry(path, algorithm)
        if isinstance(known := read_note(note), str):
            return known
        old_enough = abs(time.time() - path.stat().st_mtime) >= _TIMESTAMP_RESOLUTION
        hash = hash_file(path, algorithm)
        if old_enough:
            write_note(note, hash)
        return hash

    def partial(self, remote: Remote) -> Path:
        return self.root / "partial" / key(remote.file_name, remote.hash or _addresses(remote))

    def manual(self, remote: Remote) -> Path:
        # Not by hash: the file has to stay in its place when `--pin` adds one.
        return self.root / "manual" / key(remote.manual)[:8] / remote.file_name

    def unpacked(self, archive: Fetched) -> Path:
        return self.root / "unpacked" / key(archive.path.name, archive.hash)

    def listing(self, pattern: str) -> Path:
        return self.root / "listings" / f"{key(without_user(pattern))}.json"

    def _path(self, name: str, hash: str) -> Path:
        return self.root / "files" / key(name, hash) / name

    def _name_entry(self, remote: Remote, hash: str | None) -> Path:
        return self.root / "names" / f"{key(remote.file_name, hash or _addresses(remote))}.json"

    def _url_entry(self, remote: Remote) -> Path:
        return self.root / "urls" / f"{key(remote.file_name, _addresses(remote))}.json"

    def _hash_entry(self, path: Path, algorithm: str) -> Path:
        return self.root / "hashes" / f"{key(path.name, stamp(path), algorithm)}.json"


def may_be_cut_ftp_link(path: Path) -> bool:
    """Whether release 1 may have truncated this file, as it did with FTP symbolic links.

    Its sidecars are those without a size.
    """
    if path.stat().st_size > _LONGEST_LINK:
        return False
    sidecar = read_note(sidecar_of(path.parent)) or {}
    return scheme_of(sidecar.get("url", "")) == "ftp" and "size" not in sidecar


def _addresses(remote: Remote) -> list[str]:
    # Not redacted: `?token=1` and `?token=2` may well be different files.
    return [without_user(url) for url in remote.urls]
