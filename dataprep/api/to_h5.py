"""`to_h5`. `make` calls it often to do nothing, so that case imports nothing heavy."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash

from dataprep import bundled
from dataprep.api.options import BuildOptions, RecipeLike, Request
from dataprep.cores import using_cores
from dataprep.download import Settings
from dataprep.download.urls import scheme_of
from dataprep.inputs.stamps import Stamps
from dataprep.output.freshness import fresh_output_of
from dataprep.output.naming import output_named
from dataprep.plain import plain
from dataprep.progress import stage
from dataprep.remote import SCHEMES, local_dataset
from dataprep.version import __version__

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


def to_h5(
    recipe: RecipeLike,
    output: str | os.PathLike[str] | None = None,
    *,
    splits: Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | None = None,
    like: str | os.PathLike[str] | None = None,
    allow_differences: bool = False,
    allow_code: bool = False,
    compression: str | None = None,
    shard_rows: int | None = None,
    many_shards: bool = False,
    limit: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    **downloads: Any,
) -> Path | str:
    """Fetch what is missing, and build the dataset unless it is up to date.

    Args:
        recipe: A YAML file, a bundled recipe's name or a dict. It may also be a dataset, to be
            written again with other compression or shards.
        output: A path or an `s3://` URL. Default: the recipe's `output`, or NAME.hdf5.
        splits: `(start, stop)` or a fraction by name, in place of the recipe's splits.
        set: Values for any of the recipe's keys, such as `{"splits.seed": 3}`. None removes one.
        like: A dataset whose classes and fitted parameters to use, instead of learning them.
        allow_differences: Use those of `like` even if it had other steps or columns.
        allow_code: Let the recipe's `python` steps import the files that they name.
        compression: "none" or "gzip".
        shard_rows: Write shards of this many rows, so that the build can resume.
        many_shards: Allow so many shards that h5py and Fuel may misread some.
        limit: Keep only this many rows of each split, for a trial.
        jobs: How many cores to use. With shards, how many to build at once.
        scheduler: The address of a Dask cluster to build the shards on.
        force: Build even over a fresh file, a foreign one, one with appended rows or, for a trial,
            a full one.
        **downloads: `cache`, `offline`, `mirror` and the other options of `fetch`.

    Returns:
        The dataset's path, or its URL as a `str`.

    Example:
        >>> dataprep.to_h5("digits", "digits.hdf5", set={"splits.seed": 3}).name
        'digits.hdf5'
    """
    options = BuildOptions(
        Settings.resolve(**downloads), plain(jobs), scheduler, force, allow_differences
    )
    given = {
        "compression": compression,
        "shard_rows": shard_rows,
        "many_shards": many_shards or None,
        "limit": limit,
    }
    request = Request(
        plain(recipe),
        None if output is None else output_named(output),
        plain(splits),
        {key: plain(value) for key, value in given.items() if value is not None},
        plain(set or {}),
        None if like is None else Path(local_dataset(like, options.settings)),
        allow_code,
    )
    with stage("to-h5"), using_cores(options.jobs):
        return _run(request, options)


def _run(request: Request, options: BuildOptions) -> Path | str:
    recipe = request.recipe
    in_store = isinstance(recipe, str) and scheme_of(recipe) in SCHEMES
    text = b""
    if not (in_store or isinstance(recipe, Mapping)):
        text = _start_of(bundled.find(os.fspath(recipe)))
    if in_store or text.startswith(_HDF5_MAGIC):
        from dataprep.api.from_dataset import write_again

        return write_again(request, options)
    call = [__version__, Path.cwd(), vars(request), xxhash.xxh3_128_hexdigest(text)]
    if not options.force and (fresh := fresh_output_of(call, Stamps(options.settings.cache))):
        return fresh

    from dataprep.api.from_recipe import build  # A quarter of a second of imports.

    return build(request, options, call)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(bundled.MOST_RECIPE_BYTES + 1)
