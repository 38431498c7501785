"""The command line: run jobs, keep their results, and write the page."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import page, results
from benchmarks.harness import ROOT, Bench
from benchmarks.jobs import JOBS


@click.command(epilog=f"Jobs: {', '.join(JOBS)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(JOBS)), metavar="[JOB]...")
@click.option(
    "--scale",
    type=click.FloatRange(0.001, 1),
    default=1,
    help="A trial: one round on this fraction of the data. Its results are not kept.",
)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=ROOT / "data",
    help="Where to make the data, and so which disk to measure.  [default: data]",
)
@click.option("--page-only", is_flag=True, help="Write the page from the results that are kept.")
def main(names: tuple[str, ...], scale: float, folder: Path, page_only: bool) -> None:
    """Measure the JOBs, or all of them, and update docs/performance.md."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in () if page_only else names or JOBS:
        click.secho(f"{name}: {JOBS[name].title}", bold=True)
        start = time.monotonic()
        with TemporaryDirectory(prefix="bench-", dir=folder) as work:
            bench = Bench(Path(work), scale)
            JOBS[name].run(bench)
        click.echo(page.tables([(JOBS[name], bench.measures)], with_targets=True))
        click.echo(f"The outputs agree. {name} took {time.monotonic() - start:.0f} s.\n")
        if scale == 1:
            results.keep(name, bench.measures, folder)
    if scale == 1:
        page.write()


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
