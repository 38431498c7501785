"""The hashes of a recipe's input files. A local file is read only if its stamp has changed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import IO, Any, TypeVar

import numpy as np
import xxhash

from dataprep.formats import retagged
from dataprep.formats.input import Folder, Input
from dataprep.inputs.locate import Located, require_unchanged
from dataprep.inputs.stamps import Stamps, digest_of
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.workers import Workers, this_thread
from dataprep.patterns import is_glob
from dataprep.progress import progress

R = TypeVar("R")

_READ_BYTES = 1 << 20
_TASK_BYTES = 256 << 20
_OPENING_BYTES = 64 << 10
"""Opening a file takes about as long as hashing so much."""
_PREFIX = "xxh3_128:"


def identify(
    located: Located, stamps: Stamps, workers: Callable[[], Workers] = this_thread
) -> tuple[dict[str, Any], list[str]]:
    """A pattern's entry in the record, and the hash of each of its files.

    `workers` is called only if some file has to be read.
    """
    if located.stamp is None or not located.files:
        hashes = located.hashes or []
        size = sum(os.path.getsize(file.path) for file in located.files)
    else:
        hashes, size = _local_hashes(located, stamps, workers), sum(located.stamp.sizes)
    if linked := [identify(each, stamps, workers)[1] for each in located.linked]:
        of_linked = digest_of(linked)
        hashes = [_PREFIX + digest_of([hash, of_linked]) for hash in hashes]
    pairs = [(file.name, hash) for file, hash in zip(located.files, hashes, strict=True)]
    one = len(pairs) == 1 and not is_glob(located.name)
    whole = hashes[0] if one else _PREFIX + digest_of(pairs)
    return {"name": located.name, "files": len(pairs), "bytes": size, "hash": whole}, hashes


def hashes_of_inputs(
    files: Iterable[Input | str], known: Mapping[str, str], sharing: Sharing
) -> Iterator[str]:
    """The hash of each file. `known` has hashes by name; other files, such as members of an
    archive, are read.

    A name that is given in place of a file serves as its own hash, unless it is in `known`.
    """
    files = list(files)
    inputs = (part for file in files if not isinstance(file, str) for part in file.files)
    # Many rows may name one file.
    members = list(dict.fromkeys(file for file in inputs if file.name not in known))
    read = _for_each(_hash_member, members, sharing)

    def hash_of(file: Input | str) -> str:
        if isinstance(file, str):
            return known.get(file, file)
        if isinstance(file, Folder):
            return digest_of([*map(hash_of, file.files)])
        return known[file.name] if file.name in known else read[file]

    return map(hash_of, files)


def hashes_of_contents(
    files: Iterable[Input | str], known: Mapping[str, str], sharing: Sharing
) -> Iterator[str]:
    """As `hashes_of_inputs`, but a retagged copy has the hash of the first file that it copies."""
    files = list(files)
    originals = retagged_copies(files, sharing)
    return hashes_of_inputs((originals.get(file, file) for file in files), known, sharing)


def retagged_copies(files: Iterable[Input | str], sharing: Sharing) -> dict[Input | str, Input]:
    """For each file with the picture or sound of an earlier one, the first such file."""
    media = dict.fromkeys(
        file
        for file in files
        if type(file) is Input and file.name.lower().endswith(retagged.SUFFIXES)
    )
    ends = _for_each(retagged.content_end, [*media], sharing)
    counts = Counter(ends.values())
    suspects = [file for file, end in ends.items() if counts[end] > 1]
    firsts: dict[str, Input] = {}
    return {
        file: first
        for file, hash in _for_each(retagged.content_hash, suspects, sharing).items()
        if hash and (first := firsts.setdefault(hash, file)) != file
    }


def hashes_of_recordings(
    files: Iterable[Input | str], known: Mapping[str, str], sharing: Sharing
) -> Iterator[str]:
    """As `hashes_of_inputs`, but by the sound where it can be, so that tags make no difference."""
    from dataprep.formats.sound.identity import sound_hash

    files = list(files)
    distinct = list(dict.fromkeys(file for file in files if not isinstance(file, str)))
    hashes: dict[Input | str, str | None] = dict(_for_each(sound_hash, distinct, sharing).items())
    others = [file for file in files if hashes.get(file) is None]
    by_bytes = hashes_of_inputs(others, known, sharing)
    return (hashes.get(file) or next(by_bytes) for file in files)


def _for_each(
    function: Callable[[Input], R], files: Sequence[Input], sharing: Sharing
) -> dict[Input, R]:
    tasks = (partial(_apply, function, files[run]) for run in _runs([f.size for f in files]))
    runs = sharing.run(tasks) if sharing.in_pieces else sharing.workers.run(tasks)
    return dict(zip(files, chain.from_iterable(runs), strict=True))


def _apply(function: Callable[[Input], R], files: Sequence[Input], threads: int) -> list[R]:
    return [*map(function, files)]


def _runs(sizes: Sequence[int]) -> Iterator[slice]:
    """Batches of consecutive files, each large enough to be worth a worker's task."""
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size + _OPENING_BYTES
        if total >= _TASK_BYTES or stop == len(sizes):
            yield slice(start, stop)
            start, total = stop, 0


def _hash_member(file: Input) -> str:
    with file.open_raw() as stream:
        return _hash_stream(stream, file.size)


def _hash_stream(stream: IO[bytes], size: int) -> str:
    digest = xxhash.xxh3_128()
    while data := stream.read(min(size, _READ_BYTES)):
        digest.update(data)
    return _PREFIX + digest.hexdigest()


def _local_hashes(located: Located, stamps: Stamps, workers: Callable[[], Workers]) -> list[str]:
    assert located.stamp is not None
    key, each = ["hashes", located.local], _split_digests(located.stamp.each)
    old = stamps.recall_arrays(key)
    known = dict(zip(*(_split_digests(old[n].tobytes()) for n in old), strict=True)) if old else {}
    digests = [known.get(stamp) for stamp in each]
    if None in digests:
        places = [at for at, hash in enumerate(digests) if hash is None]
        paths = [located.files[at].path for at in places]
        sizes = [located.stamp.sizes[at] for at in places]
        runs = list(_runs(sizes))
        results = workers().run(partial(_hash_files, paths[run]) for run in runs)
        with progress("hashing", sum(sizes), "B", shown=len(known) > 0) as advance:
            for run, hashes in zip(runs, results, strict=True):
                for at, hash in zip(places[run], hashes, strict=True):
                    digests[at] = hash
                advance(sum(sizes[run]))
        if located.stamp.settled:
            require_unchanged(located)
            arrays = {"stamps": located.stamp.each, "hashes": b"".join(filter(None, digests))}
            stamps.remember_arrays(key, {n: np.frombuffer(a, np.uint8) for n, a in arrays.items()})
    return [_PREFIX + hash.hex() for hash in digests if hash]


def _split_digests(digests: bytes) -> Sequence[bytes]:
    return [digests[start : start + 16] for start in range(0, len(digests), 16)]


def _hash_files(paths: Sequence[str], threads: int) -> list[bytes]:
    return [*map(hash_file, paths)]


def hash_file(path: str) -> bytes:
    digest = xxhash.xxh3_128()
    descriptor = os.open(path, os.O_RDONLY)  # `open` would double the time for a small file.
    try:
        while data := os.read(descriptor, _READ_BYTES):
            digest.update(data)
    finally:
        os.close(descriptor)
    return digest.digest()
