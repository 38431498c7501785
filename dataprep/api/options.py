"""What a call asks for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataprep.download import Settings

RecipeLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """What to build."""

    recipe: RecipeLike
    output: Path | str | None
    """A `str` is a URL in an object store."""
    splits: Mapping[str, Any] | None
    output_options: Mapping[str, Any]
    changes: Mapping[str, Any]
    """The recipe's keys that `--set` replaces."""
    like: Path | None
    allow_code: bool


@dataclass(frozen=True)
class BuildOptions:
    """How to build. None of this changes the bytes."""

    settings: Settings
    jobs: int | None = None
    scheduler: str | None = None
    force: bool = False
    allow_differences: bool = False
