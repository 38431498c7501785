"""Unpacking to a folder, all or nothing."""

import json
from collections.abc import Iterator
from hashlib import file_digest
from pathlib import Path
from typing import IO

import xxhash

from dataprep.archives.destination import ExtractionFolder
from dataprep.archives.entries import decompressed_view
from dataprep.archives.limits import Limits
from dataprep.archives.members import ExtractionTally, is_archive, members
from dataprep.compression import SUFFIXES, codec_of
from dataprep.errors import DataprepError
from dataprep.files import require_space
from dataprep.progress import progress


def is_packed(path: Path) -> bool:
    """Whether a file is an archive or a single compressed file."""
    with open(path, "rb") as stream:
        return codec_of(stream) is not None or is_archive(stream)


def unpack(archive: Path, folder: Path, manifest: Path, limits: Limits) -> None:
    """Fill a new folder, and list its files in `manifest`, below the archive's name."""
    if not is_packed(archive):
        raise DataprepError(
            f"{archive} is not a tar, a zip or a file compressed with gzip, bzip2, xz or zstd, "
            "so there is nothing to extract."
        )
    destination = ExtractionFolder(folder, archive.name)
    with (
        open(archive, "rb") as stream,
        open(manifest, "w") as lines,
        progress(f"unpacking {archive.name}", None, "B") as advance,
    ):
        print(json.dumps(archive.name), file=lines)
        for name, size, blocks in _contents(stream, archive.name, limits):
            if size > 2**20:
                require_space(folder, size, f"{archive.name}/{name}")
            checksum = xxhash.xxh3_64()
            with destination.create(name) as file:
                for block in blocks:
                    checksum.update(block)
                    advance(file.write(block))
            print(json.dumps([name, _stamp(folder / name), checksum.hexdigest()]), file=lines)


def is_intact(folder: Path, manifest: Path) -> bool:
    """Whether every listed file is as it was unpacked. Only those that look changed are read."""
    try:
        with open(manifest) as lines:
            json.loads(lines.readline())
            changed = set()
            for name, stamp, checksum in map(json.loads, lines):
                if _stamp(folder / name) == stamp or _checksum(folder / name) == checksum:
                    changed.discard(name)  # A tar may hold a name twice; the last one counts.
                else:
                    changed.add(name)
    except (OSError, ValueError):
        return False
    return folder.is_dir() and not changed


def _contents(
    stream: IO[bytes], name: str, limits: Limits
) -> Iterator[tuple[str, int, Iterator[bytes]]]:
    """The name, the size (0 if unknown) and the bytes of each file."""
    if is_archive(stream):
        for member in members(stream, name, limits):
            yield member.name, member.size, _blocks(member.open())
    else:
        tally = ExtractionTally(stream, name, limits)
        inner = Path(name).stem if name.lower().endswith(SUFFIXES) else name
        yield inner, 0, _blocks(decompressed_view(stream, name), tally)


def _blocks(stream: IO[bytes], tally: ExtractionTally | None = None) -> Iterator[bytes]:
    with stream:
        while block := stream.read(2**20):
            if tally:
                tally.add(len(block), members=0)
            yield block


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return file_digest(file, xxhash.xxh3_64).hexdigest()
