import re
import shlex
from pathlib import Path

import click

from dataprep.cli.dataset import dataset_path, dataset_place
from dataprep.errors import DataprepError, listing, printable

_EXCLUDES = {
    "count": ("json", "stats", "near", "similarity", "group", "strict", "html", "diff"),
    "diff": ("stats", "near", "similarity", "group", "html", "batch-size"),
}
_NEED_BATCH_SIZE = ("count", "drop-last", "world-size")


@click.command()
@click.argument("dataset", metavar="FILE|RECIPE", type=click.Path())
@click.option("--split", metavar="NAME", help="Only this split.")
@click.option("--batch-size", metavar="N", type=click.IntRange(1), help="Count chunks of N rows.")
@click.option("--drop-last", is_flag=True, help="Do not count a short last chunk.")
@click.option("--world-size", metavar="N", type=click.IntRange(1), help="Count for one of N ranks.")
@click.option("--count", is_flag=True, help="Print only the number of chunks.")
@click.option("--json", is_flag=True, help="Print JSON.")
@click.option("--stats", is_flag=True, help="Read every row: statistics, class balance and leaks.")
@click.option("--near", is_flag=True, help="As --stats, and also find edited copies of examples.")
@click.option(
    "--similarity",
    metavar="X",
    type=click.FloatRange(0, 1, min_open=True),
    help="As --near, counting examples that are at least this similar as copies.",
)
@click.option(
    "--group",
    metavar="SOURCE",
    multiple=True,
    help="As --stats, and report values of this source, such as patients, that are in two splits.",
)
@click.option("--strict", is_flag=True, help="Exit with status 1 on a finding or a difference.")
@click.option(
    "--accept",
    metavar="TEXT",
    multiple=True,
    help="Let --strict pass the findings that start with this text. * stands for any text.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the statistics as a page with pictures.",
)
@click.option("--diff", metavar="OTHER", type=click.Path(), help="Say how another dataset differs.")
def inspect(
    dataset: str,
    split: str | None,
    batch_size: int | None,
    drop_last: bool,
    world_size: int | None,
    count: bool,
    json: bool,
    stats: bool,
    near: bool,
    similarity: float | None,
    group: tuple[str, ...],
    strict: bool,
    accept: tuple[str, ...],
    html: Path | None,
    diff: str | None,
) -> None:
    """Show a dataset's sources and splits, count its chunks, and look for leaks.

    A chunk is a minibatch. Any Fuel file will do; a recipe stands for its output.

    \b
    Example:
      dataprep inspect digits.hdf5 --batch-size 128
      dataprep inspect digits.hdf5 --split train --batch-size 128 --count
      dataprep inspect digits.hdf5 --stats --html digits.html
      dataprep inspect digits.hdf5 --near --html digits.html
    """
    _check_usage(click.get_current_context())
    if diff:
        paths = dataset_path(dataset), dataset_path(diff)
        return _show_differences(*paths, split, json, strict, accept)
    path = dataset_place(dataset)
    if html:
        _check_page(html, Path(path))
    from dataprep import report

    result = report.inspect(
        path,
        split=split,
        batch_size=batch_size,
        drop_last=drop_last,
        world_size=world_size or 1,
        stats=stats or strict or html is not None,
        near=similarity or near,
        group=group,
    )
    if html:
        from dataprep.report.page import write_page

        write_page(result, html)
    if count:
        if len(result.splits) != 1:
            names = printable(listing(result.splits))
            raise click.UsageError(f"--count needs --split. Choose from: {names}.")
        click.echo(next(iter(result.splits.values())).chunks)
    elif json:
        _show_json(result.to_dict())
    else:
        from dataprep.cli.terminal import render

        click.echo(render(result))
    if strict and (findings := _unaccepted(result.findings, accept)):
        without_samples = re.sub(r"\): .*", ")", findings[0])
        raise DataprepError(
            f"{path} fails --strict: {listing(findings, most=1)}\n"
            f"If that is as it should be, add: --accept {shlex.quote(without_samples)}"
        )
    return None


def _unaccepted(findings: list[str], accept: tuple[str, ...]) -> list[str]:
    patterns = [".*".join(map(re.escape, text.split("*"))) for text in accept if text]
    return [each for each in findings if not any(re.match(p, each) for p in patterns)]


def _check_usage(context: click.Context) -> None:
    given = {name.replace("_", "-") for name, value in context.params.items() if value}
    for option, others in _EXCLUDES.items():
        if option in given and (clashes := [other for other in others if other in given]):
            raise click.UsageError(f"--{option} and --{clashes[0]} cannot be used together.")
    if "accept" in given and "strict" not in given:
        raise click.UsageError("--accept needs --strict.")
    for option in _NEED_BATCH_SIZE:
        if option in given and "batch-size" not in given:
            raise click.UsageError(f"--{option} needs --batch-size.")


def _check_page(page: Path, dataset: Path) -> None:
    """Check the page's path first, since reading the dataset may take long."""
    from dataprep.output.naming import refuse_url

    refuse_url(page)
    if not page.parent.is_dir():
        raise DataprepError(f"cannot write {page}: there is no folder {page.parent}")
    taken = page.exists() and page.suffix.lower() not in (".html", ".htm")
    if taken or page.suffix in (".h5", ".hdf5") or page.resolve() == dataset.resolve():
        raise DataprepError(f"{page} is not a page's name. Give --html one such as report.html.")


def _show_differences(
    path: Path, other: Path, split: str | None, json: bool, strict: bool, accept: tuple[str, ...]
) -> None:
    from dataprep.report.diff import differences

    sentences, rows = differences(path, other, split)
    if json:
        _show_json({"differences": sentences, "rows": rows._asdict()})
    else:
        verdict = "differ:" if sentences else "hold the same data"
        for line in [f"{path} and {other} {verdict}", *(f"  {line}" for line in sentences)]:
            click.echo(printable(line))
    if strict and _unaccepted(sentences, (*accept, "made with ")):  # Library versions do not count.
        raise DataprepError(f"{path} fails --strict: it differs from {other}")


def _show_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2))
