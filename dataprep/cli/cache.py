"""`dataprep cache`."""

import time
from pathlib import Path

import click

from dataprep.cli.download_options import cache_option


def _root(cache: str | None) -> Path:
    from dataprep.download import Settings

    return Settings.resolve(cache).cache


@click.group()
def cache() -> None:
    """Look at the download cache, or make room in it.

    \b
    Example:
      dataprep cache ls
      dataprep cache prune --older-than 90
    """


@cache.command()
@cache_option
def path(cache: str | None) -> None:
    """Print the cache's folder.

    \b
    Example:
      du -sh "$(dataprep cache path)"
    """
    click.echo(_root(cache))


@cache.command()
@cache_option
def ls(cache: str | None) -> None:
    """List what is cached: its size, last use, kind, path and origin.

    \b
    Example:
      dataprep cache ls
    """
    from dataprep.download.pruning import items
    from dataprep.files import human_size
    from dataprep.progress import note

    cached = items(_root(cache))
    for item in cached:
        day = time.strftime("%Y-%m-%d", time.localtime(item.used))
        line = f"{human_size(item.size):>9}  {day}  {item.kind:8}  {item.path}  {item.origin}"
        click.echo(line.rstrip())
    note(f"{human_size(sum(item.size for item in cached))} in {_root(cache)}")


@cache.command()
@click.option(
    "--older-than",
    type=click.FloatRange(0),
    metavar="DAYS",
    help="Also remove what has not been used for this long.",
)
@click.option("--all", "everything", is_flag=True, help="Remove all that can be fetched again.")
@click.option("--dry-run", is_flag=True, help="Only print what would go.")
@cache_option
def prune(older_than: float | None, everything: bool, dry_run: bool, cache: str | None) -> None:
    """Remove abandoned downloads and extractions, and print what went.

    Files that were put there by hand always stay.

    \b
    Example:
      dataprep cache prune --older-than 90 --dry-run
    """
    from dataprep.download import pruning
    from dataprep.files import human_size
    from dataprep.progress import note

    if everything and older_than is not None:
        raise click.UsageError("Give --all or --older-than, not both.")
    freed = 0
    for item in pruning.prune(_root(cache), 0 if everything else older_than, dry_run):
        click.echo(item.path)
        freed += item.size
    note(f"{'would free' if dry_run else 'freed'} {human_size(freed)}")
