"""python-alp's helpers for Fuel."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, tee
from typing import Any, TypeVar

import dataprep
from dataprep.batching import Schedule, whole_number
from dataprep.errors import DataprepError
from dataprep.loader import Batches

T = TypeVar("T")


def to_fuel_h5(
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    slices: Sequence[int],
    names: Sequence[str],
    file_name: str,
    file_path: str | os.PathLike[str] = "",
) -> tuple[str, list[str], list[str]]:
    """Write lists of arrays as a Fuel file; return its path, the input names and the output names.

    `slices` holds the first row of each split in `names`, and optionally the end of the last.
    """
    input_arrays, output_arrays = _sources("input", inputs), _sources("output", outputs)
    arrays = input_arrays | output_arrays
    if len({len(array) for array in arrays.values()}) != 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise DataprepError(
            f"the arrays must all have the same rows, but {lengths or 'there are none'}"
        )
    splits = _splits(slices, names, len(next(iter(arrays.values()))))
    path = os.path.join(file_path, f"{file_name.lower()}.hdf5")
    dataprep.save(arrays, path, splits=splits, force=True)
    return path, list(input_arrays), list(output_arrays)


def _sources(kind: str, arrays: Sequence[Any]) -> dict[str, Any]:
    if not isinstance(arrays, list | tuple):
        raise DataprepError(
            f"{kind}s must be a list of arrays, such as [x], not a {type(arrays).__name__}"
        )
    return {f"{kind}_list_{number}": array for number, array in enumerate(arrays)}


def _splits(slices: Sequence[int], names: Sequence[str], rows: int) -> dict[str, tuple[int, int]]:
    edges = [whole_number("each of slices", edge, 0) for edge in slices]
    if isinstance(names, str) or not len(names) or len(set(names)) != len(names):
        raise DataprepError(f"names must be a list of different names, not {names!r}")
    if len(edges) not in (len(names), len(names) + 1):
        raise DataprepError(
            f"{len(names)} names need {len(names)} first rows in slices, and optionally the end, "
            f"but slices is {edges}"
        )
    spans = list(pairwise([*edges, rows]))[: len(names)]
    if not all(start < stop <= rows for start, stop in spans):
        raise DataprepError(
            f"slices must rise and leave each split some of the {rows} rows: {edges}"
        )
    return dict(zip(names, spans, strict=True))


def get_nb_chunks(stream: Any) -> int:
    """The full minibatches in an epoch of a Fuel stream, or of `Dataset.batches`."""
    if isinstance(stream, Batches):
        return stream.full_batches
    scheme: Any = getattr(stream, "iteration_scheme", None)
    if scheme is None and hasattr(stream, "data_stream"):
        return get_nb_chunks(stream.data_stream)
    if not (hasattr(scheme, "indices") and hasattr(scheme, "batch_size")):
        described = "no iteration scheme" if scheme is None else f"a {type(scheme).__name__}"
        raise DataprepError(
            f"cannot count the batches of a {type(stream).__name__} with {described}. It needs a "
            "scheme with `indices` and `batch_size`, or an inner `data_stream`."
        )
    return Schedule(len(scheme.indices), scheme.batch_size).full_chunks


def window(seq: Iterable[T], n: int = 2) -> Iterator[tuple[T, ...]]:
    """Each run of `n` neighbours: (s0, s1), (s1, s2), ..."""
    copies = tee(seq, whole_number("n", n, 1))
    return zip(*(islice(copy, skip, None) for skip, copy in enumerate(copies)), strict=False)
