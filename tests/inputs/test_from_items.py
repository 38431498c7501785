"""An item of a `from` list may say how it is read."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import dataprep
from tests.support.commands import run
from tests.support.recipes import arrays, build, contents, lists, picture, recipe, record, refusal

ITEMS = "[{from: a.jsonl, select: content}, b.txt]"


@pytest.fixture
def texts():
    Path("a.jsonl").write_text('{"content": "one", "n": 1}\n{"content": "three", "n": 3}\n')
    Path("b.txt").write_text("two\nfour\n")


@pytest.mark.parametrize(
    "text",
    [
        f"from: {ITEMS}\nsources: {{text: {{}}}}",
        f"sources: {{text: {{from: {ITEMS}}}}}",
        f"sources: {{text: {ITEMS}}}",
        f"sources: {{text: {{from: {{all: {ITEMS}}}}}}}",
        f"from: {{all: {{from: {ITEMS}}}}}\nsources: {{text: {{}}}}",
    ],
)
def test_each_item_has_its_own_format_and_selection(texts, text):
    assert lists(build(text)) == {"all": {"text": ["one", "three", "two", "four"]}}


def test_the_steps_of_an_item_come_before_those_of_its_split_and_its_source():
    arrays(a=[1.0], b=[1.0])
    found = build("""
        sources:
          x:
            from:
              train: {from: [{from: a.npy, steps: {map: {1: 2}}}, b.npy], steps: {map: {2: 3}}}
            steps: {map: {3: 4}}
    """)
    assert lists(found, "x") == {"train": [4, 1]}


def test_where_sort_and_splits_see_all_the_items(texts):
    found = build(f"""
        from: {ITEMS}
        where: text != 'two'
        sort: text
        sources: {{text: {{}}, file: {{select: {{origin: file}}}}}}
        splits: {{where: {{train: rest, test: len(text) == 5}}}}
    """)
    assert lists(found) == {
        "train": {"text": ["four", "one"], "file": ["b.txt", "a.jsonl"]},
        "test": {"text": ["three"], "file": ["a.jsonl"]},
    }


def test_a_column_that_where_names_is_read_from_each_item_in_its_format(texts):
    Path("c.dat").write_text("n|content\n5|five\n0|zero\n")
    found = build("""
        from: [a.jsonl, {from: c.dat, format: {name: csv, delimiter: "|"}}]
        where: n > 1
        sources: {text: {select: content}, double: {select: {expr: 2 * n}}}
    """)
    assert lists(found) == {"all": {"text": ["three", "five"], "double": [6, 10]}}


def test_a_shared_selection_may_not_make_two_sources_the_same(texts):
    text = f"from: {ITEMS}\nsources: {{text: {{}}, n: {{select: n}}}}"
    assert "would give 'text' and 'n' the same values" in refusal(text)


def test_items_that_hold_different_things_are_refused(texts):
    arrays(c=np.zeros((1, 2, 2)))
    message = refusal("sources: {x: [{from: a.jsonl, select: content}, c.npy]}")
    assert "a.jsonl" in message
    assert "c.npy" in message


def test_an_item_needs_a_path_and_steps_that_learn_nothing():
    assert "needs a `from`" in refusal("sources: {x: [{select: a}, b.npy]}")
    assert "steps that learn" in refusal(
        "from: [{from: a.npy, steps: standardise}]\nsources: {x: {}}"
    )
    assert "line 2" in refusal("sources:\n  x: [a.npy, {from: b.npy, selct: a}]")


def test_labels_are_paired_with_all_the_items_and_checked_file_by_file():
    arrays(x1=[1, 2], x2=[30], y=[1, 2, 3], y1=[1], y2=[2, 3])
    text = "sources: {x: [x1.npy, {from: x2.npy, steps: {map: {30: 3}}}], y: y.npy}"
    assert "x1.npy has 2 rows, but y1.npy has 1" in refusal(text.replace("y.npy", "y?.npy"))
    assert lists(build(text)) == {"all": {"x": [1, 2, 3], "y": [1, 2, 3]}}


@pytest.mark.parametrize("masks", ["m/*", "[m/a*, {from: m/b*, format: image}]"])
@pytest.mark.parametrize("follows", ["", ", follows: image"])
def test_masks_are_found_by_name_among_items(masks, follows):
    for shade, name in enumerate(["a", "a_2", "b"]):
        picture(f"i/{name}.png", shade)
        picture(f"m/{name}_mask.png", shade)
    found = build(f"""
        sources:
          image: [i/a*, {{from: i/b*, format: {{name: image, mode: rgb}}}}]
          mask: {{from: {masks}{follows}}}
    """)["all"]
    assert found["image"][:, 0, 0, 0].tolist() == found["mask"][:, 0, 0, 0].tolist() == [0, 1, 2]


def test_each_item_of_annotations_follows_its_own_images():
    for left, name in enumerate("ab"):
        picture(f"{name}/1.png", 0, (8, 8))
        coco = {
            "images": [{"id": 1, "file_name": "1.png", "width": 8, "height": 8}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [left, 0, 2, 2]}],
            "categories": [{"id": 1, "name": "cat"}],
        }
        Path(f"{name}.json").write_text(json.dumps(coco))
    text = """
        sources:
          image: [a/*, b/*]
          boxes: {from: [{from: a.json}, b.json], format: coco, select: boxes, follows: image}
    """
    assert "a list of 2 too" in refusal(text.replace("[a/*, b/*]", "'?/*'"))
    assert lists(build(text), "boxes") == {"all": [[[0, 0, 2, 2]], [[1, 0, 3, 2]]]}


def test_a_joined_table_may_come_in_items():
    Path("r.csv").write_text("film\n2\n1\n")
    Path("old.csv").write_text("id,year\n1,1950\n")
    Path("new.jsonl").write_text('{"id": 2, "made": 2020}')
    found = build("""
        from: r.csv
        sources:
          film: {}
          year:
            from: [old.csv, {from: new.jsonl, select: made}]
            select: year
            join: {column: id, source: film}
    """)
    assert lists(found, "year") == {"all": [2020, 1950]}


def test_a_rebuild_reuses_only_the_items_that_are_unchanged():
    picture("a/1.png", 20)
    text = "sources: {x: [a/*, {from: a/*, steps: {map: {20: 21}}}]}"
    assert build(text)["all"]["x"][:, 0, 0, 0].tolist() == [20, 21]
    said = run(f"to-h5 {recipe(text.replace('21', '22'))} -o out.hdf5").stderr
    assert "reusing 1 of 2 rows" in said
    assert contents("out.hdf5")["all"]["x"][:, 0, 0, 0].tolist() == [20, 22]


def test_columns_are_matched_by_name_between_items():
    Path("a.csv").write_text("p,q\n1,2\n")
    Path("b.jsonl").write_text('{"q": 20, "p": 10}')
    assert lists(build("sources: {x: [{from: a.csv}, b.jsonl]}"), "x") == {
        "all": [[1, 2], [10, 20]]
    }


def test_new_rows_are_served_as_the_first_item_and_appended_as_their_own():
    Path("a.csv").write_text("feet\n3\n")
    Path("b.csv").write_text("yards\n2\n")
    text = """
        sources:
          x: [{from: a.csv, select: feet, steps: {scale: 2}}, {from: b.csv, steps: {scale: 6}}]
    """
    build(text, "--shard-rows 5")
    assert dataprep.preprocessor("out.hdf5")({"x": [5]})["x"].tolist() == [10]
    Path("a.csv").write_text("feet\n4\n")
    Path("b.csv").write_text("yards\n3\n")
    run("append out.hdf5 r.yaml --split all")
    assert lists(contents("out.hdf5"), "x") == {"all": [6, 12, 8, 18]}


def test_the_record_holds_no_local_folder_of_an_item(texts):
    here = Path.cwd()
    dataprep.to_h5(
        recipe(f"sources: {{x: [{{from: {here}/a.jsonl, select: content}}, b.txt]}}"), "out.hdf5"
    )
    items = record()["recipe"]["sources"]["x"]["from"]
    assert items == [{"from": ["a.jsonl"], "select": "content"}, "b.txt"]


def test_plain_paths_of_two_formats_are_told_to_become_items(texts):
    Path("a.csv").write_text("n\n7\n")
    Path("a.jsonl").rename("b.jsonl")
    advice = refusal("from: [a.csv, b.jsonl]\nsources: {n: {select: n}}").split("`")[-2]
    assert lists(build(advice + "\nsources: {n: {select: n}}"), "n") == {"all": [7, 1, 3]}


@pytest.mark.parametrize("paths", ["[{from: a.wav}, {from: b.flac}]", "{one: a.wav, two: b.flac}"])
def test_wav_beside_flac_is_read_on_one_scale(paths):
    for name in "a.wav", "b.flac":
        soundfile.write(name, [0.5, -0.25], 8000)
    splits = lists(build(f"sources: {{x: {{from: {paths}}}}}"), "x")
    assert [row for rows in splits.values() for row in rows] == [[[0.5], [-0.25]]] * 2
