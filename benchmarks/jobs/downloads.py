"""Verified downloads from nginx on loopback."""

import filecmp
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import GB, MB, Bench, script
from benchmarks.targets import OURS, Growth, Memory, Speed, job
from tests.support.servers.programs import running_nginx


@job(
    "Download 1 GB",
    Speed("pooch", times=6),
    Speed("aria2"),
    Memory(100),
    Growth("0.1 to 1 GB", small="tenth"),
    limit="SHA-256",
)
def download(bench: Bench) -> None:
    file = _race(bench, GB, "", rounds=3)
    bench.race({"SHA-256": script("limit_hash", file)}, rounds=3)


@job(
    "Download 500 MB at 20 MB/s a connection",
    Speed("pooch", times=3),
    Speed("aria2"),
    Growth("50 to 500 MB", small="tenth"),
)
def download_throttled(bench: Bench) -> None:
    _race(bench, 500 * MB, f"limit_rate {20 * MB};", rounds=1)


def _race(bench: Bench, size: int, directives: str, rounds: int) -> Path:
    whole, tenth = bench.folder / "whole.bin", bench.folder / "tenth.bin"
    whole.write_bytes(np.random.default_rng(0).bytes(bench.scaled(size)))
    tenth.write_bytes(np.random.default_rng(1).bytes(bench.scaled(size // 10)))
    digest = data.sha256(whole)
    with running_nginx(bench.folder, directives) as site:
        url = f"{site.url}/{whole.name}"
        four_connections = [
            "--split=4",
            "--max-connection-per-server=4",
            "--file-allocation=falloc",
        ]
        sides = {
            OURS: ["dataprep", "fetch", url, "--sha256", digest],
            "pooch": script("download_pooch", url, digest),
            "aria2": ["aria2c", "--quiet", *four_connections, f"--checksum=sha-256={digest}", url],
            "tenth": ["dataprep", "fetch", f"{site.url}/tenth.bin", "--sha256", data.sha256(tenth)],
        }
        bench.race(sides, rounds)
    for side in (OURS, "pooch", "aria2"):
        (fetched,) = bench.output(side, "").rglob(whole.name)
        require(filecmp.cmp(fetched, whole, shallow=False), f"the bytes from {side}")
    return whole
