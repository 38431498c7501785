"""What a step is. Its fields are its options, and also hold whatever it learns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from dataprep.errors import DataprepError
from dataprep.options import Options
from dataprep.table import Array, Column, Field, Mapped, Reject

Training = Callable[[], Iterable[Array]]
"""Gives the blocks of the training split, as often as it is called."""


class Step(Options):
    def output(self, field: Field) -> Field:
        """The field after this step, or an error if the step cannot take `field`."""
        raise NotImplementedError

    def apply(self, block: Array) -> Array:
        """Transform examples of one shape. A `DataprepError` means that one of them is bad."""
        raise NotImplementedError

    def on(self, column: Column, reject: Reject) -> Column:
        return Mapped(column, self.apply, self.output(column.field), reject)

    @property
    def must_learn(self) -> bool:
        return False

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        """A copy that need not learn. `names` are the selected columns, if a list names them."""
        raise NotImplementedError


def require_numbers(field: Field) -> None:
    if field.dtype.kind not in "biuf":
        raise DataprepError(
            f"it needs numbers, but the examples are {field}. If some cells mean 'no value', "
            "list their spellings in the format's `missing` option."
        )


def require_axes(field: Field, count: int) -> None:
    if len(field.shape) < count:
        raise DataprepError(f"it needs at least {count} axes, but the examples are {field}")
