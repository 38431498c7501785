"""`dataprep init`."""

from typing import Any

import click

from dataprep.cli.download_options import download_options


@click.command()
@click.argument("place", metavar="PATH|URL")
@click.option("--target", metavar="NAME", help="The column of a table that is the label.")
@click.option("--config", metavar="NAME", help="A Hugging Face config, or a Croissant record set.")
@download_options
def init(place: str, target: str | None, config: str | None, downloads: dict[str, Any]) -> None:
    """Look at a folder, archive or file, and print a draft recipe for it.

    A public dataset is named as hf://datasets/OWNER/NAME[@REVISION], doi:DOI or openml:ID, or by
    its Croissant document.

    Save the draft in the working folder, since its paths are relative to that.

    \b
    Example:
      dataprep init photos > photos.yaml
      dataprep to-h5 photos.yaml
      dataprep init houses.csv --target price > houses.yaml
      dataprep init hf://datasets/nyu-mll/glue --config sst2 > sst2.yaml
    """
    from dataprep.download import Settings
    from dataprep.draft import draft
    from dataprep.draft.hubs import draft_from, hub_for

    settings = Settings.resolve(**downloads)
    if hub := hub_for(place, settings):
        click.echo(draft_from(hub, place, config, target, settings))
    elif config is not None:
        raise click.UsageError("--config is for Hugging Face repositories and Croissant documents.")
    else:
        click.echo(draft(place, settings, target))
