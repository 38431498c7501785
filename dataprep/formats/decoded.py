"""A column of encoded files, such as a Parquet column of JPEGs, that is decoded as it is read."""

from collections.abc import Sequence
from typing import Any, Protocol

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.table import Array, Bad, Column, Field, Mapped, Reject, Rows, stack


class Decoder(Protocol):
    @property
    def field(self) -> Field: ...

    def __call__(self, data: bytes) -> Array:
        """The example in a file's bytes."""


class Decoded(Mapped):
    """`encoded` has the bytes of one file in each row. `row_bytes` is about a decoded row's."""

    def __init__(
        self,
        encoded: Column,
        decoder: Decoder,
        reject: Reject,
        row_bytes: int,
        field: Field | None = None,
    ) -> None:
        super().__init__(encoded, decoder, field or decoder.field, reject, row_bytes, True)
        self._decoder = decoder

    @property
    def encoded(self) -> Column:
        return self._inputs[0]

    def _call(self, blocks: Sequence[Array], rows: Rows) -> Array:
        return stack([*map(self._example, blocks[0], rows)], self.field)

    def _example(self, encoded: Array, row: Any) -> Array | Bad:
        name = self.where(int(row))
        try:
            return self._decoder(encoded.tobytes())
        except NeverSkippedError as error:
            raise NeverSkippedError(f"{name}: {error}") from error
        except DataprepError as error:
            return Bad(str(error))
