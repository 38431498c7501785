"""Every draft builds as it stands, into what a person would expect."""

import gzip
import hashlib
import json
import pickle
import shlex
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import dataprep
from dataprep.draft.text import render
from dataprep.recipe import document
from tests.support.commands import ROOT, error_of, run
from tests.support.media import (
    hdf5,
    idx,
    image,
    mat,
    noise,
    npy,
    python2_pickle,
    tar,
    wav,
    write,
    zipped,
)
from tests.support.servers.scripted import serving_folder


def lay_out(files, root="data"):
    for name, data in files.items():
        write(f"{root}/{name}", data)
    return root


def built(place, flags=""):
    """The rows of each split, by source, after the two commands."""
    text = run(f"init {shlex.quote(str(place))} {flags}").stdout
    print(text)
    Path("draft.yaml").write_text(text)
    run("to-h5 draft.yaml")
    splits = json.loads(run("inspect draft.hdf5 --json").stdout)["splits"]
    return {split: dataprep.load("draft.hdf5", split=split)[:] for split in splits}


def draft_text():
    return Path("draft.yaml").read_text()


def together(splits, source):
    return np.concatenate([rows[source] for rows in splits.values()])


def photo(shade, height=8, width=8, format="PNG", mode="RGB"):
    return image(np.full((height, width, 3), shade, np.uint8), format, mode)


def pets(folder="", count=5):
    """Cats are black and dogs are white."""
    kinds = {"cat": 0, "dog": 255}
    return {f"{folder}{kind}/{n}.png": photo(kinds[kind]) for kind in kinds for n in range(count)}


def assert_labels_fit_shades(rows):
    assert_array_equal(rows["targets"], rows["features"].mean(axis=(1, 2, 3)) > 128)


def test_a_folder_of_photographs_as_people_have_them():
    files = pets() | {
        "cat/IMG 1.JPG": photo(0, 40, 70, "JPEG"),
        "cat/old.jpeg": photo(0, 70, 40, "JPEG", "L"),
        "dog/print.jpg": photo(255, 50, 50, "JPEG", "CMYK"),
        "dog/logo.png": image(np.full((9, 9, 4), 200, np.uint8)),
        "dog/empty.jpg": b"",
        "dog/Thumbs.db": b"\xd0\xcf",
        "dog/._1.png": b"\0\5",
        "cover.png": photo(9),
        "README.txt": "Pets.",
    }
    splits = built(lay_out(files))
    assert together(splits, "features").shape == (14, 3, 32, 32)
    assert list(splits) == ["train", "test"]
    assert_labels_fit_shades(splits["train"])
    assert "# Left out: data/cover.png" in draft_text()
    assert "# Guess: each of 2 folders is a class." in draft_text()


@pytest.mark.parametrize("place", ["data", "data/", ".", "ABSOLUTE"])
def test_train_and_test_folders(place):
    lay_out(pets("train/") | pets("val/", 1) | {"test/dog/0.png": photo(255)})
    splits = built(Path("data").resolve() if place == "ABSOLUTE" else place)
    assert {name: len(rows["targets"]) for name, rows in splits.items()} == {
        "train": 10,
        "valid": 2,
        "test": 1,
    }
    assert splits["test"]["features"].shape == (1, 3, 8, 8)
    for rows in splits.values():
        assert_labels_fit_shades(rows)


def test_a_class_named_train_is_not_a_split():
    kinds = ["bus", "car", "test_tube", "train", "van"]
    splits = built(lay_out({f"{kind}/0.png": photo(0) for kind in kinds}), "--pick label=folder")
    assert splits["all"]["targets"].tolist() == [0, 1, 2, 3, 4]


def test_folders_within_class_folders():
    splits = built(lay_out(pets(count=2) | {"dog/2019/may/0.png": photo(255)}))
    assert splits["all"]["targets"].tolist() == [0, 0, 1, 1, 1]


def test_labels_in_file_names_and_a_test_folder_without():
    train = {name.replace("/", "."): data for name, data in pets().items()}
    lay_out(train, "data/train")
    splits = built(lay_out({"test1/1.png": photo(0), "test1/2.png": photo(0)}))
    assert_labels_fit_shades(splits["train"])
    assert list(splits["test"]) == ["features"]


