"""Steps on some columns of a row, beside what pandas and numpy make of the same table."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from dataprep.steps import median
from dataprep.steps.training import Training
from dataprep.table import InMemory
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, lists, recipe, refusal

RANDOM = np.random.default_rng(0)
SPLITS = 'splits: {rows: {train: ":40", test: "40:"}}'


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "sex": random.choice(["m", "f"], 60),
            "age": np.where(random.random(60) < 0.2, np.nan, random.integers(1, 80, 60)),
            "port": random.choice(["S", "S", "S", "C", "Q", None], 60),
            "fare": random.normal(30, 9, 60).round(3),
            "rank": random.integers(1, 4, 60),
        }
    )
    frame.to_csv("t.csv", index=False)
    return frame


def table(steps, select="[sex, age, port, fare, rank]", more=""):
    source = f"{{select: {select}, steps: {steps}, {more}}}"
    return f"from: t.csv\nsources: {{x: {source}}}\n{SPLITS}"


def stored(text):
    found = build(text)
    return np.concatenate([found["train"]["x"], found["test"]["x"]])


def standardised(values, train):
    return (values - train.mean()) / train.std(ddof=0)


def expanded(frame, columns):
    parts = [pd.get_dummies(frame[c], prefix=c) if c in columns else frame[[c]] for c in frame]
    return pd.concat(parts, axis=1).astype(float)


FILL_AGE = "{fill_missing: {value: median, columns: [age]}}"
FILL_PORT = "{fill_missing: {value: most_frequent, columns: port}}"
STANDARDISE = "{standardise: {columns: [age, fare]}}"
ORDERS = [
    order
    for order in itertools.permutations([FILL_AGE, FILL_PORT, STANDARDISE, "one_hot"])
    if order.index(FILL_AGE) < order.index(STANDARDISE)
    and order.index(FILL_PORT) < order.index("one_hot")
]


@pytest.mark.parametrize("order", ORDERS)
def test_words_and_numbers_in_any_sensible_order(people, order):
    frame = people.fillna({"age": people.age[:40].median(), "port": people.port[:40].mode()[0]})
    frame[["age", "fare"]] = standardised(frame[["age", "fare"]], frame[["age", "fare"]][:40])
    expected = expanded(frame, ["sex", "port"])
    found = stored(table(f"[{', '.join(order)}]"))
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_array_equal(dataprep.preprocessor("out.hdf5")(people)["x"], found)


@pytest.mark.parametrize("more", ["", "dtype: float32"])
def test_without_columns_arithmetic_takes_those_that_hold_numbers(people, more):
    numbers = people[["age", "fare"]].fillna(people.age[:40].mean())
    expected = expanded(people[["sex"]].join(standardised(numbers, numbers[:40])), ["sex"])
    found = stored(table("[fill_missing, standardise, one_hot]", "[sex, age, fare]", more))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_words_wait_for_the_last_step_that_encodes_them(people):
    steps = """[{map: {m: 0, f: 1, columns: [sex]}}, {one_hot: {columns: rank}},
        {fill_missing: none}, {fill_missing: -1}, {one_hot: {columns: port}},
        {clip: {range: [20, null], columns: fare}}, {scale: {multiply: 2, columns: rank_3}}]"""
    frame = people.fillna({"port": "none", "age": -1})
    frame = frame.assign(sex=frame.sex == "f", fare=frame.fare.clip(20))
    expected = expanded(frame, ["rank", "port"])
    expected["rank_3"] *= 2
    np.testing.assert_array_equal(stored(table(steps)), expected)
    np.testing.assert_array_equal(dataprep.preprocessor("out.hdf5")(people)["x"], expected)


def test_a_filled_number_is_the_same_category_as_a_typed_one():
    Path("t.csv").write_text("w,n\n" + "a,3\na,\na,1\na,3\n" * 15)
    steps = "[{fill_missing: {value: median, columns: n}}, {one_hot: {columns: [w, n]}}]"
    assert stored(table(steps, "[w, n]"))[:3].tolist() == [[1, 0, 1], [1, 0, 1], [1, 1, 0]]


def test_map_finds_a_number_however_it_is_spelt():
    Path("t.csv").write_text("w,n\n" + "a,-999.0\nb,2.5\n" * 30)
    steps = "[{map: {values: {-999: nan}, columns: n}}, fill_missing, one_hot]"
    assert stored(table(steps, "[w, n]"))[:2].tolist() == [[1, 0, 2.5], [0, 1, 2.5]]


@pytest.mark.parametrize(
    ("values", "steps", "expected"),
    [
        ([[1, 50], [9, 2]], "{clip: [2, 8]}", [[2, 8], [8, 2]]),
        (np.uint8([0, 200]), "{clip: [-1000, 100]}", [0, 100]),
        ([1, 3], "{clip: [1.5, null]}", [1.5, 3]),
        ([2**60 + 1, -1], "{clip: [0, null]}", [2**60 + 1, 0]),
        ([[1, 2]], "{scale: {divide: 4, columns: -1}}", [[1, 0.5]]),
        ([[1, 1]], "{map: {1: 7, columns: [0]}}", [[7, 1]]),
        ([[[1, 2], [3, 4]]], "{standardise: {columns: 1}}", [[[1, -1], [3, 1]]]),
        ([2, 2, 1, 1, np.nan], "{fill_missing: most_frequent}", [2, 2, 1, 1, 1]),
        ([1, 2, 4, 9, np.nan], "{fill_missing: Median}", [1, 2, 4, 9, 3]),
        (["b", "", "b", "a"], "{fill_missing: most_frequent}", ["b", "b", "b", "a"]),
        (["b| a", "", "10"], "{multi_hot: '|'}", [[0, 1, 1], [0, 0, 0], [1, 0, 0]]),
        (["10,9", "9,9"], "{multi_hot: ','}", [[1, 1], [1, 0]]),
        ([[2, 0], [1, 1]], "{multi_hot: {size: 3}}", [[1, 0, 1], [0, 1, 0]]),
        (["a b"], "{multi_hot: {separator: ' ', categories: [z, a], unknown: zeros}}", [[0, 1]]),
        (
            [["a;b", "4"], ["b", "5"]],
            "{multi_hot: {separator: ;, columns: 0}}",
            [[1, 1, 4], [0, 1, 5]],
        ),
    ],
)
def test_values(values, steps, expected):
    arrays(v=values)
    assert (
        build(f"sources: {{v: {{from: v.npy, steps: {steps}}}}}")["all"]["v"].tolist() == expected
    )


def test_multi_hot_takes_lists():
    Path("t.jsonl").write_text('{"tags": ["b", "a"]}\n{"tags": []}\n{"tags": ["c"]}\n')
    found = build("sources: {v: {from: t.jsonl, select: tags, steps: multi_hot}}")
    assert lists(found, "v") == {"all": [[1, 1, 0], [0, 0, 0], [0, 0, 1]]}
    prepare = dataprep.preprocessor("out.hdf5")
    assert prepare({"tags": [["c", "a"], [], ["b"]]})["v"].tolist() == [
        [1, 0, 1],
        [0, 0, 0],
        [0, 1, 0],
    ]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("{standardise: {columns: [agee]}}", "Did you mean 'age'?"),
        ("{standardise: {columns: [sex]}}", "is not a number"),
        ("{fill_missing: meadian}", "did you mean median?"),
        ("{clip: [3, 1]}", "[LOW, HIGH]"),
        ("{multi_hot: {columns: sex}}", "`separator`"),
        ("{standardise: {group: nobody}}", "'nobody' is no source"),
        ("one_hot", "`fill_missing` step before it"),
    ],
)
def test_mistakes_are_named(people, steps, words):
    assert words in refusal(table(steps))


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("most_held", [0, 50, 10**6])
def test_medians_are_exact_however_few_values_are_held(monkeypatch, width, most_held):
    monkeypatch.setattr(median, "_MOST_HELD", most_held)
    values = RANDOM.normal(0, 10.0 ** RANDOM.integers(-9, 9, width), (301, width))
    values[:, 1] = RANDOM.integers(-2, 3, 301)
    values[RANDOM.random(values.shape) < 0.3] = np.nan
    found = median.medians(
        Training([[InMemory(rows)] for rows in np.array_split(values, 7)]), width
    )
    np.testing.assert_array_equal(found, np.nanmedian(values, axis=0))


GROUPED = """
    from: {file}
    sources:
      x: {{select: [age, sex, fare], steps: [{{standardise: {{group: g}}}}, one_hot]}}
      g: {{select: rank, stored: false}}
    output: {{shard_rows: 16}}
