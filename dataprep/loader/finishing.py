"""From a batch as it is stored to what the loop gets."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.loader.padding import Pad, Padding
from dataprep.loader.selection import Selection
from dataprep.loader.structure import nest
from dataprep.store.encoded import decoded
from dataprep.table import Array, InMemory
from dataprep.table.aligned import aligned

Batch = dict[str, Array]


class Finishing:
    """Decodes, augments, pads and transforms a batch. It holds no file, so it pickles small."""

    def __init__(
        self,
        selection: Selection,
        structure: Any,
        steps: Any,
        pad: Pad | None,
        transform: Callable[..., Any] | None,
    ) -> None:
        if transform is not None and not callable(transform):
            raise DataprepError(f"transform must be a function of a batch, not {transform!r:.60}")
        self._steps, fields = None, selection.fields
        if steps is not None:
            from dataprep.pipeline.loading import LoadSteps  # Slow to import, and often not needed.

            self._steps = LoadSteps(steps, selection.columns, fields, selection.fitted_sources())
        changed = self._steps.fields if self._steps else {}
        self._steps = self._steps if changed else None
        self._encodings = {n: each for n, each in selection.encodings.items() if n not in changed}
        self._padding = None
        if pad is not None:
            # After a step such as `one_hot`, the values are no labels.
            labels = [n for n, f in fields.items() if len(changed.get(n, f).shape) == len(f.shape)]
            ignored = {n: label for n, label in selection.ignored_labels.items() if n in labels}
            self._padding = Padding(fields | changed, structure, pad, ignored)
        self._structure = self._padding.structure if self._padding else structure
        self._transform = transform
        self._takes_rng = transform is not None and _takes_rng(transform)
        self.needs_rows = self._takes_rng or self._steps is not None
        """Whether it has to know which rows a batch holds."""
        self.is_slow = transform is not None or bool(changed or self._encodings)
        """Whether it is worth handing to a worker."""

    def __call__(self, seed: int, epoch: int, read: tuple[Array, Batch]) -> Any:
        """`read` has the numbers of the batch's rows, and their values."""
        rows, batch = read
        if self._steps is not None:
            batch |= self._steps(seed, epoch, rows, batch)
        for name, encoding in self._encodings.items():
            files = InMemory(batch[name], encoding.files)
            batch[name] = aligned(decoded(files).take(range(files.rows)))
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
