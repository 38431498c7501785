from typing import Any

import click

from dataprep.cli.download_options import download_options
from dataprep.cli.pairs import recipe_of
from dataprep.cli.to_h5 import many_shards_option


@click.command(short_help="Add rows to a split of a sharded dataset.")
@click.argument("file", type=click.Path())
@click.argument("inputs", nargs=-1, required=True, type=click.Path(), metavar="RECIPE|NAME=PATH...")
@click.option("--split", required=True, metavar="NAME", help="The split that grows.")
@many_shards_option
@download_options
def append(
    file: str, inputs: tuple[str, ...], split: str, many_shards: bool, downloads: dict[str, Any]
) -> None:
    """Add rows to the end of a split, all or nothing, without rewriting any shard.

    The rows must have the split's sources, shapes, types and classes. A recipe with several splits
    gives the rows of the one with that name.

    \b
    Example:
      dataprep append data.hdf5 features=more_x.npy targets=more_y.npy --split train
    """
    from dataprep.api.append import append
    from dataprep.recipe import load_recipe

    recipe = load_recipe(recipe_of(inputs))
    click.echo(append(file, recipe, split, many_shards=many_shards, **downloads))
