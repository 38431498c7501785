"""Keeps new shards from a later run until the inputs are known to have stayed the same.

A shard's name stands for its inputs, and a resumed build trusts the name. So a shard is written in
a hidden folder, and moved up to where it will be found only after the inputs have been checked.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from dataprep.errors import DataprepError
from dataprep.files import remove, sync
from dataprep.store.shard_writer import ShardFolder

# A check visits every input file. After each shard, that would cost files times shards.
_WORK_PER_CHECK = 20


class Staging:
    """`check_inputs` raises if an input has changed since the build began."""

    def __init__(self, shards: ShardFolder, check_inputs: Callable[[], object]) -> None:
        self._shards, self._check_inputs = shards, check_inputs
        self.path: Path = shards.new_staging_folder()
        self._next_check = 0.0

    def publish_if_due(self) -> None:
        if monotonic() >= self._next_check:
            self.publish()

    def publish(self) -> None:
        """Move up the shards that were finished before the check began."""
        finished = [path for path in self.path.iterdir() if not path.name.startswith(".")]
        began = monotonic()
        try:
            self._check_inputs()
        except DataprepError:
            self._shards.remove_spills()
            raise
        self._next_check = monotonic() + _WORK_PER_CHECK * (monotonic() - began)
        for path in finished:
            path.replace(self._shards.path / path.name)


@contextmanager
def staging(shards: ShardFolder, check_inputs: Callable[[], object]) -> Iterator[Staging]:
    staged = Staging(shards, check_inputs)
    try:
        yield staged
    except BaseException:
        # Keep the finished shards if possible, but report the first error.
        with suppress(DataprepError, OSError):
            staged.publish()
        raise
    else:
        staged.publish()
        with suppress(OSError):  # Some network file systems cannot sync a folder.
            sync(shards.path)
    finally:
        remove(staged.path)
