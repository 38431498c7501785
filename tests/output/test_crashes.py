"""Whatever stops a run, the dataset is the old one or the new one, whole.

KILLS=200 runs the long version.
"""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import DATAPREP, run
from tests.support.recipes import arrays, contents, lists, tree
from tests.support.victim import suffer

KILLS = int(os.environ.get("KILLS", 40))
BUILD = "to-h5 x={}.npy -o data/d.hdf5 --split train=:30 --split test=30:"
OLD, NEW = BUILD.format("old"), BUILD.format("new")
JOBS = {
    "build": (None, f"{NEW} --shard-rows 10"),
    "rebuild": (f"{OLD} --shard-rows 10", f"{NEW} --shard-rows 10"),
    "rebuild one file": (OLD, f"{NEW} --compression gzip"),
    "merge": (f"{OLD} --shard-rows 10", NEW),
    "append": (f"{OLD} --shard-rows 10", "append data/d.hdf5 x=new.npy --split train"),
}


class Job:
    def __init__(self, setup, command):
        self.command = command
        old, new = np.random.default_rng(0).integers(0, 255, (2, 40, 500), np.uint8)
        arrays(old=old, new=new)
        os.mkdir("data")
        if setup:
            run(setup)
        shutil.copytree("data", "start")
        self.old = self.rows()
        run(command)  # The first run also writes to the cache, so it passes more points.
        self.restore()
        status, self.points = suffer(command)
        assert status == 0
        self.new, self.files = self.rows(), tree("data")
        assert self.new != self.old

    def rows(self):
        if not Path("data/d.hdf5").exists():
            return None
        run("verify data/d.hdf5")
        return lists(contents("data/d.hdf5"))

    def restore(self):
        shutil.rmtree("data")
        shutil.copytree("start", "data")

    def survive(self, **disaster):
        """Return the exit status."""
        self.restore()
        status, _ = suffer(self.command, **disaster)
        rows = self.rows()
        assert rows == self.new or (rows == self.old and status != 0), disaster
        finished = {path: path.stat().st_ino for path in Path("data").glob("*.shards/*.hdf5")}
        run(self.command)
        assert tree("data") == self.files, disaster
        assert all(p.stat().st_ino == inode for p, inode in finished.items() if p.exists())
        return status


@pytest.fixture(params=JOBS)
def job(request):
    return Job(*JOBS[request.param])


def test_kills(job):
    points = random.Random(job.command).sample(range(1, job.points), KILLS // len(JOBS))
    assert {job.survive(point=point) for point in points} == {-signal.SIGKILL}


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_interrupts(job, by):
    assert job.survive(point=job.points // 2, by=by) == 1


def test_files_that_cannot_grow(job):
    largest = max(map(len, job.files.values()))
    sizes = random.Random(job.command).sample(range(largest), max(KILLS // 10, 1))
    assert {job.survive(file_bytes=size) for size in sizes} == {1}


@pytest.mark.parametrize("flags", ["", "--compression gzip", "--compression gzip --shard-rows 99"])
def test_a_full_disk(flags):
    os.mkdir("small")
    if subprocess.run("mount -t tmpfs -o size=1m tmpfs small", shell=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        arrays(old=[1], new=np.random.default_rng(0).integers(0, 255, (3000, 1000), np.uint8))
        run("to-h5 x=old.npy -o small/d.hdf5")
        command = [*DATAPREP, "to-h5", "x=new.npy", "-o", "small/d.hdf5", *flags.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 1
        (message,) = result.stderr.splitlines()
        assert "space" in message
        assert contents("small/d.hdf5")["all"]["x"].tolist() == [1]
        run("to-h5 x=old.npy -o small/d.hdf5")
        assert os.listdir("small") == ["d.hdf5"]
    finally:
        subprocess.run(["umount", "-l", "small"], check=True)
