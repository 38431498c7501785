"""A sharded build gives its workers what comes before the shards too, and keeps it for resuming."""

import os
import pickle
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import xxhash
from PIL import Image

import dataprep
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.workers import Workers
from dataprep.steps.training import Training
from dataprep.table import InMemory
from tests.support.commands import run
from tests.support.recipes import attribute, build, contents, lists, picture, recipe, tree

PHOTOS = """
from: photos/*/*.png
sources:
  image: {steps: [{resize: {shorter: 12}}, {crop: [8, 8]}, standardise]}
  label: {select: folder, classes: auto}
dedupe: {by: image, near: true}
splits: {fractions: {train: 0.75, test: 0.25}}
"""
MEDIANS = """
sources: {x: {from: x.npy, steps: [{fill_missing: median}, standardise]}}
splits: {fractions: {train: 0.75, test: 0.25}}
"""


@pytest.fixture
def photos(isolated):
    """The last repeats the first."""
    for number in range(13):
        Path(f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number % 12).integers(0, 256, (16, 20, 3), np.uint8)
        Image.fromarray(pixels).save(f"photos/{number % 2}/{number}.png")


@pytest.fixture
def table(isolated, monkeypatch):
    monkeypatch.setattr("dataprep.table.blocks._BLOCK_ROWS", 16)
    monkeypatch.setattr("dataprep.steps.median._MOST_HELD", 20)
    values = np.random.default_rng(0).normal(size=(200, 40))
    np.save("x.npy", np.where(values > 2, np.nan, values))


def forbid(monkeypatch, *targets):
    """In this process only."""
    for target in targets:
        monkeypatch.setattr(f"dataprep.{target}", Mock(side_effect=AssertionError(target)))


def interrupt_before_writing(text, monkeypatch, rows):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        write = Mock(side_effect=KeyboardInterrupt)
        patch.setattr("dataprep.output.destination.Destination.write", write)
        dataprep.to_h5(recipe(text), "out.hdf5", shard_rows=rows)


def test_workers_hash_decode_sketch_and_learn(photos, monkeypatch):
    with monkeypatch.context() as patch:
        forbid(patch, "inputs.hashes.hash_file", "table.summaries.aligned_blocks")
        forbid(patch, "table.spill.Workspace.spill")
        run(f"to-h5 {recipe(PHOTOS)} -o b/d.hdf5 --shard-rows 5 --jobs 2")
    run("to-h5 r.yaml -o a/d.hdf5 --shard-rows 5")
    assert tree("a") == tree("b")
    whole = build(PHOTOS)
    assert lists(contents("b/d.hdf5")) == lists(whole)
    assert sum(len(split["image"]) for split in whole.values()) == 12


def test_workers_look_whether_the_copies_in_a_random_split_are_blank(photos, monkeypatch):
    text = "sources: {x: {from: photos/*/*.png}}\nsplits: {fractions: {a: 0.5, b: 0.5}}"
    whole = build(text)
    forbid(monkeypatch, "table.summaries.aligned_blocks")
    assert lists(build(text, "--shard-rows 5 --jobs 2 --force")) == lists(whole)


def test_the_statistics_are_the_same_for_any_shards_and_workers(table):
    whole = lists(build(MEDIANS))
    learned = attribute("x", "learned")
    for flags in ("--shard-rows 7", "--shard-rows 50 --jobs 2"):
        assert lists(build(MEDIANS, f"{flags} --force")) == whole
        assert attribute("x", "learned") == learned


@pytest.mark.parametrize("text", [PHOTOS, MEDIANS], ids=["photos", "table"])
def test_a_resumed_build_reads_no_row_until_it_writes(photos, table, monkeypatch, text):
    interrupt_before_writing(text, monkeypatch, 20)
    with monkeypatch.context() as patch:
        forbid(patch, "table.summaries.aligned_blocks", "table.spill.Workspace.spill")
        resumed = build(text, "--shard-rows 20")
    assert all(name.endswith(".hdf5") for name in os.listdir("out.shards"))
    assert lists(resumed) == lists(build(text, "--force"))


def test_statistics_of_another_deal_are_not_kept(table, monkeypatch):
    build(MEDIANS, "--shard-rows 50")
    np.save("x.npy", np.load("x.npy")[30:])
    interrupt_before_writing(MEDIANS, monkeypatch, 50)  # Its rows keep their earlier splits.
    os.remove("out.hdf5")
    os.remove("r.splits.lock")
    resumed = build(MEDIANS, "--shard-rows 50")
    assert np.allclose(resumed["train"]["x"].mean(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("last", [(6, 4), (6, 5), None], ids=["alike", "unlike", "bad"])
def test_pieces_together_show_the_shape_of_their_examples(last):
    for number in range(4):
        picture(f"p/{number}.png", number)
    picture("p/4.png", 4, last) if last else Path("p/4.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    text = "sources: {x: {from: p/*, shape: [null, 6, 3]}}\non_error: skip"
    for each in (text, text.replace(", shape: [null, 6, 3]", ""))[: 1 if last == (6, 5) else 2]:
        assert lists(build(each, "--shard-rows 2 --force")) == lists(build(each, "--force"))


def test_the_members_of_an_archive_are_hashed_by_the_workers(photos, monkeypatch):
    shutil.make_archive("photos", "tar", "photos")
    text = "sources: {x: {from: photos.tar/*/*.png}}\nsplits: {fractions: {a: 0.5, b: 0.5}}"
    whole = build(text)
    forbid(monkeypatch, "inputs.hashes._hash_stream")
    assert lists(build(text, "--shard-rows 5 --jobs 2 --force")) == lists(whole)


def test_blocks_of_a_given_size_span_the_runs_of_rows_in_any_pieces():
    runs = [[InMemory(values)] for values in np.split(np.arange(50), [7, 7, 31])]
    training = Training(runs, Sharing(Workers(1), 10, Path("kept")))
    expected = [list(range(50))[start : start + 4] for start in range(0, 50, 4)]
    assert list(training.summaries(np.ndarray.tolist, rows=4)) == expected


@pytest.mark.parametrize("fault", ["damaged", "no plain data"])
def test_a_kept_result_is_made_again_if_it_is(fault):
    def results(value):
        return list(Sharing(kept=Path("kept")).run([lambda threads: value]))

    assert results(1) == results(2) == [1]
    (path,) = Path("kept").glob("*/0")
    data = pickle.dumps(Path("a") if fault == "no plain data" else 5)
    path.write_bytes((bytes(8) if fault == "damaged" else xxhash.xxh3_64_digest(data)) + data)
    assert results(3) == [3]
