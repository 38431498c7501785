"""A random split keeps exact copies in one split, and `inspect` agrees on what a copy is."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

import dataprep
from dataprep.randomness import permutation
from tests.support.media import noise, png_chunk

SPLITS = {"fractions": {"train": 0.8, "test": 0.2}}
ROW = {"select": {"origin": "row"}}


def split_values(path, source):
    return [dataprep.load(path, name)[:][source].tolist() for name in ("train", "test")]


def plain_test_rows(count):
    """Release 2 gave the last fifth of the seed's shuffle to `test`."""
    return sorted(permutation(count, "split", 0)[count * 4 // 5 :].tolist())


def photos(pictures):
    Path("photos").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"photos/{number}.png")


def leaks(path):
    return dataprep.inspect(path, stats=True).leaks


@pytest.mark.parametrize("pattern", ["photos/*.png", "photos.zip/*/*.png"])
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_copies_of_a_file_stay_together(pattern, on_error):
    photos(noise(40, 8, 8, 3)[np.arange(60) % 40])
    with zipfile.ZipFile("photos.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in Path("photos").iterdir():
            archive.write(file)
    sources = {"image": {}, "name": {"select": "filename"}}
    recipe = {"from": pattern, "sources": sources, "splits": SPLITS, "on_error": on_error}
    path = dataprep.to_h5(recipe, "d.hdf5")
    train, test = ([int(Path(n).stem) % 40 for n in each] for each in split_values(path, "name"))
    assert (len(train), len(test), {*train} & {*test}, leaks(path)) == (48, 12, set(), [])


def tagged(path, number, tag):
    """The picture or sound with that number. Formats that can also get a tag at their end."""
    Path(path).parent.mkdir(exist_ok=True)
    if path.endswith(("png", "jpg")):
        (exif := Image.Exif())[270] = tag
        Image.fromarray(noise(8, 8, 3, seed=number)).save(path, exif=exif)
        data = Path(path).read_bytes()
        if path.endswith("png") and tag:
            Path(path).write_bytes(data[:-12] + png_chunk(b"tEXt", b"a\0b") + data[-12:])
        return
    with soundfile.SoundFile(path, "w", 16000, 1) as file:
        if tag:
            file.title = tag
        file.write(np.append(noise(2000, seed=number) / 512, np.zeros(500)))


@pytest.mark.parametrize("suffix", ["png", "jpg", "wav", "flac", "mp3", "ogg"])
def test_retagged_files_are_copies(suffix):
    for number in range(10):
        tagged(f"a/{number}.{suffix}", number, "")
        tagged(f"b/{number}.{suffix}", number + 10 * (number > 6), "a title")
    sources = {"x": {}, "name": {"select": "filename"}}
    halves = {"fractions": {"train": 0.5, "test": 0.5}}
    path = dataprep.to_h5({"from": f"*/*.{suffix}", "sources": sources, "splits": halves}, "d.hdf5")
    train, test = ({int(Path(n).stem) for n in each} for each in split_values(path, "name"))
    assert train & test <= {7, 8, 9}
    given = {"train": f"a/*.{suffix}", "test": f"b/*.{suffix}"}
    path = dataprep.to_h5({"from": given, "sources": sources}, "given.hdf5")
    assert split_values(path, "name")[0] == [f"{number}.{suffix}" for number in (7, 8, 9)]


def test_rows_that_fill_a_small_grid_of_values_are_no_copies():
    cells = np.random.default_rng(0).integers([5, 4, 2], size=(200, 3))
    np.savetxt("t.csv", cells, "%d", ",", header="a,b,y", comments="")
    sources = {"x": {"select": ["a", "b"]}, "y": {"select": "y"}, "row": ROW}
    path = dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": SPLITS}, "d.hdf5")
    assert split_values(path, "row")[1] == plain_test_rows(200)


def test_blank_files_are_dealt_like_any_others():
    pictures = noise(50, 8, 8, 3)
    pictures[::3] = [0, 0, 255]
    photos(pictures)
    sources = {"image": {}, "name": {"select": "filename"}}
    path = dataprep.to_h5({"from": "photos/*.png", "sources": sources, "splits": SPLITS}, "d.hdf5")
    assert [int(Path(name).stem) for name in split_values(path, "name")[1]] == plain_test_rows(50)
    assert leaks(path) == []


def test_looking_for_copies_decodes_no_file(decoded):
    def decoded_for(**more):
        decoded.clear()
        dataprep.to_h5({"sources": {"image": "photos/*.png"}, **more}, "d.hdf5", force=True)
        return sorted(decoded)

    photos(noise(20, 8, 8))
    assert decoded_for(splits=SPLITS) == decoded_for() != []


def test_in_a_corpus_even_short_texts_stay_together():
    texts = [f"message {n} is long enough to be a sentence of its own" for n in range(70)]
    texts += ["Ok"] * 10 + texts[:20]
    Path("t.csv").write_text("text,y\n" + "".join(f"{t},{len(t) % 2}\n" for t in texts))
    sources = {"text": {"select": "text"}, "y": {"select": "y"}}
    recipe = {"from": "t.csv", "sources": sources, "splits": SPLITS | {"stratify": "y"}}
    train, test = split_values(dataprep.to_h5(recipe, "d.hdf5"), "text")
    assert (len(test), {*train} & {*test}, leaks("d.hdf5")) == (20, set(), [])


def test_texts_that_a_step_makes_equal_stay_together():
    def lower(text):
        return text.lower()

    texts = [f"this is sentence {n}" for n in range(30)]
    Path("t.txt").write_text("\n".join([*texts, *map(str.upper, texts)]))
    sources = {"text": {"from": "t.txt", "steps": [{"python": lower}]}}
    train, test = split_values(
        dataprep.to_h5({"sources": sources, "splits": SPLITS}, "d.hdf5"), "text"
    )
    assert (len(test), {*train} & {*test}) == (12, set())


def test_short_rows_ids_and_titles_are_dealt_as_if_none_were_equal():
    cells = np.random.default_rng(0).integers([9, 9, 300, 25], size=(500, 4))
    lines = [f"{a},{b},u{user},The Film {film}\n" for a, b, user, film in cells]
    Path("t.csv").write_text("".join(["a,b,user,title\n", *lines]))
    sources = {"x": {"select": ["a", "b"]}, "row": ROW}
    sources |= {name: {"select": name} for name in ("user", "title")}
    path = dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": SPLITS}, "d.hdf5")
    assert split_values(path, "row")[1] == plain_test_rows(500)
    assert dataprep.inspect(path, stats=True).findings == []


def test_save_keeps_copies_of_an_array_together():
    x = noise(30, 6, 6)[np.arange(90) % 30]
    path = dataprep.save({"x": x, "y": np.arange(90) % 30}, "d.hdf5", {"train": 0.8, "test": 0.2})
    train, test = split_values(path, "y")
    assert (len(test), {*train} & {*test}) == (18, set())


def test_copies_that_cannot_fill_the_splits_may_be_ignored():
    photos(noise(2, 8, 8))
    shutil.copy("photos/0.png", "photos/1.png")
    recipe = {"sources": {"image": "photos/*.png"}, "splits": {"folds": 2}}
    with pytest.raises(dataprep.DataprepError, match="`copies: ignore`"):
        dataprep.to_h5(recipe, "d.hdf5")
    assert leaks(dataprep.to_h5(recipe, "d.hdf5", set={"copies": "ignore"}))


def test_a_key_leaves_out_the_copies_that_it_would_part():
    texts = [f"this is the message with the number {n % 40} in it" for n in range(60)]
    Path("t.csv").write_text("id,text\n" + "".join(f"{n},{t}\n" for n, t in enumerate(texts)))
    sources = {"id": {"select": "id"}, "text": {"select": "text"}}

    def ids(**more):
        recipe = {"from": "t.csv", "sources": sources, "splits": SPLITS | {"key": "id"}} | more
        return split_values(dataprep.to_h5(recipe, "d.hdf5"), "id")

    train, test = ids(copies="ignore")
    fresh = [n for n in test if texts[n] not in {texts[each] for each in train}]
    assert fresh != test
    assert ids() == [train, fresh]


@pytest.mark.parametrize("digits", [0, 4])
def test_short_rows_are_copies_if_chance_cannot_explain_them(digits):
    rows = np.random.default_rng(0).normal(size=(50, 4)).round(digits)[np.arange(80) % 50]
    np.savetxt("t.csv", rows, "%g", ",", header="a,b,c,d", comments="")
    sources = {"x": {"select": ["a", "b", "c", "d"]}, "row": ROW}
    path = dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": SPLITS}, "d.hdf5")
    train, test = split_values(path, "row")
    if digits:
        assert not {n % 50 for n in train} & {n % 50 for n in test}
    else:
        assert test == plain_test_rows(80)


def test_a_row_that_much_of_a_table_shares_is_dealt_like_any_other():
    rows = np.random.default_rng(0).normal(size=(80, 4)) * (np.arange(80) % 3 > 0)[:, None]
    np.savetxt("t.csv", rows + 0.0, "%g", ",", header="a,b,c,d", comments="")
    sources = {"x": {"select": ["a", "b", "c", "d"]}, "row": ROW}
    path = dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": SPLITS}, "d.hdf5")
    assert split_values(path, "row")[1] == plain_test_rows(80)


def test_a_copy_of_a_held_out_table_is_left_out_of_training():
    for name, text in {"a.csv": "n\n1\n2\n", "b.csv": "n\n3\n", "test.csv": "n\n3\n"}.items():
        Path(name).write_text(text)
    given = {"train": "?.csv", "test": "test.csv"}
    path = dataprep.to_h5({"from": given, "sources": {"n": {"select": "n"}}}, "d.hdf5")
    assert split_values(path, "n") == [[1, 2], [3]]
