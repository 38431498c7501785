"""How to build."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dataprep.download import Settings

RecipeLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class BuildOptions:
    """How to build. None of this changes the bytes."""

    settings: Settings
    jobs: int | None = None
    scheduler: str | None = None
    force: bool = False
