import re

import click

from dataprep.cli.dataset import dataset_place
from dataprep.errors import printable


def _count_or_rows(context: click.Context, option: click.Parameter, text: str) -> int | list[int]:
    if not re.fullmatch(r"\s*\d{1,18}\s*(,\s*\d{1,18}\s*)*(,\s*)?", text):
        raise click.BadParameter(f"give a count, such as 5, or rows, such as 11,40, not {text!r}")
    return [*map(int, re.findall(r"\d+", text))] if "," in text else int(text)


@click.command()
@click.argument("dataset", metavar="FILE|RECIPE", type=click.Path())
@click.option("--split", metavar="NAME", help="Only this split.")
@click.option(
    "-n",
    "--rows",
    metavar="N|ROW,ROW",
    default="5",
    callback=_count_or_rows,
    help="How many rows a split (default: 5). With a comma, as in `11,40` or `11,`, those rows "
    "with their origins.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every value in full.")
def head(dataset: str, split: str | None, rows: int | list[int], as_json: bool) -> None:
    """Show the first rows of each split, or chosen ones, with column and class names.

    Any Fuel file will do; a recipe stands for its output.

    \b
    Example:
      dataprep head digits.hdf5 --split train -n 3
      dataprep head digits.hdf5 --split test --rows 11,40
    """
    import json
    from itertools import zip_longest

    from dataprep.cli.terminal import align
    from dataprep.report import head as report
    from dataprep.report.tokens import marked

    preview = report.head(dataset_place(dataset), split, rows)
    if as_json:
        click.echo(json.dumps(preview.to_dict()))
        return
    paragraphs = []
    for name, count in preview.rows.items():
        columns = preview.grid(name)
        lines = list(zip_longest(*columns, fillvalue=""))
        shown = min(rows, count) if isinstance(rows, int) else len(rows)
        title = f"{printable(name)}: {shown:,} of {count:,} rows"
        paragraphs.append([title, *(align(lines, [False] * len(columns)) if lines else ())])
        if texts := [printable(f"{row}: {marked(pieces)}") for row, pieces in preview.texts(name)]:
            paragraphs.append(texts)
    click.echo("\n\n".join("\n".join(lines) for lines in paragraphs))
