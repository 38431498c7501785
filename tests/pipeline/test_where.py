import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import (
    arrays,
    attribute,
    build,
    contents,
    lists,
    picture,
    recipe,
    record,
    refusal,
)

PEOPLE = """\
age,fare,kin,port,unit price,lived
22,7.25,1,S,1,0
38,71.5,1,C,2,1
,8.0,0,S,3,1
4,16.7,2,S,4,1
35,,0,C,5,0
54,51.0,0,Q,6,0
27,11.0,2,S,7,1
60,30.0,3,,8,0
"""


@pytest.fixture
def people():
    Path("t.csv").write_text(PEOPLE)
    return pd.read_csv("t.csv")


def test_the_rows_and_columns_are_those_of_pandas(people):
    said = run(
        f"""to-h5 {
            recipe('''
        from: t.csv
        where: age >= 18 and port in ['S', 'C'] and not missing(fare)
        sources:
          x: {select: [age, {expr: "fare / (kin + 1)"}, kin], steps: standardise}
          y: {select: {expr: 'col("unit price") * 2'}}
          port: {select: port, stored: false}
    ''')
        }"""
    ).stderr
    kept = people[(people.age >= 18) & people.port.isin(["S", "C"]) & people.fare.notna()]
    x = np.column_stack([kept.age, kept.fare / (kept.kin + 1), kept.kin])
    found = contents("r.hdf5")["all"]
    assert found.keys() == {"x", "y"}
    np.testing.assert_allclose(found["x"], (x - x.mean(axis=0)) / x.std(axis=0))
    np.testing.assert_array_equal(found["y"], kept["unit price"] * 2, strict=True)
    assert "where dropped 5 of the 8 rows" in said


def test_a_name_is_a_source_before_its_steps_and_only_then_a_column(people):
    text = "from: t.csv\nwhere: age > 1\nsources: {age: {select: kin, steps: {scale: 10}}}"
    assert build(text)["all"]["age"].tolist() == [20, 20, 30]


def test_dropped_rows_add_no_class_and_need_not_fit_a_type(people):
    found = build("""
        from: t.csv
        where: not missing(age) and port != 'Q'
        sources: {age: {select: age, dtype: uint8}, port: {select: port, classes: auto}}
    """)
    assert lists(found) == {"all": {"age": [22, 38, 4, 35, 27], "port": [1, 0, 1, 0, 1]}}
    assert attribute("port", "classes") == ["C", "S"]


@pytest.mark.parametrize("flags", ["", "--shard-rows 2 --jobs 2"])
def test_a_bad_row_that_is_kept_still_fails(people, flags):
    text = "from: t.csv\nwhere: port == 'S'\nsources: {age: {select: age, dtype: uint8}}"
    assert "t.csv, line 4, column 'age': the value is missing" in refusal(text, flags)
    assert build(f"{text}\non_error: skip", flags)["all"]["age"].tolist() == [22, 4, 27]
    assert len(record()["skipped"]) == 1


def test_a_filter_guards_a_computed_column(people):
    text = "from: t.csv\nsources: {x: {select: {expr: 6 / kin}}}"
    assert "6 / kin: division by zero" in refusal(text)
    assert build(f"{text}\nwhere: kin > 0")["all"]["x"].tolist() == [6, 6, 3, 3, 2]


def test_a_row_whose_condition_fails_is_a_bad_example(people):
    text = "from: t.csv\nwhere: 2 / kin == 1\nsources: {x: {select: unit price}}"
    assert "on_error: skip" in refusal(text)
    assert build(f"{text}\non_error: skip")["all"]["x"].tolist() == [4, 7]
    assert len(record()["skipped"]) == 3


def test_words_and_computed_numbers_share_a_row(people):
    found = build("""
        from: t.csv
        where: kin == 1
        sources: {x: {select: [port, {expr: kin + 0.5}, {expr: age > 30}], steps: one_hot}}
    """)
    assert found["all"]["x"].tolist() == [[0, 1, 1.5, 0], [1, 0, 1.5, 1]]


