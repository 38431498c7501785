"""What the store needs of a file that lies elsewhere, and is fetched as it is read."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Protocol

from dataprep.table import Array


class Filling(Protocol):
    """An open local file with the same offsets. What has not been filled in reads as zeros."""

    descriptor: int
    """The caller closes it."""
    size: int
    """Of the file that it stands for. It is longer itself."""

    def is_complete(self) -> bool: ...

    def fill(self, starts: Array, stops: Array, region: Hashable = None) -> None:
        """Fetch what these spans of bytes lack. Reads of one source's rows share a `region`."""


class OnDemand(ABC):
    """One version of one file. It can be pickled."""

    url: str
    size: int

    @property
    @abstractmethod
    def is_kept(self) -> bool:
        """If not, the local file makes way for a new one now and then, so hold it only briefly."""

    @abstractmethod
    def open(self) -> Filling: ...

    @abstractmethod
    def beside(self, name: str) -> "OnDemand | str":
        """One of its shards; or a path, if the whole of that is at hand."""

    def __str__(self) -> str:
        return self.url
