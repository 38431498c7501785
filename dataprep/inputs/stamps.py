"""Answers that hold for as long as some files keep their sizes and time stamps.

They only save time. Without them, as with a read-only cache, content hashes decide.
"""

import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from dataprep.download.cache import read_note, write_note
from dataprep.files import stamp
from dataprep.patterns import Match


class Stamp(NamedTuple):
    digest: str
    settled: bool
    """False if a file changed so lately that its next change could get the same time stamp."""


def stamp_all(files: Iterable[Match]) -> Stamp:
    """The same for any order of the files."""
    total, settled, now = 0, True, time.time_ns()
    for file in files:
        numbers = stamp(file.path)
        total += xxhash.xxh3_128_intdigest(repr((file.name, numbers)).encode())
        changed = numbers[2]
        tick = 20_000_000 if changed % 10**9 else 2 * 10**9
        settled &= now - changed > tick
    return Stamp(f"{total:x}", settled)


def digest_of(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, default=str).encode())


class Stamps:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "stamps"

    def recall(self, key: Any) -> Any:
        return read_note(self._folder / digest_of(key))

    def remember(self, key: Any, value: Any) -> None:
        write_note(self._folder / digest_of(key), value)
