import click

from dataprep.cli.dataset import dataset_path
from dataprep.errors import printable


@click.command()
@click.argument("dataset", metavar="FILE|RECIPE", type=click.Path())
@click.option("--split", metavar="NAME", help="Only this split.")
@click.option(
    "-n", "--rows", metavar="N", type=click.IntRange(0), default=5, help="Rows a split. Default: 5."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every value in full.")
def head(dataset: str, split: str | None, rows: int, as_json: bool) -> None:
    """Show the first rows of each split, with column and class names.

    Any Fuel file will do; a recipe stands for its output.

    \b
    Example:
      dataprep head digits.hdf5 --split train -n 3
    """
    import json
    from itertools import zip_longest

    from dataprep.cli.terminal import align
    from dataprep.report import head as report

    found = report.head(dataset_path(dataset), split, rows)
    if as_json:
        click.echo(json.dumps(found.to_dict()))
        return
    paragraphs = []
    for name, count in found.rows.items():
        columns = found.grid(name)
        lines = list(zip_longest(*columns, fillvalue=""))
        title = f"{printable(name)}: {min(rows, count):,} of {count:,} rows"
        paragraphs.append([title, *(align(lines, [False] * len(columns)) if lines else ())])
    click.echo("\n\n".join("\n".join(lines) for lines in paragraphs))
