"""Blocks of a table's rows in which each column keeps its own type.

A field with `types` has such blocks. They become one array only when a step needs that, or at the
end, so a number is never written out as text and parsed again.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np

from dataprep.table.cast import cast
from dataprep.table.field import TEXT, Array


@dataclass(frozen=True, eq=False)
class Categorical:
    """Text, as positions among some texts. Work on it is done once for each different text."""

    codes: Array
    texts: Array
    """It may hold texts that no code points at, and may hold a text twice."""

    dtype = TEXT

    @classmethod
    def of(cls, texts: "Values") -> "Categorical":
        if isinstance(texts, Categorical):
            return texts
        seen: dict[str, int] = {}  # Several times as fast as sorting strings.
        codes = [seen.setdefault(text, len(seen)) for text in cast(texts, TEXT).ravel().tolist()]
        return cls(np.array(codes, np.intp).reshape(texts.shape), np.array([*seen], TEXT))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, key: Any) -> "Categorical":
        return Categorical(self.codes[key], self.texts)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self.texts[self.codes])

    def compact(self) -> "Categorical":
        """With only the texts that occur."""
        codes, used = self._used()
        return self if used.all() else Categorical((np.cumsum(used) - 1)[codes], self.texts[used])

    def occurring(self) -> Array:
        return np.asarray(self.texts[self._used()[1]])

    def translated(self, function: Callable[[Array], Array]) -> "Values":
        """`function` takes the texts that occur, and gives a value or an array for each."""
        codes, used = self._used()
        results = function(self.texts[used])
        every = np.zeros((len(used), *results.shape[1:]), results.dtype)
        every[used] = results
        return Categorical(codes, every) if every.dtype == TEXT else every.take(codes, axis=0)

    def _used(self) -> tuple[Array, Array]:
        codes, used = self.codes.astype(np.intp, copy=False), np.zeros(len(self.texts), bool)
        used[codes] = True
        return codes, used


Values = Array | Categorical


class TypedRows:
    """Columns run along the last axis. They are held in *runs*: neighbouring columns of one type.

    A run of text is one `Categorical` column. Indexing picks rows, as it does in an array.
    """

    def __init__(self, runs: Sequence[Values]) -> None:
        self.runs = runs
        self._starts = list(accumulate((run.shape[-1] for run in runs), initial=0))

    @classmethod
    def of(cls, *blocks: Any) -> "TypedRows":
        """Blocks side by side. One of single values is one column."""
        runs: list[Values] = []
        for block in blocks:
            if isinstance(block, TypedRows):
                runs += block.runs
                continue
            block = block[:, np.newaxis] if len(block.shape) == 1 else block
            if isinstance(block, Categorical) and block.shape[-1] == 1:
                runs.append(block)
            elif block.dtype.kind in "ST":
                runs += [Categorical.of(block[..., at : at + 1]) for at in range(block.shape[-1])]
            else:
                runs.append(block)
        return cls(runs)

    @classmethod
    def blank(cls, rows: int, shape: tuple[int, ...], types: Sequence[Any]) -> "TypedRows":
        """Zeros and empty text."""
        runs = groupby(types)
        return cls.of(*(np.zeros((rows, *shape[:-1], len([*run])), dtype) for dtype, run in runs))

    @classmethod
    def concatenate(cls, blocks: Sequence["TypedRows"]) -> "TypedRows":
        edges = sorted({start for block in blocks for start in block._starts})
        spans = pairwise(edges)
        return cls([_end_to_end([block.span(*span) for block in blocks]) for span in spans])

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.runs[0].shape[:-1], self._starts[-1])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of one array that holds all the columns."""
        return common_type([run.dtype for run in self.runs])

    def __len__(self) -> int:
        return len(self.runs[0])

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return TypedRow(self, int(rows))
        return TypedRows([run[rows] for run in self.runs])

    def __iter__(self) -> Iterator["TypedRow"]:
        return (TypedRow(self, row) for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.joined(self.dtype)

    def column(self, at: int) -> Values:
        return self.span(at, at + 1)[..., 0]

    def span(self, start: int, stop: int) -> Values:
        """Some columns that lie in one run."""
        run = bisect_right(self._starts, start) - 1
        if (start, stop) == (self._starts[run], self._starts[run + 1]):
            return self.runs[run]
        return self.runs[run][..., start - self._starts[run] : stop - self._starts[run]]

    def spans(self, columns: Sequence[int]) -> Iterator[tuple[slice, Values]]:
        """The given columns in as few pieces as can be, each with its places in `columns`."""
        edges, first = set(self._starts), 0
        for place, column in enumerate(columns, 1):
            if place == len(columns) or columns[place] != column + 1 or column + 1 in edges:
                yield slice(first, place), self.span(columns[first], column + 1)
                first = place

    def replacing(self, new: Mapping[range, Values]) -> "TypedRows":
        """With other columns, perhaps more of them, in place of some that lie in one run."""
        by_start = {span.start: span for span in new}
        edges = sorted({*self._starts, *by_start, *(span.stop for span in new)})
        spans = pairwise(edges)
        return TypedRows.of(
            *(new[by_start[a]] if a in by_start else self.span(a, b) for a, b in spans)
        )

    def joined(self, dtype: np.dtype[Any]) -> Array:
        """One array, or an error if `dtype` cannot hold a value."""
        array = np.empty(self.shape, dtype)
        for run, start, stop in zip(self.runs, self._starts, self._starts[1:], strict=False):
            # The 0s and 1s of a wide vector fit any type, and are not worth a second copy.
            fits = run.dtype.itemsize == 1 and dtype.kind == "f"
            array[..., start:stop] = run if fits else converted(run, dtype)
        return array


class TypedRow:
    """One example of `TypedRows`, as it lies beside bad examples in a block of objects."""

    __slots__ = ("block", "row")

    def __init__(self, block: TypedRows, row: int) -> None:
        self.block, self.row = block, row

    @staticmethod
    def stack(examples: Sequence["TypedRow"]) -> TypedRows:
        blocks = {id(example.block): example.block for example in examples}
        starts = dict(zip(blocks, accumulate(map(len, blocks.values()), initial=0), strict=False))
        rows = np.array([starts[id(example.block)] + example.row for example in examples])
        stacked: TypedRows = TypedRows.concatenate([*blocks.values()])[rows]
        return stacked


def common_type(dtypes: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    different = set(dtypes)
    return TEXT if any(each.kind in "ST" for each in different) else np.result_type(*different)


def converted(values: Values, dtype: np.dtype[Any]) -> Array:
    """As `cast`, for one column of a row: empty text is a missing number, and a number becomes
    text as it is written in the name of a category."""
    if isinstance(values, Categorical):
        return np.asarray(values.translated(lambda texts: converted(texts, dtype)))
    if dtype.kind in "ST" and values.dtype.kind not in "ST":
        values = as_text(values)
    elif dtype.kind == "f" and values.dtype == TEXT:
        values = np.where(values == "", "nan", values)
    return cast(values, dtype)


def as_text(values: Array) -> Array:
    """A whole number has no decimal point, and a truth value is 0 or 1."""
    if values.dtype.kind != "f":
        return cast(values.astype(np.uint8) if values.dtype == bool else values, TEXT)
    whole = (values == np.trunc(values)) & (np.abs(values) < 2.0**63)
    text = np.where(whole, values, 0).astype(np.int64).astype(TEXT)
    text[~whole] = values[~whole].astype(np.float64).astype(TEXT)
    return text


def _end_to_end(runs: Sequence[Any]) -> Values:
    if len(runs) == 1:
        return runs[0]  # type: ignore[no-any-return]
    if not isinstance(runs[0], Categorical):
        return np.concatenate(runs)
    if all(run.texts is runs[0].texts for run in runs):
        return Categorical(np.concatenate([run.codes for run in runs]), runs[0].texts)
    runs = [run.compact() for run in runs]
    starts = accumulate((len(run.texts) for run in runs), initial=0)
    codes = [run.codes + start for run, start in zip(runs, starts, strict=False)]
    return Categorical(np.concatenate(codes), np.concatenate([run.texts for run in runs]))
