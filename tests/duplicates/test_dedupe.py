"""A recipe's `dedupe`, with equal examples, beside everything else that a recipe can do."""

from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep.duplicates.record import Deduplication
from dataprep.store.reader import Stored
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, contents, lists, picture, recipe, refusal

SOURCES = "sources: {id: {select: id}, text: {select: text}, label: {select: label}}\n"


def table(texts, path="t.csv", labels=None, first=0):
    labels = labels or [0] * len(texts)
    rows = (f"{first + n},{text},{labels[n]}" for n, text in enumerate(texts))
    Path(path).write_text("\n".join(["id,text,label", *rows]) + "\n")


def ids(more, origin="t.csv", flags=""):
    return lists(build(f"from: {origin}\n{SOURCES}{more}", flags), "id")


def dropped(path="out.hdf5"):
    with Stored(path) as stored:
        return Deduplication.from_bytes(stored.description.record.attachments["duplicates"]).dropped


def test_the_first_of_equal_examples_stays_and_the_record_names_the_others():
    table("abacba")
    assert ids("dedupe: text") == {"all": [0, 1, 3]}
    numbers = [(each.row[-1], each.copy_of[-1], each.similarity) for each in dropped()]
    assert numbers == [("2", "0", 1), ("4", "1", 1), ("5", "0", 1)]


def test_with_several_sources_all_have_to_be_equal():
    table("aaab", labels=[0, 1, 0, 0])
    assert ids("dedupe: [text, label]") == {"all": [0, 1, 3]}


def test_copies_with_another_label_are_reported():
    table("aaab", labels=[0, 0, 1, 1])
    recipe(f"from: t.csv\n{SOURCES}dedupe: text")
    assert "1 copy has a different label" in run("to-h5 r.yaml -o out.hdf5").stderr
    assert [each.different_labels for each in dropped()] == [False, True]


def test_missing_values_equal_each_other_and_zero_has_no_sign():
    arrays(x=np.array([[0.0, np.nan], [-0.0, -np.nan], [1, np.nan]]), id=np.arange(3))
    found = build("sources: {x: {from: x.npy}, id: {from: id.npy}}\ndedupe: x")
    assert lists(found, "id") == {"all": [0, 2]}


def test_images_with_the_same_pixels_in_another_shape_differ():
    picture("p/a.png", 9, (6, 4))
    picture("p/b.png", 9, (4, 6))
    picture("p/c.png", 9, (6, 4))
    build("sources: {x: {from: p/*.png, shape: [null, null, 3]}}\ndedupe: x")
    assert [each[:2] for each in dropped()] == [("p/c.png", "p/a.png")]


@pytest.mark.parametrize(
    "splits",
    [
        "{rows: {train: '0:4', test: '4:'}}",
    ],
)
def test_under_splits_that_are_not_random_only_training_loses_rows(splits):
    table("abbc" + "aadd")
    Path("held.txt").write_text("4\n5\n6\n7\n")
    assert ids(f"dedupe: text\nsplits: {splits}") == {"train": [1, 3], "test": [4, 5, 6, 7]}


def test_the_splits_of_from_stay_whole_while_training_is_divided():
    table("aabcdef", "train.csv")
    table("ffz", "test.csv", first=10)
    more = "dedupe: text\nsplits: {of: train, fractions: {train: 0.6, valid: 0.4}}"
    found = ids(more, "{train: train.csv, test: test.csv}")
    assert found["test"] == [10, 11, 12]
    assert sorted(found["train"] + found["valid"]) == [0, 2, 3, 4, 5]
    assert len(found["train"]) == 3


@pytest.mark.parametrize("keep", ["first", "together"])
def test_a_bad_example_is_never_the_copy_that_stays(keep):
    table("aaabcd", labels=["x", 1, 1, 1, 1, 1])
    found = build(f"""
        from: t.csv
        sources: {{id: {{select: id}}, text: {{select: text}}, y: {{select: label, classes: [1]}}}}
        on_error: skip
        dedupe: {{by: text, keep: {keep}}}
        splits: {{fractions: {{train: 0.5, test: 0.5}}}}
    """)
    rows = sorted(row for own in lists(found, "id").values() for row in own)
    assert rows == ([1, 3, 4, 5] if keep == "first" else [1, 2, 3, 4, 5])


def test_a_row_that_where_drops_is_no_original():
    table("aab")
    assert ids("where: id > 0\ndedupe: text") == {"all": [1, 2]}


