"""The datasets library and mlcroissant read an export."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import run
from tests.support.exports import CLASSES, SPLITS, digest, every_kind, rebuilt, save_every_kind
from tests.support.recipes import arrays, build, contents, lists, record
from tests.support.requirements import need_module


def expected(split):
    rows = slice(*SPLITS[split])
    return {name: [row.tolist() for row in values[rows]] for name, values in every_kind().items()}


def croissant():
    """Opening a document validates it."""
    need_module("mlcroissant")
    import mlcroissant

    return mlcroissant.Dataset("out/croissant.json")


def plain(value):
    if isinstance(value, list | np.ndarray):
        return [*map(plain, value)]
    return value.decode() if isinstance(value, bytes) else np.asarray(value).tolist()


@pytest.mark.parametrize("streaming", [False, True])
def test_datasets_gives_the_same_splits_values_and_class_names(load_dataset, streaming):
    dataprep.export(save_every_kind(shard_rows=2, compression="gzip"), "out", file_size=600)
    assert len(list(Path("out/data").glob("train-*"))) > 1
    loaded = load_dataset("out", streaming=streaming)
    assert list(loaded) == ["train", "test"]
    for split, rows in loaded.items():
        assert next(rows.iter(100)) == expected(split)
        assert rows.features["label"].names == rows.features["tags"].feature.names == CLASSES
        assert rows.features["weight"].dtype == "float32"


def test_the_parquet_files_alone_have_the_class_names(load_dataset):
    dataprep.export(save_every_kind(), "out")
    features = load_dataset("parquet", data_files="out/data/test-*")["train"].features
    assert features["label"].names == features["tags"].feature.names == CLASSES


def test_mlcroissant_gives_the_same_values_and_class_names():
    dataprep.export(save_every_kind(), "out", file_size=600)
    dataset = croissant()
    assert not dataset.metadata.issues.errors
    records = list(dataset.records("examples"))
    for split in SPLITS:
        own = [row for row in records if plain(row["examples/split"]) == split]
        found = {name: [plain(row[f"examples/{name}"]) for row in own] for name in every_kind()}
        assert found == expected(split)
    assert len(list(dataset.records("examples", {"examples/split": "test"}))) == 2
    assert [plain(row["label-classes/name"]) for row in dataset.records("label-classes")] == CLASSES
    for file in json.loads(Path("out/croissant.json").read_text())["distribution"][1:]:
        data = Path("out", file["contentUrl"]).read_bytes()
        assert file["sha256"] == hashlib.sha256(data).hexdigest()


def test_a_source_that_a_split_lacks_is_null_there(load_dataset):
    arrays(x=np.ones((2, 2)), y=[1, 0], z=np.zeros((3, 2)), grid=np.ones((2, 2, 2), np.uint8))
    build("""
        sources:
          x: {from: {train: x.npy, test: z.npy}}
          y: {from: {train: y.npy}, classes: [a, b]}
          grid: {from: {train: grid.npy}}
    """)
    run("export out.hdf5 -o out")
    loaded = load_dataset("out")
    assert loaded["train"][:]["y"] == [1, 0]
    assert loaded["test"][:] == {"x": [[0, 0]] * 3, "y": [None] * 3, "grid": [None] * 3}
    test = croissant().records("examples", {"examples/split": "test"})
    assert [row["examples/y"] for row in test] == [None] * 3
    assert lists(contents(rebuilt())) == lists(contents("out.hdf5"))
    assert digest("back.hdf5") == digest("out.hdf5")


def test_names_that_datasets_refuses_are_respelt_and_restored(load_dataset):
    names = ["all", "hold-out", "hold_out", "../x y", "Test", "test", "2020", "v1.0", "é" * 200]
    splits = {name: (2 * n, 2 * n + 2) for n, name in enumerate(names)}
    sources = {name: np.arange(18) + n for n, name in enumerate(["split", "a.b c", "0", "A.B C"])}
    dataprep.save(sources, "a.hdf5", splits)
    assert "'all' is 'all_rows'" in run("export a.hdf5 -o out").stderr
    loaded = load_dataset("out")
    spelt = ["all_rows", "hold_out_2", "hold_out", "_x_y", "Test", "test_2", "2020", "v1.0"]
    assert {name: loaded[name][0]["split"] for name in loaded} == {
        name: 2 * n for n, name in enumerate([*spelt, "é" * 50])
    }
    assert len(list(croissant().records("examples"))) == 2 * len(names)
    assert lists(contents(rebuilt())) == lists(contents("a.hdf5"))


def test_the_card_tells_of_the_dataset_and_its_text_stays_text(load_dataset):
    from huggingface_hub import DatasetCard

    arrays(x=[1, 2])
    about = {
        "name": "tiny",
        "description": "Two rows.\n---\nconfigs: 1\u2028---\n\n# <script>[a](b)</script>",
        "license": "CC BY 4.0",
        "homepage": "https://example.org/tiny",
        "citation": "@misc{tiny}\n```\n<b>",
    }
    dataprep.export(dataprep.to_h5({**about, "sources": {"x": "x.npy"}}), "out")
    card = DatasetCard.load("out/README.md")
    assert (card.data.license, card.data.pretty_name) == ("cc-by-4.0", "tiny")
    for part in (digest("tiny.hdf5"), "````text\n@misc{tiny}\n```\n<b>\n````", "- x.npy"):
        assert part in card.text
    assert "\n\\# \\<script\\>\\[a\\](b)" in card.text
    assert load_dataset("out")["all_rows"][:] == {"x": [1, 2]}
    metadata = croissant().metadata
    assert (metadata.cite_as, metadata.url) == (about["citation"], about["homepage"])
    assert about.items() <= record(rebuilt())["recipe"].items()
