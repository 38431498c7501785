"""`to_h5`, and the short cut that lets `make` ask often whether there is anything to do."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from dataprep import bundled
from dataprep.api.options import BuildOptions, RecipeLike
from dataprep.download import Settings
from dataprep.inputs.stamps import Stamps
from dataprep.output.freshness import fresh_output_of
from dataprep.version import __version__

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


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
    means = BuildOptions(Settings.resolve(**downloads), jobs, scheduler, force)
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
            from dataprep.api.rewrite import rewrite

            return rewrite(path, target, splits, options, means)
        identity = [path, xxhash.xxh3_128_hexdigest(text)]
    request = [__version__, Path.cwd(), identity, target, splits, options]
    stamps = Stamps(means.settings.cache)
    if not force and (fresh := fresh_output_of(request, stamps)):
        return fresh

    from dataprep.api.run import run  # A quarter of a second of imports.

    return run(recipe, target, splits, options, means, request)
