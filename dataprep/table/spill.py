"""The one spill stage: blocks go to disk, and come back counted and in any order."""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.files import require_space
from dataprep.parallel.sharing import Sharing
from dataprep.progress import progress
from dataprep.table.blocks import (
    BLOCK_BYTES,
    Array,
    Bad,
    Reject,
    Rows,
    as_array_type,
    blank,
    fail,
    indices,
    objects,
    stack,
)
from dataprep.table.column import Column
from dataprep.table.encoded_texts import EncodedTexts
from dataprep.table.field import TEXT, Field
from dataprep.table.records import Records, read_into
from dataprep.table.typed_rows import Categorical
from dataprep.table.typed_spill import MOST_CATEGORIES, Encoder, decoded, record_type

Shape = tuple[int | None, ...]

_INDEX = np.dtype(np.int64)


@dataclass(frozen=True)
class Workspace:
    """A folder beside the output that lasts for one build, and what to do about bad examples."""

    folder: Path
    reject: Reject = fail
    bars: bool = True
    rows_needed: int | None = None
    """If set, a table's reader may stop after so many rows of each file."""
    defers: bool = False
    """Whether `reject` lets bad examples through only until `where` has had its say."""
    sharing: Sharing = dataclasses.field(default_factory=Sharing)

    @property
    def skips(self) -> bool:
        """Whether bad examples are left out, as under `on_error: skip`."""
        return self.reject is Bad and not self.defers

    def new_file(self, size: int = 0) -> Path:
        """An empty file, once it is clear that `size` bytes will fit in it."""
        require_space(self.folder, size, "temporary files")
        path = self.folder / os.urandom(8).hex()
        path.touch(exist_ok=False)
        return path

    def spill(
        self, fields: Mapping[str, Field], blocks: Iterable[Mapping[str, Array]], rows: int = 0
    ) -> dict[str, "Spilled"]:
        """Write blocks of several columns, in one pass. Give `rows` if they are known."""
        size = rows * sum(field.nbytes for field in fields.values())
        writers = {name: _SpillWriter(self.new_file(size), field) for name, field in fields.items()}
        with progress("reading", rows or None, shown=self.bars) as advance:
            for block in blocks:
                for name, writer in writers.items():
                    writer.add(block[name])
                advance(max(map(len, block.values())))
        return {name: writer.finish() for name, writer in writers.items()}

    def spill_column(self, field: Field, blocks: Iterable[Array], rows: int = 0) -> "Spilled":
        return self.spill({"": field}, ({"": block} for block in blocks), rows)[""]


