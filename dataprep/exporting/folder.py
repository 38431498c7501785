"""The export's folder: it appears whole, and only ever takes the place of an earlier export."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dataprep.errors import DataprepError, listing
from dataprep.exporting.card import is_as_written, metadata_of
from dataprep.exporting.manifest import CARD, CROISSANT, ExportManifest
from dataprep.files import clear_drafts, draft_of, locked, publish, remove, sync

_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db")
_AT_FDCWD, _SWAP = -100, 2


@contextmanager
def new_folder(output: Path, force: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `output` if the block ends without an error."""
    target = Path(os.path.realpath(output))
    if Path.cwd().is_relative_to(target):
        raise DataprepError(
            f"an export replaces its whole folder, and {output} is or holds the working folder. "
            "Name a folder of its own."
        )
    _require_replaceable(output, force)
    target.parent.mkdir(parents=True, exist_ok=True)
    with locked(target):
        clear_drafts(target)
        draft, finished, earlier = (draft_of(target) for _ in range(3))
        try:
            draft.mkdir()
            yield draft
            _require_replaceable(output, force)  # A long time may have passed.
            publish(draft, finished)
            if not _exchange(finished, target):
                if target.exists():  # A rename cannot replace a folder that holds files.
                    target.rename(earlier)
                finished.rename(target)
            with suppress(OSError):  # Some network file systems cannot sync a folder.
                sync(target.parent)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
            for folder in (draft, finished, earlier):
                remove(folder)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False if one is missing, or the file system cannot (NFS)."""
    library, paths = ctypes.CDLL(None), [os.fsencode(first), os.fsencode(second)]
    if hasattr(library, "renamex_np"):  # macOS
        return not library.renamex_np(*paths, _SWAP)
    return hasattr(library, "renameat2") and not library.renameat2(
        _AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _SWAP
    )


def _require_replaceable(folder: Path, force: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise DataprepError(f"{folder} is a file, but an export is a folder. Name another.")
    paths = (path for path in folder.rglob("*") if path.name not in _LEFT_BY_FILE_MANAGERS)
    if next(paths, None) is None:
        return
    try:
        card = (folder / CARD).read_text("utf-8")
        expected = {CARD, CROISSANT, "data", *ExportManifest.of_card(metadata_of(card)).files}
    except (OSError, ValueError):
        raise DataprepError(
            f"{folder} exists and is not an export, so it is left alone. Name a new folder."
        ) from None
    entries = [*folder.iterdir(), *folder.glob("data/*")]
    names = {
        p.relative_to(folder).as_posix() for p in entries if p.name not in _LEFT_BY_FILE_MANAGERS
    }
    if others := sorted(names - expected):
        raise DataprepError(
            f"{folder} also holds {listing(others, most=4)}, which a new export would remove. "
            "Name a new folder."
        )
    if not (force or is_as_written(card)):
        raise DataprepError(
            f"{folder / CARD} has been edited, and a new export would lose the changes. "
            "Name a new folder, or pass --force (force=True in Python)."
        )
