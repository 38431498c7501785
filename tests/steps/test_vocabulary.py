"""`vocabulary` gives ids that are learnt from the training rows alone."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import attribute, build, lists, recipe, refusal

TRIPS = """\
zone,to,user,fare
b,a,7,1.5
a,c,7,2.5
b,b,9,3.5
c,new,,4.5
a,,9,5.5
b,a,9,6.5
new,a,8,7.5
,b,7,8.5
"""
SPLITS = "splits: {rows: {train: ':6', test: '6:'}}\n"


@pytest.fixture(autouse=True)
def trips():
    Path("t.csv").write_text(TRIPS)


def of(*sources):
    return f"from: t.csv\n{SPLITS}sources:\n" + "".join(f"  {each}\n" for each in sources)


@pytest.mark.parametrize(
    ("options", "names", "ids"),
    [
        ("{}", "bac", [2, 3, 2, 4, 3, 2]),
        ("{min_count: 2}", "ba", [2, 3, 2, 1, 3, 2]),
        ("{size: 3}", "b", [2, 1, 2, 1, 1, 2]),
        ("{names: [c, a]}", "ca", [1, 3, 1, 2, 3, 1]),
    ],
)
def test_ids_go_by_falling_count_after_padding_and_unknown(options, names, ids):
    built = build(of(f"x: {{select: zone, steps: {{vocabulary: {options}}}}}"))
    assert lists(built, "x") == {"train": ids, "test": [1, 0]}
    assert attribute("x", "classes") == ["<pad>", "<unk>", *names]


def test_unknown_values_are_counted_and_are_no_class_that_training_lacks():
    said = run(f"to-h5 {recipe(of('x: {select: zone, steps: vocabulary}'))}").stderr
    assert said == "vocabulary: 1 of 8 examples have an unknown value in zone\n"


def test_a_source_shares_the_vocabulary_of_one_that_comes_after_it():
    built = build(
        of(
            "to: {select: to, steps: {vocabulary: {share: zone}}}",
            "both: {select: [to, zone], steps: {vocabulary: {share: zone}}}",
            "zone: {select: zone, steps: vocabulary, stored: false}",
        )
    )
    assert lists(built, "to") == {"train": [3, 4, 2, 1, 0, 3], "test": [3, 2]}
    assert lists(built, "both")["test"] == [[3, 1], [2, 0]]
    assert attribute("to", "classes") == attribute("both", "classes") == ["<pad>", "<unk>", *"bac"]


def test_a_column_has_the_same_ids_in_a_row_as_alone():
    built = build(
        of(
            "zone: {select: zone, steps: vocabulary}",
            "user: {select: user, steps: vocabulary}",
            "words: {select: [fare, zone], steps: vocabulary}",
            "named: {select: [user, zone, fare], steps: {vocabulary: {columns: [user, zone]}}}",
        )
    )
    assert attribute("user", "classes") == ["<pad>", "<unk>", "9", "7"]
    for split, fares in {"train": np.arange(1.5, 7), "test": [7.5, 8.5]}.items():
        zone, user = built[split]["zone"], built[split]["user"]
        np.testing.assert_array_equal(built[split]["words"], np.c_[fares, zone])
        np.testing.assert_array_equal(built[split]["named"], np.c_[user, zone, fares])
    served = dataprep.preprocessor("out.hdf5")({"zone": ["c", "?"], "user": [5, 7], "fare": [1, 2]})
    assert served["named"].tolist() == [[1, 4, 1], [3, 1, 2]]


@pytest.mark.parametrize(
    ("split", "texts", "ids"),
    [
        (
            "words",
            ["to be  or to", "", "be <unk> 7", "to 8"],
            [[3, 2, 5, 3], [], [2, 1, 4], [3, 1]],
        ),
        ("characters", ["ab a", "e\u0301", "b", "\u00e9x"], [[2, 3, 4, 2], [5], [3], [5, 1]]),
    ],
)
def test_it_splits_text(split, texts, ids):
    Path("t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    built = lists(
        build(f"""
        from: t.jsonl
        sources: {{x: {{select: text, steps: {{vocabulary: {{split: {split}}}}}}}}}
        splits: {{rows: {{train: ':3', test: '3:'}}}}
        """),
        "x",
    )
    assert built["train"] + built["test"] == ids
    assert [*map(list, dataprep.preprocessor("out.hdf5")({"text": texts})["x"])] == ids


def test_a_history_keeps_its_newest_items_and_has_the_ids_of_its_target():
    seen = [[5, 6, 7, 5], [6], [], [9, 5, 7]]
    pq.write_table(pa.table({"seen": seen, "next": [6, 5, 5, 7]}), "t.parquet")
    built = build("""
        from: t.parquet
        sources:
          seen: {select: seen, steps: [vocabulary, {pad: {size: 2, truncate: true, keep: last}}]}
          next: {select: next, steps: {vocabulary: {share: seen}}}
        """)
    assert lists(built)["all"] == {"seen": [[4, 2], [3, 0], [0, 0], [2, 4]], "next": [3, 2, 2, 4]}


def test_new_rows_get_the_datasets_ids_in_append_and_like():
    text = "from: t.csv\nsources:\n  x: {select: zone, steps: vocabulary}\n"
    build(text + "  y: {select: to, steps: {vocabulary: {share: x}}}", "--shard-rows 4")
    Path("t.csv").write_text("zone,to\nnever,b\nnever,never\nc,a\n")
    run("to-h5 r.yaml --like out.hdf5 -o like.hdf5")
    run("append out.hdf5 r.yaml --split all")
    for path in ("like.hdf5", "out.hdf5"):
        rows = dataprep.load(path)[-3:]
        assert (rows["x"].tolist(), rows["y"].tolist()) == ([1, 1, 4], [2, 1, 3])


def test_a_request_does_the_same_work_for_any_number_of_ids():
    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(self)
            return str.__eq__(self, other)

    compared = []
    Path("t.csv").write_text("zone\n" + "".join(f"z{n}\n" for n in range(6000)))
    build("from: t.csv\nsources: {x: {select: zone, steps: {vocabulary: {}}}}")
    prepare = dataprep.preprocessor("out.hdf5")
    stored = prepare._pipeline.sources["x"].stored
    vars(stored)["classes"] = tuple(map(Name, stored.classes))
    assert prepare({"zone": ["z0"]})["x"].tolist() == [2]
    calls, _ = [], compared.clear()
    sys.setprofile(lambda *event: calls.append(None))
    try:
        prepare({"zone": ["z1"]})
    finally:
        sys.setprofile(None)
    assert len(calls) < 3000
    assert not compared


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{select: zone, steps: {vocabulary: {share: y}}}", "'y' has no vocabulary to share"),
        ("{select: zone, steps: {vocabulary: {share: z}}}", "'z' is no source"),
        ("{select: zone, steps: {vocabulary: {share: y, size: 9}}}", "in the vocabulary of 'y'"),
        ("{select: zone, steps: {vocabulary: {min_count: 4}}}", "Lower `min_count`"),
        ("{select: [zone, to], steps: {vocabulary: {split: words}}}", "one text for each example"),
    ],
)
def test_what_has_no_meaning_is_refused(source, message):
    assert message in refusal(of(f"x: {source}", "y: {select: to}"))


def test_the_numbers_0_and_1_are_values_like_any_other():
    Path("t.csv").write_text("k\n0\n1\n1\n2\n2\n2\n1\n5\n")
    built = build(of("x: {select: k, steps: vocabulary}"))
    assert lists(built, "x") == {"train": [4, 3, 3, 2, 2, 2], "test": [3, 1]}


def test_an_append_counts_unknown_values_among_its_own_rows():
    build(of("x: {select: zone, steps: vocabulary}"), "--shard-rows 9")
    assert (
        "vocabulary: 1 of 2 examples" in run("append out.hdf5 r.yaml --split test --force").stderr
    )


def test_words_are_not_numbers_or_truth_values():
    Path("a.txt").write_text("true True 1 2 0\n")
    build("sources: {x: {from: a.txt, steps: {vocabulary: {split: words}}}}")
    names = dataprep.load("out.hdf5").classes["x"]
    (ids,) = dataprep.preprocessor("out.hdf5")({"x": ["true True TRUE false 2.0 2"]})["x"]
    assert [names[at] for at in ids] == ["true", "True", "<unk>", "<unk>", "<unk>", "2"]