def test_steps_learn_from_the_rows_that_stay():
    arrays(x=np.array([[1.0], [1], [1], [3]]))
    found = build("sources: {x: {from: x.npy, steps: standardise}}\ndedupe: x")
    assert found["all"]["x"].ravel().tolist() == [-1, 1]


@pytest.mark.parametrize("splits", ["fractions: {train: 0.5, test: 0.5}", "folds: 3"])
def test_together_drops_nothing_and_merges_families_with_groups(splits):
    # Rows 2n and 2n+1 are copies, and a label joins each such pair to the next or the last.
    table(
        [f"t{n // 2}" for n in range(60)],
        labels=[n // 4 if n % 4 in (1, 2) else 99 + n for n in range(60)],
    )
    found = ids(f"dedupe: {{by: text, keep: together}}\nsplits: {{{splits}, group: label}}")
    assert {row for rows in found.values() for row in rows} == set(range(60))
    for rows in found.values():
        assert set(np.bincount(np.array(rows) // 4)) == {0, 4}


@pytest.mark.parametrize("flags", ["--shard-rows 7 --jobs 1", "--shard-rows 16 --jobs 2"])
def test_shards_and_jobs_change_nothing(flags):
    table([f"t{n}" for n in np.random.default_rng(0).integers(30, size=50)])
    more = "dedupe: text\nsplits: {fractions: {train: 0.7, test: 0.3}}"
    plain, went = ids(more), dropped()
    assert ids(more, flags=f"{flags} --force") == plain
    assert dropped() == went


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("dedupe: txet", "'txet' is no source"),
        ("dedupe: {by: id, near: true}", "It compares images"),
        ("dedupe: {by: [id, text], near: true}", "compares one source"),
        ("dedupe: {by: text, near: 95}", "at most 1"),
        ("dedupe: {by: text, keep: together}", "`fractions` or `folds`"),
        ("dedupe: {by: text, keep: together}\nsplits: {folds: 2, key: id}", "with `key`"),
        ("dedupe: text\nsplits: {rows: {a: '0:2', b: '2:'}}", "called 'train'"),
        ("dedupe: text\nsplits: {rows: {train: '0:2', b: '2:'}}", "every row of 'train' is a copy"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(more, message):
    table("abab")
    assert message in refusal(f"from: t.csv\n{SOURCES}{more}")


def grown(more="dedupe: text\nsplits: {rows: {train: '0:2', test: '2:'}}"):
    table("abcd")
    ids(more, flags="--shard-rows 2")


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize("own", ["", "dedupe: text"])
def test_append_drops_copies_of_old_rows_and_of_new_ones(split, own):
    grown()
    table("xacxy", "new.csv", first=10)
    dataprep.append("out.hdf5", recipe(f"from: new.csv\n{SOURCES}{own}", "new.yaml"), split)
    assert lists(contents("out.hdf5"), "id")[split][2:] == [10, 14]
    assert {each.copy_of for each in dropped()} == {"train[0]", "test[0]", "new.csv, row 0"}
    run("verify out.hdf5")


def test_append_checks_a_stream_from_python_and_may_add_nothing():
    grown()
    for _ in range(2):
        rows = ({"id": 7, "text": text, "label": 0} for text in "axx")
        dataprep.append("out.hdf5", rows, "train")
        assert lists(contents("out.hdf5"), "text")["train"] == ["a", "b", "x"]


def test_append_refuses_to_part_a_family_that_is_kept_together():
    grown("dedupe: {by: text, keep: together}\nsplits: {fractions: {train: 0.5, test: 0.5}}")
    text = lists(contents("out.hdf5"), "text")["test"][0]
    new = {"id": [9], "text": [text], "label": [0]}
    with pytest.raises(dataprep.DataprepError, match=r"is a copy of test\[0\]"):
        dataprep.append("out.hdf5", new, "train")
    assert len(dataprep.load(dataprep.append("out.hdf5", new, "test"), "test")) == 3


def test_append_refuses_when_the_compared_source_is_not_stored():
    table("abcd")
    sources = "sources: {id: {select: id}, text: {select: text, stored: false}}"
    build(f"from: t.csv\n{sources}\ndedupe: text", "--shard-rows 2")
    assert "'text' is not stored" in error_of("append out.hdf5 r.yaml --split all")
