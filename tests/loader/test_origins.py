"""Each stored row knows the input rows that it was made from. The values in these tests say where
they lie, so the stored data is the witness."""

import json
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from dataprep.origins import numbers
from tests.support import annotations, media, volumes
from tests.support.commands import ROOT, error_of, run
from tests.support.downloads import cache_folder
from tests.support.recipes import build, picture, recipe, tree


def tables(files=2, rows=20, first=0):
    """The value 203 lies in row 3 of t2.csv."""
    for file in range(first, first + files):
        lines = (f"{100 * file + row},{row % 3},{-row}\n" for row in range(rows))
        Path(f"t{file}.csv").write_text("x,shop,falling\n" + "".join(lines))


def places_of(values):
    return [(f"t{value // 100}.csv", value % 100) for value in np.ravel(values).tolist()]


def origins(split=None, path="out.hdf5"):
    dataset = dataprep.load(path, split)
    return [dataset.origins(row) for row in range(len(dataset))]


def check_against_values(path="out.hdf5"):
    splits = list(dataprep.inspect(path).splits)
    for split in [*splits, splits[::-1]]:
        values = dataprep.load(path, split)[:]["x"]
        assert origins(split, path) == [places_of(example) for example in values]


TABLE = "from: t*.csv\nsources: {x: {select: x}, shop: {select: [shop, {expr: x + 1}]}}\n"
RANDOM = "splits: {fractions: {train: 0.7, test: 0.3}}\n"


@pytest.mark.parametrize(
    "keys",
    [
        "",
        RANDOM,
        "splits: {folds: 3}",
        "splits: {rows: {train: '3:30', test: '30:'}}",
        "where: falling != -4\nsort: falling\n" + RANDOM,
    ],
)
@pytest.mark.parametrize(
    "flags", ["", "--set output.shuffle=3 --shard-rows 16", "--set output.shuffle=3 --limit 4"]
)
@pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")
def test_rows_of_tables(keys, flags, monkeypatch):
    monkeypatch.setattr(numbers, "CHUNK", 7)
    tables()
    build(TABLE + keys, flags)
    check_against_values()


@pytest.mark.filterwarnings("ignore:skipped")
def test_bad_examples_shift_no_origin():
    tables()
    Path("t0.csv").write_text(Path("t0.csv").read_text().replace("\n5,", "\n999999,"))
    build(f"from: t*.csv\non_error: skip\nsources: {{x: {{select: x, dtype: int16}}}}\n{RANDOM}")
    assert len(dataprep.load("out.hdf5", ["train", "test"])) == 39
    check_against_values()


@pytest.mark.parametrize("flags", ["", "--set output.shuffle=1", "--limit 2"])
def test_a_window_has_all_its_rows_and_none_between(flags):
    tables(1, 60)
    text = """
        from: t0.csv
        sort: [shop]
        sources:
          shop: {select: shop}
          past: {select: x, steps: {window: {size: 3, stride: 2, group: shop}}}
          later: {select: x, steps: {window: {size: 2, stride: 2, offset: 5}}}
        splits: {where: {train: x < 30, test: rest}}
    """
    for split, rows in build(text, flags).items():
        both = np.hstack([rows["past"], rows["later"]])
        assert origins(split) == [*map(places_of, both)]


@pytest.mark.parametrize("steps", ["{pack: 5}", "[{pack: 3}, {window: 2}]"])
def test_a_packed_row_has_all_its_documents(steps):
    lengths = [2, 1, 9, 1, 1, 2, 2, 2, 3, 1]
    lines = (json.dumps({"ids": [row] * length}) for row, length in enumerate(lengths))
    Path("d.jsonl").write_text("\n".join(lines))
    rows = build(f"sources: {{x: {{from: d.jsonl, select: ids, steps: {steps}}}}}")["all"]["x"]
    assert len(rows) == (7 if "window" in steps else 4)
    assert origins() == [[("d.jsonl", row) for row in np.unique(each)] for each in rows]


