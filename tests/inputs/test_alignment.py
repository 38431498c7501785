"""Ways in which a row could get another row's label, or a label another meaning."""

import os
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, attribute, build, lists, picture, recipe, refusal

PAIRS = "sources: {image: im/*, mask: mk/*}"


def test_files_are_paired_by_their_names():
    for shade, name in enumerate(["cat", "cat_2"]):
        picture(f"im/{name}.png", shade)
        picture(f"mk/{name}_mask.png", shade)
    found = build(PAIRS)["all"]
    np.testing.assert_array_equal(found["image"], found["mask"])


def test_pairs_that_are_off_by_one_are_refused():
    for number in (1, 2, 3):
        picture(f"im/{number}.png", 0)
        picture(f"mk/{number + 1}.png", 0)
    assert "im/2.png would be paired with mk/3.png" in refusal(PAIRS)


def test_paired_files_need_equally_many_rows():
    arrays(x1=[1, 2, 3], x2=[4, 5], y1=[1, 2], y2=[3, 4, 5])
    assert "x1.npy has 3 rows, but y1.npy has 2" in refusal("sources: {x: x*.npy, y: y*.npy}")


def test_one_row_of_a_table_cannot_name_files_of_two_splits():
    picture("train/1.png", 0)
    picture("test/1.png", 0)
    Path("t.csv").write_text("file,y\n1.png,5\n")
    assert "could mean train/1.png or test/1.png" in refusal("""
        sources:
          x: {from: {train: train/*, test: test/*}}
          y: {from: {train: t.csv, test: t.csv}, select: y, join: file}
    """)


def test_files_outside_the_recipes_folder_keep_different_names():
    for folder in ("s1", "s2", "recipes"):
        os.mkdir(folder)
        np.save(f"{folder}/x.npy", [0])
    text = "from: [../s1/x.npy, ../s2/x.npy]\nsources: {file: {select: {origin: file}}}"
    found = dataprep.load(dataprep.to_h5(recipe(text, "recipes/r.yaml")))[:]
    assert found["file"].tolist() == ["s1/x.npy", "s2/x.npy"]


def column(cells, keys, more=""):
    Path("t.csv").write_text("\n".join(["n,v", *(f"{n},{cell}" for n, cell in enumerate(cells))]))
    return f"from: t.csv\nsources: {{v: {{select: v, {keys}}}}}\n{more}"


def test_codes_that_spell_one_number_stay_apart():
    codes = ["250.10", "250.1"]
    assert build(column(codes, "classes: [250.1, 250.10]"))["all"]["v"].tolist() == [1, 0]
    assert build(column(codes, "dtype: str, steps: {map: {a: b}}"))["all"]["v"].tolist() == codes
    Path("out.hdf5").unlink()
    assert "may be one class or two" in refusal(column(codes, "classes: auto"))


def test_numbers_beside_a_word_in_the_classes_are_not_guessed():
    assert "could be the names" in refusal(column([1, 2], "classes: [1, 2, other]"))


def test_booleans_find_their_class_by_name():
    arrays(v=[True, False])
    assert build("sources: {v: {from: v.npy, classes: [true, false]}}")["all"]["v"].tolist() == [
        0,
        1,
    ]


def test_a_skipped_row_adds_no_class_and_changes_no_type():
    Path("t.csv").write_text("n,m,label\n1,1,cat\nx,2,junk\n3\n4,4,\n5,5,dog\n")
    found = build("""
        from: t.csv
        sources:
          n: {select: n, dtype: int8}
          m: {select: m}
          label: {select: label, classes: auto}
        on_error: skip
    """)
    assert lists(found) == {"all": {"n": [1, 5], "m": [1, 5], "label": [0, 1]}}
    assert found["all"]["m"].dtype == np.int64
    assert attribute("label", "classes") == ["cat", "dog"]


def test_a_bad_cell_is_skipped_before_standardising():
    text = column([1, "x", 3], "dtype: float32, steps: standardise", "on_error: skip")
    assert build(text)["all"]["v"].tolist() == [-1, 1]


def test_words_are_mapped_among_fractions():
    text = column([1, "?", 1.5], "dtype: float32, steps: {map: {'?': 0}}")
    assert build(text)["all"]["v"].tolist() == [1, 0, 1.5]


def test_numbers_beside_words_do_not_become_text_in_silence():
    Path("t.csv").write_text("age,job\n30,vet\n")
    assert "its column 'job' holds words" in run("to-h5 x=t.csv -o out.hdf5").stderr


def test_float64_in_any_split_is_kept():
    arrays(a=np.float32([1]), b=[2.0**24 + 1])
    assert build("sources: {v: {from: {train: a.npy, test: b.npy}}}")["test"]["v"][0] == 2**24 + 1


def test_appended_rows_must_go_through_the_datasets_steps():
    build(column([1, 3], "steps: standardise"), "--shard-rows 5")
    raw = recipe(column([200.5], ""))
    assert "lacks steps" in error_of(f"append out.hdf5 {raw} --split all")


def test_a_pipe_is_refused_rather_than_waited_for():
    os.mkfifo("x.npy")
    assert "pipe" in refusal("sources: {x: x.npy}")


def test_a_copy_of_a_bundled_recipe_builds():
    assert len(build(run("recipes digits").stdout)["test"]["targets"]) == 359


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda pd: pd.DataFrame([[1, 2]], columns=["a", "a"]), "one name"),
        (lambda pd: {"x": pd.DataFrame({"a": [2**53 + 1], "b": [0.5]})}, "rounded"),
        (lambda pd: {"x": pd.Series([2**53 + 1, None], dtype="Int64")}, "rounded"),
        (lambda pd: {"x": pd.DataFrame({"a": [0.5], "b": ["u"]})}, "mixes numbers and text"),
        (lambda pd: {"x": pd.Series([b"a", None])}, "row 1 is missing"),
        (lambda pd: iter([{"x": np.ma.masked_equal([1, -999], -999)}]), "mask"),
        (lambda pd: iter([{"x": []}]), "must give its dtype"),
    ],
)
def test_save_changes_no_value(make, words):
    import pandas

    with pytest.raises(dataprep.DataprepError, match=words):
        dataprep.save(make(pandas), "d.hdf5")


def test_a_trial_build_says_that_it_is_one():
    assert "trial" in run("to-h5 digits --limit 3").stderr
    assert "trial" in run("inspect digits.hdf5").stderr
