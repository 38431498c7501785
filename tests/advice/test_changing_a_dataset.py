"""Advice on appending to a dataset, building it again and mending it."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

import dataprep
from dataprep import DataprepError
from tests.support.advice import Case, after, before, follow, grey, one, write
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, contents, lists, recipe

APPEND = "append out.hdf5 x=more.npy --split all"


def stored(path="out.hdf5"):
    return dataprep.load(path)[:]["x"].tolist()


def test_one_file_is_sharded_before_it_grows():
    arrays(more=[3])
    dataprep.save({"x": [1, 2]}, "out.hdf5")
    command = error_of(APPEND).partition("Shard it first: dataprep ")[2]
    run(command.replace("rows N", "rows 9"))
    run(APPEND.replace("out", "NEW"))
    assert stored("NEW.hdf5") == [1, 2, 3]


def test_a_renamed_dataset_is_renamed_back():
    arrays(more=[3])
    dataprep.save({"x": [1, 2]}, "out.hdf5", shard_rows=9).rename("new.hdf5")
    assert "Rename it back" in error_of(APPEND.replace("out", "new"))
    Path("new.hdf5").rename("out.hdf5")
    run(APPEND)
    assert stored() == [1, 2, 3]


def test_new_rows_are_converted_by_a_recipe():
    arrays(more=[[3.0]])
    dataprep.save({"x": np.uint8([1, 2])}, "out.hdf5", shard_rows=9)
    assert "as a recipe's `shape` and `dtype` do" in error_of(APPEND)
    run(f"append out.hdf5 {recipe(one('from: more.npy, shape: [], dtype: uint8'))} --split all")
    assert stored() == [1, 2, 3]


@pytest.mark.parametrize(
    ("says", "sources", "rows"),
    [
        ("'y' is not stored. Build it again", "x: {}, y: {stored: false}", [1, 2, 3]),
        (
            "made other rows of 'y'. Build it again",
            "x: {steps: {window: 1}}, y: {steps: {window: 1}}",
            [[1], [2], [3]],
        ),
    ],
)
def test_copies_that_cannot_be_checked_need_a_build(says, sources, rows):
    arrays(a=[1, 2], b=[2, 3])
    text = f"{{from: %s, sources: {{{sources}}}, dedupe: y, series: {{every: row}}}}"
    build(text % "a.npy", "--shard-rows 9")
    assert says in error_of(f"append out.hdf5 {recipe(text % 'b.npy')} --split all")
    assert lists(build(text % "[a.npy, b.npy]"), "x") == {"all": rows}


def test_files_of_another_scale_are_appended_once_scales_are_applied():
    for scale in (2, 3):
        item = f'<Item name="SCALE" sample="0" role="scale">{scale}</Item>'
        tag = (42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>")
        tifffile.imwrite(f"{scale}.tif", grey(5), extratags=[tag])
    text = one("", "from: 2.tif\nformat: {name: image<<|, unscale: true>>}")
    command = "append out.hdf5 r.yaml --set from=3.tif --split all"
    build(before(text), "--shard-rows 9")
    assert "build it with `unscale: true`" in error_of(command)
    build(after(text), "--shard-rows 9")
    run(command)
    assert np.ravel(stored()).tolist() == [10, 15]


@pytest.mark.parametrize(
    ("sources", "flags"),
    [(", old: {select: id, stored: false}", ""), ("", "--set splits.seed=1")],
    ids=["keep", "anew"],
)
def test_rows_that_were_known_by_a_dropped_column(sources, flags):
    def table(count):
        write("t.csv", "id,other\n" + "".join(f"{n},{n + 1000}\n" for n in range(count)))

    text = (
        "from: t.csv\nsources: {x: {select: other}%s}\nsplits: {fractions: {train: .5, test: .5}}"
    )
    table(20)
    old = lists(build(text % ", id: {select: id}"), "x")
    table(30)
    assert "For one build, add a source that selects it" in error_of(
        f"to-h5 {recipe(text % '')} -o out.hdf5"
    )
    new = lists(build(text % sources, flags), "x")
    assert sorted(new["train"] + new["test"]) == [*range(1000, 1030)]
    assert ({*old["test"]} <= {*new["test"]}) == bool(sources)


VALUES = np.arange(4000) + 0x0707070707


def change_a_value():
    with h5py.File("out.hdf5", "r+") as file:
        file["x"][3] = 0


def move_the_split():
    with h5py.File("out.hdf5", "r+") as file:
        table = file.attrs["split"]
        table["stop"] = 9
        file.attrs["split"] = table


def spoil_a_chunk():
    with h5py.File("out.hdf5", "r+") as file:
        file["x"].id.write_direct_chunk((0,), b"spoilt")


def spoil_the_root():
    with open("out.hdf5", "r+b") as file:
        file.seek(96)
        file.write(bytes(99))


def lose_a_shard():
    min(Path("out.shards").glob("*.hdf5")).unlink()


@pytest.mark.parametrize(
    ("says", "flags", "harm", "again"),
    [
        ("checksum. Copy it again, or build it again with --force", "", change_a_value, "--force"),
        ("Copy it again, or build it again with --force", "", move_the_split, "--force"),
        ("Copy or build the file again", "--compression gzip", spoil_a_chunk, ""),
        (
            "header says. Copy it again, or build",
            "",
            lambda: os.truncate("out.hdf5", 9000),
            "--force",
        ),
        ("cannot be read .*Copy it again, or build", "", spoil_the_root, "--force"),
        ("Restore the shard, or build the dataset again", "--shard-rows 2000", lose_a_shard, ""),
    ],
    ids=["value", "split", "chunk", "end", "root", "shard"],
)
def test_a_damaged_dataset_is_built_again(says, flags, harm, again):
    arrays(x=VALUES)
    build(one("from: x.npy"), flags)
    harm()
    with pytest.raises(DataprepError, match=says):
        stored()
    build(one("from: x.npy"), f"{flags} {again}")
    assert stored() == VALUES.tolist()


def test_inspect_leads_to_verify_and_that_to_a_new_build():
    arrays(x=VALUES)
    build(one("from: x.npy"))
    move_the_split()
    assert "Run `dataprep verify`" in run("inspect out.hdf5").stderr
    assert "build it again with --force" in error_of("verify out.hdf5")
    build(one("from: x.npy"), "--force")
    assert "ok" in run("verify out.hdf5").stdout and stored() == VALUES.tolist()


@pytest.mark.parametrize(
    ("says", "rows"),
    [("Load it again", -VALUES), ("Restore it and load it again", VALUES[:2])],
    ids=["replaced", "shorter"],
)
def test_a_file_that_changed_while_open_is_loaded_again(says, rows):
    dataprep.save({"x": VALUES}, "out.hdf5")
    dataprep.save({"x": rows}, "other.hdf5")
    os.utime("out.hdf5", (1, 1))
    dataset = dataprep.load("out.hdf5")
    shutil.copyfile("other.hdf5", "out.hdf5")
    with pytest.raises(DataprepError, match=says):
        dataset[5]
    assert stored() == rows.tolist()


def test_an_input_that_changed_during_a_build_is_read_again():
    write("t.csv", "a\n1\n")
    write(
        "own.py",
        "import pathlib\nT = pathlib.Path('t.csv')\ndef f(x):\n    if x == 1: T.write_text('a\\n"
        "20\\n')\n    return x\n",
    )
    follow(
        Case(
            "Run this again",
            {},
            one("from: t.csv, select: a, steps: {python: own.py:f}"),
            [20],
            "--allow-code",
        )
    )


def test_rows_at_a_held_out_time_are_added_by_force():
    text = one("select: n, steps: {window: 1}", "from: t.csv\nseries: {order: t}\n")
    write("t.csv", "t,n\n1,1\n2,2\n")
    build(text + "splits: {where: {train: t < 2, test: rest}}", "--shard-rows 9")
    write("t.csv", "t,n\n2,5\n3,6\n")
    command = f"append out.hdf5 {recipe(text)} --split train"
    assert "(--force adds them)" in run(command).stderr
    run(f"{command} --force")
    assert lists(contents("out.hdf5"), "x")["train"] == [[1], [6], [5], [6]]
