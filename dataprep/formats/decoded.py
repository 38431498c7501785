"""A column of encoded files, such as a Parquet column of JPEGs, that is decoded as it is read."""

from functools import partial
from typing import Protocol

from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.mapped import each_example


class FileDecoder(Protocol):
    @property
    def field(self) -> Field: ...

    def __call__(self, data: bytes) -> Array:
        """The example in a file's bytes."""


class Decoded(Mapped):
    """`encoded` has the bytes of one file in each row. `row_bytes` is about a decoded row's."""

    def __init__(
        self,
        encoded: Column,
        decoder: FileDecoder,
        reject: Reject,
        row_bytes: int,
        field: Field | None = None,
    ) -> None:
        field = field or decoder.field
        decode = partial(each_example, partial(_decode, decoder), field)
        super().__init__(encoded, decode, field, reject, row_bytes, takes_ragged=True)
        self._decoder = decoder

    @property
    def encoded(self) -> Column:
        return self._inputs[0]


def _decode(decoder: FileDecoder, encoded: Array) -> Array:
    return decoder(encoded.tobytes())
