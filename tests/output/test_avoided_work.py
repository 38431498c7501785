"""Work that a command has no need to do."""

import os
import pty
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from dataprep.store import shard_writer
from tests.support.commands import run
from tests.support.recipes import build, lists, refusal


def test_append_opens_no_old_shard_to_commit(monkeypatch):
    dataprep.save(
        {"x": np.zeros((9, 700_000), np.uint8)}, "x.hdf5", {"a": (0, 8), "b": (8, 9)}, shard_rows=7
    )
    opened, stored = [], shard_writer.Stored
    monkeypatch.setattr(shard_writer, "Stored", lambda path: opened.append(path) or stored(path))
    dataprep.append("x.hdf5", {"x": np.ones((1, 700_000), np.uint8)}, "a")
    assert len(opened) == 1
    run("verify x.hdf5")
    assert dataprep.load("x.hdf5", "a")[:]["x"][:, 0].tolist() == [0] * 8 + [1]


def test_the_classes_are_stored_above_the_shards_alone():
    names = [f"class {number}" for number in range(5000)]
    dataprep.save({"y": np.arange(6)}, "y.hdf5", spec={"y": {"classes": names}}, shard_rows=2)
    for shard in Path("y.shards").iterdir():
        assert b"class 4999" not in shard.read_bytes()
    with h5py.File("y.hdf5") as file:
        assert file["y"].attrs["classes"].tolist() == names
    assert dataprep.load("y.hdf5").classes["y"] == tuple(names)


@pytest.mark.parametrize(
    ("name", "line", "header"),
    [("t.csv", "{},a\n", "x,y\n"), ("t.jsonl", '{{"x": {}, "y": "a"}}\n', "")],
)
def test_a_trial_stops_reading_unless_something_depends_on_the_rest(name, line, header):
    lines = [line.format(n) for n in range(1_000_000)]
    Path(name).write_text("".join([header, *lines, line.format(0.5), lines[0]]))
    text = (
        f"from: {name}\nsources: {{x: {{select: x, dtype: int32}}, y: {{select: y, classes: [a]}}}}"
    )
    assert "0.5" in refusal(text.replace("[a]", "auto"), "--limit 3")
    assert lists(build(text, "--limit 3")) == {"all": {"x": [0, 1, 2], "y": [0, 0, 0]}}


def test_one_job_computes_on_one_thread(monkeypatch):
    from dataprep.formats.csv import parser

    Path("t.csv").write_text("".join(["x,y\n", *(f"{n},1\n" for n in range(1_000_000))]))
    threads, thread_map = set(), parser.thread_map

    def watched(function, *arguments, **options):
        def seen(item):
            threads.add(threading.current_thread())
            return function(item)

        return thread_map(seen, *arguments, **options)

    monkeypatch.setattr(parser, "thread_map", watched)
    dataprep.to_h5({"sources": {"x": "t.csv"}}, "out.hdf5", jobs=1)
    assert threads == {threading.current_thread()}


def test_a_stage_with_nothing_to_count_shows_a_clock_on_a_terminal():
    """The stage lasts until its clock has been seen."""
    code = "from dataprep.progress import stage\nwith stage('thinking'): input()"
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=theirs, check=True)
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=theirs
    ) as child:
        os.close(theirs)
        shown = b""
        while b"thinking [00:" not in shown:
            shown += os.read(ours, 1000)
        child.communicate(b"\n")
    os.close(ours)
    assert child.returncode == 0
