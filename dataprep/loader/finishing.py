"""From a batch as it is stored to what the loop gets."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.loader.padding import Padding
from dataprep.loader.structure import nest
from dataprep.store.encoded import decoded
from dataprep.table import Array, InMemory
from dataprep.table.field import Encoding

Batch = dict[str, Array]


class Finishing:
    """It holds no file, so that it is small to send to a process."""

    def __init__(
        self,
        encodings: Mapping[str, Encoding],
        structure: Any,
        padding: Padding | None,
        transform: Callable[..., Any] | None,
    ) -> None:
        if transform is not None and not callable(transform):
            raise DataprepError(f"transform must be a function of a batch, not {transform!r:.60}")
        self._structure = padding.structure if padding else structure
        self._encodings, self._padding, self._transform = encodings, padding, transform
        self._takes_rng = transform is not None and _takes_rng(transform)
        self.needs_rows = self._takes_rng
        """Whether it has to know which rows a batch holds."""
        self.is_slow = transform is not None or bool(encodings)
        """Whether it is worth handing to a worker."""

    def __call__(self, seed: int, epoch: int, read: tuple[Array, Batch]) -> Any:
        """`read` has the numbers of the batch's rows, and their values."""
        rows, batch = read
        for name, encoding in self._encodings.items():
            files = InMemory(batch[name], encoding.files)
            batch[name] = decoded(files).take(range(files.rows))
        if self._padding is not None:
            batch = self._padding(batch)
        nested = nest(self._structure, batch)
        if self._transform is None:
            return nested
        if not self._takes_rng:
            return self._transform(nested)
        digest = xxhash.xxh3_128(f"{seed}/{epoch}/".encode() + rows.astype("<i8").tobytes())
        return self._transform(nested, rng=np.random.default_rng(digest.intdigest()))


def _takes_rng(transform: Callable[..., Any]) -> bool:
    """A generator that the caller has bound, as with `functools.partial`, stays in place."""
    try:
        rng = inspect.signature(transform).parameters.get("rng")
    except (TypeError, ValueError):  # Many built-in functions have no signature.
        return False
    if rng is not None and rng.kind is rng.POSITIONAL_ONLY:
        raise DataprepError("transform gets its `rng` by name, so that may not come before a `/`")
    return rng is not None and (rng.default is None or rng.default is rng.empty)
