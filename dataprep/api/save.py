"""`save`: arrays or any iterable to a dataset."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.api.python_data import PythonData, cut, sizes_between
from dataprep.errors import DataprepError, about, listing
from dataprep.inputs.frames import categories_of, is_frame
from dataprep.inputs.input_table import InputTable
from dataprep.loader.structure import nest
from dataprep.output.claim import claim
from dataprep.output.naming import output_named
from dataprep.parallel import cores
from dataprep.parallel.workers import Workers
from dataprep.pipeline.divide import divide
from dataprep.pipeline.part import Part
from dataprep.plain import plain
from dataprep.recipe.loading import check
from dataprep.recipe.model import WHOLE, Output
from dataprep.recipe.splits import Splits as SplitsSpec
from dataprep.splits.segments import Segment, are_fractions, bounds_of, by_rows, split_table
from dataprep.store.description import Record, Splits
from dataprep.store.shard_limits import check_count
from dataprep.table import Rows, Table, Workspace
from dataprep.table.blocks import narrow, rows_of
from dataprep.version import __version__

ShardFunc = Callable[[Any], int]

_SPLIT_NAME = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval", re.IGNORECASE)


def save(
    data: Any,
    path: str | os.PathLike[str],
    splits: Mapping[str, Any] | None = None,
    *,
    spec: Mapping[str, Any] | None = None,
    batched: bool | None = None,
    compression: str | None = None,
    shard_rows: int | None = None,
    shard_func: ShardFunc | None = None,
    many_shards: bool = False,
    force: bool = False,
) -> Path | str:
    """Write arrays or an iterable as a dataset, whole or not at all.

    Args:
        data: Arrays by name, a data frame, or an iterable of examples of any length.
        path: Where to write: a path or an `s3://` URL.
        splits: By name, `(start, stop)` or a fraction of the rows, taken at random as a recipe's
            `fractions` are. Default: one split, `all`.
        spec: For any source, a dict of `shape`, `dtype`, `axes` and `classes`, as in a recipe.
        batched: Whether the iterable gives batches. Fuel's and torch's say so themselves.
        compression: "none" or "gzip".
        shard_rows: Write shards. After a kill, the same call keeps those whose rows are the same.
        shard_func: Gives each example a shard number. A split's rows are stored in that order.
        many_shards: Allow so many shards that h5py and Fuel may misread some.
        force: Replace a file that dataprep did not write, or that has appended rows.

    Returns:
        The dataset's path, or its URL as a `str`.

    Example:
        >>> path = dataprep.save({"x": [1, 2, 3]}, "x.hdf5", {"train": (0, 2), "test": (2, None)})
        >>> len(dataprep.load(path, "train"))
        2
    """
    splits, spec, shard_rows = plain(splits), plain(spec), plain(shard_rows)
    if not isinstance(path, str | os.PathLike):
        raise DataprepError("the data comes first and the path second: save(data, path)")
    if isinstance(data, Mapping) and splits is None:
        _refuse_splits_as_sources(data)
    given = {"compression": compression, "shard_rows": shard_rows, "many_shards": many_shards}
    options = check(Output, given, "save")
    if splits is not None and not (isinstance(splits, Mapping) and splits):
        raise DataprepError('`splits` is a dict such as {"train": (0, 800), "test": (800, None)}')
    fractions = (
        check(SplitsSpec, {"fractions": splits}, "splits")
        if splits and are_fractions(splits)
        else None
    )
    ranges = splits if splits and not fractions else {WHOLE: ":"}
    if is_frame(data):
        categories = categories_of(data, spec or ())
        spec = {name: {"classes": names} for name, names in categories.items()} | (spec or {})
    edges = _edges(ranges)
    output = output_named(path)
    with claim(output, force) as destination:
        destination.protect_appended()
        rows = PythonData(data, spec, batched, Workspace(destination.scratch))
        record = Record(__version__, structure=_unless_flat(rows.structure))
        segments = None
        in_order = not (shard_func or fractions) and min(edges) >= 0
        if options.shard_rows and rows.streams and in_order:
            pieces = rows.pieces(sizes_between(edges, options.shard_rows))
        else:
            table = rows.whole()
            if fractions:
                segments = divide(
                    fractions, WHOLE, Part.of(InputTable(table)), range(rows_of(table))
                )
            else:
                segments = by_rows(WHOLE, rows_of(table), ranges)
            if not options.shard_rows and not shard_func:
                places = _places(segments, table)
                if fractions:
                    order = np.concatenate([segment.rows for segment in segments])
                    table = {name: column.pick(order) for name, column in table.items()}
                destination.write(table, places, lambda: record, options, Workers(cores()))
                return output
            if options.shard_rows:
                check_count(rows_of(table) // options.shard_rows, options.many_shards)
            runs: Iterable[Rows] = [segment.rows for segment in segments]
            if shard_func:
                runs = _by_shard(table, runs, shard_func, rows.structure)
            pieces = cut(table, runs, options.shard_rows)
        fields, shards = destination.write_by_content(pieces, options)
        places = _places(segments or by_rows(WHOLE, sum(shards.values()), ranges), fields)
        destination.shards.commit(fields, dict.fromkeys(fields, tuple(shards)), places, record)
    return output


def _refuse_splits_as_sources(data: Mapping[Any, Any]) -> None:
    """Each training row would be stored with a test row beside it."""
    names = [name for name in data if _SPLIT_NAME.fullmatch(str(name))]
    groups = [name for name in names if isinstance(data[name], Mapping | tuple)]
    if groups or len(names) == len(data) > 1:
        raise DataprepError(
            f"the keys of the data name sources, not splits, but it has {listing(names)}. Join the "
            'rows, and pass splits={"train": (0, N), "test": (N, None)}. If these really are '
            'sources, pass splits={"all": (0, None)}.'
        )


def _edges(ranges: Mapping[str, Any]) -> list[int]:
    edges = {0}
    for name, given in ranges.items():
        with about(f"split '{name}'"):
            bounds = bounds_of(given)
        edges |= {bounds.start or 0, bounds.stop or 0}
    return sorted(edges)


def _places(segments: list[Segment], sources: Iterable[str]) -> Splits:
    return split_table(segments, dict.fromkeys(sources, (WHOLE,)))


def _unless_flat(structure: Any) -> Any:
    inner = structure.get("dict") if isinstance(structure, dict) else None
    return None if inner and all(key == value for key, value in inner.items()) else structure


def _by_shard(
    table: Table, runs: Iterable[Rows], shard_func: ShardFunc, structure: Any
) -> Iterator[Rows]:
    """Each run's rows, grouped by their shard's number."""
    for run in runs:
        blocks = (column.pick(run).blocks() for column in table.values())
        examples = zip(*map(chain.from_iterable, blocks), strict=True)
        numbers = np.empty(len(run), np.int64)
        for place, (row, values) in enumerate(zip(run, examples, strict=True)):
            number = shard_func(nest(structure, dict(zip(table, values, strict=True))))
            try:
                numbers[place] = index(np.asarray(number).item())
            except (TypeError, ValueError, OverflowError):
                raise DataprepError(
                    f"shard_func must give an integer, but gave {number!r} for example {row}"
                ) from None
        order = np.argsort(numbers, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            yield narrow(run, group)