def test_ranges_count_the_inputs_rows(people):
    found = build("""
        from: t.csv
        where: port == 'S'
        sources: {x: {select: unit price}}
        splits: {rows: {train: ":4", test: "4:"}}
    """)
    assert lists(found, "x") == {"train": [1, 3, 4], "test": [7]}


def test_each_split_of_the_input_is_filtered():
    Path("a.csv").write_text("x,keep\n1,1\n2,0\n")
    Path("b.csv").write_text("keep,x\n0,3\n1,4\n")
    text = "from: {train: a.csv, test: b.csv}\nsources: {x: {select: x}}\nwhere: "
    assert "true for none of the 2 rows of 'train'" in refusal(text + "x > 2")
    assert lists(build(text + "keep == 1"), "x") == {"train": [1], "test": [4]}


def test_a_source_that_a_split_lacks_cannot_filter_it():
    text = "sources: {x: {from: {train: a.npy, test: b.npy}}, y: {from: {train: y.npy}}}"
    assert "the split 'test' has no source 'y'" in refusal(f"{text}\nwhere: y > 0")


def test_a_stream_that_only_runs_forward_can_be_filtered():
    arrays(x=np.arange(12).reshape(6, 2), y=np.arange(6) % 3)
    for name in "xy":
        Path(f"{name}.npy.gz").write_bytes(gzip.compress(Path(f"{name}.npy").read_bytes()))
    found = build("sources: {x: x.npy.gz, y: y.npy.gz}\nwhere: y != 1 and x[0] > 0")
    assert lists(found) == {"all": {"x": [[4, 5], [6, 7], [10, 11]], "y": [2, 0, 2]}}


@pytest.mark.parametrize(
    "where", ["label == 'cat'", "folder == 'cat'", "width(image) > 5 and label != 'dog'"]
)
def test_a_filter_on_labels_decodes_no_dropped_file(where):
    picture("p/cat/1.png", 1)
    picture("p/cat/2.png", 2)
    picture("p/dog/3.png", 3)
    Path("p/dog/3.png").write_bytes(Path("p/dog/3.png").read_bytes()[:45])
    found = build(f"""
        from: p/*/*.png
        where: {where}
        sources: {{image: {{steps: {{resize: [2, 2]}}}}, label: {{select: folder, classes: auto}}}}
    """)
    assert found["all"]["image"][:, 0, 0, 0].tolist() == [1, 2]
    assert attribute("label", "classes") == ["cat"]


def test_a_filter_on_sizes_leaves_images_of_one_shape():
    for shade, size in enumerate([(3, 3), (6, 4), (6, 4)]):
        picture(f"p/{shade}.png", shade, size)
    found = build("sources: {image: p/*}\nwhere: height(image) > 3")
    assert found["all"]["image"].shape == (2, 4, 6, 3)


def test_a_dropped_row_breaks_a_window_only_in_its_own_group():
    shops = "aabaaabaa"
    rows = [f"{day},{shop}" for day, shop in enumerate(shops)]
    Path("t.csv").write_text("\n".join(["day,shop", *rows]))
    text = """
        from: t.csv
        where: shop == 'a' and day != 4
        sources:
          x: {{select: day, steps: {{window: {}}}}}
          shop: {{select: shop, stored: false}}
    """
    assert lists(build(text.format("{size: 2, group: shop}")), "x") == {
        "all": [[0, 1], [1, 3], [5, 7], [7, 8]]
    }
    assert lists(build(text.format(2)), "x") == {"all": [[0, 1], [7, 8]]}


def test_a_source_that_is_not_stored_still_groups_and_stratifies():
    arrays(x=np.arange(40), g=np.arange(40) // 4)
    text = """
        sources: {{x: x.npy, g: {{from: g.npy, stored: {}}}}}
        splits: {{fractions: {{train: 0.5, test: 0.5}}, group: g}}
    """
    with_groups = lists(build(text.format("true")), "x")
    assert lists(build(text.format("false"))) == {s: {"x": x} for s, x in with_groups.items()}
    assert dataprep.inspect("out.hdf5", stats=True).splits


def test_something_has_to_be_stored():
    assert "nothing to write" in refusal("sources: {x: {from: x.npy, stored: false}}")
