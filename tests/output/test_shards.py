import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.fuel import fuel_rows, run_old_fuel
from tests.support.recipes import arrays, build, contents, lists, picture, recipe, tree

SHARDED = "to-h5 x=x.npy y=y.npy --split train=:7 --split test=7: --shard-rows 3 -o out.hdf5"
BEFORE = {"train": [0, 1, 2, 3, 4, 5, 6], "test": [7, 8, 9]}


def inodes():
    return {path.name: path.stat().st_ino for path in Path("out.shards").glob("*.hdf5")}


@pytest.fixture
def sharded():
    arrays(x=np.arange(20.0).reshape(10, 2), y=np.arange(10))
    arrays(more_x=-np.ones((4, 2)), more_y=np.arange(100, 104))
    run(SHARDED)


def test_unmodified_fuel_reads_moved_shards_with_ragged_rows_and_text():
    data = {"r": [np.full((2, n), n, np.int16) for n in (3, 3, 0, 5, 1)], "t": list("abcdé")}
    dataprep.save(data, "here/100%.hdf5", {"train": (0, 3), "test": (3, None)}, shard_rows=2)
    shutil.move("here", "there")
    script = """
import json, sys
from fuel.datasets import H5PYDataset
data = H5PYDataset(sys.argv[1], ("train", "test"))
ragged, text = data.get_data(data.open(), slice(0, 5))
print(json.dumps([[row.tolist() for row in ragged], list(text)]))
"""
    found = json.loads(run_old_fuel(script, "there/100%.hdf5"))
    assert found == [[row.tolist() for row in data["r"]], data["t"]]


@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (2,), reason="earlier ones read filler")
@pytest.mark.parametrize("lost", [slice(None), slice(1, 2)], ids=["all", "one"])
def test_h5py_and_fuel_fail_on_missing_shards(sharded, lost):
    assert fuel_rows("out.hdf5", "train")["y"].tolist() == BEFORE["train"]
    for shard in sorted(Path("out.shards").iterdir())[lost]:
        shard.unlink()
    with h5py.File("out.hdf5") as file, pytest.raises(OSError):
        file["x"][:]
    with pytest.raises(OSError):
        fuel_rows("out.hdf5", "train")


def test_unmodified_fuel_reads_no_zeros_for_a_missing_shard(sharded):
    sorted(Path("out.shards").iterdir())[1].unlink()
    script = """
from fuel.datasets import H5PYDataset
data = H5PYDataset("out.hdf5", ("train",))
x, y = data.get_data(data.open(), slice(2, 4))
print(x.tolist(), y.tolist())
"""
    assert run_old_fuel(script).strip() == f"[[4.0, 5.0], [nan, nan]] [2, {2**63 - 1}]"


def test_over_500_shards_takes_an_option():
    arrays(x=np.arange(501))
    message = error_of("to-h5 x=x.npy -o out.hdf5 --shard-rows 1")
    assert "filler" in message
    assert "--many-shards" in message
    run("to-h5 x=x.npy -o out.hdf5 --shard-rows 1 --many-shards")
    assert dataprep.load("out.hdf5")[:]["x"].tolist() == list(range(501))


def test_merging_and_sharding_again(sharded):
    run("to-h5 out.hdf5 -o one.hdf5 --compression gzip")
    assert "up to date" in run("to-h5 out.hdf5 -o one.hdf5 --compression gzip").stderr
    run("to-h5 one.hdf5 -o two.hdf5 --shard-rows 4")
    assert lists(contents("one.hdf5")) == lists(contents("two.hdf5")) == lists(contents("out.hdf5"))
    run("to-h5 out.hdf5 -o out.hdf5")
    assert not Path("out.shards").exists()
    assert lists(contents("out.hdf5"), "y") == BEFORE


@pytest.mark.parametrize("name", ["index_lists", "ragged", "slices", "unlabelled_test"])
def test_fuels_own_files_can_be_sharded(name):
    original = Path(__file__).parents[1] / "data/fuel" / name
    run(f"to-h5 {original}.hdf5 -o out.hdf5 --shard-rows 2")
    assert lists(contents("out.hdf5")) == json.loads(original.with_suffix(".json").read_text())


def flip_a_value():
    shard = min(Path("out.shards").iterdir())
    data = shard.read_bytes()
    shard.write_bytes(data.replace(np.float64(5).tobytes(), np.float64(6).tobytes()))
    return shard


def test_merging_does_not_launder_damage(sharded):
    flip_a_value()
    assert "damaged" in error_of("to-h5 out.hdf5 -o one.hdf5")


def test_a_lost_or_damaged_shard_alone_is_made_again(sharded):
    whole, before = tree("out.shards"), inodes()
    damaged, lost = flip_a_value(), max(Path("out.shards").iterdir())
    lost.unlink()
    assert "keeping 2 of 4 shards" in run(SHARDED).stderr
    assert tree("out.shards") == whole
    kept = before.keys() - {damaged.name, lost.name}
    assert all(inodes()[name] == before[name] for name in kept)


