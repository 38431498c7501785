"""The same inputs give the same bytes, and only a change makes work."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from tests.support.commands import DATAPREP, error_of, run
from tests.support.recipes import arrays, build, contents, picture, recipe, record, tree

PHOTOS = """
    from: photos/*/*.png
    sources:
      features: {shape: [null, null, 3]}
      small: {steps: [{resize: [2, 2]}]}
      targets: {select: folder, classes: auto}
      file: {select: {origin: file}}
    splits: {fractions: {train: 0.75, test: 0.25}, stratify: targets}
    output: {shuffle: 1}
    on_error: skip
"""


def settle():
    time.sleep(0.05)  # Stamps younger than the file system's tick are not trusted.


@pytest.mark.parametrize("flags", ["", "--compression gzip", "--shard-rows 5"])
def test_bytes_do_not_depend_on_folder_cache_time_or_jobs(flags):
    for number in range(24):
        picture(f"a/photos/{number % 3}/{number}.png", number, (3 + number, 4))
    Path("a/photos/0/broken.png").write_text("not a picture")
    recipe(PHOTOS, "a/r.yaml")
    shutil.copytree("a", "deep/b", copy_function=shutil.copy)
    run(f"to-h5 a/r.yaml -o one/d.hdf5 --jobs 1 {flags}")
    time.sleep(1.1)
    run(f"to-h5 {Path('deep/b/r.yaml').absolute()} -o two/d.hdf5 --jobs 2 --cache other {flags}")
    assert tree("one") == tree("two")


def test_no_local_path_or_secret_is_stored(web, tmp_path):
    arrays(x=np.arange(4))
    url = web.put("y.npy", Path("x.npy").read_bytes()).replace("//", "//me:hunter2@")
    dataprep.to_h5(
        {
            "sources": {
                "x": tmp_path / "x.npy",
                "z": f"file://{tmp_path}/x.npy",
                "y": f"{url}?token=hunter2",
            }
        },
        "out.hdf5",
    )
    data = Path("out.hdf5").read_bytes()
    assert b"hunter2" not in data
    assert tmp_path.name.encode() not in data
    assert [each["name"].split("?")[0][-5:] for each in record()["inputs"]] == [
        "x.npy",
        "x.npy",
        "y.npy",
    ]


@pytest.fixture
def built():
    arrays(x=np.arange(6))
    recipe("sources: {x: x.npy}")
    settle()
    run("to-h5 r.yaml")
    return Path("r.hdf5").stat().st_ino


def rebuilt(built, command="to-h5 r.yaml"):
    said_fresh = "up to date" in run(command).stderr
    assert said_fresh == (Path("r.hdf5").stat().st_ino == built)
    return not said_fresh


def test_a_rerun_only_satisfies_make(built):
    assert not rebuilt(built)
    settle()
    os.utime("x.npy")
    recipe("# A comment.\nsources: {x: x.npy}")
    assert not rebuilt(built)
    assert not rebuilt(built, "to-h5 r.yaml --cache empty --jobs 1")
    Path("Makefile").write_text("r.hdf5: r.yaml x.npy\n\tfalse\n")
    assert subprocess.run(["make", "-q"]).returncode == 0


def test_a_changed_input_rebuilds_even_with_its_size_and_time_kept(built):
    before = os.stat("x.npy")
    arrays(x=np.arange(6)[::-1])
    os.utime("x.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rebuilt(built)
    assert contents("r.hdf5")["all"]["x"].tolist() == [5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("flags", ["--compression gzip", "--split a=:", "--force"])
def test_a_changed_option_rebuilds(built, flags):
    assert rebuilt(built, f"to-h5 r.yaml {flags}")


def test_a_trial_replaces_another_trial_but_a_full_dataset_only_by_force(built):
    assert "-o trial.hdf5" in error_of("to-h5 r.yaml --limit 2")
    for rows in (2, 3):
        run(f"to-h5 r.yaml --limit {rows} -o trial.hdf5")
        assert len(contents("trial.hdf5")["all"]["x"]) == rows
    assert len(contents("r.hdf5")["all"]["x"]) == 6


def test_going_back_to_earlier_options_rebuilds(built):
    run("to-h5 r.yaml --limit 2 --force")
    run("to-h5 r.yaml")
    assert len(contents("r.hdf5")["all"]["x"]) == 6


def test_a_new_match_of_a_pattern_rebuilds():
    arrays(a1=[1])
    settle()
    run("to-h5 x=a*.npy -o out.hdf5")
    arrays(a2=[2])
    run("to-h5 x=a*.npy -o out.hdf5")
    assert contents("out.hdf5")["all"]["x"].tolist() == [1, 2]


def test_infinity_and_nan_are_different_options():
    arrays(x=[[1.0]])
    for value in ("inf", "nan"):
        found = build(
            f"sources: {{x: {{from: x.npy, steps: {{pad: {{size: 2, value: {value}}}}}}}}}"
        )
        assert str(found["all"]["x"][0, 1]) == value


def test_a_renamed_sharded_dataset_gets_shards_of_its_own():
    arrays(x=[1, 2])
    run("to-h5 x=x.npy -o a.hdf5 --shard-rows 1")
    os.rename("a.hdf5", "b.hdf5")
    run("to-h5 x=x.npy -o b.hdf5 --shard-rows 1")
    shutil.rmtree("a.shards")
    assert contents("b.hdf5")["all"]["x"].tolist() == [1, 2]


def test_inputs_of_one_name_are_told_apart():
    for number, folder in enumerate("ab"):
        os.mkdir(folder)
        np.save(f"{folder}/x.npy", [number])
    run("to-h5 p=a/x.npy q=b/x.npy r=a/x.npy -o out.hdf5")
    run("to-h5 p=a/x.npy q=b/x.npy r=b/x.npy -o out.hdf5")
    assert contents("out.hdf5")["all"]["r"].tolist() == [1]


def test_an_edited_output_is_not_passed_off_as_fresh(built):
    with h5py.File("r.hdf5", "r+") as file:
        file["x"][0] = 99
    assert "damaged" in run("to-h5 r.yaml").stderr
    assert contents("r.hdf5")["all"]["x"][0] == 0


def test_a_foreign_file_is_replaced_only_by_force():
    arrays(x=[1])
    Path("out.hdf5").write_text("my thesis")
    assert "--force" in error_of("to-h5 x=x.npy -o out.hdf5")
    assert Path("out.hdf5").read_text() == "my thesis"
    run("to-h5 x=x.npy -o out.hdf5 --force")
    assert contents("out.hdf5")["all"]["x"].tolist() == [1]


def test_an_input_is_never_the_output():
    arrays(x=[1])
    error_of("to-h5 x=x.npy -o x.npy --force")
    os.link("x.npy", "x.hdf5")
    assert "both an input and the output" in error_of("to-h5 x=x.npy -o x.hdf5 --force")
    assert np.load("x.npy").tolist() == [1]


def test_a_link_to_another_disk_stays_a_link():
    arrays(x=[1])
    os.mkdir("big")
    os.symlink("big/real.hdf5", "out.hdf5")
    run("to-h5 x=x.npy -o out.hdf5")
    assert Path("out.hdf5").is_symlink()
    assert contents("big/real.hdf5")["all"]["x"].tolist() == [1]


def test_runs_aimed_at_one_output_take_turns():
    arrays(**{f"x{n}": np.full((2000, 2000), n, np.uint8) for n in range(3)})
    commands = [[*DATAPREP, "to-h5", f"x=x{n}.npy", "-o", "out.hdf5"] for n in range(3)]
    assert [process.wait() for process in [*map(subprocess.Popen, commands)]] == [0, 0, 0]
    assert len(np.unique(contents("out.hdf5")["all"]["x"])) == 1
    run("verify out.hdf5")
