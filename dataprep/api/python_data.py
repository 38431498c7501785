"""What `save` and `append` are given, as tables of a chosen length."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from typing import Any

from dataprep.errors import DataprepError, about
from dataprep.files import remove
from dataprep.inputs.frames import is_frame
from dataprep.inputs.read import require_equal_lengths
from dataprep.inputs.stream import Block, ExampleStream
from dataprep.inputs.values import Spec, check_spec, column_of, flatten, is_arrays
from dataprep.pipeline.fitting import in_final_form
from dataprep.recipe.loading import check
from dataprep.recipe.sources import SourceSpec
from dataprep.steps.classes import could_be_labels
from dataprep.table import Field, Rows, Table, Workspace


class PythonData:
    """Arrays, a data frame or an iterable, with the `spec` that says what to store them as."""

    def __init__(
        self,
        data: Any,
        spec: Mapping[str, Any] | None,
        batched: bool | None,
        work: Workspace,
    ) -> None:
        self._spec: Spec = {name: _source(name, given) for name, given in (spec or {}).items()}
        self._work = work
        self._stream = self._arrays = None
        if is_frame(data):
            if len(set(data.columns)) < len(data.columns):
                raise DataprepError("two of the frame's columns have one name")
            data = dict(data.items())
        if is_arrays(data):
            self.structure, values = flatten(data)
            check_spec(self._spec, values)
            self._arrays = {}
            for name, value in values.items():
                with about(f"source '{name}'"):
                    self._arrays[name] = column_of(value, self._spec.get(name))
            require_equal_lengths(self._arrays)
        else:
            self._stream = ExampleStream(data, self._spec, batched)
            self.structure = self._stream.structure

    @property
    def streams(self) -> bool:
        """Whether the first rows can be written before the last are known."""
        named = (source.classes for source in self._spec.values() if source.classes)
        learns = any(names == "auto" or could_be_labels(names) for names in named)
        return self._stream is not None and not learns

    def whole(self) -> Table:
        if self._stream is None:
            assert self._arrays is not None
            return self._finish(self._arrays)
        table = self._work.spill(self._stream.fields, self._stream.blocks())
        require_equal_lengths(table)
        return self._finish(table)

    def pieces(self, sizes: Iterable[int]) -> Iterator[Table]:
        """Tables of these sizes, until the rows run out. Each lasts until the next is asked for."""
        assert self._stream is not None
        blocks = self._stream.blocks()
        held: list[Block] = []

        def take(wanted: int) -> Iterator[Block]:
            while wanted and (block := held.pop() if held else next(blocks, None)):
                if _length(block) > wanted:
                    held.append({name: values[wanted:] for name, values in block.items()})
                    block = {name: values[:wanted] for name, values in block.items()}
                wanted -= _length(block)
                yield block

        for size in sizes:
            piece = self._work.spill(self._stream.fields, take(size))
            if not next(iter(piece.values())).rows:
                return
            yield self._finish(piece)
            for path in chain.from_iterable(column.paths for column in piece.values()):
                remove(path)

    def _finish(self, table: Table) -> Table:
        return in_final_form(table, self._spec, self._work)


def _source(name: str, given: Any) -> SourceSpec:
    if isinstance(given, Field):
        keys = {"shape": given.shape, "axes": given.axes, "classes": given.classes}
        given = keys | {"dtype": given.type_name}
    source = check(SourceSpec, given, f"the spec of '{name}'")
    if source.model_fields_set - {"shape", "dtype", "axes", "classes"}:
        raise DataprepError(f"the spec of '{name}' is a dict of shape, dtype, axes and classes")
    return source


def _length(block: Block) -> int:
    return len(next(iter(block.values())))


def cut(table: Table, runs: Iterable[Rows], size: int) -> Iterator[Table]:
    """Each run of rows, in tables of at most `size` rows; 0 leaves the runs whole."""
    for run in runs:
        for start in range(0, len(run), size or len(run)):
            rows = run[start : start + (size or len(run))]
            yield {name: column.pick(rows) for name, column in table.items()}


def sizes_between(edges: Sequence[int], size: int) -> Iterator[int]:
    """The sizes of shards that never cross an edge, without end."""
    for start, stop in pairwise(edges):
        yield from (min(size, stop - first) for first in range(start, stop, size))
    yield from repeat(size)
