"""A column of encoded files, such as a Parquet column of JPEGs, that is decoded as it is read."""

from collections.abc import Iterator
from typing import Any, Protocol

from dataprep.errors import DataprepError
from dataprep.formats.each_file import NeverSkippedError
from dataprep.table import Array, Bad, Column, Field, Reject, Rows, stack
from dataprep.table.column import MadeFrom


class Decoder(Protocol):
    @property
    def field(self) -> Field: ...

    def __call__(self, data: bytes, name: str) -> Array:
        """The example in a file's bytes. `name` is for warnings."""


class Decoded(Column):
    """`encoded` has the bytes of one file in each row. `row_bytes` is about a decoded row's."""

    def __init__(
        self,
        encoded: Column,
        decoder: Decoder,
        reject: Reject,
        row_bytes: int,
        field: Field | None = None,
    ) -> None:
        super().__init__(field or decoder.field, encoded.rows, max(row_bytes, encoded.row_bytes))
        self.seekable = encoded.seekable
        self._encoded, self._decoder, self._reject = encoded, decoder, reject

    @property
    def encoded(self) -> Column:
        return self._encoded

    def take(self, rows: Rows) -> Array:
        return self._decode(self._encoded.take(rows), rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        if self.seekable:
            yield from super().read(rows, threads)
            return
        for block in self._encoded.read(rows, threads):
            for start in range(0, len(block), self.block_rows):
                piece = block[start : start + self.block_rows]
                yield self._decode(piece, rows[: len(piece)])
                rows = rows[len(piece) :]

    def pick(self, rows: Rows) -> Column:
        encoded = self._encoded.pick(rows)
        return type(self)(encoded, self._decoder, self._reject, self.row_bytes, self.field)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._encoded, rows)]

    def _decode(self, block: Array, rows: Rows) -> Array:
        return stack([*map(self._example, block, rows)], self.field)

    def _example(self, encoded: Array | Bad, row: Any) -> Array | Bad:
        if isinstance(encoded, Bad):
            return encoded
        name = self.where(int(row))
        try:
            return self._decoder(encoded.tobytes(), name)
        except NeverSkippedError as error:
            raise DataprepError(f"{name}: {error}") from error
        except DataprepError as error:
            return self._reject(f"{name}: {error}")
