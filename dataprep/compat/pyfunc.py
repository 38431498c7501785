"""`PyfuncRunner`: a queue that threads fill by calling a Python function."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from dataprep.batching import whole_number
from dataprep.compat.feed import Ended, Feed
from dataprep.errors import DataprepError, about, listing
from dataprep.table import Array, Field, cast, objects
from dataprep.table.field import stored_dtype


class Struct(dict[str, Any]):
    """A dict whose keys are also attributes."""

    def __getattribute__(self, name: str) -> Any:
        # Unlike `__getattr__`, this lets a key be called `values` or `items`.
        return self[name] if name in self else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return Struct, (list(dict.items(self)),)


def vdef(*shape: Any, dtype: Any = "float32") -> Field:
    """A variable's shape and type. None stands for any length; the type may also come last."""
    if shape and isinstance(shape[-1], str | type | np.dtype):
        shape, dtype = shape[:-1], shape[-1]
    lengths = [n for part in shape for n in (part if isinstance(part, list | tuple) else [part])]
    checked = (None if n is None else whole_number("a length", n, 0) for n in lengths)
    return Field(stored_dtype(dtype), tuple(checked))


class PyfuncRunner:
    """`num_threads` threads call `func(*args, **kwargs)` and queue up to `capacity` results."""

    def __init__(
        self,
        variables: Mapping[str, Any],
        capacity: int,
        num_threads: int,
        produces_batches: bool,
        func: Callable[..., Any],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.variables, self.produces_batches = variables, produces_batches
        self._capacity, self._threads = capacity, whole_number("num_threads", num_threads, 1)
        self._call = partial(func, *args, **kwargs)
        self._feed = Feed(capacity)
        self._feed.end()

    def start(self) -> None:
        if not self._feed.stopped:
            raise DataprepError("the runner is already running; call stop() first")
        paused, self._feed = self.is_paused, Feed(self._capacity)
        self._feed.pause(paused)
        self._feed.start(self._produce, self._threads)

    def stop(self) -> None:
        self._feed.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _produce(self, feed: Feed) -> None:
        while True:
            feed.wait_for(lambda: not feed.paused)
            flushes = feed.flushes
            if (result := self._call()) is not None:
                feed.put(_checked(self.variables, result, "the result"), flushes)

    def dequeue(self) -> Any:
        """One result of `func`. An error in `func` is raised here, after the results before it."""
        if self.is_paused and not self.queue_size():
            raise DataprepError("the runner is paused and its queue is empty; call resume() first")
        try:
            return self._feed.get()
        except Ended:
            raise DataprepError("the runner is not running; call start() first") from None

    def get_batch(self, batch_size: int | None = None) -> Any:
        if self.produces_batches:
            if batch_size is not None:
                raise DataprepError("func makes whole batches, so get_batch takes no batch_size")
            return self.dequeue()
        size = whole_number("batch_size", batch_size, 1)
        if self.is_paused and self.queue_size() < size:
            raise DataprepError(f"the runner is paused with under {size} results; call resume()")
        return _stacked(self.variables, [self.dequeue() for _ in range(size)])

    def queue_size(self) -> int:
        return len(self._feed)

    @property
    def is_paused(self) -> bool:
        return self._feed.paused

    def pause(self) -> None:
        self._feed.pause(True)

    def resume(self) -> None:
        self._feed.pause(False)

    def flush(self) -> None:
        """Drop the queued results, and those of calls that are under way."""
        self._feed.flush()


def _checked(spec: Any, value: Any, label: str) -> Any:
    if isinstance(spec, Field):
        with about(label):
            return _array(spec, value)
    if isinstance(spec, dict):
        if not isinstance(value, Mapping) or set(value) != set(spec):
            actual = listing(value) if isinstance(value, Mapping) else f"a {type(value).__name__}"
            raise DataprepError(f"{label} should have the keys {listing(spec)}; found {actual}")
        return Struct((key, _checked(spec[key], value[key], f"{label}[{key!r}]")) for key in spec)
    if not isinstance(spec, list | tuple):
        raise DataprepError(f"variables must be vdef(...) or nestings of those, not {spec!r}")
    if not isinstance(value, list | tuple) or len(value) != len(spec):
        raise DataprepError(f"{label} should be a tuple of {len(spec)}; found {value!r:.60}")
    return tuple(_checked(inner, value[at], f"{label}[{at}]") for at, inner in enumerate(spec))


def _array(field: Field, value: Any) -> Array:
    array = np.array(value)  # A copy, since `func` may fill the same array again.
    actual = Field(stored_dtype(array.dtype), array.shape)
    if not field.admits(actual.shape):
        raise DataprepError(f"expected {field}, found {actual}")
    return cast(array.reshape(-1), field.dtype).reshape(array.shape)


def _stacked(spec: Any, results: list[Any]) -> Any:
    if isinstance(spec, Field):
        return objects(results) if spec.ragged else np.stack(results)
    if isinstance(spec, dict):
        return Struct((key, _stacked(spec[key], [each[key] for each in results])) for key in spec)
    return tuple(_stacked(inner, [each[at] for each in results]) for at, inner in enumerate(spec))
