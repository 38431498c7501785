"""The options of downloads: the cache, a mirror, time-outs and limits."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from dataprep.archives.limits import Limits
from dataprep.download.urls import is_url
from dataprep.errors import DataprepError

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Settings:
    cache: Path
    offline: bool = False
    mirror: str | None = field(default=None, repr=False)  # It may hold a password.
    connections: int = 4
    patience: float = 20
    """Seconds to wait for a server that sends no new data."""
    refresh: bool = False
    """Whether to download files that have no hash again."""
    limits: Limits = field(default_factory=Limits)

    @classmethod
    def resolve(
        cls,
        cache: StrPath | None = None,
        offline: bool | None = None,
        mirror: StrPath | None = None,
        *,
        connections: int = 4,
        patience: float | None = None,
        refresh: bool = False,
        max_unpacked: int | None = None,
        max_members: int | None = None,
    ) -> "Settings":
        """Fill in what is not given from the environment, and then from the defaults."""
        if connections < 1:
            raise DataprepError(f"connections must be 1 or more, not {connections}.")
        mirror = os.fspath(mirror or os.environ.get("DATAPREP_MIRROR", ""))
        return cls(
            cache=_absolute(cache or os.environ.get("DATAPREP_CACHE") or _default_cache()),
            offline=_offline_by_environment() if offline is None else offline,
            mirror=_absolute(mirror).as_uri() if mirror and not is_url(mirror) else mirror or None,
            connections=connections,
            patience=patience or cls.patience,
            refresh=refresh,
            limits=Limits(max_unpacked, max_members or Limits.members),
        )


def _absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _default_cache() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("dataprep")


def _offline_by_environment() -> bool:
    value = os.environ.get("DATAPREP_OFFLINE", "")
    return value.strip().lower() not in ("", "0", "false", "no", "off")
