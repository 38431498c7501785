"""Advice on workers, disks and permissions, and on the runners of `dataprep.compat`."""

import itertools
import os
import shlex
import shutil
import signal
import subprocess
import threading
from contextlib import chdir
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError, compat
from dataprep.parallel import background_map
from tests.support.advice import Case, follow, grey, one, write
from tests.support.commands import DATAPREP, error_of, run
from tests.support.file_systems import refuse_locks
from tests.support.recipes import arrays, build, contents, lists, recipe, refusal
from tests.support.requirements import need_module
from tests.support.servers.programs import running_dask


def test_work_that_cannot_be_sent_to_a_process_runs_in_threads():
    lock = threading.Lock()

    def results(processes):
        return list(background_map(lambda n: n + lock.locked(), range(3), 1, 2, processes))

    with pytest.raises(DataprepError, match="Use threads instead"):
        results(processes=True)
    assert results(processes=False) == [0, 1, 2]


def test_a_full_disk_is_given_room(monkeypatch):
    arrays(x=np.arange(9999))
    usage = shutil.disk_usage(".")
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100))
        assert "Free some space" in refusal(one("from: x.npy"))
    assert lists(build(one("from: x.npy")), "x") == {"all": [*range(9999)]}


def test_a_forbidden_folder_is_left_out_of_the_path(monkeypatch):
    def scandir(path=".", scan=os.scandir):
        if "dog" in str(path):  # Permissions would not stop a test that runs as root.
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", scandir)
    files = {"p/cat/1.png": grey(1), "p/dog/2.png": grey(2)}
    follow(
        Case("write a path that leaves it out", files, one("from: p/<<*|cat>>/*.png"), [[[[1]]]])
    )


def test_external_values_are_read_from_their_own_folder(monkeypatch):
    Path("d").mkdir()
    with chdir("d"), h5py.File("t.h5", "w") as file:
        file.create_dataset("n", data=[4, 5], external=[("raw", 0, 16)])
    assert "Run dataprep in the folder where" in refusal(one("from: d/t.h5, select: n"))
    monkeypatch.chdir("d")
    assert lists(build(one("from: t.h5, select: n")), "x") == {"all": [4, 5]}


def test_a_runner_says_which_call_is_missing():
    runner = compat.PyfuncRunner({"n": compat.vdef("int64")}, 2, 1, False, lambda: {"n": 7})
    with pytest.raises(DataprepError, match=r"call start\(\) first"):
        runner.dequeue()
    runner.pause()
    with runner:
        with pytest.raises(DataprepError, match=r"call stop\(\) first"):
            runner.start()
        runner.stop()
        runner.start()
        for take in (runner.dequeue, partial(runner.get_batch, 2)):
            with pytest.raises(DataprepError, match=r"call resume\(\)"):
                take()
        runner.resume()
        assert runner.dequeue()["n"] == 7 and runner.get_batch(2)["n"].tolist() == [7, 7]


def test_an_enqueuer_is_stopped_before_it_starts_again():
    enqueuer = compat.GeneratorEnqueuer(itertools.repeat(7))
    enqueuer.start()
    with pytest.raises(DataprepError, match=r"call stop\(\) first"):
        enqueuer.start()
    enqueuer.stop()
    enqueuer.start()
    assert next(enqueuer.get()) == 7
    enqueuer.stop()


def test_a_cluster_is_given_shards():
    need_module("distributed")
    arrays(x=[1, 2, 3])
    with running_dask() as cluster:
        cluster.add_workers(1)
        flags = f"--scheduler {cluster.address}<<| --shard-rows 2>>"
        follow(Case("add --shard-rows N", {}, one("from: x.npy"), [1, 2, 3], flags))


def test_the_limit_on_open_files_is_raised():
    layout = h5py.VirtualLayout((40,), int)
    for number in range(40):
        with h5py.File(f"{number}.h5", "w") as part:
            layout[number] = h5py.VirtualSource(part.create_dataset("n", data=[number]))
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("n", layout)
    command = shlex.join([*DATAPREP, "to-h5", recipe(one("from: all.h5, select: n"))])
    said = subprocess.getoutput(f"ulimit -n 64; {command}")
    subprocess.run(f"{said.split('`')[1]}; {command}", shell=True, check=True)
    assert "cannot keep open at once" in said
    assert lists(contents("r.hdf5"), "x") == {"all": [*range(40)]}


def test_a_recipe_is_copied_to_where_its_lock_can_be_written(monkeypatch):
    def write_text(path, *arguments, write=Path.write_text, **options):
        if path.parent.name == "shared":  # Permissions would not stop a test that runs as root.
            raise PermissionError(13, "Permission denied")
        return write(path, *arguments, **options)

    monkeypatch.setattr(Path, "write_text", write_text)
    write("shared/r.yaml", one("from: ../x.npy", "splits: {fractions: {train: .5, test: .5}}"))
    arrays(x=np.arange(20))
    run("to-h5 shared/r.yaml -o out.hdf5")
    held_out = contents("out.hdf5")["test"]["x"]
    arrays(x=np.arange(30))
    assert "Copy the recipe to a folder" in error_of("to-h5 shared/r.yaml -o out.hdf5")
    shutil.copytree("shared", "mine")
    run("to-h5 mine/r.yaml -o out.hdf5")
    assert {*held_out} < {*contents("out.hdf5")["test"]["x"]}


def test_the_marker_of_another_machine_is_deleted(monkeypatch):
    refuse_locks(monkeypatch)
    write(".out.hdf5.pid", "1\nanother-machine\n")
    said = []

    def delete(message):
        said.append(message)
        Path(message.partition("delete ")[2]).unlink()

    monkeypatch.setattr("dataprep.files.note", delete)
    dataprep.save({"x": [1]}, "out.hdf5")
    assert "If there is none, on any machine, delete" in said[0]
    assert lists(contents("out.hdf5"), "x") == {"all": [1]}


def test_workers_that_outgrow_memory_together_fit_when_they_are_fewer():
    def doubled(workers):
        def work(number):
            if workers > 1:  # As the system does when memory runs out.
                os.kill(os.getpid(), signal.SIGKILL)
            return 2 * number

        return list(background_map(work, range(3), workers, 3, True))

    with pytest.raises(DataprepError, match="Try fewer workers"):
        doubled(2)
    assert doubled(1) == [0, 2, 4]