def test_labels_in_a_table_beside_the_images():
    files = {f"images/{n}.png": photo(255 * (n % 2)) for n in range(12)}
    rows = [f"{n},{['cat', 'dog'][n % 2]}" for n in reversed(range(12))]
    splits = built(lay_out(files | {"labels.csv": "\n".join(["id,breed", *rows])}))
    assert_labels_fit_shades(splits["train"])


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tar.gz", tar), ("a", tar)])
def test_an_archive(name, pack):
    splits = built(write(name, pack(pets("pets/train/") | pets("pets/test/", 1))))
    assert splits["test"]["targets"].tolist() == [0, 1]


def test_a_url_is_pinned_to_its_hash():
    archive = write("site/pets.zip", zipped(pets()))
    with serving_folder(archive.parent.resolve()) as site:
        splits = built(f"{site.url}/pets.zip")
    assert_labels_fit_shades(splits["train"])
    assert f"sha256:{hashlib.sha256(archive.read_bytes()).hexdigest()}" in draft_text()


@pytest.mark.parametrize(
    "root",
    ["my photos", 'it\'s "new"', "a #1: b", "[2020] *{a,b}?", "two\nlines", "~", "null", "猫"],
)
def test_odd_names_stay_text(root):
    lay_out(pets("decoy/"), "2 xa1")
    splits = built(lay_out(pets(count=2) | {"stray\nsplits: x.png": photo(0)}, root))
    assert splits["all"]["targets"].tolist() == [0, 0, 1, 1]


@given(st.text(min_size=1))
def test_any_text_comes_back_from_the_yaml(text):
    recipe = {"from": text, "sources": {"x": {"select": [text]}}}
    assert document.parse(render(recipe, [text]).encode()) == recipe


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [
        ("txt", lambda n: "word " * n),
        ("wav", lambda n: wav(bytes(2 * n))),
        ("npy", lambda n: npy(noise(n, 2))),
    ],
)
def test_class_folders_of_other_files(suffix, encode):
    files = {f"{kind}/{n}.{suffix}": encode(n) for kind in ("neg", "pos") for n in (1, 2)}
    rows = built(lay_out(files))["all"]
    assert rows["targets"].tolist() == [0, 0, 1, 1]
    assert len(rows["features"][1]) == 2 * len(rows["features"][0])


X, Y = noise(20, 4, 4), np.arange(20) % 3
KERAS = {"x_test": X[15:], "x_train": X[:15], "y_train": Y[:15], "y_test": Y[15:]}
MNIST = {
    "train-images-idx3-ubyte.gz": X[:15],
    "train-labels-idx1-ubyte.gz": Y[:15].astype("u1"),
    "t10k-images-idx3-ubyte.gz": X[15:],
    "t10k-labels-idx1-ubyte.gz": Y[15:].astype("u1"),
}


def cifar(rows):
    return python2_pickle({"data": X[rows].reshape(-1, 16), "labels": Y[rows].tolist(), "id": "1"})


@pytest.mark.parametrize(
    "files",
    [
        {f"{key}.npy": npy(array) for key, array in KERAS.items()},
        {"{1}/{0}.npy".format(*key.split("_")): npy(array) for key, array in KERAS.items()},
        {name: gzip.compress(idx(array)) for name, array in MNIST.items()},
        {"a.h5": hdf5({"{1}/{0}".format(*key.split("_")): array for key, array in KERAS.items()})},
        {"a.pkl": pickle.dumps(KERAS)},
        {"data_batch_1": cifar(slice(9)), "data_batch_2": cifar(slice(9, 15))}
        | {"test_batch": cifar(slice(15, 20))},
    ],
    ids=["npy", "npy in folders", "idx", "hdf5", "pickle", "cifar"],
)
def test_arrays_whose_names_give_their_splits(files):
    splits = built(lay_out(files))
    assert len(splits["train"]["features"]) == 15
    assert_array_equal(together(splits, "features").ravel(), X.ravel())
    assert_array_equal(together(splits, "targets"), Y)


def test_npz_keys():
    np.savez("a.npz", **KERAS, names=["a", "b", "c"])
    splits = built("a.npz")
    assert_array_equal(splits["test"]["features"], X[15:])
    assert_array_equal(splits["train"]["targets"], Y[:15])
    assert "# Left out: a.npz/names" in draft_text()


