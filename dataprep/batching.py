"""How rows fall into minibatches. `len(batches)`, what is yielded and `inspect` all ask here."""

from dataclasses import dataclass
from numbers import Integral

from dataprep.errors import DataprepError


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise DataprepError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


class GivesBatches:
    """An iterable whose items are batches, which `save` must not take for examples."""


@dataclass(frozen=True)
class Schedule:
    """One epoch. Every rank gets as many batches as the others, or it would leave them waiting."""

    rows: int
    batch_size: int
    drop_last: bool = False
    world_size: int = 1

    def __post_init__(self) -> None:
        whole_number("the batch size", self.batch_size, 1)
        whole_number("the world size", self.world_size, 1)

    @property
    def share(self) -> int:
        """The rows of each rank. If no row may be repeated, the last ranks get fewer."""
        if self.drop_last:
            return self.rows // (self.world_size * self.batch_size) * self.batch_size
        return -(-self.rows // self.world_size)

    @property
    def chunks(self) -> int:
        """The minibatches of each rank."""
        return -(-self.share // self.batch_size)

    @property
    def full_chunks(self) -> int:
        return self.share // self.batch_size

    @property
    def last_chunk(self) -> int:
        """The size of each rank's last minibatch, or 0 if there is none."""
        return self.share % self.batch_size or min(self.share, self.batch_size)

    @property
    def padded(self) -> int:
        """How many rows a shuffled epoch repeats, over all ranks, to make the shares equal."""
        return max(self.share * self.world_size - self.rows, 0)

    @property
    def dropped(self) -> int:
        """How many rows no rank gets."""
        return max(self.rows - self.share * self.world_size, 0)
