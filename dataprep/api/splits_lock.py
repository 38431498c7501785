"""A recipe's NAME.splits.lock as an input: where it lies, and its part in the fingerprint."""

from pathlib import Path, PurePosixPath

from dataprep.inputs.stamps import stamp_all
from dataprep.output.freshness import Watched
from dataprep.output.provenance import Provenance, with_input
from dataprep.patterns import is_glob, walk
from dataprep.recipe import Loaded
from dataprep.splits.history import LOCK_SUFFIX, Lock


def lock_of(loaded: Loaded, output: Path | str) -> Lock | None:
    """None unless the splits are random. Its file need not exist."""
    splits = loaded.recipe.splits
    if splits is None or (rule := splits.rule) is None:
        return None
    if loaded.path and not loaded.bundled:
        folder, name = loaded.path.parent, (loaded.recipe.name or "").replace("/", "_")
    else:  # An output in a store has no folder here but the working one.
        folder = output.parent if isinstance(output, Path) else Path()
        name = PurePosixPath(output).stem
    return Lock(folder / f"{name}{LOCK_SUFFIX}", rule)


def watch(lock: Lock) -> Watched | None:
    """The lock file's stamp. A missing file has one too, since a new lock changes the splits."""
    place = lock.path.name, str(lock.path.absolute().parent)
    stamp = stamp_all(walk(*place))
    return (*place, stamp.digest) if stamp.settled and not is_glob(lock.path.name) else None


def with_lock(provenance: Provenance, lock: Lock | None) -> Provenance:
    """Add the lock to the inputs. A build may write it after the others have been hashed."""
    return with_input(provenance, LOCK_SUFFIX[1:], lock.hash if lock else None)
