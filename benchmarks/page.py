"""The results as Markdown tables, written between two marks in docs/performance.md."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

from benchmarks import chart, results
from benchmarks.harness import AT, MB, QUICK_SECONDS, ROOT, Measures
from benchmarks.jobs import JOBS
from benchmarks.targets import OURS, SLACK, Growth, Job, Memory, Share, Size, Speed, memory, seconds

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/images/performance.svg"
START, END = "<!-- `make bench` writes from here -->\n", "<!-- to here -->\n"

Measured = list[tuple[Job, Measures]]
Row = list[str]


def write() -> None:
    kept = results.load()
    measured = [(job, results.measures(kept[name])) for name, job in JOBS.items() if name in kept]
    before, _, rest = PAGE.read_text().partition(START)
    _, _, after = rest.partition(END)
    PAGE.write_text(f"{before}{START}\n{_occasions(kept)}{tables(measured)}\n{END}{after}")
    chart.draw(measured, CHART)


def _occasions(kept: dict[str, Any]) -> str:
    """When and where most jobs were measured, and then which were measured at other times."""
    jobs = defaultdict(list)
    for name, result in kept.items():
        rounds = f", with no further round after {QUICK_SECONDS} s" if result.get("quick") else ""
        jobs[f"on {result['date']}, on {result['machine']}{rounds}"].append(f"`{name}`")
    usual, *others = sorted(jobs, key=lambda occasion: -len(jobs[occasion]))
    lines = [f"Measured {usual}.", *(f"{', '.join(jobs[other])}: {other}." for other in others)]
    return "".join(f"{line}\n" for line in lines)


def tables(measured: Measured, with_targets: bool = False) -> str:
    """Targets are for whoever runs a job. Readers of the page have use for the figures alone."""
    sections = [
        ("Speed", "dataprep|beside|peer|times as fast|target|result|limit", _speeds),
        ("Memory and size", "measure|found|target|result", _bounds),
        ("Ten times the data", "sizes|time|grows|result|memory|result", _growth),
        ("Clusters", "build|driver's share|64 workers gain at most|target|result", _shares),
        ("Beside an earlier commit", "dataprep|commit|then|times as fast", _baselines),
    ]
    text = ""
    for heading, columns, rows_of in sections:
        names = columns.split("|")
        shown = [with_targets or name not in ("target", "result") for name in names]
        header = ["job", *compress(names, shown)]
        rows: list[Row] = []
        for job, measures in measured:
            # Two targets for one figure give the same row when targets are not shown.
            distinct = dict.fromkeys(tuple(compress(row, shown)) for row in rows_of(job, measures))
            rows += _titled(job, distinct)
        table = [header, ["---"] * len(header), *rows]
        lines = [f"| {' | '.join(row)} |\n" for row in table]
        text += f"\n## {heading}\n\n{''.join(lines)}" if rows else ""
    return text


def _titled(job: Job, rows: Iterable[Iterable[str]]) -> Iterator[Row]:
    for place, row in enumerate(rows):
        yield ["" if place else job.title, *row]


def _speeds(job: Job, measures: Measures) -> Iterator[Row]:
    limit = f"{job.limit}: {_time(seconds(measures, job.limit))}" if job.limit else ""
    for speed in job.targets:
        if not isinstance(speed, Speed):
            continue
        ours, peer = (
            f"{_time(seconds(measures, side, speed.work))}, {_mb(memory(measures, side))}"
            for side in (speed.ours, speed.peer)
        )
        target = f"{speed.times:g}" if speed.times else ""
        if speed.within:
            target = f"{speed.least:.2f} (within {speed.within:g} times)"
        ratio, verdict = speed.ratio_text(measures), _verdict(speed.met(measures))
        yield [_of(speed.ours, ours), speed.label, peer, ratio, target, verdict, limit]
        limit = ""


def _bounds(job: Job, measures: Measures) -> Iterator[Row]:
    for target in job.targets:
        if isinstance(target, Memory):
            found, most = target.found(measures), target.most(measures)
            what = "memory of a process" if target.each_process else "memory"
            whose = f" ({target.under})" if isinstance(target.under, str) else ""
            bound = f"under {_mb(most)}{whose}"
            yield [_of(target.ours, what), _mb(found), bound, _verdict(found < most)]
        elif isinstance(target, Size):
            ours, peer = (measures[side][0].written for side in (OURS, target.peer))
            size = f"{_mb(ours)}, {ours / peer:.3f} times"
            bound = f"{target.within:g} times {_mb(peer)} ({target.peer})"
            yield ["file size", size, bound, _verdict(ours <= peer * target.within)]


def _growth(job: Job, measures: Measures) -> Iterator[Row]:
    for growth in job.targets:
        if isinstance(growth, Growth):
            short, long = (seconds(measures, side) for side in (growth.small, growth.large))
            low, high = (memory(measures, side) for side in (growth.small, growth.large))
            yield [
                growth.sizes,
                f"{_time(short)} to {_time(long)}",
                f"{long / short:.1f} times",
                _verdict(long <= short * 10 * SLACK),
                f"{_mb(low)} to {_mb(high)}",
                _verdict(high <= low * SLACK),
            ]


def _shares(job: Job, measures: Measures) -> Iterator[Row]:
    for share in job.targets:
        if isinstance(share, Share):
            found, gain = share.found(measures), f"{share.most_gained(measures, 64):.1f} times"
            target = f"under {share.under:.0%}"
            yield [share.side, f"{found:.0%}", gain, target, _verdict(found < share.under)]


def _baselines(job: Job, measures: Measures) -> Iterator[Row]:
    for earlier in measures:
        side, _, commit = earlier.partition(AT)
        if commit:
            work = measures[side][0].work_seconds is not None
            now, then = (
                f"{_time(seconds(measures, each, work))}, {_mb(memory(measures, each))}"
                for each in (side, earlier)
            )
            ratio = Speed(earlier, ours=side, work=work).ratio_text(measures)
            yield [_of(side, now), commit, then, ratio]


def _of(side: str, text: str) -> str:
    return text if side == OURS else f"{side}: {text}"


def _time(value: float) -> str:
    if value < 0.01:
        return f"{value * 1000:.2g} ms"
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.3g} s"


def _mb(size: float) -> str:
    return f"{size / MB:,.0f} MB"


def _verdict(met: bool | None) -> str:
    return {True: "met", False: "**missed**", None: ""}[met]
