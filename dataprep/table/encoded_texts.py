"""A block of texts as UTF-8, for code that would only decode them to encode them again."""

from dataclasses import dataclass

import numpy as np

from dataprep.table.field import TEXT, Array


@dataclass(frozen=True)
class EncodedTexts:
    """Text `n` is `data[edges[n] : edges[n + 1]]`, as in Arrow."""

    data: memoryview
    edges: Array
    dtype = TEXT

    @classmethod
    def of(cls, texts: Array) -> "EncodedTexts":
        encoded = [text.encode() for text in texts.ravel().tolist()]
        return cls(memoryview(b"".join(encoded)), np.cumsum([0, *map(len, encoded)]))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, rows: slice) -> "EncodedTexts":
        start, stop, _ = rows.indices(len(self))
        return EncodedTexts(self.data, self.edges[start : max(start, stop) + 1])

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def lengths(self) -> Array:
        return np.diff(self.edges)

    @property
    def joined(self) -> memoryview:
        return self.data[self.edges[0] : self.edges[-1]]
