"""Lists of text whose lengths vary, from the input to every reader."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dataprep
from tests.support.commands import error_of, run
from tests.support.fuel import fuel_rows, run_old_fuel
from tests.support.media import write
from tests.support.recipes import recipe

TOKENS = [["Ann", "sings"], ["Rain", "fell", "in", "Tromsø"], [], ["", '"a,\n\0'], ["Yes"]]
RECIPE = "{from: s.jsonl, sources: {tokens: {select: tokens%s}, tags: {select: tags}}%s}"
LAYOUTS = pytest.mark.parametrize("flags", ["", "--shard-rows 2", "--compression gzip"])


def build(flags="", source="", more="", tokens=TOKENS, output="d.hdf5"):
    rows = ({"tokens": row, "tags": [len(word) for word in row or ()]} for row in tokens)
    write("s.jsonl", "\n".join(map(json.dumps, rows)))
    run(f"to-h5 {recipe(RECIPE % (source, more))} -o {output} {flags}")


def loaded(path="d.hdf5", split=None, source="tokens"):
    return [row.tolist() for row in dataprep.load(path, split)[:][source]]


@LAYOUTS
def test_they_are_stored_checked_loaded_and_inspected(flags):
    build(flags, ", axes: [batch, word]")
    assert loaded() == TOKENS
    assert loaded(source="tags") == [[*map(len, row)] for row in TOKENS]
    dataset = dataprep.load("d.hdf5")
    assert dataset[1]["tokens"].tolist() == TOKENS[1]
    assert dataset.axes["tokens"] == ("batch", "word")
    batches = dataset.batches(2, shuffle=True, seed=1)
    assert sorted(row.tolist() for batch in batches for row in batch["tokens"]) == sorted(TOKENS)
    assert dataprep.verify("d.hdf5").unchecked == []
    run("inspect d.hdf5 --stats --html page.html")
    assert "tokens" in Path("page.html").read_text()


@LAYOUTS
def test_h5py_and_fuel_read_a_json_text_for_each_example(flags):
    build(flags)
    with h5py.File("d.hdf5") as file:
        assert [json.loads(text) for text in file["tokens"]["json"]] == TOKENS
    assert [json.loads(text) for text in fuel_rows("d.hdf5", "all")["tokens"]["json"]] == TOKENS


@pytest.mark.parametrize("flags", ["", "--shard-rows 2"])
def test_unmodified_fuel_reads_them(flags):
    build(flags)
    script = """
import json
from fuel.datasets import H5PYDataset
dataset = H5PYDataset("d.hdf5", ("all",), sources=("tokens",))
(rows,) = dataset.get_data(dataset.open(), [4, 1, 2])
print(json.dumps([json.loads(row["json"]) for row in rows]))
"""
    assert json.loads(run_old_fuel(script)) == [TOKENS[4], TOKENS[1], TOKENS[2]]


def test_only_a_file_that_has_them_is_of_format_2():
    build()
    build(tokens=[["a", "b"], ["c", "d"]], output="even.hdf5")
    with h5py.File("d.hdf5") as ragged, h5py.File("even.hdf5") as even:
        assert (ragged.attrs["dataprep_format"], even.attrs["dataprep_format"]) == (2, 1)


def test_a_changed_word_is_found():
    build()
    write("d.hdf5", Path("d.hdf5").read_bytes().replace(b"Rain", b"Ruin"))
    assert "source 'tokens', rows 0:5" in error_of("verify d.hdf5")


def test_they_follow_their_rows_through_skipping_and_splitting():
    more = ", on_error: skip, splits: {fractions: {train: 0.6, test: 0.4}}"
    build("--shard-rows 2", more=more, tokens=[None, *TOKENS])
    found = loaded(split="train") + loaded(split="test")
    assert sorted(found) == sorted(TOKENS)
    tags = loaded(split="train", source="tags") + loaded(split="test", source="tags")
    assert tags == [[*map(len, row)] for row in found]


def test_they_can_be_appended_to_and_read_as_input():
    build("--shard-rows 2")
    dataprep.append("d.hdf5", {"tokens": [["a"], ["b"]], "tags": [[1], [1]]}, "all")
    run("append d.hdf5 r.yaml --split all --force")
    run("to-h5 d.hdf5 -o copy.hdf5")
    assert loaded() == loaded("copy.hdf5") == [*TOKENS, ["a"], ["b"], *TOKENS]
    assert dataprep.verify("d.hdf5").digest == dataprep.verify("copy.hdf5").digest


def test_a_difference_names_the_word():
    build()
    build(tokens=[["Ann", "sinks"], *TOKENS[1:]], output="e.hdf5")
    assert "at [1] is 'sings' vs 'sinks'" in run("inspect d.hdf5 --diff e.hdf5").stdout


def test_classes_turn_them_into_numbers():
    build(source=", classes: auto", tokens=[["O", "B"], [], ["I"]])
    assert loaded() == [[2, 0], [], [1]]


def test_lists_of_pairs_keep_their_shape_when_empty():
    build(tokens=[[["a", "b"]], [], [["c", "d"], ["e", "f"]]])
    assert [row.shape for row in dataprep.load("d.hdf5")[:]["tokens"]] == [(1, 2), (0, 2), (2, 2)]


@settings(max_examples=15)
@given(st.lists(st.lists(st.text(max_size=30), max_size=4), max_size=8), st.booleans())
def test_save_takes_them_whole_or_one_by_one(rows, one_by_one):
    rows = [["a"], ["b", "c"], *rows]
    Path("d.hdf5").unlink(missing_ok=True)
    if one_by_one:
        dataprep.save(
            ({"tokens": row} for row in rows), "d.hdf5", spec={"tokens": {"shape": [None]}}
        )
    else:
        dataprep.save({"tokens": rows}, "d.hdf5")
    assert loaded() == rows
    assert all(row.dtype == np.dtypes.StringDType() for row in dataprep.load("d.hdf5")[:]["tokens"])
