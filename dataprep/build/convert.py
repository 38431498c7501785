"""`to_h5`, and the short cut that lets `make` ask often whether there is anything to do."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import xxhash

from dataprep import bundled
from dataprep.build.stamps import Stamps, stamp_all
from dataprep.download import Settings
from dataprep.files import clear_drafts, locked
from dataprep.patterns import walk
from dataprep.progress import note
from dataprep.version import __version__

RecipeLike = str | os.PathLike[str] | Mapping[str, Any]
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Means:
    """How to build. None of this changes the bytes."""

    settings: Settings
    jobs: int | None = None
    scheduler: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Outcome:
    output: str
    fingerprint: str
    watched: list[tuple[str, str, str]] | None
    """The pattern, base folder and stamp of every input, if nothing else can outdate the output."""


def to_h5(
    recipe: RecipeLike,
    output: str | os.PathLike[str] | None = None,
    *,
    splits: Mapping[str, Any] | None = None,
    compression: str | None = None,
    shard_rows: int | None = None,
    many_shards: bool = False,
    limit: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    **downloads: Any,
) -> Path:
    """Fetch what is missing, build the dataset unless it is up to date, and return its path.

    `recipe` is a YAML file, a bundled recipe's name, a dict, or a dataset to write again with
    other compression or shards. The other arguments are those of `dataprep to-h5`; `downloads`
    takes `cache`, `offline`, `mirror` and the other options of `fetch`.
    """
    means = Means(Settings.resolve(**downloads), jobs, scheduler, force)
    given = {
        "compression": compression,
        "shard_rows": shard_rows,
        "many_shards": many_shards or None,
        "limit": limit,
    }
    options = {key: value for key, value in given.items() if value is not None}
    target = None if output is None else Path(output)
    identity: Any = recipe
    if not isinstance(recipe, Mapping):
        path = bundled.find(os.fspath(recipe))
        with path.open("rb") as file:
            text = file.read(bundled.MOST_RECIPE_BYTES + 1)
        if text.startswith(_HDF5_MAGIC):
            from dataprep.build.rewrite import rewrite

            return rewrite(path, target, splits, options, means)
        identity = [path, xxhash.xxh3_128_hexdigest(text)]
    request = [__version__, Path.cwd(), identity, target, splits, options]
    stamps = Stamps(means.settings.cache)
    if not force and (last := stamps.recall(request)) and _still_holds(Outcome(**last), stamps):
        return Path(last["output"])

    from dataprep.build.run import run  # A quarter of a second of imports.

    outcome = run(recipe, target, splits, options, means)
    if outcome.watched is not None:
        stamps.remember(request, asdict(outcome))
    return Path(outcome.output)


def _still_holds(last: Outcome, stamps: Stamps) -> bool:
    output = Path(last.output).resolve()
    if not output.exists():
        return False
    try:
        for pattern, base, digest in last.watched or ():
            if stamp_all(walk(pattern, base)).digest != digest:
                return False
        with locked(output):
            clear_drafts(output)
            if not stamps.is_sound(output, last.fingerprint):
                return False
            stamps.mark_sound(output, last.fingerprint)
    except OSError:
        return False  # The long way round explains it.
    note(f"{last.output} is up to date")
    return True
