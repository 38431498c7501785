"""`dataprep init`."""

from typing import Any

import click

from dataprep.cli.download_options import download_options


@click.command()
@click.argument("place", metavar="PATH|URL")
@click.option("--target", metavar="NAME", help="The column of a table that is the label.")
@download_options
def init(place: str, target: str | None, downloads: dict[str, Any]) -> None:
    """Look at a folder, archive or file, and print a draft recipe for it.

    Save the draft in the working folder, since its paths are relative to that.

    \b
    Example:
      dataprep init photos > photos.yaml
      dataprep to-h5 photos.yaml
      dataprep init houses.csv --target price > houses.yaml
    """
    from dataprep.download import Settings
    from dataprep.draft import draft

    click.echo(draft(place, Settings.resolve(**downloads), target))
