"""What a hub tells `init` about a dataset. A hub only lists: it neither downloads nor drafts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dataprep.download import Settings
from dataprep.draft.survey import ColumnHint
from dataprep.errors import DataprepError


@dataclass(frozen=True)
class HubFile:
    name: str
    """Its path within the dataset, which becomes its key in the recipe's `files`."""
    url: str
    """An address that needs none of the hub's APIs. For a dataset on disk, a path."""
    hash: str | None = None
    """If the hub has none, `init` downloads the file to work it out."""
    size: int | None = None
    other_urls: tuple[str, ...] = ()
    """Tried if `url` fails."""


@dataclass(frozen=True)
class Listing:
    about: Mapping[str, Any]
    """Any of a recipe's `name`, `description`, `homepage`, `license` and `citation`."""
    files: Sequence[HubFile]
    """The files that may hold data. The draft names only those that it reads."""
    splits: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of each split's files, in order. Empty if the hub does not say."""
    columns: Sequence[ColumnHint] = ()
    """With a `layout`, these describe its sources, which `init` then fits to the data."""
    format: Mapping[str, Any] | None = None
    """The recipe's `format`, if the hub says how its files are to be read."""
    layout: Mapping[str, Any] | None = None
    """The recipe's `from`, `sources` and `splits`, if the metadata leaves nothing to guess.

    The hub's module chooses every key and step. Text from the hub is only ever a name or a value.
    """
    left_out: Sequence[str] = ()
    """What the dataset has and the draft will lack, such as `config fr`."""


class Hub(ABC):
    @abstractmethod
    def recognises(self, address: str) -> bool:
        """Whether this argument of `init` is for this hub. Asks no server."""

    @abstractmethod
    def listing(self, address: str, config: str | None, settings: Settings) -> Listing:
        """The dataset's files and metadata. `config` chooses one of its parts."""


def service_url(variable: str, default: str) -> str:
    """A service's address, which an environment variable may replace."""
    return (os.environ.get(variable) or default).rstrip("/")


def refuse_config(config: str | None) -> None:
    if config is not None:
        raise DataprepError(
            "--config is for Hugging Face and Croissant. This dataset has no parts."
        )
