"""Folders with several datasets or versions, and files that a draft could pass over."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from PIL import Image

from tests.support.commands import error_of
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, write
from tests.support.recipes import attribute, picture


def table(name, first):
    write(f"data/{name}", f"size,label\n{first}.5,0\n{first + 1}.5,1\n")


def firsts(found):
    return {split: int(rows["features"][0, 0]) for split, rows in found.items()}


def test_each_fold_is_a_choice_with_its_own_test_file():
    for at, name in enumerate(["train_0", "test_0", "train_1", "test_1"]):
        table(f"{name}.csv", 10 * at)
    assert "Options: train_0.csv, train_1.csv, all" in refusal()
    assert firsts(drafted(place="data --pick files=train_1.csv")[1]) == {"train": 20, "test": 30}


def test_a_smaller_file_for_training_shares_the_test_file():
    for at, name in enumerate(["train", "train_small", "test"]):
        table(f"{name}.csv", 10 * at)
    found = drafted(place="data --pick files=train_small.csv")[1]
    assert firsts(found) == {"train": 10, "test": 20}


@pytest.mark.parametrize(
    "names",
    [
        {"train": "train", "test": "test", "test_hard": "test_hard"},
        {"valid": "dev", "test": "test"},
        {"train": "ABCTrain", "test": "ABCTest"},
        {"train": "trainset", "valid": "devset"},
    ],
)
def test_splits_in_the_names_of_tables(names):
    for at, name in enumerate(names.values()):
        table(f"{name}.csv", 10 * at)
    assert firsts(drafted()[1]) == {split: 10 * at for at, split in enumerate(names)}


def test_without_a_split_for_training_no_step_learns():
    rows = "".join(f"{n}.5,{'ab'[n % 2]},{n % 3}\n" for n in range(12))
    found = drafted({f"{split}.csv": f"size,kind,label\n{rows}" for split in ("val", "test")})[1]
    assert found["test"]["features"][:2].tolist() == [[0.5], [1.5]]


def test_tables_with_other_columns_are_a_choice():
    write("data/long.csv", "x,z\n" + "".join(f"{n}.25,7.25\n" for n in range(9)))
    table("short.csv", 3)
    assert "Options: long.csv, short.csv" in refusal()
    assert firsts(drafted(place="data --pick table=short.csv")[1]) == {"all": 3}


def test_a_series_without_dates_may_be_split_by_its_rows():
    walk = np.random.default_rng(0).normal(size=(500, 2)).cumsum(0).round(3)
    write("data/a.csv", "".join(f"{x},{y}\n" for x, y in walk))
    assert "Options: time:row, blocks:row, random" in refusal()
    found = drafted(place="data --pick label=none --pick splits=time:row")[1]
    assert found["test"]["features"].tolist() == walk[400:].tolist()


def test_repeated_measurements_may_be_split_by_what_was_measured():
    weights = np.random.default_rng(0).normal(size=60).round(3)
    rows = "".join(f"{weight},{n % 6 * 2},{n // 6}\n" for n, weight in enumerate(weights))
    write("data/a.csv", "target,day,chick\n" + rows)
    assert "Options: group:chick, time:row, random" in refusal()
    found = drafted(place="data --pick splits=group:chick")[1]
    chick_of = {weight: n // 6 for n, weight in enumerate(weights)}
    train, test = ({chick_of[w] for w in found[s]["targets"].flat} for s in ("train", "test"))
    assert (len(train), len(test), train & test) == (8, 2, set())


def test_the_question_names_the_tables_that_are_read_together():
    for name, header in {"a": "x,y", "a_external": "x,y", "b": "p,q"}.items():
        write(f"data/{name}.csv", f"{header}\n1,2\n3,4\n")
    assert "a.csv comes with a_external.csv." in refusal()


def test_a_label_in_the_middle_of_a_table_is_offered():
    write("data/a.csv", "".join(f"{n}.5,{['true', 'half'][n % 2]},0.{n}\n" for n in range(9)))
    assert "Options: 1, 2, 0, none" in refusal()


def test_tables_named_for_splits_divide_one_folder_of_images():
    for n in range(6):
        picture(f"data/images/{n}.png", n)
    for split, numbers in {"train": (0, 2, 3, 5), "test": (1, 4)}.items():
        write(
            f"data/{split}.csv",
            "file,label\n" + "".join(f"{n}.png,{'ab'[n % 2]}\n" for n in numbers),
        )
    test = drafted()[1]["test"]
    assert [row.max() for row in test["features"]] == [1, 4] and test["targets"].tolist() == [1, 0]


def test_masks_in_folders_such_as_trainannot():
    for n, split in enumerate(["train", "test"], 1):
        picture(f"data/{split}/{n}.png", 9 + n)
        write(f"data/{split}annot/{n}.png", image(n * np.eye(4, 6, dtype=np.uint8)))
    assert [rows["masks"].max() for rows in drafted()[1].values()] == [1, 2]


def test_predictions_beside_the_images_are_a_choice():
    for n in range(5):
        picture(f"data/{n}.png", n)
        picture(f"data/{n}_predicted.png", 100 + n)
    assert "Options: all, plain, predicted" in refusal()
    found = drafted(place="data --pick files=plain")[1]
    assert [row.max() for row in found["all"]["features"]] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("folders", [("batch1", "batch2"), ("all/a", "samples")])
def test_folders_that_may_be_no_classes_are_a_choice(folders):
    for n in range(4):
        picture(f"data/{folders[n % 2]}/{n}.png", n)
    assert "Options: folder, none" in refusal()
    assert list(drafted(place="data --pick label=none")[1]["all"]) == ["features"]


def test_a_class_and_a_group_among_the_parts_of_names():
    for n in range(20):
        picture(f"data/{1000 + n // 2}_{['ANG', 'SAD'][n % 2]}_{n}.png", n)
    found = drafted(place="data --pick label=name_part_2 --pick splits=group:name_part_1")[1]
    assert attribute("targets", "classes") == ["ANG", "SAD"]
    assert all(row.max() % 2 == label for row, label in rows_of(found, "features", "targets"))
    train, test = ({row.max() // 2 for row in rows["features"]} for rows in found.values())
    assert train.isdisjoint(test)


@pytest.mark.parametrize("name", ["train_test_split.yaml", "prices.txt", "patients.csv"])
def test_no_file_beside_unlabelled_images_is_passed_over(name):
    for n in range(10):
        picture(f"data/{n}.png", n)
    write(f"data/{name}", "a,b\n")
    assert f"data/{name} may hold" in refusal()


def test_dropping_many_examples_needs_consent():
    for n in range(12):
        picture(f"data/images/{n}.png", n)
        write(f"data/masks/{n}.png", image(np.eye(4, 6 if n < 2 else 5, dtype=np.uint8)))
    assert "drop the bad examples (10)" in refusal()
    assert len(rows_of(drafted(place="data --pick on_error=skip")[1], "masks")) == 2


@pytest.mark.parametrize("is_absolute", [False, True])
def test_tables_that_are_no_series_are_taken_together_only_on_request(is_absolute):
    for name, sizes in {"cells": range(12), "cells_external": range(20, 23)}.items():
        write(f"data/{name}.csv", "size,label\n" + "".join(f"{n}.5,{n % 2}\n" for n in sizes))
    place = Path("data").absolute() if is_absolute else "data"
    assert "Options: all, cells.csv, cells_external.csv" in refusal(place)
    found = drafted(place=f"{place} --pick tables=cells.csv")[1]
    assert sorted(row[0] for (row,) in rows_of(found, "features")) == [n + 0.5 for n in range(12)]
    picks = "--pick tables=all --pick splits=test:file=cells_external.csv"
    found = drafted(place=f"{place} {picks}")[1]
    assert found["test"]["features"].tolist() == [[20.5], [21.5], [22.5]]


def test_choosing_a_folder_does_not_settle_a_test_file_outside_it():
    for at, name in enumerate(["a/train", "a/dev", "b/train", "b/dev", "test.no_label"]):
        table(f"{name}.csv", 10 * at)
    assert "test.no_label.csv may hold further splits" in refusal("data --pick folder=a")


def test_a_held_out_file_with_an_unknown_suffix_may_be_the_gold_one():
    for at, name in enumerate(["train.csv", "test.csv", "test.annotated"]):
        table(name, 10 * at)
    assert "test.annotated may hold further splits" in refusal()


def test_a_column_that_the_test_file_lacks_is_not_dropped_in_silence():
    write("data/train.csv", "size,tweet,label\n1.5,a b,0\n2.5,c d,1\n")
    write("data/test.csv", "size,label\n3.5,0\n")
    assert "not in every split: tweet" in refusal()


def test_a_draft_without_labels_asks_about_a_declined_table_of_targets():
    write("data/signals.csv", "u,v\n" + "".join(f"{n}.25,{n % 3}.5\n" for n in range(9)))
    write("data/target.csv", "sequence,kind,path\n1,a,b\n")
    assert "target.csv may hold labels" in refusal("data --pick table=signals.csv")


def test_class_folders_beside_a_folder_of_demonstrations():
    for at, name in enumerate(["set/cat/a", "set/cat/b", "set/dog/c", "demo/d"]):
        write(f"data/{name}.png", image(np.full((2, 2), at, "u1")))
    assert "Options: all, set" in refusal()
    found = drafted(place="data --pick folder=set")[1]
    assert found["all"]["targets"].tolist() == [0, 0, 1]


def test_speakers_whose_folders_differ_in_depth_stay_whole():
    folders = ["ann", "bob", "cyd", "dee/monday", "dee/friday", "eve/monday", "eve/friday"]
    for at, folder in enumerate(folders * 3):
        write(f"data/{folder}/{'abcdefghijklmnopqrstu'[at]}.png", image(np.full((2, 2), at, "u1")))
    picks = "--pick folder=all --pick label=none --pick splits=group:top_folder"
    found = drafted(place=f"data {picks}")[1]
    train, test = (
        {folders[int(pixels.max()) % 7][:3] for pixels in rows["features"]}
        for rows in found.values()
    )
    assert test and not train & test and len(train | test) == 5


def test_the_pictures_of_a_readme_are_no_data():
    table("train.csv", 1)
    table("test.csv", 11)
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64), dtype="u1")).save(
        "data/our model.png"
    )
    write("data/README.md", "![The model](our%20model.png)")
    assert firsts(drafted()[1]) == {"train": 1, "test": 11}


def test_the_test_set_starts_at_the_year_nearest_to_the_last_fifth():
    years = [2010] * 20 + [2011] * 20 + [2012] * 21 + [2013] * 20 + [2014] * 19
    write(
        "data/a.csv",
        "year,target\n" + "".join(f"{y},{n * 37 % 101}.5\n" for n, y in enumerate(years)),
    )
    found = drafted(place="data --pick splits=time:year")[1]
    assert found["test"]["features"].tolist() == [[2014]] * 19


def test_a_file_that_holds_the_test_file_loses_those_rows():
    for name, sizes in {"cells": range(40), "cells_test": range(0, 40, 4)}.items():
        write(f"data/{name}.csv", "size,label\n" + "".join(f"{n}.5,{n % 3}\n" for n in sizes))
    assert "10 rows of test are in train too" in refusal()
    found = drafted(place="data --pick overlap=drop")[1]
    assert found["train"]["features"].tolist() == [[n + 0.5] for n in range(40) if n % 4]
    assert len(found["test"]["features"]) == 10


def test_the_rows_of_several_series_keep_their_file():
    for at, name in enumerate(["train/song_1", "train/song_2", "test/song_3"]):
        table(f"{name}.csv", 10 * at)
    found = drafted()[1]
    files = [attribute("file", "classes")[at] for (at,) in rows_of(found, "file")]
    assert [name[-5] for name in files] == [*"112233"]


def test_many_runs_in_a_first_column_may_be_subjects():
    values = np.random.default_rng(0).normal(size=(120, 2)).round(3)
    rows = "".join(f"{n // 2},{age},{y}\n" for n, (age, y) in enumerate(values))
    write("data/a.csv", "child,age,target\n" + rows)
    assert "group:child" in refusal()


def test_a_pointer_to_a_model_is_no_obstacle():
    table("a.csv", 1)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    write("data/model.pth", pointer)
    assert firsts(drafted()[1]) == {"all": 1}


def test_a_test_set_whose_labels_are_all_alike_may_have_none():
    for name, labels in {"train": "ab" * 15, "test": "a" * 30}.items():
        rows = "".join(f"{len(name) * 100 + n}.5,{label}\n" for n, label in enumerate(labels))
        write(f"data/{name}.csv", "size,label\n" + rows)
    assert "Every row of test has the label a" in refusal()
    assert "targets" not in drafted(place="data --pick labels_test=drop")[1]["test"]


def test_two_numbered_series_of_tables_are_a_choice():
    for at, name in enumerate(["d0", "d1", "d0_te", "d1_te"]):
        write(f"data/{name}.dat", f"  {at}.5  1.5\n  {at}.25  2.5\n")
    assert "Options: all, d0.dat..., d0_te.dat..." in refusal()


def test_text_files_with_columns_are_tables_in_whatever_folder():
    for name in ("train/a_train", "gold/a_test"):
        rows = "".join(f"{n % 2}\t{name} says {n}\n" for n in range(15))
        write(f"data/{name}.txt", "label\ttweet\n" + rows)
    assert {split: len(rows["targets"]) for split, rows in drafted()[1].items()} == {
        "train": 15,
        "test": 15,
    }


def test_a_signal_with_a_spike_is_still_a_series():
    walk = np.random.default_rng(0).normal(size=(500, 2)).cumsum(0).round(3)
    walk[250] = 1e6
    rows = "".join(f"{x},{y}\n" for x, y in walk)
    write("data/a.data", f"@relation a\n@attribute u real\n@attribute v real\n@data\n{rows}")
    assert "Options: time:row, blocks:row, random" in refusal()


def test_labels_of_another_length_are_not_left_out_in_silence():
    np.savez(write("data/a.npz", b""), values=np.arange(40.0), labels=np.arange(4))
    assert "data/a.npz/labels (4 rows, where values has" in refusal()


def test_arrays_that_drift_may_be_a_series():
    walk = np.random.default_rng(0).normal(size=500).cumsum()
    np.savez(write("data/a.npz", b""), x=np.arange(500.0), y=walk)
    found = drafted(place="data --pick splits=time:row")[1]
    assert found["test"]["targets"].tolist() == walk[400:].tolist()


def test_quarters_in_order_may_be_split_by_time():
    rows = "".join(f"{1970 + n // 4} Q{n % 4 + 1},{n * 7 % 20}.5\n" for n in range(20))
    write("data/a.csv", "quarter,target\n" + rows)
    assert "Options: time:row, random" in refusal()


def test_the_parts_of_a_sparse_matrix_are_no_examples():
    scipy.sparse.save_npz(write("data/a.npz", b""), scipy.sparse.csr_array(np.eye(20)))
    assert "holds a sparse matrix" in error_of("init data")
    np.savez("data/a.npz", scipy.sparse.load_npz("data/a.npz").toarray()[:2])
    assert drafted()[1]["all"]["features"].shape == (2, 20)


def test_files_of_numbers_are_not_taken_for_text_in_silence():
    for name in ("a/1", "a/2", "b/1"):
        write(f"data/{name}.txt", "2 3\n0.5 1.5 2.5\n1.5 0.5 3.5\n")
    assert "hold numbers" in refusal()
