"""The search for near copies, against plain arithmetic on all pairs."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from dataprep.duplicates.copies import find_copies, find_families
from dataprep.duplicates.texts import Texts, sketch_texts
from dataprep.duplicates.vectors import Vectors
from dataprep.table import TEXT
from tests.duplicates.examples import arc, cosines, index_of, prose, scene


def similarity(first, second):
    return index_of([first, second]).sketches.similarity(np.array([0]), np.array([1]))[0]


def stay(index, protected=0):
    return np.flatnonzero(find_copies(index, protected).rows < 0).tolist()


@pytest.mark.parametrize("width", [2, 50, 4096])
def test_the_similarity_of_vectors_is_their_cosine(width):
    vectors = (np.random.default_rng(0).normal(size=(20, width)) + 1) * np.logspace(-9, 9, 20)[
        :, None
    ]
    rows = np.arange(20)
    found = index_of(vectors).sketches.similarity(rows[:, None], rows)
    np.testing.assert_allclose(found, cosines(vectors), atol=1e-3)


@pytest.mark.parametrize("shared", [0, 50, 120, 180])
def test_the_similarity_of_texts_is_the_share_of_word_pairs_in_common(shared):
    first = prose(0, 200).split()
    second = first[:shared] + prose(1, 200 - shared).split()
    a, b = (set(pairwise(words)) for words in (first, second))
    found = similarity(" ".join(first), " ".join(second))
    assert found == pytest.approx(len(a & b) / len(a | b), abs=0.12)


@pytest.mark.parametrize(
    ("first", "second", "copies"),
    [
        ("Caf\u00e9 in der Stra\u00dfe", "CAFE\u0301,  in der STRASSE!", True),
        (
            "今天天气很好我们一起去公园散步然后回家吃晚饭",
            "今天天气很好我们一起去公园跑步然后回家吃晚饭",
            True,
        ),
        ("今天天气很好我们一起去公园散步", "他昨晚在图书馆读了三本历史书", False),
        ("dog bites man", "man bites dog", False),
        ("listen", "silent", False),
        ("...", "?", False),
    ],
)
def test_what_counts_as_the_same_words(first, second, copies):
    assert stay(index_of([first, second])) == ([0] if copies else [0, 1])


def test_a_text_has_the_same_sketch_whatever_stands_beside_it():
    texts = ["", "a b", "天", "", "c", "b a ", "!"]
    index = index_of(texts + texts[::-1])
    assert (index.sketches.similarity(np.arange(7), np.arange(13, 6, -1)) == 1).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda pixels: pixels.transpose(0, 3, 1, 2),
        lambda pixels: (pixels / 255 - 0.5).astype("f4"),
        lambda pixels: pixels.astype("u2") * 257,
        lambda pixels: np.pad(pixels, [(0, 0)] * 3 + [(0, 1)], constant_values=255),
        lambda pixels: pixels[..., 1],
    ],
)
def test_images_are_compared_in_any_layout_and_type(form):
    pixels = np.array([scene(0), scene(1), scene(0).point(lambda value: value + 20)])
    assert stay(index_of(form(pixels))) == [0, 1]


def test_smooth_pictures_are_not_copies_for_being_lighter_at_the_top():
    sky = np.linspace(200, 0, 100)[:, None, None]
    assert (
        len(stay(index_of([(sky + np.array(scene(n)) / 10).astype("u1") for n in range(50)]))) == 50
    )


def test_pictures_on_a_plain_background_have_a_stricter_threshold():
    pixels = np.array([scene(seed, (20, 20)) for seed in range(4)])
    framed = np.pad(pixels, [(0, 0), (4, 4), (4, 4), (0, 0)])
    assert index_of(framed).threshold > index_of(pixels).threshold


def test_a_row_goes_only_for_one_that_stays():
    # Each is a copy of its neighbours alone.
    index = index_of(arc(np.arange(340)), near=np.cos(np.radians(1.5)))
    assert stay(index) == list(range(0, 340, 2))
    assert set(find_families(index)) == {0}


@pytest.mark.parametrize("seed", range(4))
def test_those_that_stay_are_apart_and_the_others_are_close_to_one_of_them(seed):
    vectors, protected = np.random.default_rng(seed).normal(size=(900, 4)), seed * 20
    vectors[800:] = vectors[100:200]
    index, exact = index_of(vectors), cosines(vectors)
    originals = find_copies(index, protected).rows
    gone, kept = np.flatnonzero(originals >= 0), np.flatnonzero(originals < 0)
    assert gone.min() >= protected
    assert np.isin(originals[gone], kept).all()
    assert (originals[gone] < gone).all()
    assert exact[gone, originals[gone]].min() > 0.949
    assert np.tril(exact[np.ix_(kept, kept)], -1)[protected:].max() < 0.951


def test_families_are_the_connected_components():
    vectors = np.random.default_rng(0).normal(size=(400, 5))
    index, rows = index_of(vectors), np.arange(400)
    _, expected = connected_components(index.sketches.similarity(rows[:, None], rows) >= 0.95)
    assert 20 < expected.max() < 300
    np.testing.assert_array_equal(np.unique(find_families(index), return_inverse=True)[1], expected)


def test_among_many_vectors_copies_are_found_alike_on_any_number_of_threads():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(12_000, 64)) + 1  # Like most embeddings, they lean one way.
    vectors[-1000:] = vectors[:1000] + random.normal(size=(1000, 64)) * 0.3
    one, three = (find_copies(index_of(vectors, threads=threads)).rows for threads in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert (one[:-1000] < 0).all()
    assert (one[-1000:] == np.arange(1000)).mean() > 0.99


def test_a_crowd_of_copies_leaves_one_row_and_makes_one_family():
    index = index_of(np.arange(1, 9001)[:, None] * arc([30]))
    assert stay(index) == [0]
    assert set(find_families(index)) == {0}


def dim_pictures(count):
    noise = np.random.default_rng(0).integers(2, size=(count, 8, 8), dtype="u1")
    return noise + np.arange(64, dtype="u1").reshape(8, 8) ** 2 % 200


CROWDS = {
    "blank images": lambda count: np.arange(count, dtype="f4").repeat(64).reshape(-1, 8, 8),
    "empty texts": lambda count: [
        "",
        *(f"{n:b}".replace("0", ",").replace("1", ".") for n in range(count)),
    ],
    "one picture": dim_pictures,
    "one letter": lambda count: [f"{prose(0, 20)} {n}" for n in range(count)],
}


@pytest.mark.parametrize("crowd", CROWDS)
def test_rows_that_are_all_alike_do_not_make_the_search_quadratic(crowd, monkeypatch):
    compared = []
    for kind in (Texts, Vectors):

        def counting(self, queries, references, allowed, closest=kind.closest):
            def count(first, second):
                compared[-1] += np.broadcast(first, second).size
                return allowed(first, second)

            return closest(self, queries, references, count)

        monkeypatch.setattr(kind, "closest", counting)
    for count in (7000, 14_000):
        compared.append(0)
        values = CROWDS[crowd](count)
        assert len(stay(index_of(values))) == (1 if crowd.startswith("one") else len(values))
    assert compared[1] <= 2.5 * compared[0]


def test_a_very_long_text_is_sketched_a_piece_at_a_time():
    words = [f"w{number}" for number in np.random.default_rng(0).integers(10**6, size=400_000)]
    texts = np.array(["a b", " ".join(words), "", " ".join(words[40_000:])], TEXT)
    tracemalloc.start()
    sketches = Texts(sketch_texts(texts))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sketches.similarity(np.array([1, 1]), np.array([3, 0])) == pytest.approx(
        [0.9, 0], abs=0.08
    )
    assert sketches.blank.tolist() == [False, False, True, False]
    assert peak < 60 << 20
