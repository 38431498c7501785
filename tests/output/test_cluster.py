import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.support.commands import DATAPREP, error_of, run
from tests.support.recipes import arrays, contents, tree
from tests.support.requirements import need_module
from tests.support.servers.programs import running_dask

BUILD = "to-h5 x=x.npy --shard-rows 20 --compression gzip"


@pytest.fixture(autouse=True)
def rows(isolated):
    arrays(x=np.random.default_rng(0).integers(0, 9, (2000, 2000), np.uint8))


@pytest.fixture
def empty_cluster():
    need_module("distributed")
    with running_dask() as cluster:
        yield cluster


@pytest.fixture
def cluster(empty_cluster):
    """A real scheduler's address, and its two workers."""
    return empty_cluster.address, empty_cluster.add_workers(2)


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


def test_a_cluster_without_workers_is_waited_for_with_a_note(empty_cluster):
    command = f"to-h5 x=x.npy --shard-rows 1000 -o b/d.hdf5 --scheduler {empty_cluster.address}"
    with subprocess.Popen([*DATAPREP, *command.split()], stderr=subprocess.PIPE) as build:
        try:
            assert b"has no workers; waiting" in build.stderr.readline()
            empty_cluster.add_workers(1)
            assert build.wait() == 0
        finally:
            build.kill()
    assert np.array_equal(contents("b/d.hdf5")["all"]["x"], np.load("x.npy"))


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
