"""Lists what a cache holds, and removes what is no longer wanted."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dataprep.download.cache import read_note, sidecar_of
from dataprep.download.leases import FoldersInUse, remove_abandoned
from dataprep.errors import warn
from dataprep.files import human_size, locked, remove
from dataprep.progress import note

# Only names of our own form match, in case `--cache` points at a folder of other things.
_KEY = "[0-9a-f]" * 24
_RECORDS = (
    *(f"{folder}/{_KEY}.json" for folder in ("hashes", "listings", "names", "urls")),
    *(f"{folder}/{_KEY}*" for folder in ("origins", "stamps")),
)


@dataclass(frozen=True)
class Item:
    kind: str
    folder: Path
    path: Path
    """What `fetch` prints for it."""
    origin: str
    size: int
    used: float


def items(root: Path) -> list[Item]:
    listed = []
    for kind, folder, path, origin in _contents(root):
        with suppress(FileNotFoundError):  # Another process has just moved or removed it.
            stats = [file.stat() for file in [path, *path.rglob("*")] if file.is_file()]
            # A partial file has holes, which take no room.
            size = sum(min(stat.st_size, stat.st_blocks * 512) for stat in stats)
            dated = sidecar_of(folder) if sidecar_of(folder).exists() else folder
            listed.append(Item(kind, folder, path, origin, size, dated.stat().st_mtime))
    return listed


def _contents(root: Path) -> Iterator[tuple[str, Path, Path, str]]:
    for path in sorted(root.glob(f"files/{_KEY}/*"), key=lambda path: path.name):
        yield "file", path.parent, path, (read_note(sidecar_of(path.parent)) or {}).get("url", "")
    for folder in sorted(root.glob(f"unpacked/{_KEY}")):
        archive = ""
        with suppress(OSError, ValueError), open(sidecar_of(folder)) as manifest:
            archive = json.loads(manifest.readline())
        yield "unpacked", folder, folder, archive
    for folder in sorted(root.glob(f"datasets/{_KEY}")):
        yield "dataset", folder, folder, (read_note(sidecar_of(folder)) or {}).get("url", "")
    for path in sorted(root.glob("manual/*/*")):
        yield "manual", path.parent, path, ""
    for pattern in (f"partial/{_KEY}", f"unpacked/.{_KEY}.{'?' * 12}.draft"):
        for folder in sorted(root.glob(pattern)):
            yield "partial", folder, folder, ""


def prune(root: Path, unused_days: float | None, dry_run: bool) -> Iterator[Item]:
    """Remove what is unfinished and, with `unused_days`, whatever has been unused that long."""
    cutoff = 0 if unused_days is None else time.time() - unused_days * 86400
    in_use, spared = FoldersInUse(root), 0
    for item in items(root):
        unwanted = item.kind == "partial" or (item.kind != "manual" and item.used <= cutoff)
        if unwanted and item.folder in in_use:
            spared += item.size
        elif unwanted and (dry_run or _remove(item)):
            yield item
    if spared:
        note(f"keeping {human_size(spared)} that a running build uses")
    if dry_run:
        return
    remove_abandoned(root)
    if unused_days == 0 and not spared:  # Files without a hash are found through these records.
        for pattern in _RECORDS:
            for record in root.glob(pattern):
                remove(record)


def _remove(item: Item) -> bool:
    target = item.folder.with_name(item.folder.name.lstrip(".")[:24])  # What a draft is to become.
    try:
        with suppress(PermissionError), locked(target, wait=False):
            remove(sidecar_of(item.folder))
            remove(item.folder)
    except TimeoutError:
        return False  # It is being written right now.
    if item.folder.exists():
        warn(f"could not remove {item.folder}. Does it belong to someone else?")
    return not item.folder.exists()
