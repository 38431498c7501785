"""`dataprep fetch`."""

import os
from typing import Any

import click

from dataprep.cli.download_options import download_options

_RECIPE_SUFFIXES = (".yaml", ".yml", ".json")


@click.command()
@click.argument("target", metavar="RECIPE|URL")
@click.option("--sha256", metavar="HEX", help="The SHA-256 that the URL's file must have.")
@click.option("--hash", metavar="ALGO:HEX", help="The same for any algorithm, such as md5.")
@click.option("--extract", is_flag=True, help="Unpack archives, and print their folders.")
@click.option("--pin", is_flag=True, help="Write missing hashes into the recipe.")
@click.option("--refresh", is_flag=True, help="Download files that have no hash again.")
@click.option(
    "--connections",
    type=click.IntRange(1, 64),
    default=4,
    metavar="N",
    help="Connections for each large file.  [default: 4]",
)
@download_options
def fetch(
    target: str,
    sha256: str | None,
    hash: str | None,
    extract: bool,
    pin: bool,
    downloads: dict[str, Any],
    **transfer: Any,
) -> None:
    """Download and verify a URL or a recipe's files, and print their local paths.

    \b
    Example:
      dataprep fetch fashion_mnist
      dataprep fetch https://example.org/photos.zip --sha256 9f86d0... --extract
      dataprep fetch my_recipe.yaml --pin
    """
    from dataprep import download

    hash = _declared_hash(sha256, hash)
    suffix = os.path.splitext(target)[1].lower()
    local_file = suffix not in _RECIPE_SUFFIXES and (hash or (suffix and os.path.isfile(target)))
    if download.is_url(target) or local_file:
        if pin:
            raise click.UsageError("--pin needs a recipe to write into, not a URL or a data file.")
        click.echo(download.fetch(target, hash, extract, **downloads, **transfer))
    elif hash:
        raise click.UsageError("--sha256 and --hash go with a URL. A recipe holds its own hashes.")
    else:
        _fetch_recipe(target, extract, pin, downloads | transfer)


def _declared_hash(sha256: str | None, hash: str | None) -> str | None:
    from dataprep.download.hashes import normalise
    from dataprep.errors import DataprepError

    if sha256 is not None and hash is not None:
        raise click.UsageError("Give --sha256 or --hash, not both.")
    text = hash if sha256 is None else f"sha256:{sha256.lower().removeprefix('sha256:')}"
    try:
        return None if text is None else normalise(text)
    except DataprepError as error:
        raise click.UsageError(str(error)) from error


def _fetch_recipe(target: str, extract: bool, pin: bool, options: dict[str, Any]) -> None:
    from dataprep.archives.extraction import is_packed
    from dataprep.download import Settings, fetch_all
    from dataprep.download.unpacked import unpacked
    from dataprep.progress import note
    from dataprep.recipe import load_recipe
    from dataprep.recipe.pin import fetch_and_pin

    recipe, settings = load_recipe(target), Settings.resolve(**options)
    files = fetch_and_pin(recipe, settings) if pin else fetch_all(recipe.remotes(), settings)
    if not files:
        note(f"{target} has nothing to download")
    for file in files:
        click.echo(unpacked(file, settings) if extract and is_packed(file.path) else file.path)