def test_items_of_a_list_that_are_read_differently():
    tables(1, 2)
    Path("more.jsonl").write_text('{"y": 5}\n{"y": 6}\n')
    build("sources: {x: {from: [t0.csv, {from: more.jsonl, select: y}], select: x}}")
    assert origins() == [[(name, row)] for name in ("t0.csv", "more.jsonl") for row in (0, 1)]


def test_a_joined_table_gives_its_row():
    tables(1, 4)
    Path("shops.csv").write_text("id,size\n2,20\n0,0\n1,10\n")
    build("""
        from: t0.csv
        sources:
          x: {select: x}
          size: {from: shops.csv, select: size, join: {source: shop, column: id}}
    """)
    assert origins() == [[("t0.csv", r), ("shops.csv", s)] for r, s in enumerate([1, 2, 0, 1])]


@pytest.fixture
def photos():
    for number, name in enumerate(["ann", "bob", "cy"]):
        picture(f"photos/{name}.png", number)
        media.write(f"masks/{name}.png", media.image(np.zeros((4, 6), np.uint8)))


def test_the_files_of_every_source_and_of_every_patch(photos):
    build("""
        sources:
          image: {from: photos/*.png, steps: {patches: [4, 3]}}
          mask: {from: masks/*.png, follows: image, kind: mask}
    """)
    names = np.repeat(["ann", "bob", "cy"], 2)
    assert origins() == [[(f"photos/{n}.png", 0), (f"masks/{n}.png", 0)] for n in names]


def test_annotations_and_tables_that_name_files(photos):
    entries = {f"{name}.png": (4, 6, [(1, (0, 0, 2, 2))]) for name in ("cy", "ann", "bob")}
    media.write("boxes.json", annotations.coco(entries, {1: "cat"}))
    Path("ages.csv").write_text("file,age\nbob.png,1\ncy.png,2\nann.png,3\n")
    build("""
        sources:
          image: {from: photos/*.png}
          boxes: {from: boxes.json, format: coco, follows: image, select: boxes}
          age: {from: ages.csv, select: age, join: file}
    """)
    assert origins()[0] == [("photos/ann.png", 0), ("boxes.json", 1), ("ages.csv", 2)]


def test_findings_and_the_page_name_origins():
    texts = [f"This is sentence number {row}." for row in [*range(9), 4]]
    Path("a.txt").write_text("\n".join(texts))
    build("sources: {text: {from: a.txt}}\nsplits: {rows: {train: ':8', test: '8:'}}")
    (finding,) = dataprep.inspect("out.hdf5", stats=True).findings
    assert finding.endswith("test[1] (a.txt, row 9) = train[4] (a.txt, row 4)")
    run("inspect out.hdf5 --html page.html")
    assert '"origin">a.txt, row 9<' in Path("page.html").read_text()


def test_a_row_number_is_no_label():
    tables()
    build(
        "from: t*.csv\nsources: {x: {select: [x, shop]}, row: {select: {origin: row}}}\n" + RANDOM
    )
    assert not dataprep.inspect("out.hdf5", stats=True).missing_classes


def test_members_of_an_archive_and_folders_of_slices():
    images = {f"{name}.png": media.image(media.noise(2, 2)) for name in "ab"}
    media.write("p.zip", media.zipped(images))
    build("sources: {x: {from: p.zip/*.png}}")
    assert origins() == [[("p.zip/a.png", 0)], [("p.zip/b.png", 0)]]
    for scan in "ab":
        media.write(f"scans/{scan}/1.dcm", volumes.dicom(media.noise(1, 2, 2, dtype=np.uint16)))
    build("sources: {x: {from: scans/*/*.dcm}}")
    assert origins() == [[("scans/a", 0)], [("scans/b", 0)]]


