"""`dataprep init`."""

import sys
from typing import Any

import click

from dataprep.cli.download_options import download_options
from dataprep.errors import printable


@click.command()
@click.argument("place", metavar="PATH|URL")
@click.option("--target", metavar="NAME", help="The column of a table that is the label.")
@click.option("--config", metavar="NAME", help="A Hugging Face config, or a Croissant record set.")
@click.option(
    "--pick",
    "picks",
    metavar="CHOICE=OPTION",
    multiple=True,
    help="Settle a choice that `init` would ask about or leave in the draft. May be repeated.",
)
@download_options
def init(
    place: str,
    target: str | None,
    config: str | None,
    picks: tuple[str, ...],
    downloads: dict[str, Any],
) -> None:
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
    from dataprep.draft.choices import Choices
    from dataprep.draft.hubs import draft_from, hub_for

    if not all("=" in pick for pick in picks):
        raise click.UsageError("write --pick CHOICE=OPTION, as in --pick splits=random")
    picked = {topic: option for topic, _, option in (pick.partition("=") for pick in picks)}
    choices = Choices(picked, _ask if sys.stdin.isatty() and sys.stderr.isatty() else None)
    settings = Settings.resolve(**downloads)
    if hub := hub_for(place, settings):
        click.echo(draft_from(hub, place, config, target, settings, choices))
    elif config is not None:
        raise click.UsageError("--config is for Hugging Face repositories and Croissant documents.")
    else:
        click.echo(draft(place, settings, target, choices))


def _ask(question: str, options: list[str]) -> str:
    """On stderr, since the draft is usually sent to a file."""
    lines = (f"  {number}. {printable(option)}" for number, option in enumerate(options, 1))
    click.echo("\n".join([question, *lines]), err=True)
    answer: str = click.prompt("Number or answer", err=True).strip()
    return {str(number): option for number, option in enumerate(options, 1)}.get(answer, answer)
