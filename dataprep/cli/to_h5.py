import os
import re
from typing import Any

import click

from dataprep.cli.download_options import download_options
from dataprep.cli.recipe_options import (
    allow_code_option,
    allow_differences_option,
    many_shards_option,
    pairs,
    recipe_of,
    set_option,
)
from dataprep.cli.recipes import complete_recipe
from dataprep.cli.shell import print_result
from dataprep.ranges import parse_range


@click.command("to-h5", short_help="Build a Fuel HDF5 file from a recipe or from arrays.")
@click.argument(
    "inputs", nargs=-1, required=True, metavar="RECIPE|NAME=PATH...", shell_complete=complete_recipe
)
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    metavar="FILE",
    help="Where to write: a path, or s3://BUCKET/KEY.",
)
@click.option(
    "--split",
    multiple=True,
    metavar="NAME=ROWS",
    help="Define a split, as START:STOP or a fraction: 0.8, 80%.",
)
@set_option
@click.option(
    "--like",
    type=click.Path(),
    metavar="FILE",
    help="Take classes and fitted parameters from this dataset, instead of learning them.",
)
@allow_differences_option
@allow_code_option
@click.option(
    "--compression",
    type=click.Choice(["none", "gzip"], case_sensitive=False),
    help="Default: the recipe's, or none.",
)
@click.option(
    "--shard-rows",
    type=click.IntRange(0),
    metavar="N",
    help="Write shards of N rows, so that the build can resume. 0 means one file.",
)
@many_shards_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="A trial: the first N rows of each split."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Cores to use. With shards, build N at once.  [default: all cores, a shard at a time]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Build the shards on this Dask cluster.")
@click.option("--force", is_flag=True, help="Build even over a fresh, foreign or appended-to file.")
@download_options
def to_h5(
    inputs: tuple[str, ...], split: tuple[str, ...], downloads: dict[str, Any], **options: Any
) -> None:
    """Fetch what is missing, build the dataset unless it is up to date, and print its path.

    RECIPE is a YAML file or a bundled recipe's name. It may also be a dataset, to be written again
    with other shards or compression: without --shard-rows, that merges its shards.

    \b
    Example:
      dataprep to-h5 digits --set splits.seed=3
      dataprep to-h5 features=x.npy targets=y.npy -o data.hdf5 \\
          --split train=0:800 --split test=800:
    """
    # Arrow, OpenBLAS and tokenizers size their own pools of threads as they are imported.
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS") if options["jobs"] else ():
        os.environ.setdefault(name, str(options["jobs"]))

    from dataprep.api.to_h5 import to_h5 as build

    recipe, splits = recipe_of(inputs), pairs(split, "--split NAME=START:STOP")
    if invalid := [
        text
        for text in splits.values()
        if parse_range(text) is None and not re.fullmatch(r"[\d./]*[./]\d+|[\d.]+%", text)
    ]:
        raise click.UsageError(
            f"--split takes rows as START:STOP, such as 0:800, or a fraction, "
            f"such as 0.8, not '{invalid[0]}'."
        )
    if isinstance(recipe, dict) and options["output"] is None:
        raise click.UsageError("NAME=PATH needs -o FILE.")
    print_result(build(recipe, splits=splits or None, **options, **downloads))
