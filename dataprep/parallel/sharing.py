"""Work that a sharded build cuts into pieces for its workers, and keeps for a resumed build."""

import io
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from dataprep.parallel.workers import Task, Workers, this_thread

R = TypeVar("R")

_MOST_PIECES = 1000
_DIGEST_BYTES = 8
# Reading a kept result must not run code. One that holds anything else is made again.
_PLAIN = {
    "builtins": {"complex", "range"},
    "collections": {"Counter"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core._internal": {"_convert_to_stringdtype_kwargs"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "dataprep.table.moments": {"Moments"},
}


@dataclass(frozen=True)
class Sharing:
    workers: Workers = field(default_factory=this_thread)
    piece_rows: int = 0
    kept: Path | None = None
    """A folder that outlives a failed run, and whose name stands for the inputs and options."""
    _passes: Iterator[int] = field(default_factory=count, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker does not share its work out further."""
        return Sharing, ()

    @property
    def threads(self) -> int:
        return self.workers.threads

    @property
    def in_pieces(self) -> bool:
        return self.kept is not None

    def rows_of_piece(self, rows: int) -> int:
        """For work on so many rows in all."""
        return max(self.piece_rows, rows // _MOST_PIECES, 1)

    def about(self, *facts: object) -> "Sharing":
        """For work that also depends on these facts, or that a resumed build might not get to.

        Passes are known by their order. Those made here are counted, and kept, apart from others.
        """
        return replace(self, kept=self.kept and self.kept / _name_of(facts), _passes=count())

    def next_pass(self, *facts: object) -> Path:
        """A folder for the pieces of one pass. `facts` say how its rows were cut into those."""
        assert self.kept is not None
        folder = self.kept / f"{next(self._passes)}-{_name_of(facts)}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def run(self, tasks: Iterable[Task[R]], *facts: object) -> Iterator[R]:
        """The tasks' results, which are to be small. Those of an earlier run are read instead."""
        folder = self.next_pass(*facts)
        return self.workers.run(
            partial(_once, task, folder / str(number)) for number, task in enumerate(tasks)
        )


def _name_of(facts: Iterable[object]) -> str:
    """Arrays count by their bytes, since `repr` leaves out the middle of a long one."""
    digest = xxhash.xxh3_128()
    for fact in facts:
        data = fact.tobytes() if hasattr(fact, "tobytes") else repr(fact).encode()
        digest.update(xxhash.xxh3_128_digest(data))
    return digest.hexdigest()


def _once(task: Task[R], path: Path, threads: int) -> R:
    """A digest shows that the file is whole, which is quicker than waiting for the disk."""
    with suppress(FileNotFoundError, pickle.UnpicklingError):
        data = path.read_bytes()
        digest, data = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
        if digest == xxhash.xxh3_64_digest(data):
            kept: R = _PlainUnpickler(io.BytesIO(data)).load()
            return kept
    result = task(threads)
    with suppress(pickle.PicklingError, AttributeError, TypeError):  # As for a step's own class.
        data = pickle.dumps(result)
        path.write_bytes(xxhash.xxh3_64_digest(data) + data)
    return result


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _PLAIN.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return super().find_class(module, name)
