"""A resumed build keeps what was made of the right inputs, and nothing else."""

import multiprocessing
import os
import signal
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import dataprep
from dataprep.output.staging import staging
from dataprep.store import shard_writer
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, contents, picture, recipe

BUILD = "to-h5 x=x.npy -o x.hdf5 --shard-rows 10"


def overwrite(values):
    with open("x.npy", "r+b") as file:
        np.save(file, values)


def build_while_editing(by):
    """The input is edited once shard 2 is written, and the build is stopped at shard 12."""
    write_shard = shard_writer.write_shard

    def write(path, *arguments):
        if path.name.endswith("-00003.hdf5"):
            overwrite(-np.arange(200))
        if path.name.endswith("-00012.hdf5"):
            os.kill(os.getpid(), by)
        write_shard(path, *arguments)

    shard_writer.write_shard = write
    run(BUILD, status=1)


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGTERM])
def test_no_shard_of_an_input_that_was_edited_and_restored_is_kept(by):
    arrays(x=np.arange(200))
    process = multiprocessing.get_context("fork").Process(target=build_while_editing, args=(by,))
    process.start()
    process.join()
    assert not Path("x.hdf5").exists()
    overwrite(np.arange(200))
    assert "of 20 shards from an earlier run" in run(BUILD).stderr
    assert contents("x.hdf5")["all"]["x"].tolist() == list(range(200))
    assert len(os.listdir("x.shards")) == 20


def test_an_interrupted_build_keeps_every_finished_shard_even_if_the_input_is_touched(monkeypatch):
    arrays(x=np.arange(200))
    write_shard = shard_writer.write_shard

    def write(path, *arguments):
        if path.name.endswith("-00012.hdf5"):
            raise KeyboardInterrupt
        write_shard(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shard_writer, "write_shard", write)
        dataprep.to_h5({"sources": {"x": {"from": "x.npy"}}, "name": "x"}, "x.hdf5", shard_rows=10)
    assert len(os.listdir("x.shards")) == 12
    kept = {path: path.stat().st_ino for path in Path("x.shards").iterdir()}
    os.utime("x.npy", (time.time() + 5,) * 2)
    dataprep.to_h5({"sources": {"x": {"from": "x.npy"}}, "name": "x"}, "x.hdf5", shard_rows=10)
    assert all(path.stat().st_ino == inode for path, inode in kept.items())


def test_checking_many_inputs_takes_a_small_share_of_the_build(monkeypatch):
    seconds = {"writing": 0, "checking": 0}
    monkeypatch.setattr("dataprep.output.staging.monotonic", lambda: sum(seconds.values()))

    def check_inputs():
        seconds["checking"] += 5

    with staging(shard_writer.ShardFolder(Path("x.hdf5")), check_inputs) as staged:
        for _ in range(1000):
            seconds["writing"] += 1
            staged.publish_if_due()
    assert 25 < seconds["checking"] < 100


def test_a_resumed_append_keeps_no_shard_of_an_input_that_was_edited_and_restored(monkeypatch):
    arrays(x=np.arange(200))
    dataprep.save({"x": np.arange(200)}, "x.hdf5", shard_rows=200)
    write_shard = shard_writer.write_shard

    def write(*arguments):
        overwrite(-np.arange(200))
        write_shard(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(shard_writer, "write_shard", write)
        assert "changed" in error_of("append x.hdf5 x=x.npy --split all --force")
    overwrite(np.arange(200))
    run("append x.hdf5 x=x.npy --split all --force")
    assert contents("x.hdf5")["all"]["x"].tolist() == list(range(200)) * 2


def test_no_spill_of_an_image_that_was_edited_and_restored_is_kept(monkeypatch):
    for number in range(4):
        picture(f"p/{number}.png", number)
    text = "sources: {x: {from: p/*}}\non_error: skip"
    spills = shard_writer.ShardFolder.spills

    def edit_after_hashing(*arguments):
        picture("p/3.png", 99)
        return spills(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shard_writer.ShardFolder, "spills", edit_after_hashing)
        patch.setattr(
            "dataprep.output.destination.Destination.write", Mock(side_effect=KeyboardInterrupt)
        )
        dataprep.to_h5(recipe(text), "out.hdf5", shard_rows=2)
    picture("p/3.png", 3)
    assert build(text, "--shard-rows 2")["all"]["x"][:, 0, 0, 0].tolist() == [0, 1, 2, 3]
