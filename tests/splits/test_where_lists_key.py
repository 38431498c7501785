"""Splits by `where`, `lists` and `key`, and a single fold."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.recipes import attribute, build, contents, lists, picture, record, refusal

SALES = "id,day,store\n0,2019-12-30,a\n1,2020-01-02,a\n2,2018-05-01,b\n3,2021-01-01,b\n4,,b\n"
IDS = "from: t.csv\nsources: {id: {select: id}}\n"
PHOTOS = """
from: photos/*/*.png
sources: {x: {}, name: {select: filename, stored: false}}
splits: {lists: {train: train.txt, test: test.txt}, by: name}
"""


def write(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)


def ids(recipe, flags=""):
    return lists(build(recipe, flags), "id")


def shades(found):
    return {
        split: own["x"].reshape(len(own["x"]), -1)[:, 0].tolist() for split, own in found.items()
    }


@pytest.mark.parametrize("flags", ["", "--shard-rows 2"])
def test_the_rest_takes_the_rows_for_which_no_expression_is_true(flags):
    write(t_csv=SALES)
    where = "{test: not missing(day) and year(day) >= 2020, train: rest}"
    assert ids(IDS + f"splits: {{where: {where}}}", flags) == {"test": [1, 3], "train": [0, 2, 4]}


@pytest.mark.parametrize("more", ["", "dedupe: id\n"])
@pytest.mark.parametrize(
    "splits",
    [
        "where: {test: day > '2020-01-01', train: rest}",
        "lists: {test: a.txt, train: rest}, by: day",
    ],
)
def test_an_undated_row_is_a_bad_example_and_not_the_rest(splits, more):
    write(t_csv=SALES, a_txt="2020-01-02\n2021-01-01\n")
    recipe = "from: t.csv\nsources: {id: {select: id}, day: {select: day}}\n"
    recipe += f"splits: {{{splits}}}\n{more}"
    assert "its 'day' is missing" in refusal(recipe)
    assert ids(recipe + "on_error: skip") == {"test": [1, 3], "train": [0, 2]}


def test_lines_that_name_no_row_do_not_let_their_rows_fall_into_the_rest():
    for shade, name in enumerate(["cat/a", "cat/b", "cat/c"]):
        picture(f"photos/{name}.png", shade)
    recipe = PHOTOS.replace("train.txt", "rest")
    write(test_txt="a\nB.PNG\n")
    assert shades(build(recipe)) == {"train": [2], "test": [0, 1]}
    Path("out.hdf5").unlink()
    write(test_txt="a\nd\n")
    assert "first 'd'" in refusal(recipe)
    found = build(recipe.replace("by: name", "by: name, unmatched: ignore"))
    assert shades(found) == {"train": [1, 2], "test": [0]}


def test_rows_that_no_split_claims_are_left_out_with_a_warning():
    write(t_csv=SALES, r_yaml=IDS + "splits: {where: {train: id < 2, test: id == 3}}")
    assert "2 of 5 rows fall in no split" in run("to-h5 r.yaml -o out.hdf5").stderr
    assert lists(contents("out.hdf5"), "id") == {"train": [0, 1], "test": [3]}


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ("where: {train: id <= 2, test: id >= 2}", "belongs to both 'train' and 'test'"),
        ("where: {train: rest, test: id > 9}", "split 'test' is empty"),
        ("where: {train: rest, test: id < 9}", "split 'train' is empty"),
        ("where: {train: rest, test: rest}", "only one split"),
        ("where: {train: rest, test: dya > 1}", "no source or column 'dya'"),
        ("where: {train: rest, test: id > 1}, seed: 1", "`seed` goes with"),
        ("lists: {train: a.txt}", "it needs `by`"),
        ("folds: 3, fold: 3", "from 0 to 2"),
        ("fractions: {a: 1}, key: id, stratify: id", "cannot go with `key`"),
    ],
)
def test_splits_without_a_clear_meaning_are_refused(splits, message):
    write(t_csv=SALES)
    assert message in refusal(IDS + f"splits: {{{splits}}}")


def test_a_date_that_does_not_parse_is_a_bad_example_unless_where_drops_it():
    write(t_csv=SALES + "5,soon,b\n")
    recipe = IDS + "splits: {where: {test: not missing(day) and year(day) > 2019, train: rest}}\n"
    assert "soon" in refusal(recipe)
    expected = {"test": [1, 3], "train": [0, 2, 4]}
    assert ids(recipe + "where: id != 5") == expected
    assert ids(recipe + "on_error: skip") == expected
    assert len(record()["skipped"]) == 1


@pytest.mark.parametrize("spelling", ["{}/{}.png", "{}/{}", "C:\\data\\photos\\{}\\{}.png"])
def test_lists_name_files_with_or_without_folder_and_extension(spelling):
    for shade, name in enumerate(["cat/1", "cat/2", "dog/1", "dog/2"]):
        picture(f"photos/{name}.png", shade)
    line = spelling.format
    write(train_txt=f"\ufeff{line('cat', 1)}\r\n\r\n{line('dog', 2)}\r\n")
    write(test_txt=f"{line('dog', 1)}\n{line('cat', 2)}")
    assert shades(build(PHOTOS)) == {"train": [0, 3], "test": [1, 2]}


def test_a_line_that_could_mean_two_files_is_refused():
    for name in ["cat/1", "cat/2", "dog/1"]:
        picture(f"photos/{name}.png", 0)
    write(train_txt="1\n", test_txt="2\n")
    assert "could mean photos/cat/1.png or photos/dog/1.png" in refusal(PHOTOS)


def test_a_list_is_an_input_like_any_other(tmp_path):
    write(t_csv=SALES)
    recipe = IDS + f"splits: {{lists: {{train: rest, test: {tmp_path}/l.zip/test.txt}}, by: id}}"
    for text, test in [("001\n3.0\n", [1, 3]), ("4\n", [4])]:
        with zipfile.ZipFile(tmp_path / "l.zip", "w") as archive:
            archive.writestr("test.txt", text)
        assert ids(recipe)["test"] == test
    assert str(tmp_path) not in str(record())


def test_one_list_may_hold_all_of_another_but_not_a_part():
    write(t_csv=SALES, a_txt="0\n1\n", b_txt="2\n", c_txt="0\n1\n2\n", d_txt="1\n3\n")
    found = ids(IDS + "splits: {lists: {train: a.txt, val: b.txt, trainval: c.txt}, by: id}")
    assert found == {"train": [0, 1], "val": [2], "trainval": [0, 1, 2]}
    Path("out.hdf5").unlink()
    assert "both" in refusal(IDS + "splits: {lists: {train: a.txt, test: d.txt}, by: id}")


def test_no_row_changes_its_split_as_the_data_grows_and_its_keys_change_type():
    recipe = """
        from: t.csv
        sources: {id: {select: id}, user: {select: user, classes: auto}}
        splits: {fractions: {train: 0.8, test: 0.2}, key: user}
    """
    rows = [f"{row},{row // 2 * 7}\n" for row in range(2000)]
    write(t_csv="id,user\n" + "".join(rows))
    before = ids(recipe)
    assert 340 < len(before["test"]) < 460
    assert all(row ^ 1 in before["test"] for row in before["test"])
    for more in ["-1,0.5\n", "-1,anne\n"]:
        write(t_csv="id,user\n" + more + "".join(reversed(rows)))
        assert set(ids(recipe)["test"]) - {-1} == set(before["test"])
    assert set(ids(recipe, "--set splits.seed=1")["test"]) - {-1} != set(before["test"])


def test_a_missing_key_is_a_bad_example():
    write(t_csv=SALES)
    recipe = "from: t.csv\nsources: {id: {select: id}, day: {select: day}}\n"
    recipe += "splits: {fractions: {train: 1}, key: day}\n"
    assert "the key 'day' is missing" in refusal(recipe)
    assert ids(recipe + "on_error: skip") == {"train": [0, 1, 2, 3]}


def test_one_fold_has_the_rows_of_that_fold_and_learns_from_them_alone():
    write(t_csv="id\n" + "".join(f"{row}\n" for row in range(20)))
    every = ids(IDS + "splits: {folds: 4}")
    one = ids(
        "from: t.csv\nsources: {id: {select: id}, x: {select: id, steps: standardise}}\n"
        "splits: {folds: 4, fold: 2}"
    )
    assert one == {"train": sorted(every["train_2"]), "valid": every["valid_2"]}
    mean = attribute("x", "learned")[0]["standardise"]["mean"]
    assert np.allclose(mean, np.mean(one["train"]))


@pytest.mark.parametrize(
    "splits",
    [
        "where: {test: store == 2, train: rest}",
        "lists: {test: test.txt, train: rest}, by: store",
        "fractions: {train: 0.5, test: 0.5}, key: store",
    ],
)
def test_windows_stay_within_their_group(splits):
    write(t_csv="id,store\n" + "".join(f"{n},{n // 3}\n" for n in range(30)), test_txt="2\n")
    group = ", group: store" * splits.startswith("where")
    found = ids(f"""
        from: t.csv
        sources:
          id: {{select: id, steps: {{window: {{size: 3{group}}}}}}}
          store: {{select: store}}
        splits: {{{splits}}}
    """)
    assert sorted(found["train"] + found["test"]) == np.arange(30).reshape(10, 3).tolist()