"""


def test_each_group_has_its_own_statistics_everywhere(people):
    people[:40].to_csv("old.csv", index=False)
    people[40:].to_csv("new.csv", index=False)
    numbers, by_rank = people[["age", "fare"]], people[:40].groupby("rank")[["age", "fare"]]
    mean, std = (f.loc[people["rank"]].to_numpy() for f in (by_rank.mean(), by_rank.std(ddof=0)))
    frame = ((numbers - mean) / std).join(people.sex)[["age", "sex", "fare"]]
    expected = expanded(frame, ["sex"]).to_numpy()

    np.testing.assert_allclose(build(GROUPED.format(file="old.csv"))["all"]["x"], expected[:40])
    prepare = dataprep.preprocessor("out.hdf5")
    np.testing.assert_allclose(prepare(people)["x"], expected)
    with pytest.raises(dataprep.DataprepError, match="also needs the source 'g'"):
        prepare(people.drop(columns="rank"))
    new = recipe(GROUPED.format(file="new.csv"), "new.yaml")
    run(f"to-h5 {new} --like out.hdf5 -o like.hdf5")
    np.testing.assert_allclose(dataprep.load("like.hdf5")[:]["x"], expected[40:])
    run(f"append out.hdf5 {new} --split all")
    np.testing.assert_allclose(dataprep.load("out.hdf5")[:]["x"], expected)

    people[40:].assign(rank=9).to_csv("new.csv", index=False)
    assert "row 0: the group 9 is not in the training" in error_of(
        f"append out.hdf5 {new} --split all"
    )


def test_groups_follow_the_rows_through_a_filter_and_a_window():
    Path("t.csv").write_text("shop,n\na,1\na,99\na,3\nb,10\nb,30\n")
    found = build("""
        from: t.csv
        where: n < 99
        sources:
          v: {select: n, steps: [{standardise: {group: shop}}]}
          shop: {select: shop, classes: auto}
    """)
    assert found["all"]["v"].tolist() == [-1, 1, -1, 1]
    found = build("""
        from: t.csv
        sources:
          v: {select: n, steps: [{window: {size: 2, group: shop}}, {standardise: {group: shop}}]}
          shop: {select: shop}
    """)
    assert found["all"]["v"][-1].tolist() == [0, 0]


@pytest.mark.parametrize(("port", "shown"), [("Q", "'Q'"), ("", "a missing value")])
def test_a_value_that_is_no_category_is_named_with_its_column(port, shown):
    Path("t.csv").write_text(f"age,port\n30,S\n40,{port}\n")
    message = refusal("""
        sources: {v: {from: t.csv, steps: one_hot}}
        splits: {rows: {train: ":1", test: "1:"}}
    """)
    assert f"column 'port': {shown} is none of the categories" in message


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("{one_hot: {columns: age}}", "column 'port': 'S' is not a number"),
        ("{scale: 2}", "Name the others in its `columns`"),
        ("{clip: [0, 1]}", "Name the others in its `columns`"),
    ],
)
def test_words_that_a_step_cannot_take(steps, words):
    Path("t.csv").write_text("age,port\n30,S\n")
    assert words in refusal(f"sources: {{v: {{from: t.csv, steps: {steps}}}}}")


def test_any_new_row_may_leave_out_a_missing_value():
    Path("t.csv").write_text("a,b\n1,10.0\n2,20.0\n")
    build("sources: {v: {from: t.csv, select: [a, b], steps: fill_missing}}")
    prepare = dataprep.preprocessor("out.hdf5")
    assert prepare([{"a": 1}, {"a": 2, "b": 4}])["v"].tolist() == [[1, 15], [2, 4]]
    with pytest.raises(dataprep.DataprepError, match="no rows"):
        prepare([])


def test_filling_does_not_pass_over_a_placeholder_among_words():
    Path("a.csv").write_text("n,work\n1,farm\n2,?\n3,farm\n4,shop\n")
    text = "from: a.csv\nsources: {x: {select: work, steps: [{fill_missing: most_frequent}]}}\n"
    assert "`missing: ['?']`" in refusal(text)
    filled = ["farm", "farm", "farm", "shop"]
    assert build(text + "format: {name: csv, missing: ['?']}")["all"]["x"].tolist() == filled
    assert build(text.replace("[{", "[{map: {'?': ''}}, {"))["all"]["x"].tolist() == filled
    Path("a.csv").write_text("n,work\n1,EU\n2,NA\n")
    assert build(text)["all"]["x"].tolist() == ["EU", "NA"]
