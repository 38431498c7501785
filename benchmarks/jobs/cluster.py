"""How much of a build stays on the machine that starts it, with a Dask cluster on loopback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from benchmarks import data
from benchmarks.agreement import same_files
from benchmarks.harness import MB, Bench, to_h5
from benchmarks.jobs.tables import MIXED_SOURCES, mixed_csv
from benchmarks.jobs.text import SEPARATOR, SIZE, text_corpus
from benchmarks.targets import START_UP, Share, job

_SHARDS = 16
_TARGET = 0.08
_SPLITS = {"fractions": {"train": 0.8, "test": 0.2}}
_RESIZED = [{"resize": {"shorter": 72}}, {"crop": [64, 64]}]
_PHOTOGRAPHS: dict[str, tuple[list[Any], dict[str, Any]]] = {
    "photographs, resized": (_RESIZED, {}),
    "with standardise": ([*_RESIZED, "standardise"], {}),
    "with standardise and dedupe": (
        [*_RESIZED, "standardise"],
        {"dedupe": {"by": "image", "near": True}},
    ),
}
_TEXT, _TABLE = "tokenise and pack", "a mixed table"


@contextmanager
def _cluster(folder: Path) -> Iterator[tuple[str, Callable[[], float]]]:
    """Its address, and a clock of its workers' processor time."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(folder),
    )
    with cluster, Client(cluster, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        yield client.scheduler.address, lambda: sum(sum(w.cpu_times()[:2]) for w in workers)


def _recipes(bench: Bench) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Each side's recipe, and about how many rows it gives."""
    data.photographs(bench, count := max(bench.scaled(10_000), 20))
    for side, (steps, more) in _PHOTOGRAPHS.items():
        sources = {"image": {"steps": steps}, "label": {"select": "folder", "classes": "auto"}}
        yield side, {"from": "photos/*/*.jpg", "sources": sources, "splits": _SPLITS, **more}, count
    corpus, tokenizer = text_corpus(bench, size := bench.scaled(200 * MB), 500)
    steps = [{"tokenise": tokenizer.name}, {"pack": {"size": SIZE, "separator": SEPARATOR}}]
    sources = {"x": {"select": "text", "steps": steps}}
    yield _TEXT, {"from": corpus.name, "sources": sources}, size // 3000
    table = mixed_csv(bench.folder / "mixed.csv", count := bench.scaled(2_000_000))
    yield _TABLE, {"from": table.name, "sources": MIXED_SOURCES, "splits": _SPLITS}, count


@job("Builds on a Dask cluster", *(Share(side, _TARGET) for side in [*_PHOTOGRAPHS, _TEXT, _TABLE]))
def cluster(bench: Bench) -> None:
    """Start-up is the same recipe on next to no data, in two shards."""
    (folder := bench.folder / START_UP).mkdir()
    pairs = zip(_recipes(Bench(folder, 0.001)), _recipes(bench), strict=True)
    with _cluster(bench.folder) as (address, workers_clock):

        def build(side: str, recipe: Path, shard_rows: int) -> None:
            command = to_h5(recipe, "--shard-rows", max(shard_rows, 1), "--scheduler", address)
            before = workers_clock()
            measure = bench.run(side, command)
            bench.measures[side] = [replace(measure, workers_cpu=workers_clock() - before)]

        for (side, _, few_rows), (_, content, rows) in pairs:
            small = data.recipe(folder / "recipe.yaml", content)
            for _ in range(2):  # The first round has the workers import what they need.
                build(f"{side}, {START_UP}", small, few_rows // 2)
            build(side, recipe := data.recipe(bench.folder / small.name, content), rows // _SHARDS)
            bench.run("alone", to_h5(recipe))
            same_files(bench.output(side), bench.output("alone"), content["sources"])
