import click

from dataprep.cli.dataset import dataset_place
from dataprep.errors import printable


@click.command()
@click.argument("dataset", metavar="FILE|RECIPE", type=click.Path())
def verify(dataset: str) -> None:
    """Check that a dataset is intact, and print a digest of its content.

    Reads every row. Damage is located by source and row range, and exits with status 1.

    \b
    Example:
      dataprep verify digits.hdf5
    """
    from dataprep import report

    path = dataset_place(dataset)
    result = report.verify(path)
    click.echo(f"{printable(str(path))}: {'no damage result' if result.unchecked else 'ok'}")
    for title, parts in (("checked", result.checked), ("could not check", result.unchecked)):
        for part in parts:
            click.echo(f"{title} {part}")
    click.echo(f"content digest: {result.digest}")
