"""`init` on an export, then `to-h5`, gives the dataset back."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays_of

import dataprep
from dataprep import DataprepWarning
from tests.support.commands import error_of, run
from tests.support.exports import CLASSES, digest, files_in, rebuilt, save_every_kind
from tests.support.recipes import arrays, attribute, build, contents, lists
from tests.support.requirements import need_module
from tests.support.servers.huggingface import serving_hub


def round_trip(path="a.hdf5", **options):
    dataprep.export(path, "out", **options)
    assert digest(rebuilt()) == digest(path)
    split = next(iter(dataprep.inspect(path).splits))
    first, second = (dataprep.load(each, split) for each in (path, "back.hdf5"))
    for part in ("sources", "classes", "axes", "rates"):
        assert getattr(second, part) == getattr(first, part)
    assert first.columns.items() <= second.columns.items()


@pytest.fixture
def hub(monkeypatch):
    need_module("huggingface_hub")
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with serving_hub() as served:
        monkeypatch.setenv("HF_ENDPOINT", served.url)
        yield served


@pytest.mark.parametrize("options", [{}, {"shard_rows": 2, "compression": "gzip"}])
def test_every_kind_of_source(options):
    round_trip(save_every_kind(**options), file_size=600)
    assert attribute("label", "classes", "back.hdf5") == CLASSES


@pytest.mark.parametrize("address", ["out/", "out/croissant.json", "out/README.md"])
def test_the_card_or_croissant_stands_for_the_folder(address):
    dataprep.export(save_every_kind(), "out")
    assert digest(rebuilt(address)) == digest("a.hdf5")


def test_from_a_repository(hub):
    dataprep.export(save_every_kind(), "out", file_size=600)
    commit = hub.push("ann/pets", files_in("out"))
    assert digest(rebuilt("hf://datasets/ann/pets")) == digest("a.hdf5")
    assert commit in Path("back.yaml").read_text()


def test_a_repository_whose_files_have_changed_is_drafted_as_any_other(hub):
    dataprep.export(dataprep.save({"x": [7]}, "b.hdf5", {"train": (0, 1)}), "newer")
    dataprep.export(dataprep.save({"x": [1, 2]}, "a.hdf5", {"train": (0, 2)}), "out")
    hub.push("ann/x", files_in("newer") | {"README.md": files_in("out")["README.md"]})
    assert "since it was exported" in run("init hf://datasets/ann/x").stderr
    assert np.ravel([*contents(rebuilt("hf://datasets/ann/x"))["train"].values()]) == [7]


def test_folds_one_hot_vectors_dates_and_column_names():
    rows = (f"{n},{n / 3 if n else ''},{'SCQ'[n % 3]},{n + 1:02}/02/2024" for n in range(9))
    Path("t.csv").write_text("\n".join(["age,fare,port,day", *rows]))
    build("""
        from: t.csv
        format: {name: csv, dates: [day], day_first: true}
        sources:
          features: {select: [age, fare]}
          port: {select: port, classes: auto, steps: one_hot}
          day: {select: day}
        splits: {folds: 3}
    """)
    round_trip("out.hdf5")
    assert dataprep.load("back.hdf5", "train_0").columns["features"] == ("age", "fare")
    days = pq.read_table(sorted(map(str, Path("out/data").glob("valid_*"))))["day"].to_pylist()
    assert sorted(days) == [f"2024-02-0{n + 1}" for n in range(9)]


def test_classes_whose_names_are_other_numbers():
    arrays(y=["0", "1", "1"])
    build("sources: {y: {from: y.npy, classes: ['1', '0']}}")
    assert lists(contents("out.hdf5"), "y") == {"all": [1, 0, 0]}
    round_trip("out.hdf5")


def test_a_mask_with_a_label_to_ignore_and_sound(load_dataset):
    import soundfile

    arrays(mask=np.array([[[0, 1], [255, 1]]], np.uint8))
    soundfile.write("a.wav", np.linspace(0, 0.5, 9), 8000)
    build("""
        sources:
          mask: {from: mask.npy, kind: mask, ignore: 255, classes: [sky, road]}
          sound: {from: a.wav, format: audio}
    """)
    round_trip("out.hdf5")
    assert dataprep.load("back.hdf5").rates == {"sound": 8000}
    assert load_dataset("out")["all_rows"][0]["mask"] == [[0, 1], [255, 1]]


def test_types_that_parquet_lacks(load_dataset):
    sources = {
        "wave": np.array([[1 + 2j], [3 - 4j]], np.complex64),
        "waves": [np.array([5j]), np.array([], complex)],
        "code": np.array([b"ab", "é".encode()], "S4"),
        "raw": np.array([b"\xff\0a", b""], "S3"),
    }
    round_trip(dataprep.save(sources, "a.hdf5"))
    first = {"wave": [[1, 2]], "waves": [[0, 5]], "code": "ab", "raw": [255, 0, 97]}
    assert load_dataset("out")["all_rows"][0] == first


def test_appended_rows():
    dataprep.save({"x": [1, 2, 3]}, "a.hdf5", {"train": (0, 2), "test": (2, 3)}, shard_rows=2)
    round_trip(dataprep.append("a.hdf5", {"x": [4]}, "train"))
    assert lists(contents("back.hdf5"), "x") == {"train": [1, 2, 4], "test": [3]}


def test_lengths_below_an_empty_list_get_a_warning():
    dataprep.save({"x": [np.ones((1, 2)), np.ones((0, 5))]}, "a.hdf5")
    with pytest.warns(DataprepWarning, match="source 'x' has an empty example"):
        dataprep.export("a.hdf5", "out")


@settings(max_examples=25)
@given(st.data())
def test_any_numbers_of_any_shape(data):
    dtype = data.draw(st.sampled_from(["?", "i1", "u2", "u4", "i8", "u8", "f2", "f4", "f8", "c8"]))
    shape = data.draw(st.lists(st.none() | st.integers(1, 3), max_size=3))
    lengths = [st.just(n) if n else st.integers(axis > 0, 3) for axis, n in enumerate(shape)]
    shapes = st.tuples(*lengths).filter(lambda own: all(own) or None not in shape[1:])
    rows = data.draw(st.lists(arrays_of.arrays(dtype, shapes), min_size=2, max_size=4))
    splits = {"train": (0, 1), "test": (1, None)}
    dataprep.save({"x": rows}, "a.hdf5", splits, spec={"x": {"shape": shape}})
    round_trip(file_size=20)


def test_a_changed_missing_or_added_file_is_named():
    dataprep.export(save_every_kind(), "out")
    file = Path("out/data/test-00000-of-00001.parquet")
    file.write_bytes(file.read_bytes()[::-1])
    assert file.name in error_of("init out")
    file.rename("out/data/more.parquet")
    assert f"data/more.parquet, data/{file.name} changed" in error_of("init out")


def edit_card(change):
    _, front, page = Path("out/README.md").read_text().split("---\n", 2)
    change((metadata := yaml.safe_load(front))["dataprep"])
    Path("out/README.md").write_text(f"---\n{yaml.safe_dump(metadata)}---\n{page}")


def test_a_card_adds_no_step_and_no_key():
    def add(manifest):
        code = {"steps": [{"python": "own.py:f"}], "from": "secret.csv"}
        for part in (manifest, manifest["about"], manifest["sources"]["x"]):
            part.update(code)
        manifest["about"]["description"] = "a\nsteps: [{python: own.py:f}]"

    dataprep.export(dataprep.save({"x": [1]}, "a.hdf5"), "out")
    before = yaml.safe_load(run("init out").stdout)
    edit_card(add)
    after = yaml.safe_load(run("init out").stdout)
    assert after == before | {"description": "a\nsteps: [{python: own.py:f}]"}


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("data/all_rows-0", "data/../../all_rows-0", "dataprep.splits.all_rows.files"),
        ("      dtype: int64", "      dtype: {python: own.py}", "dataprep.sources.x.dtype"),
        ("format: 1", "format: 2", "dataprep.format"),
    ],
)
def test_a_card_that_makes_no_sense_is_refused(old, new, place):
    dataprep.export(dataprep.save({"x": [1]}, "a.hdf5"), "out")
    card = Path("out/README.md")
    card.write_text(card.read_text().replace(old, new))
    assert re.search(f"README.md was changed.*{place}", error_of("init out"))
