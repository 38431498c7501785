"""Answers that hold for as long as some files keep their sizes and time stamps.

They only save time. Without them, as with a read-only cache, content hashes decide.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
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

    def is_sound(self, output: Path, fingerprint: str) -> bool:
        """Whether the output is as we last left it, holding the dataset of this fingerprint."""
        return bool(self.recall(output) == [fingerprint, _stamp_output(output)])

    def mark_sound(self, output: Path, fingerprint: str) -> None:
        """Also makes the output newer than its inputs, as `make` wants."""
        with suppress(PermissionError):  # A colleague's file is up to date all the same.
            os.utime(output)
        self.remember(output, [fingerprint, _stamp_output(output)])


def _stamp_output(output: Path) -> str:
    paths = [output, *output.with_suffix(".shards").glob("*")]
    return stamp_all(Match(path.name, str(path)) for path in paths if path.exists()).digest
