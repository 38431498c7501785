import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.support.commands import DATAPREP, error_of, run
from tests.support.recipes import arrays, tree
from tests.support.requirements import need_module
from tests.support.servers.programs import free_ports

BUILD = "to-h5 x=x.npy --shard-rows 20 --compression gzip"


@pytest.fixture(autouse=True)
def rows(isolated):
    arrays(x=np.random.default_rng(0).integers(0, 9, (2000, 2000), np.uint8))


@pytest.fixture
def cluster():
    """A real scheduler's address, and its two workers."""
    need_module("distributed")
    from distributed import Client

    port, web = free_ports(2)
    address, quiet = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --no-dashboard"
    commands = [
        f"scheduler {quiet} --port {port} --dashboard-address 127.0.0.1:{web}",
        *[f"worker {address} {quiet} --dashboard-address 127.0.0.1:0 --no-nanny --nthreads 1"] * 2,
    ]
    with ExitStack() as stack:
        processes = []
        for command in commands:
            words = [sys.executable, "-m", "dask", *command.split()]
            processes.append(stack.enter_context(subprocess.Popen(words, cwd="/")))
            stack.callback(processes[-1].kill)
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]


def started(flags):
    """A build that has finished some shards, and has more to do."""
    build = subprocess.Popen([*DATAPREP, *f"{BUILD} -o b/d.hdf5 {flags}".split()])
    while len(list(Path("b").glob("d.shards/*.hdf5"))) < 5:
        assert build.poll() is None
        time.sleep(0.005)
    return build


def test_a_cluster_gives_the_same_bytes_though_a_worker_dies(cluster):
    address, workers = cluster
    build = started(f"--scheduler {address}")
    workers[0].kill()
    assert not Path("b/d.hdf5").exists()
    assert build.wait() == 0
    run(f"{BUILD} -o a/d.hdf5")
    assert tree("a") == tree("b")


def test_local_workers_die_with_the_build_and_it_resumes():
    build = started("--jobs 2")
    children = psutil.Process(build.pid).children(recursive=True)
    build.kill()
    build.wait()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert children
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert "keeping" in run(f"{BUILD} -o b/d.hdf5").stderr
    run(f"{BUILD} -o a/d.hdf5")
    assert tree("a") == tree("b")


def test_a_cluster_needs_shards():
    assert "--shard-rows" in error_of("to-h5 x=x.npy -o d.hdf5 --scheduler tcp://127.0.0.1:1")
