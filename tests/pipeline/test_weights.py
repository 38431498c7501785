from collections import Counter
from pathlib import Path

import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, contents, lists, recipe, refusal
from tests.support.tokenizers import write_rows

SPLITS = "splits: {fractions: {train: 0.8, test: 0.2}}"


@pytest.fixture(autouse=True)
def inputs(isolated):
    write_rows([{"content": f"a{n}"} for n in [*range(50), 0]], "a.jsonl")
    Path("b.txt").write_text("".join(f"b{n}\n" for n in range(50)))


def mixture(a=1, b=1, more=SPLITS):
    items = f"[{{from: a.jsonl, select: content, weight: {a}}}, {{from: b.txt, weight: {b}}}]"
    return f"from: {items}\nsources: {{text: {{}}}}\ndedupe: text\n{more}"


def texts(text, flags=""):
    return lists(build(text, f"--force {flags}"), "text")


@pytest.mark.parametrize(("a", "b"), [(2, 0.5), (1.25, 3), (0, 1)])
def test_only_training_rows_are_repeated_or_thinned(a, b):
    plain, weighted = texts(mixture()), texts(mixture(a, b))
    assert weighted["test"] == plain["test"] and {*weighted["train"]} <= {*plain["train"]}
    counts = Counter(weighted["train"])
    for letter, weight in ("a", a), ("b", b):
        times = [counts[text] for text in plain["train"] if text[0] == letter]
        assert sum(times) == round(weight * len(times))
        assert all(abs(count - weight) < 1 for count in times)
    assert texts(mixture(a, b), "--shard-rows 7") == weighted


def test_a_repeated_row_keeps_its_origin():
    rows = texts(mixture(1, 2, ""))["all"]
    assert rows[-1] == "b49" and dataprep.load("out.hdf5", "all").origins(149) == [("b.txt", 49)]


def test_weighted_rows_are_packed_and_appended_only_for_training():
    write_rows([{"x": [1, 2]}, {"x": [3]}])
    write_rows([{"x": [3, 2]}, {"x": [1]}], "u.jsonl")
    weighted, sources = (
        "[{from: t.jsonl, weight: 2}]",
        "sources: {x: {select: x, steps: {pack: 3}}}",
    )
    first = build(f"from: {{train: {weighted}, test: u.jsonl}}\n{sources}", "--shard-rows 5")
    assert lists(first, "x") == {"train": [[1, 2, 3]] * 2, "test": [[3, 2, 1]]}
    recipe(f"from: {weighted}\n{sources}")
    write_rows([{"x": [4, 5, 6]}])
    run("append out.hdf5 r.yaml --split train")
    write_rows([{"x": [7, 8, 9]}])
    run("append out.hdf5 r.yaml --split test")
    rows = lists(contents("out.hdf5"), "x")
    assert rows["train"][2:] == [[4, 5, 6]] * 2 and rows["test"][1:] == [[7, 8, 9]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (mixture(2, more="splits: {folds: 2}"), "is for the split 'train'"),
        (mixture(0, 0), "leaves none"),
        (mixture(-1), "weight"),
        (
            "sources: {x: {from: {train: b.txt, test: [{from: b.txt, weight: 2}]}}}",
            "'test' has one",
        ),
        ("sources: {x: {from: [{from: b.txt, weight: 2}], steps: {window: 2}}}", "up a series"),
        (
            "from: [{from: b.txt, weight: 2}]\n"
            "sources: {x: {}, y: {from: [{from: b.txt, weight: 3}]}}",
            "different weights",
        ),
    ],
    ids=range(6),
)
def test_a_weight_without_a_clear_meaning_is_refused(text, words):
    assert words in refusal(text)
