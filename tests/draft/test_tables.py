"""A table's draft has the right label, and trains a model as it stands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dataprep
from tests.support.commands import error_of, run
from tests.support.media import write

ROWS = 120


def built(arguments):
    text = run(f"init {arguments}").stdout
    Path("draft.yaml").write_text(text)
    run("to-h5 draft.yaml")
    return text, dataprep.load("draft.hdf5", "train")


def passengers():
    draw = np.random.default_rng(0)
    sex = draw.choice(["female", "male"], ROWS)
    survived = (sex == "female") ^ (np.arange(ROWS) % 15 == 0)
    return pd.DataFrame(
        {
            "no": np.arange(ROWS),
            "survived": survived.astype(int),
            "name": [f"Passenger {n}" for n in range(ROWS)],
            "sex": sex,
            "age": np.where(draw.random(ROWS) < 0.2, np.nan, draw.integers(1, 80, ROWS)),
            "port": draw.choice(["C", "S", None], ROWS),
            "class": draw.choice(["First", "Third"], ROWS),
            "alive": np.where(survived, "yes", "no"),
        }
    )


@pytest.mark.parametrize(
    ("name", "writer"), [("a.csv", "to_csv"), ("a.xlsx", "to_excel"), ("a.feather", "to_feather")]
)
def test_a_mixed_table_trains_a_model(name, writer):
    getattr(passengers(), writer)(name, **({} if "feather" in name else {"index": False}))
    text, train = built(f"{name} --pick label=survived --pick outcomes=features")
    assert "select: [sex, age, port]" in text
    rows, test = train[:], dataprep.load("draft.hdf5", "test")[:]
    model = LogisticRegression().fit(rows["features"], rows["targets"])
    assert model.score(test["features"], test["targets"]) > 0.75


def test_the_target_may_be_named_and_rows_without_it_are_left_out():
    (frame := passengers()).to_csv("a.csv", index=False)
    text, train = built("a.csv --target port --pick outcomes=features")
    assert "--target" not in text and list(train.classes["targets"]) == ["C", "S"]
    assert len(train) + len(dataprep.load("draft.hdf5", "test")) == frame["port"].count()
    assert "no column 'prot'" in error_of("init a.csv --target prot")
    assert "not one table" in error_of(f"init {write('a.txt', 'one line')} --target a")


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("carat,price,x,y,z", "price"),
        ("userId,movieId,rating,timestamp", "rating"),
        ("area,SalePrice,floors", "SalePrice"),
    ],
)
def test_amounts_are_labels_without_classes(header, label):
    names = header.split(",")
    values = np.random.default_rng(0).integers(1, 9, (ROWS, len(names)))
    pd.DataFrame(values, columns=names).to_csv("a.csv", index=False)
    text, train = built("a.csv" + " --pick splits=random" * ("userId" in header))
    assert f"select: {label}\n" in text and "targets" not in train.classes


def test_without_a_likely_label_the_draft_lists_the_columns():
    write("a.csv", "depth,heat\n1.5,2.5\n0.5,3.5\n")
    text = run("init a.csv").stdout
    assert "--target NAME" in text and "[heat, depth]" in text and "targets" not in text


def test_a_year_is_not_taken_for_a_label():
    pd.DataFrame({"year": [2020, 2021] * 9, "sold": range(18)}).to_csv("a.csv", index=False)
    assert "no column is a label" in run("init a.csv").stdout


def test_of_several_tables_the_one_with_a_label_is_taken():
    write("data/movies.csv", "movieId,title\n" + "1,A film with a long title\n" * 5)
    write("data/ratings.csv", "userId,movieId,rating\n1,1,3.5\n2,1,4.0\n")
    assert "from: data/ratings.csv" in run("init data").stdout


def test_lists_of_categories_become_vectors():
    genres = ["Action|Comedy", "Drama", "Comedy|Drama"] * 10
    pd.DataFrame({"genres": genres, "label": [0, 1] * 15}).to_csv("a.csv", index=False)
    found = {tuple(row) for row in built("a.csv")[1][:]["genres"].tolist()}
    assert found == {(1, 1, 0), (0, 0, 1), (0, 1, 1)}


def test_nominal_attributes_are_categories_even_if_they_look_like_numbers():
    head = (
        "@relation r\n@attribute zone {1,2,3}\n@attribute x real\n@attribute class {a,b}\n@data\n"
    )
    rows = "".join(f"{n % 3 + 1},{n * n % 7 or '?'},{'ab'[n % 2]}\n" for n in range(30))
    features = built(write("a.arff", head + rows))[1][:]["features"]
    assert features.shape[1] == 4 and np.isfinite(features).all()


@pytest.mark.parametrize("name", ["a.svm", "a.txt"])
def test_libsvm(name):
    text = "".join(f"{n % 2 * 2 - 1} 1:{n % 2} 3:5\n" for n in range(20))
    rows = built(write(name, text))[1][:]
    assert set(rows) == {"features", "targets"}
    assert rows["features"].tolist() == [[label, 0, 5] for label in rows["targets"]]


def test_json_files_that_could_be_tables_are_drafted_as_tables():
    for part in "12":
        write(f"data/{part}.json", b'{"x": [1.5, 2, 3, 4, 5], "label": [0, 1, 0, 1, 0]}')
    text, train = built("data")
    assert "orient: columns" in text and len(train) == 8


def test_spaces_that_may_belong_to_the_text_are_kept_by_the_draft():
    rows = "".join(f"{' ' * (n % 2)}w{n // 2},{n % 2}\n" for n in range(10))
    text, train = built(write("a.csv", "token,label\n" + rows))
    assert "trim: false" in text and len(train) == 8


@pytest.mark.parametrize("test_labels", [[1, 0], [-1, -1]])
def test_a_folder_of_the_datasets_library_keeps_its_splits_and_class_names(test_labels):
    import datasets

    label = datasets.ClassLabel(names=["pos", "neg"])
    features = datasets.Features({"x": datasets.Value("float32"), "label": label})
    splits = {
        split: datasets.Dataset.from_dict({"x": [0.5, 1.5], "label": own}, features)
        for split, own in {"train": [0, 1], "test": test_labels}.items()
    }
    datasets.DatasetDict(splits).save_to_disk("saved")
    train = built("saved")[1]
    assert (train[:]["targets"].tolist(), list(train.classes["targets"])) == ([0, 1], label.names)
    assert ("targets" in dataprep.load("draft.hdf5", "test")[:]) == (-1 not in test_labels)


@pytest.mark.parametrize("spelt", ["-200", "-200.0", "-200,00"])
def test_a_number_far_below_the_others_may_be_a_missing_value(spelt):
    heats = [f"{n * 7 % 23 - 3}.5" for n in range(40)]
    heats[::10] = [spelt] * 4
    rows = "".join(f"{n};{heat}\n" for n, heat in enumerate(heats))
    write("a.csv", "id;target\n" + (rows.replace(".", ",") if "," in spelt else rows))
    assert "stand_in" in run("init a.csv").stdout
    _, train = built("a.csv --pick stand_in=missing")
    stored = [*train[:]["targets"], *dataprep.load("draft.hdf5", "test")[:]["targets"]]
    assert sorted(stored) == sorted(float(heat) for heat in heats if heat != spelt)


def test_a_label_of_lists_becomes_a_vector():
    lists = [[n for n in (1, 2, 3, 4) if row >> (n - 1) & 1] for row in range(1, 16)] * 2
    write("a.tsv", "".join(f"say {at}\t{str(each)[1:-1]}\n" for at, each in enumerate(lists)))
    assert "Which column is the label?" in run("init a.tsv").stdout
    _, train = built("a.tsv --target 1")
    rows = train[:]
    for text, vector in zip(rows["features"], rows["targets"], strict=True):
        assert (np.flatnonzero(vector) + 1).tolist() == lists[int(text[4:])]
