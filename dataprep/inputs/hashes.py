"""The hashes of a recipe's input files. A local file is read only if its stamp has changed."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xxhash

from dataprep.formats.input import Folder, Input
from dataprep.inputs.locate import Located, require_unchanged
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.patterns import is_glob
from dataprep.progress import progress

_READ_BYTES = 1 << 20
_PREFIX = "xxh3_128:"


def identify(located: Located, stamps: Stamps) -> tuple[dict[str, Any], list[str]]:
    """A pattern's entry in the record, and the hash of each of its files."""
    if located.stamp is None:
        hashes = located.hashes or []
        size = sum(os.path.getsize(file.path) for file in located.files)
    else:
        hashes, size = _local_hashes(located, stamps), sum(located.stamp.sizes)
    pairs = [(file.name, hash) for file, hash in zip(located.files, hashes, strict=True)]
    one = len(pairs) == 1 and not is_glob(located.name)
    whole = hashes[0] if one else _PREFIX + digest_of(pairs)
    return {"name": located.name, "files": len(pairs), "bytes": size, "hash": whole}, hashes


def hash_of_input(file: Input, known: Mapping[str, str]) -> str:
    """`known` has, by name, those of whole files. The members of an archive are read."""
    if isinstance(file, Folder):
        return digest_of([hash_of_input(member, known) for member in file.files])
    if file.name in known:
        return known[file.name]
    digest = xxhash.xxh3_128()
    with file.open_raw() as stream:
        while data := stream.read(min(file.size, _READ_BYTES)):
            digest.update(data)
    return _PREFIX + digest.hexdigest()


def _local_hashes(located: Located, stamps: Stamps) -> list[str]:
    assert located.stamp is not None
    key, each = ["hashes", located.local], _in_pieces(located.stamp.each)
    old = stamps.recall_arrays(key)
    known = dict(zip(*(_in_pieces(old[n].tobytes()) for n in old), strict=True)) if old else {}
    found = [known.get(stamp) for stamp in each]
    if None in found:
        pairs = zip(found, located.files, strict=True)
        with progress("hashing", None, "B", shown=len(known) > 0) as advance:
            found = [hash or _hash_file(file.path, advance) for hash, file in pairs]
        if located.stamp.settled:
            require_unchanged(located)
            arrays = {"stamps": located.stamp.each, "hashes": b"".join(filter(None, found))}
            stamps.remember_arrays(key, {n: np.frombuffer(a, np.uint8) for n, a in arrays.items()})
    return [_PREFIX + hash.hex() for hash in found if hash]


def _in_pieces(digests: bytes) -> Sequence[bytes]:
    return [digests[start : start + 16] for start in range(0, len(digests), 16)]


def _hash_file(path: str, advance: Any) -> bytes:
    digest = xxhash.xxh3_128()
    descriptor = os.open(path, os.O_RDONLY)  # `open` would double the time for a small file.
    try:
        while data := os.read(descriptor, _READ_BYTES):
            digest.update(data)
            advance(len(data))
    finally:
        os.close(descriptor)
    return digest.digest()