def test_shards_of_other_inputs_are_never_reused(sharded):
    before = inodes()
    arrays(y=-np.arange(10))
    run(SHARDED)
    assert not before.keys() & inodes().keys()
    assert lists(contents("out.hdf5"), "y")["test"] == [-7, -8, -9]


def test_a_failed_rebuild_leaves_the_earlier_output(sharded):
    arrays(y=[0] * 9 + [300])
    recipe("sources: {y: {from: y.npy, dtype: uint8}}")
    error_of("to-h5 r.yaml --shard-rows 3 -o out.hdf5")
    assert lists(contents("out.hdf5"), "y") == BEFORE


def test_datasets_that_share_a_folder_of_shards(sharded):
    run("to-h5 y=more_y.npy --shard-rows 3 -o out.h5")
    assert lists(contents("out.hdf5"), "y") == BEFORE


def test_decoding_under_skip_is_resumed_too(monkeypatch):
    for number in range(6):
        picture(f"p/{number}.png", number)
    # Any other filter decodes a few images on every run, to see whether they are masks.
    steps = "{resize: {size: [2, 2], filter: nearest}}"
    text = f"sources: {{x: {{from: p/*, steps: {steps}}}}}\non_error: skip"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "dataprep.store.shard_writer.write_shard", Mock(side_effect=KeyboardInterrupt)
        )
        dataprep.to_h5(recipe(text), "out.hdf5", shard_rows=2)
    monkeypatch.setattr("PIL.Image.Image.load", lambda *_: pytest.fail("decoded again"))
    assert build(text, "--shard-rows 2")["all"]["x"][:, 0, 0, 0].tolist() == list(range(6))
    assert len(os.listdir("out.shards")) == 3


def test_append_adds_rows_without_touching_old_shards(sharded):
    before = inodes()
    run("append out.hdf5 x=more_x.npy y=more_y.npy --split train")
    dataprep.append("out.hdf5", ({"x": np.zeros(2), "y": n} for n in (200, 201)), "test")
    assert lists(contents("out.hdf5"), "y") == {
        "train": [*range(7), 100, 101, 102, 103],
        "test": [7, 8, 9, 200, 201],
    }
    assert before.items() <= inodes().items()
    run("verify out.hdf5")


def test_appended_rows_are_built_over_only_by_force(sharded):
    run("append out.hdf5 x=more_x.npy y=more_y.npy --split test")
    assert "up to date" in run(SHARDED).stderr
    assert "4 appended rows" in error_of(f"{SHARDED} --compression gzip")
    with pytest.raises(dataprep.DataprepError, match="appended rows"):
        dataprep.save({"x": [1]}, "out.hdf5")
    assert len(contents("out.hdf5")["test"]["y"]) == 7
    run(f"{SHARDED} --force")
    assert lists(contents("out.hdf5"), "y") == BEFORE


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x=more_x.npy --split train", "has the sources x, y, not x"),
        (
            "x=more_y.npy y=more_y.npy --split train",
            "has float64 [2], but the new rows are int64 []",
        ),
        ("x=more_x.npy y=more_y.npy --split trian", "Did you mean 'train'?"),
    ],
)
def test_append_refuses_what_does_not_fit(sharded, arguments, words):
    before = tree()
    assert words in error_of(f"append out.hdf5 {arguments}")
    assert tree() == before


def test_append_needs_shards():
    dataprep.save({"x": [1]}, "one.hdf5")
    arrays(x=[2])
    assert "--shard-rows" in error_of("append one.hdf5 x=x.npy --split all")


def test_appended_rows_use_the_datasets_classes_and_what_it_learnt():
    def table(rows, classes="auto"):
        Path("t.csv").write_text(f"v,label\n{rows}\n")
        return f"""
            from: t.csv
            sources:
              v: {{select: v, steps: standardise}}
              label: {{select: label, classes: {classes}}}
        """

    build(table("1,cat\n3,dog"), "--shard-rows 5")
    run(f"append out.hdf5 {recipe(table('12,dog'))} --split all")
    assert lists(contents("out.hdf5")) == {"all": {"v": [-1, 1, 10], "label": [0, 1, 1]}}
    assert "'eel' is not a class" in error_of(
        f"append out.hdf5 {recipe(table('1,eel'))} --split all"
    )
    reordered = recipe(table("1,dog", "[dog, cat]"))
    assert "classes are cat, dog" in error_of(f"append out.hdf5 {reordered} --split all")


def test_append_moves_the_index_lists_of_folds():
    arrays(a=[100], b=np.arange(6))
    text = "sources: {x: {from: {test: a.npy, train: b.npy}}}\nsplits: {of: train, folds: 3}"
    before = lists(build(text, "--shard-rows 4"), "x")
    dataprep.append("out.hdf5", {"x": np.array([101, 102])}, "test")
    assert lists(contents("out.hdf5"), "x") == before | {"test": [100, 101, 102]}