def test_only_the_cache_holds_names_and_a_build_puts_them_back(photos):
    build("sources: {x: {from: photos/*.png}}")
    assert b"bob" not in Path("out.hdf5").read_bytes()
    run("export out.hdf5 -o exported")
    assert not any(b"bob" in data or b"origins" in data for data in tree("exported").values())
    shutil.rmtree(cache_folder())
    assert origins()[1] == [("file 1 of photos/*.png", 0)]
    assert "up to date" in run("to-h5 r.yaml -o out.hdf5").stderr
    assert origins()[1] == [("photos/bob.png", 0)]


def test_a_file_that_the_recipe_names_needs_no_cache():
    tables(1)
    build("sources: {x: {from: t0.csv, select: x}}")
    shutil.rmtree(cache_folder())
    check_against_values()


def test_they_survive_a_new_description_and_being_written_again():
    tables()
    build(TABLE + RANDOM)
    assert "only the description" in run("to-h5 r.yaml -o out.hdf5 --set license=MIT").stderr
    run("to-h5 out.hdf5 -o again.hdf5 --shard-rows 9")
    check_against_values("again.hdf5")


@pytest.mark.parametrize("dedupe", ["", "dedupe: {by: x}\n"])
def test_appended_rows(dedupe):
    tables()
    build(TABLE + RANDOM + dedupe, "--shard-rows 50")
    tables(1, first=2)
    files = "[t1.csv, t2.csv]" if dedupe else "t2.csv"
    recipe(TABLE.replace("t*.csv", files) + "output: {shuffle: 1}")
    run("append out.hdf5 r.yaml --split train")
    assert len(dataprep.load("out.hdf5", "train")) == 48
    check_against_values()


def test_rows_from_python_have_none():
    tables(1, 2)
    dataprep.save({"x": [7]}, "out.hdf5", shard_rows=5)
    dataprep.append("out.hdf5", recipe("sources: {x: {from: t0.csv, select: x}}"), "all")
    dataprep.append("out.hdf5", {"x": [8]}, "all")
    assert origins() == [[], [("t0.csv", 0)], [("t0.csv", 1)], []]


def test_files_of_earlier_releases_have_none():
    path = next((ROOT / "tests/data/release-2").rglob("windows.hdf5"))
    assert dataprep.load(path, next(iter(dataprep.inspect(path).splits))).origins(0) == []


def test_a_row_is_chosen_as_an_example_is():
    tables(1, 3)
    build(TABLE)
    dataset = dataprep.load("out.hdf5")
    assert dataset.origins(np.int32(-1)) == [("t0.csv", 2)]
    assert pickle.loads(pickle.dumps(dataset)).origins(1) == [("t0.csv", 1)]
    with pytest.raises(IndexError, match="has 3 rows"):
        dataset.origins(3)
    with pytest.raises(TypeError, match="one row"):
        dataset.origins([0, 1])


@pytest.mark.parametrize(("keys", "most"), [("", 1000), (RANDOM + "output: {shuffle: 1}", 30_000)])
def test_they_take_little_room(keys, most):
    np.save("x.npy", np.arange(100_000))
    build("sources: {x: {from: x.npy}}\n" + keys)
    with h5py.File("out.hdf5") as file:
        assert file["_dataprep/attachments/origins"].size < most


def test_head_shows_chosen_rows_with_their_origins():
    tables()
    build(TABLE + "splits: {rows: {train: ':15', test: '15:'}}")
    lines = run("head out.hdf5 --split test --rows 11,4").stdout.splitlines()
    assert lines[0] == "test: 2 of 25 rows"
    assert [line.split()[:2] for line in lines[1:]] == [["row", "x"], ["11", "106"], ["4", "19"]]
    assert lines[2].endswith("t1.csv, row 6")
    shown = json.loads(run("head out.hdf5 --split test --rows 11, --json").stdout)
    assert shown["origins"] == {"test": [[["t1.csv", 6]]]}
    assert "split 'train': there is no row 20" in error_of("head out.hdf5 --rows 1,20")
    assert "such as 11,40" in run("head out.hdf5 --rows 1,x", status=2).stderr
