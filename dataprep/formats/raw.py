"""Binary records of one size, end to end."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from dataprep.compression import SUFFIXES
from dataprep.errors import DataprepError
from dataprep.formats.binary import BinaryLayout, read_plain
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.whole import require_small
from dataprep.options import Count, DType, Many, Options, Positive
from dataprep.table import Table, Workspace


class RawValues(Options):
    dtype: DType = "uint8"
    """The type of a value. `>u2` is big-endian; `S8` is eight bytes."""
    shape: Many[Positive] = Field(default_factory=list)
    """The shape of a record's values, in C order."""

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if self.dtype == "str":
            raise ValueError("text in a record needs a size. Write one such as S8.")
        return self


class Raw(RawValues, Format):
    """Records of `dtype` and `shape`, or of named `fields`."""

    offset: Count = 0
    """How many bytes come before the first record."""
    fields: dict[str, RawValues] = Field(default_factory=dict)
    """The parts of a record, in order and without padding."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.fields and (self.shape or self.dtype != "uint8"):
            raise ValueError("with `fields`, give `dtype` and `shape` for each field instead")
        return self

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        record = self.fields.values() or [self]
        size = sum(np.dtype(part.dtype).itemsize * math.prod(part.shape) for part in record)
        require_small(size)
        if file.name.lower().endswith(SUFFIXES):  # Not by first bytes: a record may start with any.
            file = file.unpacked(work)
        parts = [(name, part.dtype, tuple(part.shape)) for name, part in self.fields.items()]
        dtype: np.dtype[Any] = np.dtype(parts) if parts else np.dtype(self.dtype)
        rows, spare = divmod(file.size - self.offset, size)
        if spare or rows < 0:
            raise DataprepError(
                f"its {file.size:,} bytes are not {self.offset:,} plus whole records of {size:,}. "
                "It is truncated, or the format's `dtype`, `shape` or `offset` is wrong."
            )
        return read_plain(file, BinaryLayout(self.offset, dtype, (rows, *self.shape)), wants, work)
