from typing import Any

import click

from dataprep.cli.download_options import download_options
from dataprep.cli.recipe_options import (
    allow_code_option,
    allow_differences_option,
    many_shards_option,
    recipe_of,
    set_option,
)
from dataprep.cli.shell import print_result


@click.command(short_help="Add rows to a split of a sharded dataset.")
@click.argument("file", type=click.Path())
@click.argument("inputs", nargs=-1, required=True, type=click.Path(), metavar="RECIPE|NAME=PATH...")
@click.option("--split", required=True, metavar="NAME", help="The split that grows.")
@set_option
@allow_code_option
@allow_differences_option
@click.option("--force", is_flag=True, help="Add every row, even a repeated one or a leak.")
@many_shards_option
@download_options
def append(
    file: str,
    inputs: tuple[str, ...],
    set: dict[str, Any],
    downloads: dict[str, Any],
    **options: Any,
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

    recipe = load_recipe(recipe_of(inputs), changes=set)
    print_result(append(file, recipe, **options, **downloads))
