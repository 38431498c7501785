"""A block of texts as UTF-8, for code that would only decode them to encode them again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.table.field import TEXT, Array


@dataclass(frozen=True)
class EncodedTexts:
    """Text `n` is `data[edges[n] : edges[n + 1]]`, as in Arrow. Arrow is imported on use."""

    data: memoryview
    edges: Array
    dtype = TEXT

    @classmethod
    def of(cls, texts: Array) -> "EncodedTexts":
        encoded = [text.encode() for text in texts.ravel().tolist()]
        return cls(memoryview(b"".join(encoded)), np.cumsum([0, *map(len, encoded)]))

    @classmethod
    def from_arrow(cls, cells: Any) -> "EncodedTexts":
        """From an array of `large_string` without nulls."""
        _, offsets, data = cells.buffers()
        edges = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
        return cls(memoryview(data or b""), edges)

    def to_arrow(self) -> Any:
        """An array of `large_string`, which has not been checked to be UTF-8."""
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self.edges), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, rows: slice | Array) -> "EncodedTexts":
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            return EncodedTexts(self.data, self.edges[start : max(start, stop) + 1])
        from dataprep.table.arrow_buffers import pick

        return self.from_arrow(pick(self.to_arrow(), np.ascontiguousarray(rows, np.int64)))

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def lengths(self) -> Array:
        return np.diff(self.edges)

    @property
    def joined(self) -> memoryview:
        return self.data[self.edges[0] : self.edges[-1]]

    def ended_with(self, ending: str) -> "EncodedTexts":
        import pyarrow.compute as pc

        between, last = EncodedTexts.of(np.array([ending, ""], TEXT)).to_arrow()
        return self.from_arrow(pc.binary_join_element_wise(self.to_arrow(), last, between))