class Spilled(Column):
    """Values end to end in one file. If their sizes vary, a second file has a row for each
    example: its offset, then its shape or, for text, the length of each string. A ragged example
    of text is one line of JSON. Typed rows are records, whose texts are a spill of their own."""

    def __init__(
        self,
        path: str,
        field: Field,
        rows: int,
        row_bytes: int,
        bad: Mapping[int, str],
        common_shape: Shape | None = None,
    ) -> None:
        super().__init__(field, rows, row_bytes)
        self._path = path
        self.bad = bad
        """Why each bad example is bad, by row."""
        self.common_shape = common_shape
        """Of its valid examples, if they are ragged: None for each axis on which they differ."""

    @property
    def paths(self) -> list[Path]:
        endings = ("", ".index", *((".texts", ".texts.index") if self.field.types else ()))
        return [Path(self._path + ending) for ending in endings]

    def take(self, rows: Rows) -> Array:
        field = self.field
        if field.types:
            block = self._take_typed(rows)
        elif field.ragged or field.text:
            block = self._take_varying(rows)
        else:
            block = Records(self._path, 0, field.dtype, field.fixed_shape, self.rows).take(rows)
        if not self.bad or self.bad.keys().isdisjoint(numbers := indices(rows).tolist()):
            return block
        pairs = zip(numbers, block, strict=True)
        return objects([Bad(self.bad[row]) if row in self.bad else value for row, value in pairs])

    def _take_typed(self, rows: Rows) -> Array:
        dtype = record_type(self.field)
        raw = Records(self._path, 0, np.dtype(np.uint8), (dtype.itemsize,), self.rows).take(rows)
        return as_array_type(decoded(raw.view(dtype)[:, 0], self._categorical))

    def _categorical(self, codes: Array) -> Categorical:
        if self._all_texts is not None:
            return Categorical(codes, self._all_texts)
        used, places = np.unique(codes, return_inverse=True)
        return Categorical(places, self._texts.take(used))

    @cached_property
    def _texts(self) -> "Spilled":
        count = self.paths[3].stat().st_size // (2 * _INDEX.itemsize)
        return Spilled(str(self.paths[2]), Field(TEXT), count, 0, {})

    @cached_property
    def _all_texts(self) -> Array | None:
        """If they are few enough to keep in memory."""
        few = self._texts.rows <= MOST_CATEGORIES and self.paths[2].stat().st_size <= BLOCK_BYTES
        return self._texts.take(range(self._texts.rows)) if few else None

    def _take_varying(self, rows: Rows) -> Array:
        field = self.field
        fixed_text = field.text and not field.ragged
        width = int(np.prod(field.fixed_shape)) if fixed_text else len(field.shape)
        index = Records(str(self.paths[1]), 0, _INDEX, (1 + width,), self.rows).take(rows)
        examples: list[Any] = []
        if fixed_text:
            lengths = index[:, 1:]
            starts = index[:, :1] + np.cumsum(lengths, axis=1) - lengths
            if (pieces := self._read_together(starts.ravel(), lengths.ravel())) is not None:
                examples = [str(piece, "utf-8") for piece in pieces]
                return np.array(examples, TEXT).reshape(len(rows), *field.fixed_shape)
        elif not field.text:
            lengths = index[:, 1:].prod(axis=1) * field.dtype.itemsize
            if (pieces := self._read_together(index[:, 0], lengths)) is not None:
                pairs = zip(index[:, 1:].tolist(), pieces, strict=True)
                return objects(
                    [np.ndarray(shape, field.dtype, data).copy() for shape, data in pairs]
                )
        with open(self._path, "rb") as file:
            for offset, *sizes in index.tolist():
                if fixed_text:
                    file.seek(offset)
                    examples += [file.read(size).decode() for size in sizes]
                elif field.text:
                    file.seek(offset)
                    examples.append(np.array(json.loads(file.readline()), TEXT).reshape(sizes))
                else:
                    examples.append(np.empty(sizes, field.dtype))
                    read_into(file, offset, examples[-1])
        if fixed_text:
            return np.array(examples, TEXT).reshape(len(rows), *field.fixed_shape)
        return objects(examples)

    def _read_together(self, starts: Array, lengths: Array) -> list[memoryview] | None:
        """These stretches of the file from one read. None if they are large or lie far apart."""
        if not len(starts):
            return None
        starts = starts - (first := int(starts.min()))
        stops = starts + lengths
        if stops.max() > min(2 * lengths.sum(), 2 * BLOCK_BYTES):
            return None
        with open(self._path, "rb") as file:
            read_into(file, first, octets := np.empty(stops.max(), np.uint8))
        data = octets.data
        return [data[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]


class _SpillWriter:
    def __init__(self, path: Path, field: Field) -> None:
        self._path, self._field = path, field
        self._rows = self._offset = self._largest = 0
        self._bad: dict[int, str] = {}
        self._shape: Shape | None = None
        if field.types:
            self._texts = _SpillWriter(Path(f"{path}.texts"), Field(TEXT))
            self._encoder = Encoder(field, self._texts.add)

    @cached_property
    def _filler(self) -> Any:
        return blank(1, self._field)[0]

    def add(self, block: Any) -> None:
        field = self._field
        if block.dtype == object:
            block = stack([self._admit(value, row) for row, value in enumerate(block)], field)
        if not (field.ragged or field.types) and (block.dtype, block.shape[1:]) != (
            field.dtype,
            field.shape,
        ):
            raise TypeError(f"a block of {block.dtype} {block.shape[1:]} in a column of {field}")
        if field.types:
            _append(self._path, self._encoder.records(block).tobytes())
        elif field.ragged:
            encode = _json_line if field.text else np.ndarray.tobytes
            values = [encode(row) for row in block]
            row_bytes = np.fromiter(map(len, values), _INDEX, len(values))
            self._add_varying(b"".join(values), row_bytes, [row.shape for row in block])
        elif field.text:
            texts = block if isinstance(block, EncodedTexts) else EncodedTexts.of(block)
            lengths = texts.lengths.reshape(len(block), int(np.prod(block.shape[1:])))
            self._add_varying(texts.joined, lengths.sum(axis=1), lengths)
        else:
            _append(self._path, np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
        self._rows += len(block)

    def _admit(self, example: Any, row: int) -> Any:
        """Note a bad example and give a filler for it; note the shape of a valid one."""
        if isinstance(example, Bad):
            self._bad[self._rows + row] = example.reason
            return self._filler
        if self._field.ragged:
            example = np.asarray(example, self._field.dtype)
            self._shape = _in_common(self._shape or example.shape, example.shape)
        return example

    def _add_varying(self, data: bytes | memoryview, row_bytes: Array, sizes: Any) -> None:
        if not len(row_bytes):
            return
        offsets = self._offset + np.cumsum(row_bytes) - row_bytes
        self._largest = max(self._largest, int(row_bytes.max()))
        self._offset += len(data)
        _append(self._path, data)
        index = np.column_stack([offsets, sizes]).astype(_INDEX)
        _append(Path(f"{self._path}.index"), index.tobytes())

    def finish(self) -> Spilled:
        field = self._field
        for path in (self._path, Path(f"{self._path}.index")):
            path.touch()
        if field.types:
            self._largest = field.nbytes + self._texts.finish().row_bytes
        if not field.measured and self._shape is not None:
            field = _measured(field, self._shape, bool(self._bad))
        return Spilled(str(self._path), field, self._rows, self._largest, self._bad, self._shape)


def measured_together(
    field: Field, pieces: Sequence[Spilled], common_shapes: Sequence[Shape | None]
) -> list[Spilled]:
    """Ragged pieces of one column, with the field that spilling them all at once would give."""
    if shapes := [tuple(shape) for shape in common_shapes if shape is not None]:
        field = _measured(field, reduce(_in_common, shapes), any(each.bad for each in pieces))
    return [Spilled(str(p.paths[0]), field, p.rows, p.row_bytes, p.bad) for p in pieces]


def _in_common(first: Shape, second: Shape) -> Shape:
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def _measured(field: Field, common: Shape, has_bad: bool) -> Field:
    # Numbers of one shape lie in the file just as fixed ones do, unless fillers part them.
    stays_ragged = has_bad or field.text
    shape = field.shape if stays_ragged and None not in common else common
    return field.replace(shape=shape, measured=shape == common)


def _json_line(example: Array) -> bytes:
    return f"{json.dumps(example.tolist(), ensure_ascii=False)}\n".encode()


def _append(path: Path, data: bytes | memoryview) -> None:
    with path.open("ab") as file:
        file.write(data)
