"""A renamed or copied dataset still reads the old name's shards, and no command takes them away."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, contents

BUILD = "to-h5 x=x.npy -o e.hdf5 --shard-rows 50"


@pytest.fixture(autouse=True)
def appended():
    arrays(x=np.arange(100), y=np.arange(100, 110))
    run(BUILD)
    run("append e.hdf5 x=y.npy --split all")


def assert_whole(path):
    assert contents(path)["all"]["x"].tolist() == list(range(110))
    run(f"verify {path}")


@pytest.mark.parametrize(
    "commands",
    [
        [BUILD, "touch", BUILD],
        [f"{BUILD} --force"],
        ["to-h5 x=y.npy -o e.hdf5 --shard-rows 5", "append e.hdf5 x=x.npy --split all"],
        ["to-h5 x=y.npy -o e.hdf5", "touch", "to-h5 x=y.npy -o e.hdf5"],
        ["to-h5 kept.hdf5 -o e.hdf5"],
        ["to-h5 x=kept.hdf5 -o e.hdf5 --shard-rows 70"],
    ],
    ids=str,
)
def test_building_the_old_name_leaves_a_renamed_dataset_whole(commands):
    os.rename("e.hdf5", "kept.hdf5")
    for command in commands:
        if command == "touch":
            os.utime("e.hdf5", (1, 1))
        else:
            run(command)
    assert_whole("kept.hdf5")


@pytest.mark.parametrize("shard_rows", [None, 2])
@pytest.mark.parametrize(
    ("keep", "name"), [(shutil.copy, "e.hdf5.old"), (os.link, ".e"), (os.rename, "e.h5")]
)
def test_saving_over_a_dataset_leaves_a_copy_of_any_name_whole(keep, name, shard_rows):
    keep("e.hdf5", name)
    Path("notes.hdf5").write_text("not HDF5")
    os.mkfifo("pipe")
    dataprep.save({"x": [1, 2, 3]}, "e.hdf5", shard_rows=shard_rows, force=True)
    assert_whole(name)


def test_a_dataset_that_was_moved_with_its_shards_stays_whole():
    os.mkdir("far")
    shutil.move("e.hdf5", "far/kept.hdf5")
    shutil.move("e.shards", "far")
    run(BUILD)
    run("to-h5 x=y.npy -o far/e.hdf5")
    assert_whole("far/kept.hdf5")


def test_commands_on_the_new_name_harm_neither_it_nor_the_original():
    shutil.copy("e.hdf5", "copy.hdf5")
    assert "renamed" in error_of("append copy.hdf5 x=y.npy --split all")
    assert "appended rows" in error_of("to-h5 x=x.npy -o copy.hdf5 --shard-rows 50")
    run("to-h5 copy.hdf5 -o copy.hdf5 --shard-rows 50")
    assert_whole("e.hdf5")
    shutil.rmtree("e.shards")
    assert_whole("copy.hdf5")


def test_the_shards_go_once_no_dataset_needs_them():
    os.rename("e.hdf5", "kept.hdf5")
    assert "keeps 3 shards that kept.hdf5 needs" in run("to-h5 x=y.npy -o e.hdf5").stderr
    os.remove("kept.hdf5")
    run("to-h5 x=y.npy -o e.hdf5 --force")
    assert not Path("e.shards").exists()
