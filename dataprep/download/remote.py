"""A file to fetch, and its local copy."""

from dataclasses import dataclass, field
from pathlib import Path

from dataprep.download.hashes import normalise
from dataprep.download.urls import file_name, has_extension, redact


@dataclass(frozen=True)
class Remote:
    name: str
    urls: tuple[str, ...] = field(repr=False)
    """URLs or absolute paths, in order of preference. They may hold secrets."""
    hash: str | None = None
    manual: str | None = None
    """How a person gets the file, if a program cannot."""
    size: int | None = None
    named_after_url: bool = False
    """Whether `name` is only the end of the URL, and not a name that the user chose."""

    def __post_init__(self) -> None:
        if self.hash is not None:
            object.__setattr__(self, "hash", normalise(self.hash))

    @property
    def file_name(self) -> str:
        return file_name(self.name)

    @property
    def takes_server_name(self) -> bool:
        """Whether a name that the server suggests is better than ours, as for `download?id=7`."""
        return self.named_after_url and not has_extension(self.file_name)

    def __str__(self) -> str:
        return redact(self.name)


@dataclass(frozen=True)
class Fetched:
    path: Path
    hash: str
    server_name: str = ""
    """The name that the server gave the file, if it replaces the one in the URL."""
