"""Whether an output is up to date. `make` asks often, so the usual answer imports nothing heavy."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from dataprep.files import clear_drafts, locked
from dataprep.inputs.stamps import Stamps, stamp_all
from dataprep.output.naming import check_output_name
from dataprep.patterns import Match, walk
from dataprep.progress import note

Watched = tuple[str, str, str]
"""A local input: its pattern, its base folder, and the stamp that its files had."""


def is_fresh(output: Path, fingerprint: Callable[[], str | None], stamps: Stamps) -> bool:
    """Whether the dataset with this fingerprint is at `output`, undamaged. Hold the lock.

    The fingerprint needs the inputs' hashes, so it is asked for only if there is a dataset.
    """
    path = output.resolve()
    if not path.exists():
        return False
    stored, stamp = stamps.recall(path) or (None, None)
    if stamp != _stamp_output(path):  # Something has touched it, so look inside.
        from dataprep.output.verified import verified_fingerprint

        stored = verified_fingerprint(path, fingerprint)
    if not stored or stored != fingerprint():
        return False
    mark_fresh(path, stored, stamps)
    note(f"{output} is up to date")
    return True


def mark_fresh(path: Path, fingerprint: str, stamps: Stamps) -> None:
    """Also makes the output newer than its inputs, as `make` wants."""
    with suppress(PermissionError):  # A colleague's file is up to date all the same.
        os.utime(path)
    stamps.remember(path, [fingerprint, _stamp_output(path)])


def remember_request(
    request: Any, output: Path, fingerprint: str, watched: Iterable[Watched], stamps: Stamps
) -> None:
    """Note what a call built, so that the same call need not even load its recipe."""
    stamps.remember(request, [str(output), fingerprint, list(watched)])


def fresh_output_of(request: Any, stamps: Stamps) -> Path | None:
    """What the same call built before, if neither that nor any of its inputs has changed."""
    if not (last := stamps.recall(request)):
        return None
    output, fingerprint, watched = Path(last[0]), last[1], last[2]
    check_output_name(output)
    with suppress(OSError):  # A full build explains what is wrong.
        unchanged = (stamp_all(walk(pattern, base)).digest == old for pattern, base, old in watched)
        if output.exists() and all(unchanged):
            with locked(output.resolve()):
                clear_drafts(output.resolve())
                if is_fresh(output, lambda: fingerprint, stamps):
                    return output
    return None


def _stamp_output(output: Path) -> str:
    paths = [output, *output.with_suffix(".shards").glob("*")]
    return stamp_all(Match(path.name, str(path)) for path in paths if path.exists()).digest
