"""A value keeps its meaning from the file to the stored row, and to the served one."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dataprep
from dataprep.pipeline.recall import pipeline_of
from dataprep.store.reader import Stored
from dataprep.table import typed_spill
from tests.support.recipes import build, lists, picture, refusal

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

ROWS = 12
COLUMNS = {
    "number": [1.5, 2.0, -3.25, None],
    "count": [None, 1, 2, 30],
    "language": ["en", "nan", "de", None],
    "postcode": ["02134", "10001", "00501", None],
}
STEPS = {
    "number": [["standardise"], [{"scale": 2}], [{"clip": [0, 1.75]}], [{"map": {2: 7}}]],
    "count": [["standardise"], ["one_hot"], [{"scale": {"divide": 4}}]],
    "language": [["one_hot"], [{"map": {"en": 0, "nan": 1, "de": 2}}]],
    "postcode": [["one_hot"]],
}
FILLS = {"number": ["mean", "median", 0], "count": ["median", "most_frequent"]}


@st.composite
def tables(draw):
    """Every value of a column occurs, so that the first rows are a fair training split."""
    more = {n: st.lists(st.sampled_from(v), min_size=8, max_size=8) for n, v in COLUMNS.items()}
    return {name: values + draw(more[name]) for name, values in COLUMNS.items()}


def written(table, suffix):
    path, rows = (
        f"t.{suffix}",
        [dict(zip(table, r, strict=True)) for r in zip(*table.values(), strict=True)],
    )
    if suffix == "parquet":
        pq.write_table(pa.table(table), path)
    elif suffix == "jsonl":
        Path(path).write_text("\n".join(map(json.dumps, rows)))
    else:
        lines = [table, *(["" if v is None else str(v) for v in r.values()] for r in rows)]
        Path(path).write_text("\n".join(map(",".join, lines)))
    return path


def on_column(step, column):
    name, options = (step, {}) if isinstance(step, str) else next(iter(step.items()))
    key = {"fill_missing": "value", "scale": "multiply", "clip": "range", "map": "values"}
    if not isinstance(options, dict) or name == "map":
        options = {key[name]: options}
    return {name: options | {"columns": [column]}}


def stored(recipe, path="out.hdf5"):
    return dataprep.load(dataprep.to_h5(recipe, path, force=True))[:]


@settings(max_examples=20)
@given(tables(), st.sampled_from(["csv", "parquet", "jsonl"]), st.data())
def test_a_column_gives_the_same_alone_and_in_a_row(table, suffix, data):
    order = data.draw(st.permutations(list(COLUMNS)))
    chains = {
        name: [
            {"fill_missing": data.draw(st.sampled_from(FILLS.get(name, ["most_frequent"])))},
            *data.draw(st.sampled_from(STEPS[name])),
        ]
        for name in order
    }
    sources = {f"only_{name}": {"select": name, "steps": chains[name]} for name in order}
    steps = [on_column(step, name) for name in order for step in chains[name]]
    sources["row"] = {"select": order, "steps": steps}
    rows = stored({"from": written(table, suffix), "sources": sources})
    alone = np.column_stack([rows[f"only_{name}"] for name in order])
    np.testing.assert_allclose(rows["row"], alone, rtol=1e-12, atol=1e-12)


GUIDE = [{"fill_missing": "median"}, {"fill_missing": "absent"}, "standardise", "one_hot"]


@settings(max_examples=10)
@given(tables(), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_types_decide_which_columns_a_step_takes(table, suffix):
    frame = pd.DataFrame(table)
    numbers = frame[["number", "count"]].astype(float)
    numbers = numbers.fillna(numbers.median())
    words = pd.get_dummies(frame[["language", "postcode"]].fillna("absent"))
    expected = np.column_stack([(numbers - numbers.mean()) / numbers.std(ddof=0), words])
    rows = stored({"from": written(table, suffix), "sources": {"x": {"steps": GUIDE}}})
    np.testing.assert_allclose(rows["x"], expected, atol=1e-12)
    assert list(dataprep.load("out.hdf5").columns["x"]) == [*numbers, *words]


@st.composite
def csv_dialects(draw):
    """Options, and how a number, a gap and a word may be typed under them."""
    options = draw(
        st.fixed_dictionaries(
            {"name": st.just("csv"), "delimiter": st.just(";"), "trim": st.booleans()},
            optional={
                "decimal": st.sampled_from(".,"),
                "thousands": st.sampled_from(["space", "'"]),
                "missing": st.just(["-999", "none"]),
                "unit": st.just("€"),
                "dates": st.just({"day": "%d/%m/%y"}),
            },
        )
    )
    mark = options.get("decimal") or (
        "." if "thousands" in options else draw(st.sampled_from(".,"))
    )
    numbers = [f"1{mark}5", f" 2{mark}25 ", "7", "", *options.get("missing", ["NA"])]
    numbers += (
        [f"1{options['thousands'].replace('space', ' ')}234"] if "thousands" in options else []
    )
    numbers += [f"3{mark}5 €"] if "unit" in options else []
    words = ["north", " north", "south ", "nan", "", *options.get("missing", ["\\N"])]
    days = ["01/02/24", "13/03/24"] if "dates" in options else ["2024-02-01", "2024-03-13"]
    pools = {"price": numbers, "shop": words, "day": days}
    more = {n: st.lists(st.sampled_from(v), min_size=ROWS, max_size=ROWS) for n, v in pools.items()}
    return options, {name: (pool + draw(more[name]))[:ROWS] for name, pool in pools.items()}


SERVED = {
    "row": {"select": ["price", "shop", {"expr": "month(day) + price"}], "steps": GUIDE},
    "text_row": {"select": ["price", "shop", "day"]},
    "only_price": {"select": "price"},
    "only_shop": {"select": "shop"},
    "only_day": {"select": "day"},
}


def assert_serves_the_stored_rows(recipe, *batches):
    rows, prepare = stored(recipe), dataprep.preprocessor("out.hdf5")
    for batch in batches:
        served = prepare(batch)
        for name in rows:
            assert served[name].dtype == rows[name].dtype
            np.testing.assert_equal(
                *([np.asarray(e).tolist() for e in r[name]] for r in (served, rows))
            )


@settings(max_examples=30)
@given(csv_dialects())
def test_raw_cells_are_served_as_they_were_stored(dialect):
    options, cells = dialect
    Path("t.csv").write_text("\n".join(map(";".join, [cells, *zip(*cells.values(), strict=True)])))
    assert_serves_the_stored_rows({"from": "t.csv", "format": options, "sources": SERVED}, cells)


@settings(max_examples=10)
@given(tables(), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_records_and_frames_are_served_as_they_were_stored(table, suffix):
    sources = {"x": {"select": list(table), "steps": GUIDE}}
    sources |= {f"only_{name}": {"select": name} for name in table}
    records = pa.table(table).to_pylist()
    recipe = {"from": written(table, suffix), "sources": sources}
    assert_serves_the_stored_rows(recipe, records, pa.table(table), pd.DataFrame(table))


def test_dates_decimals_and_lists_are_served_as_they_were_stored():
    table = pa.table(
        {
            "day": [date(2024, 2, 1), None],
            "price": [Decimal("1.50"), Decimal("2.25")],
            "shop": ["a", "b"],
            "sizes": [[1.0, None], [3.0]],
        }
    )
    pq.write_table(table, "t.parquet")
    sources = {f"only_{name}": {"select": name} for name in table.column_names}
    sources["x"] = {"select": ["price", "shop"], "steps": "one_hot"}
    assert_serves_the_stored_rows({"from": "t.parquet", "sources": sources}, table)
    assert dataprep.load("out.hdf5")[:]["x"].tolist() == [[1.5, 1, 0], [2.25, 0, 1]]


def test_a_sheet_and_an_arff_file_are_served_as_they_were_stored():
    cells = {"age": ["30", "?", "50"], "port": ["S", "C", "S"]}
    pd.DataFrame({**cells, "age": [30, "?", 50]}).to_excel("t.xlsx", index=False)
    header = "@relation r\n@attribute age numeric\n@attribute port {S,C}\n@data\n"
    Path("t.arff").write_text(header + "30,S\n?,C\n50,S\n")
    for path in ("t.xlsx", "t.arff"):
        assert_serves_the_stored_rows({"from": path, "sources": {"x": {"steps": GUIDE}}}, cells)
        assert dataprep.load("out.hdf5")[1]["x"].tolist() == [0, 1, 0]


def test_a_joined_column_that_the_main_table_has_too_goes_by_its_source():
    Path("orders.csv").write_text("item,price\n1,5\n2,6\n")
    Path("products.csv").write_text("item,price\n1,100\n2,200\n")
    build("""
        from: orders.csv
        sources:
          id: {select: item}
          listed: {from: products.csv, select: price, join: {column: item, source: item}}
    """)
    prepare = dataprep.preprocessor("out.hdf5")
    assert list(prepare([{"item": 1, "price": 5}])) == ["id"]
    assert prepare([{"price": 5, "listed.price": 100}])["listed"].tolist() == [100]


def same(example):
    return example


def described(path):
    dataset = dataprep.load(path, "train")
    fields = pipeline_of(Stored(path).description)
    meanings = {name: (s.stored, s.stored.columns) for name, s in fields.sources.items()}
    return dataprep.verify(path).digest, dataset.classes, dataset.columns, meanings


@settings(max_examples=12)
@given(tables(), st.sampled_from(["recipe", "first", "last"]), st.sampled_from(["fail", "skip"]))
def test_a_python_step_that_returns_its_example_changes_nothing(table, place, on_error):
    for row in range(ROWS):
        picture(f"p/{row}.png", row)

    path = written({**table, "file": [f"{row}.png" for row in range(ROWS)]}, "csv")
    joined = {"from": path, "join": "file"}
    sources = {
        "image": {"from": "p/*.png", "steps": [{"scale": {"divide": 255}}, {"crop": [2, 3]}]},
        "row": {**joined, "select": list(table), "steps": GUIDE},
        "label": {
            **joined,
            "select": "postcode",
            "steps": [{"fill_missing": "no"}],
            "classes": "auto",
        },
    }
    recipe = {"sources": sources, "splits": {"rows": {"train": ":9", "test": "9:"}}}
    recipe["on_error"] = on_error
    dataprep.to_h5(recipe, "plain.hdf5", force=True)
    if place == "recipe":
        recipe["steps"] = [{"python": same}]
    for source in sources.values() if place != "recipe" else ():
        steps = source["steps"]
        source["steps"] = (
            [{"python": same}, *steps] if place == "first" else [*steps, {"python": same}]
        )
    dataprep.to_h5(recipe, "python.hdf5", force=True)
    assert described("python.hdf5") == described("plain.hdf5")


CHANGES = [
    {"splits.seed": 1},
    {"output.shuffle": 3},
    {"output.compression": "gzip"},
    {"description": "Shades."},
    {"sources.image.steps": ["standardise"]},
    {"dedupe": None},
    {"on_error": "skip"},
]


@settings(max_examples=12)
@given(st.lists(st.integers(0, 5), min_size=8, max_size=8), st.sampled_from(CHANGES))
def test_a_rebuild_has_the_bytes_of_a_build_from_nothing(shades, change):
    for earlier in Path().glob("*.*"):  # Its splits would be kept.
        earlier.unlink()
    for row, shade in enumerate([*range(10, 16), *shades]):
        picture(f"p/{'ab'[row % 2]}/{row // 2}.png", shade)
    sources = {"image": {}, "label": {"select": "folder", "classes": "auto"}}
    recipe = {"name": "n", "from": "p/*/*.png", "sources": sources, "dedupe": "image"}
    recipe["splits"] = {"rows": {"train": ":10", "test": "10:"}}
    if "splits.seed" in change:
        recipe["splits"] = {"fractions": {"train": 0.6, "test": 0.4}}
    elif "dedupe" in change:
        del recipe["splits"]
    dataprep.to_h5(recipe, "rebuilt.hdf5", force=True)
    dataprep.to_h5(recipe, "rebuilt.hdf5", set=change)
    dataprep.to_h5(recipe, "fresh.hdf5", set=change, force=True)
    assert Path("rebuilt.hdf5").read_bytes() == Path("fresh.hdf5").read_bytes()


@pytest.mark.parametrize("flags", ["", "--shard-rows 7 --set output.shuffle=1", "--set sort=id"])
def test_more_texts_than_are_kept_as_categories(monkeypatch, flags):
    monkeypatch.setattr(typed_spill, "MOST_CATEGORIES", 3)
    monkeypatch.setattr("dataprep.table.spill.MOST_CATEGORIES", 3)
    lines = [f"{2**60 + n},{n}.5,w{n % 9}" for n in range(40)]
    Path("t.csv").write_text("\n".join(["id,x,word", *lines, "1,2,3,4"]))
    text = """
        from: t.csv
        sources: {v: {steps: {scale: {multiply: 2, columns: x}}}}
        on_error: skip
    """
    expected = [[str(2**60 + n), str(2 * n + 1), f"w{n % 9}"] for n in range(40)]
    assert sorted(lists(build(text, flags), "v")["all"]) == expected


def test_2_and_2_point_0_are_one_category():
    Path("t.csv").write_text("rooms,town\n2,a\n2.0,b\n3,a\n")
    rows = lists(build("sources: {x: {from: t.csv, steps: {one_hot: {columns: [0, 1]}}}}"), "x")
    assert rows["all"] == [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0]]


def test_a_postcode_that_no_step_encodes_is_not_stored_as_a_number():
    written({"zip": ["02134"], "a": [1.5], "b": ["x"]}, "parquet")
    message = refusal("sources: {x: {from: t.parquet, steps: {one_hot: {columns: b}}}}")
    assert "column 'zip': '02134' is text" in message


def test_inputs_with_their_columns_in_another_order_are_matched_by_name():
    Path("a.csv").write_text("p,q\n1,red\n")
    Path("b.jsonl").write_text('{"q": "blue", "p": 2}\n')
    text = "sources: {x: {from: [{from: a.csv}, {from: b.jsonl}], steps: one_hot}}"
    assert lists(build(text), "x")["all"] == [[1, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize(
    ("cells", "advice", "setting", "first"),
    [
        (["20", "n/a", "40"], "`missing`", "format={name: csv, missing: [n/a]}", 20),
        (["$2.50", "$3", "$4"], "`unit: '$'`", "format={name: csv, unit: $}", 2.5),
        (["20", "n/a", "40"], "`columns`", "sources.x.steps={one_hot: {columns: [a, b]}}", 1),
    ],
)
def test_a_column_of_numbers_with_other_text_does_not_become_categories(
    cells, advice, setting, first
):
    written({"a": cells, "b": ["x", "y", "x"]}, "csv")
    text = "{from: t.csv, sources: {x: {select: [a, b], steps: one_hot}}}"
    assert advice in refusal(text)
    assert lists(build(text, f"--set '{setting}'"), "x")["all"][0][0] == first


@pytest.mark.parametrize(
    ("labels", "advice", "setting", "classes"),
    [
        (["250.1", "250.10", "401.9"], "`classes`", "classes=[250.1, 250.10, 401.9]", 3),
        (["2.5", "2.50", "3"], "`classes`", "classes=[2.5, 3]", 2),
        (["yes", "no", "Yes"], "`map: {'Yes': 'yes'}`", "steps={map: {Yes: yes}}", 2),
        (["cat", "?", "dog"], "`classes`", 'classes=[cat, dog, "?"]', 3),
    ],
)
def test_labels_that_can_mean_two_things_stop_the_build(labels, advice, setting, classes):
    written({"id": [1, 2, 3], "y": labels}, "csv")
    text = "{from: t.csv, sources: {y: {select: y, classes: auto}}}"
    assert advice in refusal(text)
    assert len(set(lists(build(text, f"--set 'sources.y.{setting}'"), "y")["all"])) == classes


@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_two_windows_of_one_column_number_it_alike(on_error):
    Path("t.csv").write_text("item\np\nq\nr\ns\n")
    rows = lists(
        build(f"""
            from: t.csv
            sources:
              history: {{select: item, steps: {{window: 2}}, classes: auto}}
              next: {{select: item, steps: {{window: {{size: 1, offset: 2}}}}, classes: auto}}
            on_error: {on_error}
        """)
    )
    assert rows["all"] == {"history": [[0, 1], [1, 2]], "next": [[2], [3]]}


def test_a_class_called_na_leaves_numbers_as_positions():
    written({"id": [1, 2], "y": [2, 0]}, "csv")
    text = "sources: {y: {from: t.csv, select: y, classes: [AS, EU, NA]}}"
    assert lists(build(text), "y")["all"] == [2, 0]


def test_a_python_step_is_given_json_for_objects():
    Path("t.jsonl").write_text('{"messages": [{"role": "user"}, {"role": "assistant"}]}')
    steps = {"python": lambda messages: [len(json.loads(each)["role"]) for each in messages]}
    rows = stored({"sources": {"x": {"from": "t.jsonl", "select": "messages", "steps": steps}}})
    assert rows["x"].tolist() == [[4, 9]]


def test_listed_variables_are_standardised_each_by_itself():
    random = np.random.default_rng(0)
    np.savez("t.npz", heat=random.normal(280, 10, (9, 2, 3)), rain=random.normal(0, 1, (9, 2, 3)))
    rows = stored(
        {"from": "t.npz", "sources": {"x": {"select": ["heat", "rain"], "steps": "standardise"}}}
    )
    np.testing.assert_allclose(rows["x"].std(axis=(0, 2, 3)), [1, 1])


@pytest.fixture
def two_kinds_of_annotation():
    """COCO lists a bottle, a person and a car for one image, and VOC a car and a person."""
    for name in ("train/0.png", "test/1.png"):
        picture(name, 0, (20, 20))
    categories = [{"id": n, "name": c} for n, c in enumerate(["bottle", "person", "car"])]
    boxes = [{"id": n, "image_id": 0, "category_id": n, "bbox": [1, 1, 9, 9]} for n in range(3)]
    images = [{"id": 0, "file_name": "0.png", "width": 20, "height": 20}]
    coco = {"images": images, "categories": categories, "annotations": boxes}
    Path("train.json").write_text(json.dumps(coco))
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    objects = "".join(f"<object><name>{name}</name>{box}</object>" for name in ("car", "person"))
    Path("test/1.xml").write_text(f"<annotation><filename>1.png</filename>{objects}</annotation>")


def test_labels_of_two_formats_are_numbered_by_name(two_kinds_of_annotation):
    rows = build("""
        sources:
          image: {from: {train: train/*.png, test: test/*.png}}
          labels:
            from: {train: {from: train.json, format: coco}, test: {from: test/*.xml, format: voc}}
            select: labels
            follows: image
    """)
    assert lists(rows, "labels") == {"train": [[0, 1, 2]], "test": [[2, 1]]}


@pytest.mark.parametrize(
    ("change", "classes", "expected"),
    [
        (lambda labels: labels[labels > 0], ["car", "person"], ["person", "car"]),
        (lambda labels: labels[labels > 0], None, ["person", "car"]),
        (lambda labels: labels[labels > 0] + 2, [*"abc", "man", "van"], ["man", "van"]),
    ],
)
def test_class_names_after_a_python_step(two_kinds_of_annotation, change, classes, expected):
    labels = {"from": "train.json", "format": "coco", "select": "labels", "follows": "image"}
    sources = {"image": {"from": "train/*.png"}, "labels": labels | {"classes": classes}}
    steps = {"python": lambda example: example | {"labels": change(example["labels"])}}
    (numbers,) = stored({"sources": sources, "steps": steps})["labels"]
    assert [dataprep.load("out.hdf5").classes["labels"][n] for n in numbers] == expected


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_column_of_text_stays_text_in_new_rows(suffix):
    old = {"zip": ["02134", "10001"], "code": ["X", "1"], "note": ["a", None], "ok": [True, False]}
    zeros = {"one_hot": {"unknown": "zeros"}}
    sources = {
        "postcode": {"select": "zip"},
        "both": {"select": {"expr": "zip + code"}, "steps": zeros},
        "filled": {"select": "note", "steps": {"fill_missing": "most_frequent"}},
        "row": {"select": ["code", "ok"], "steps": zeros},
    }
    first = stored({"from": written(old, "csv"), "sources": sources})
    new = written({"zip": [10001], "code": [1], "note": [None], "ok": [False]}, suffix)
    dataprep.to_h5({"from": new, "sources": sources}, "new.hdf5", like="out.hdf5")
    for name, rows in dataprep.load("new.hdf5")[:].items():
        assert rows.tolist() == first[name][1:].tolist()


def test_one_input_shows_that_anothers_column_is_text():
    Path("a.csv").write_text("zip,n\n02134,1\n")
    Path("b.csv").write_text("zip;n\n10001;2\n")
    items = "[a.csv, {from: b.csv, format: {name: csv, delimiter: ;}}]"
    rows = build(f"sources: {{z: {{from: {items}, select: zip}}}}")
    assert lists(rows, "z")["all"] == ["02134", "10001"]


def test_an_ambiguous_date_in_an_expression_is_never_skipped():
    Path("t.csv").write_text("day,n\n13/02/2024,1\n01/02/2024,2\n")
    text = "{from: t.csv, sources: {x: {select: {expr: month(day)}}}, on_error: skip}"
    assert "`day_first`" in refusal(text)


@pytest.mark.parametrize("step", ["one_hot", "vocabulary"])
def test_a_truth_value_is_one_category_however_a_format_writes_it(step):
    paths = [written({"n": [1, 2], "ok": [True, False]}, suffix) for suffix in ("csv", "jsonl")]
    source = {"from": [{"from": path} for path in paths], "select": "ok", "steps": step}
    rows = stored({"sources": {"x": source}})["x"].tolist()
    assert rows[:2] == rows[2:] and rows[0] != rows[1]


def test_a_code_is_found_when_it_comes_as_a_float_or_beside_a_word():
    sources = {"x": {"select": "zip", "steps": "vocabulary"}}
    stored({"from": written({"n": [1, 2], "zip": [10001, 94110]}, "csv"), "sources": sources})
    new = {"n": [1, 2], "zip": ["94110.0", "SW1A"]}
    dataprep.to_h5({"from": written(new, "csv"), "sources": sources}, "new.hdf5", like="out.hdf5")
    assert dataprep.load("new.hdf5")[:]["x"].tolist() == [3, 1]
    assert dataprep.preprocessor("out.hdf5")(new)["x"].tolist() == [3, 1]
