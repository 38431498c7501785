"""A cache of results that stay valid while some files keep their sizes and time stamps.

It only saves time. Without it, as with a read-only cache, content hashes decide.
"""

import json
import os
import stat
import time
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from dataprep.download.cache import read_note, write_note
from dataprep.files import draft_of, remove
from dataprep.patterns import Match


class Stamp(NamedTuple):
    digest: str
    """The same for any order of the files."""
    settled: bool
    """False if a file changed so lately that its next change could get the same time stamp."""
    each: bytes
    """16 bytes for each file, in turn."""
    sizes: Sequence[int]
    """Of each file, or -1 for one that is no plain file."""


def stamp_all(files: Iterable[Match]) -> Stamp:
    """Uses the same facts as `files.stamp`, inlined because this runs for every file, several
    times."""
    total, settled, now = 0, True, time.time_ns()
    each, sizes = bytearray(), array("q")
    for file in files:
        status = os.stat(file.path)
        size, changed = status.st_size, status.st_ctime_ns
        numbers = b"%x %x %x %x " % (size, status.st_mtime_ns, changed, status.st_ino)
        digest = xxhash.xxh3_128_digest(numbers + file.name.encode(errors="surrogatepass"))
        each += digest
        total += int.from_bytes(digest)
        sizes.append(size if stat.S_ISREG(status.st_mode) else -1)
        settled &= now - changed > (20_000_000 if changed % 10**9 else 2 * 10**9)
    return Stamp(f"{total:x}", settled, bytes(each), sizes)


def digest_of(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, default=str).encode())


class Stamps:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "stamps"

    def recall(self, key: Any) -> Any:
        return read_note(self._folder / digest_of(key))

    def remember(self, key: Any, value: Any) -> None:
        write_note(self._folder / digest_of(key), value)

    def recall_arrays(self, key: Any) -> dict[str, Any]:
        """For answers that have an entry for each file or row. A zip's checksums guard them."""
        import zipfile

        import numpy as np

        try:
            with np.load(self._folder / f"{digest_of(key)}.npz") as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return {}

    def remember_arrays(self, key: Any, arrays: Mapping[str, Any]) -> None:
        import numpy as np

        draft = draft_of(path := self._folder / f"{digest_of(key)}.npz")
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.savez(file, **arrays)
            draft.replace(path)
        remove(draft)
