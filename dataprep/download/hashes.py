"""Hashes, written `algorithm:hex`."""

import hashlib
import json
import re
from pathlib import Path

from dataprep.errors import DataprepError, listing
from dataprep.progress import progress

DEFAULT = "sha256"

_DIGITS = {"md5": 32, "sha1": 40, "sha224": 56, "sha256": 64, "sha384": 96, "sha512": 128}


def normalise(text: str) -> str:
    """`algorithm:hex` in lower case. Without a prefix, the length tells the algorithm."""
    algorithm, _, digits = text.strip().lower().rpartition(":")
    if not algorithm:
        algorithm = next((name for name in _DIGITS if _DIGITS[name] == len(digits)), DEFAULT)
    if algorithm not in _DIGITS:
        raise DataprepError(f"unknown hash algorithm '{algorithm}'. Use one of {listing(_DIGITS)}.")
    if not re.fullmatch(f"[0-9a-f]{{{_DIGITS[algorithm]}}}", digits):
        raise DataprepError(
            f"'{text}' is not a {algorithm} hash: expected {_DIGITS[algorithm]} hexadecimal "
            f"digits, found {len(digits)} characters. Copy the whole hash again."
        )
    return f"{algorithm}:{digits}"


def algorithm_of(hash: str | None) -> str:
    return hash.partition(":")[0] if hash else DEFAULT


class Hasher:
    """The hash of a file that may still be growing."""

    def __init__(self, path: Path, algorithm: str) -> None:
        self._path, self._state = path, hashlib.new(algorithm, usedforsecurity=False)
        self.position = 0

    def read_to(self, stop: int) -> None:
        with open(self._path, "rb", buffering=0) as file:
            file.seek(self.position)
            while block := file.read(min(2**20, stop - self.position)):
                self._state.update(block)
                self.position += len(block)

    @property
    def hash(self) -> str:
        return f"{self._state.name}:{self._state.hexdigest()}"


def hash_file(path: Path, algorithm: str) -> str:
    hasher, size, step = Hasher(path, algorithm), path.stat().st_size, 2**26
    with progress(f"checking {path.name}", size, "B") as advance:
        for start in range(0, size, step):
            hasher.read_to(start + step)
            advance(hasher.position - start)
    return hasher.hash


def key(*parts: object) -> str:
    """A hash of `parts`, for a file name. Changing it would orphan every existing cache."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