@pytest.mark.parametrize(
    "files",
    [
        {"X.npy": npy(X), "y.npy": npy(Y)},
        {"scans.npy": npy(X), "labels.npy": npy(Y)},
        {"a.mat": mat({"X": np.moveaxis(X, 0, -1), "y": Y[:, None]})},
    ],
)
def test_a_pair_of_arrays_is_split_in_step(files):
    splits = built(lay_out(files))
    assert len(splits["test"]["features"]) == 4
    pairs = zip(together(splits, "features"), together(splits, "targets").ravel(), strict=True)
    assert {x.tobytes(): y for x, y in pairs} == {x.tobytes(): y for x, y in zip(X, Y, strict=True)}


def test_a_fuel_file_keeps_its_splits():
    shutil.copy(ROOT / "tests/data/fuel/unlabelled_test.hdf5", "a.hdf5")
    expected = json.loads((ROOT / "tests/data/fuel/unlabelled_test.json").read_text())
    found = built("a.hdf5")
    assert {s: {k: v.tolist() for k, v in rows.items()} for s, rows in found.items()} == expected


PATIENTS = {
    "patient_id": list(range(100, 112)),
    "Outcome": ["ill", "well"] * 6,
    "age": list(range(30, 42)),
    "weight, kg": [60.5 + n for n in range(12)],
    "note": [f"seen {n} times" for n in range(12)],
}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_table_with_a_label_column(suffix):
    import pyarrow.csv

    table = pa.table(PATIENTS)
    pyarrow.csv.write_csv(table, "a.csv")
    pq.write_table(table, "a.parquet")
    Path("a.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    rows = built(f"a.{suffix}")["train"]
    assert set(rows) == {"features", "targets", "patient_id", "note"}
    number = rows["patient_id"] - 100
    assert_array_equal(rows["features"], np.column_stack([30 + number, 60.5 + number]))
    assert_array_equal(rows["targets"], number % 2)


def test_the_real_digits_have_no_header_and_the_label_last():
    shutil.copy(ROOT / "configs/data/digits.csv.gz", ".")
    splits = built("digits.csv.gz")
    expected = np.loadtxt("digits.csv.gz", delimiter=",")
    found = np.column_stack([together(splits, "features"), together(splits, "targets")])
    assert sorted(found.tolist()) == sorted(expected.tolist())


def test_a_wide_table_whose_test_file_has_no_label():
    def table(rows, **columns):
        columns |= {f"pixel{n}": noise(rows, seed=n) for n in range(200)}
        lines = [columns, *zip(*columns.values(), strict=True)]
        return "\n".join(",".join(map(str, line)) for line in lines)

    files = {"train.csv": table(9, digit=[0, 1, 2] * 3), "test.csv": table(2)}
    splits = built(lay_out(files | {"sample_submission.csv": "id,digit\n1,0\n"}))
    assert splits["train"]["targets"].tolist() == [0, 1, 2] * 3
    assert_array_equal(splits["test"]["features"].T, [noise(2, seed=n) for n in range(200)])
    assert max(map(len, draft_text().splitlines())) < 200


def test_a_spreadsheet_with_marks_for_missing_values():
    text = "größe;price;label\n1,5;?;a\n2,5;3;b\n3,5;4;a\n"
    rows = built(write("a.csv", text.encode()))["all"]
    assert_array_equal(rows["features"], [[1.5, np.nan], [2.5, 3], [3.5, 4]])


def test_a_report_with_a_title_and_totals():
    rows = built(write("a.csv", b"Survey\n\nday,x,y\n1,5,0\n2,6,1\nTotal,11,1\n"))["all"]
    assert rows["targets"].tolist() == [0, 1]
    assert "header" not in run("init a.csv").stderr


def test_totals_without_a_label_are_left_out_and_the_draft_says_so():
    rows = built(write("a.csv", b"w,h,label\n4,7,a\n5,8,b\n6,9,a\n5,7,b\n20,31,\n"))
    assert rows["all"]["features"].tolist() == [[4, 7], [5, 8], [6, 9], [5, 7]]
    assert "last row is left out" in run("init a.csv").stdout


def test_a_text_file_of_numbers_is_a_table():
    rows = built(write("a.txt", b"1.5 2.5\n3.5 4.5\n"))["all"]
    assert_array_equal(rows["features"], [[1.5, 2.5], [3.5, 4.5]])


def test_classes_too_small_to_stratify():
    splits = built(
        lay_out({f"{kind}/0.png": photo(0) for kind in "abcdefghijkl"}), "--pick label=folder"
    )
    assert sorted(together(splits, "targets")) == list(range(12))


def test_lines_of_text():
    assert list(built(write("a.txt", b"one\ntwo\n"))["all"]["features"]) == ["one", "two"]


def test_a_place_without_data_is_an_error():
    assert "no such file or folder" in error_of("init absent")
    assert "found no data in data" in error_of(f"init {lay_out({'notes.doc': b'?'})}")
    assert "a.mp4 is a video" in error_of(f"init {lay_out({'a.mp4': b'?'})}")


def test_files_of_no_known_format_are_listed_as_left_out():
    built(lay_out(pets() | {"dog/new.xcf": b"?", "more.zip": zipped({"a": b""})}))
    assert "# Left out: data/dog/new.xcf, data/more.zip\n" in draft_text()


def test_only_real_paperwork_is_passed_over():
    files = {f"license_plates/license_{n}.png": photo(0) for n in range(3)}
    assert len(built(lay_out(files | {"LICENSE.txt": "?"}))["all"]["features"]) == 3
    assert "Left out" not in draft_text()


def test_masks_are_not_taken_for_the_training_split():
    files = {"train/0.png": photo(1), "train_masks/0.png": photo(2), "test/0.png": photo(3)}
    assert built(lay_out(files), "--pick unread=ignore")["train"]["features"].max() == 1
    assert "# Left out: data/train_masks/0.png" in draft_text()


def test_a_table_of_sizes_does_not_overrule_class_folders():
    files = {f"{kind}/{kind}{n}.png": photo(0) for kind in ("cat", "dog") for n in range(2)}
    sizes = "file,width\n" + "".join(f"{name},8\n" for name in files)
    assert built(lay_out(files | {"sizes.csv": sizes}))["all"]["targets"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("name", "labelled"), [("test", True), ("sample_submission", False)])
def test_each_split_may_have_a_table_of_labels(name, labelled):
    files = {f"{'test' if n > 3 else 'train'}/{n}.png": photo(255 * (n % 2)) for n in range(6)}
    files["train.csv"] = "id,label\n0,cat\n1,dog\n2,cat\n3,dog\n"
    files[f"{name}.csv"] = "id,label\n5,dog\n4,cat\n"
    test = built(lay_out(files))["test"]
    assert list(test.get("targets", [])) == [0, 1] * labelled
    assert ("Left out" in draft_text()) != labelled


@pytest.mark.parametrize(
    ("header", "features"),
    [("label,x,y", [1, 2]), ("label,class_index,x", [2]), ("label,Unnamed: 0,x", [2])],
)
def test_the_label_does_not_get_into_the_features(header, features):
    rows = built(write("a.csv", f"{header}\n0,1,2\n1,3,4\n"))["all"]
    assert (rows["targets"].tolist(), rows["features"][0].tolist()) == ([0, 1], features)


def test_a_column_that_only_train_has_does_not_overrule_the_label():
    files = {"train.csv": "x,label,weight\n5,0,7\n6,1,8\n", "test.csv": "x,label,z\n7,1,0\n"}
    rows = built(lay_out(files), "--pick columns=ignore")["test"]
    assert (rows["features"].tolist(), rows["targets"].tolist()) == ([[7]], [1])
    assert '# Left out: "column weight", "column z"' in draft_text()


def test_text_in_the_middle_of_a_wide_table_is_not_a_feature():
    cells = {f"c{n}": ["red", "blue"] if n == 120 else [n, n + 0.5] for n in range(250)}
    lines = [cells, *zip(*cells.values(), strict=True)]
    write("a.csv", "\n".join(",".join(map(str, line)) for line in lines))
    rows = built("a.csv", "--pick label=none")["all"]
    assert rows["features"][0].tolist() == [n for n in range(250) if n != 120]
    assert list(rows["c120"]) == ["red", "blue"]


@pytest.mark.parametrize(
    ("files", "features"),
    [
        ({"X.csv": "a,b\n1,2\n3,4\n", "y.csv": "label\n0\n1\n"}, [[1, 2], [3, 4]]),
        ({"X.txt": "1 2\n3 4\n", "y.txt": "0\n1\n"}, [[1, 2], [3, 4]]),
        ({"sentences.txt": "so bad\nso good\n", "labels.txt": "0\n1\n"}, ["so bad", "so good"]),
    ],
)
def test_labels_in_a_file_of_their_own_pair_up_by_row(files, features):
    rows = built(lay_out(files))["all"]
    assert (rows["features"].tolist(), list(map(int, rows["targets"]))) == (features, [0, 1])


def test_a_test_file_with_a_mark_of_its_own_and_empty_labels():
    files = {"train.csv": "a,b,label\n1,2,0\n3,4,1\n", "test.csv": "a,b,label\n5,?,\n7,8,\n"}
    splits = built(lay_out(files))
    assert splits["train"]["targets"].tolist() == [0, 1]
    assert list(splits["test"]) == ["features"]
    assert_array_equal(splits["test"]["features"], [[5, np.nan], [7, 8]])


def test_the_names_of_splits_are_not_classes():
    files = {f"{split}_{n}.png": photo(0) for split in ("train", "test") for n in range(2)}
    splits = built(lay_out(files))
    assert {name: list(rows) for name, rows in splits.items()} == {
        "train": ["features"],
        "test": ["features"],
    }


def test_the_fields_of_a_structured_array():
    np.save("a.npy", np.array([([1, 2], "a", 7)], [("x", "f4", 2), ("name", "U1"), ("y", "i4")]))
    rows = {source: values.tolist() for source, values in built("a.npy")["all"].items()}
    assert rows == {"features": [[1, 2]], "name": ["a"], "targets": [7]}


@pytest.mark.parametrize(
    "text", ['a,income,y\n1.5,"1,037",u\n2.5,980,v\n', "a;income;y\n1,5;1.037;u\n2,5;980;v\n"]
)
def test_numbers_with_thousands_marks(text):
    rows = built(write("a.csv", text.encode()))["all"]
    assert rows["features"].tolist() == [[1.5, 1037], [2.5, 980]]


def test_photographs_that_cannot_be_read_are_listed():
    built(lay_out(pets() | {"cat/IMG_1.AVIF": b"\0\0\0\x18ftypavif"}))
    assert "Left out: data/cat/IMG_1.AVIF" in draft_text()


@pytest.mark.parametrize("mark", ["?", "-", "\\N"])
def test_a_missing_value_in_the_first_row_does_not_make_it_a_header(mark):
    text = f"3,{mark},1.5,yes\n0,100,2.5,no\n1,107,0.5,yes\n2,114,4.5,no\n"
    rows = built(write("a.csv", text))["all"]
    assert_array_equal(rows["features"][:, 1], [np.nan, 100, 107, 114])


def test_a_table_with_two_colons():
    rows = built(write("a.csv", "7::4::good\n8::1::poor\n9::6::good\n"))["all"]
    assert (rows["features"].tolist(), rows["targets"].tolist()) == (
        [[7, 4], [8, 1], [9, 6]],
        [0, 1, 0],
    )


def test_sparks_folder_without_headers():
    files = {
        "_SUCCESS": "",
        "label=cat/year=2020/part-0.csv": "1,2\n3,5\n",
        "label=dog/year=2021/part-0.csv": "6,7\n",
        "label=dog/year=2021/part-1.csv": "",
    }
    rows = built(lay_out(files))["all"]
    assert rows["features"].tolist() == [[1, 2, 2020], [3, 5, 2020], [6, 7, 2021]]
    assert rows["targets"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("units", ["cm,kg,", "-,-,-"])
def test_a_row_of_units_is_left_out_with_a_comment(units):
    rows = built(write("a.csv", f"h,w,label\n{units}\n170,61,a\n182,80,b\n165,59,a\n"))["all"]
    assert rows["features"].tolist() == [[170, 61], [182, 80], [165, 59]]
    assert "left out, as units" in draft_text()


def test_spaces_between_thousands():
    rows = built(write("a.csv", "cost;label\n1 250,5;a\n\N{MINUS SIGN}7,25;b\n3;a\n"))["all"]
    assert rows["features"].tolist() == [[1250.5], [-7.25], [3]]


@pytest.mark.parametrize(("name", "mark"), [("ratings.dat", "::"), ("000000_0", "\1"), ("a", "\t")])
def test_a_table_without_a_telling_suffix(name, mark):
    text = "7,4,good\n8,1,poor\n9,6,good\n".replace(",", mark)
    rows = built(lay_out({name: text, "README": "About"}))["all"]
    assert rows["features"].tolist() == [[7, 4], [8, 1], [9, 6]]
