"""The command line: run jobs, keep their results, and write the page."""

import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import page, results
from benchmarks.harness import QUICK_SECONDS, ROOT, Baseline, Bench, Measures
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
@click.option(
    "--quick",
    is_flag=True,
    help=f"Start no further round of a comparison that has taken {QUICK_SECONDS} s.",
)
@click.option("--baseline", metavar="COMMIT", help="Also time this commit of dataprep, in turn.")
@click.option("--page-only", is_flag=True, help="Write the page from the results that are kept.")
def main(
    names: tuple[str, ...],
    scale: float,
    folder: Path,
    quick: bool,
    baseline: str | None,
    page_only: bool,
) -> None:
    """Measure the JOBs, or all of them, and update docs/performance.md."""
    folder.mkdir(parents=True, exist_ok=True)
    failed = []
    with TemporaryDirectory(prefix="bench-", dir=folder) as place, ExitStack() as stack:
        if scale == 1:
            stack.callback(page.write)  # Even if the run is interrupted.
        installed = Baseline.install(baseline, Path(place)) if baseline else None
        for name in () if page_only else names or JOBS:
            try:
                measures = _measure(name, Path(place), scale, quick, installed)
            except Exception:  # The jobs that follow are still worth their hour.
                traceback.print_exc()
                failed.append(name)
                continue
            if scale == 1:
                results.keep(name, measures, folder, quick)
    if failed:
        raise click.ClickException(f"these jobs failed, and were not kept: {' '.join(failed)}")


def _measure(
    name: str, folder: Path, scale: float, quick: bool, baseline: Baseline | None
) -> Measures:
    job, start = JOBS[name], time.monotonic()
    click.secho(f"{name}: {job.title}", bold=True)
    with TemporaryDirectory(prefix="job-", dir=folder) as work:
        bench = Bench(Path(work), scale, quick, baseline, job.our_sides)
        job.run(bench)
    click.echo(page.tables([(job, bench.measures)], with_targets=True))
    click.echo(f"The outputs agree. {name} took {time.monotonic() - start:.0f} s.\n")
    return bench.measures


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
