"""Near copies, in a recipe's `dedupe`, in `append` and in `inspect --near`."""

from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.duplicates.examples import IMAGE_EDITS, TEXT_EDITS, arc, prose, scene
from tests.duplicates.test_dedupe import SOURCES, dropped, ids, table
from tests.report.datasets import foreign, inspected, text
from tests.report.test_page import MARKUP, Page
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, contents, lists, refusal

NEAR = "dedupe: {by: text, near: true}\n"
HALVES = "splits: {fractions: {train: 0.5, test: 0.5}}"


def with_copies(count=12):
    """Row `count + n` is an edited copy of row n."""
    originals = [prose(seed) for seed in range(count)]
    return originals + [TEXT_EDITS[n % 3](each) for n, each in enumerate(originals)]


def test_edited_images_go_and_the_record_names_their_originals():
    Path("p").mkdir()
    for seed in range(30):
        scene(seed).save(f"p/a{seed:02}.png")
        IMAGE_EDITS[seed % 5](scene(seed)).save(f"p/b{seed:02}.png")
    build("sources: {x: {from: p/*.png, shape: [null, null, 3]}}\ndedupe: {by: x, near: true}")
    assert [each[:2] for each in dropped()] == [
        (f"p/b{seed:02}.png", f"p/a{seed:02}.png") for seed in range(30)
    ]


def test_edited_texts_go_and_other_labels_are_noted():
    table(with_copies(), labels=[0] * 23 + [1])
    assert ids(NEAR) == {"all": list(range(12))}
    assert [each.different_labels for each in dropped()] == [False] * 11 + [True]


@pytest.mark.parametrize(
    ("near", "staying"), [("true", [0, 2, 3]), (0.7, [0, 3]), (1, [0, 1, 2, 3])]
)
def test_embeddings_that_are_not_stored_decide_by_their_cosine(near, staying):
    arrays(e=arc([0, 10, 40, 90]), id=np.arange(4))
    sources = "sources: {e: {from: e.npy, stored: false}, id: id.npy}"
    assert lists(build(f"{sources}\ndedupe: {{by: e, near: {near}}}")) == {"all": {"id": staying}}


def test_vectors_without_a_direction_are_like_no_other():
    arrays(e=[[0, 0], [np.nan, 1], [np.inf, 1], [1, 0], [0, 0], [-1, 0]], id=np.arange(6))
    found = build("sources: {e: e.npy, id: id.npy}\ndedupe: {by: e, near: true}")
    assert lists(found, "id") == {"all": [0, 1, 2, 3, 5]}


@pytest.mark.parametrize("shape", [(5,), (5, 4, 4), (5, 9, 9, 9)])
def test_what_near_cannot_compare_is_refused_with_what_it_can(shape):
    arrays(x=np.zeros(shape))
    assert "It compares images" in refusal("sources: {x: x.npy}\ndedupe: {by: x, near: true}")


@pytest.mark.parametrize("keep", ["first", "together"])
def test_no_near_leak_is_left_whatever_the_shards_and_jobs(keep):
    table(with_copies())
    ids(HALVES)
    assert "near leak" in error_of("inspect out.hdf5 --near --strict")
    more = f"dedupe: {{by: text, near: true, keep: {keep}}}\n{HALVES}"
    plain, went = ids(more), dropped()
    assert inspected("out.hdf5 --near")["near_leaks"] == []
    assert sum(map(len, plain.values())) == (12 if keep == "first" else 24)
    for flags in ("--shard-rows 5 --jobs 1", "--shard-rows 9 --jobs 2"):
        assert (ids(more, flags=f"{flags} --force"), dropped()) == (plain, went)


def test_the_test_split_keeps_its_copy():
    table(with_copies()[:15])
    found = ids(NEAR + "splits: {rows: {train: ':12', test: '12:'}}")
    assert found == {"train": list(range(3, 12)), "test": [12, 13, 14]}
    assert "Dropped 3 copies" in run("inspect out.hdf5 --near --strict").stdout


def test_append_drops_near_copies_of_old_rows():
    texts = with_copies()
    table(texts[:6])
    build(f"from: t.csv\n{SOURCES}{NEAR}", "--shard-rows 4")
    dataprep.append("out.hdf5", {"id": range(6, 24), "text": texts[6:], "label": [0] * 18}, "all")
    assert lists(contents("out.hdf5"), "id") == {"all": list(range(12))}
    listed = inspected("out.hdf5")["dedupe"]["dropped"]
    assert [each["copy_of"] for each in listed[:6]] == [f"all[{n}]" for n in range(6)]


def leaky():
    """train[2] is like train[0]. test[0] equals train[1], test[1] is like it, test[2] nearly so."""
    sources = {"e": arc([0, 90, 5, 180, 90, 100, 70, 270]), "labels": [0, 0, 0, 0, 0, 1, 0, 1]}
    return foreign("d.hdf5", sources, {"train": (0, 4), "test": (4, 8)})


def test_the_report_tells_near_copies_from_equal_ones():
    report = inspected(f"{leaky()} --near")
    leak = {"source": "e", "splits": ["train", "test"], "rows": 1}
    assert report["leaks"] == [leak | {"samples": [[1, 0]]}]
    assert report["near_leaks"] == [leak | {"samples": [[1, 1]]}]
    assert [(each["split"], each["samples"]) for each in report["near_duplicates"]] == [
        ("train", [[0, 2]]),
        ("test", [[0, 1]]),
    ]
    assert [each["rows"] for each in report["near_conflicts"]] == [1]
    assert "near_leaks" not in inspected("d.hdf5 --stats")


def test_the_similarity_can_be_chosen():
    assert inspected(f"{leaky()} --similarity 0.9")["near_leaks"][0]["rows"] == 2
    assert dataprep.inspect("d.hdf5", near=0.999).near_leaks == []
    with pytest.raises(dataprep.DataprepError, match="at most 1"):
        dataprep.inspect("d.hdf5", near=95)


def test_strict_fails_on_a_near_leak_only_with_near():
    foreign("d.hdf5", {"e": arc([0, 90, 5])}, {"train": (0, 2), "test": (2, 3)})
    run("inspect d.hdf5 --strict")
    assert "test[0] ~ train[0]" in error_of("inspect d.hdf5 --strict --near")


def test_near_is_refused_for_a_table_of_a_few_measures():
    foreign("d.hdf5", {"x": arc([0, 1, 2], width=4)}, {"train": (0, 3)})
    assert "no source to compare" in error_of("inspect d.hdf5 --near")


def test_the_page_shows_pairs_on_both_sides_of_the_threshold():
    run(f"inspect {leaky()} --near --html page.html")
    _, above, below = Page(Path("page.html").read_text()).text.split("Just ")
    assert "0.984" in above.split()  # cos 10°
    assert "0.939" in below.split()  # cos 20°
    assert "0.939" not in above.split()


def test_texts_on_the_page_stay_text():
    texts = text([f"{MARKUP} {prose(0, 20)}", f"{MARKUP} {prose(0, 21)}", prose(1)])
    foreign("d.hdf5", {"words": texts}, {"train": (0, 1), "test": (1, 3)})
    run("inspect d.hdf5 --near --html page.html")
    page = Page(Path("page.html").read_text())
    assert texts[1] in page.text.splitlines()
    assert not [tag for tag, given in page.tags if tag == "script" or given.get("id") == "injected"]
