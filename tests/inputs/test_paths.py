"""Patterns, archives, remote stores, joins and bad examples."""

import io
import os
import shutil
import tarfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import run
from tests.support.media import npy
from tests.support.recipes import (
    arrays,
    attribute,
    build,
    contents,
    lists,
    picture,
    recipe,
    record,
    refusal,
)


def shades(found, split="all"):
    return [int(image.flat[0]) for image in found[split]["features"]]


def labelled(pattern, more=""):
    sources = "{features: , targets: {select: folder, classes: auto}}"
    return f"from: {pattern}\nsources: {sources}\n{more}"


@pytest.fixture
def photos():
    for name, shade in {"cat/10.png": 10, "cat/2.png": 2, "dog/1.PNG": 21}.items():
        picture(f"photos/{name}", shade)
    for junk in (
        "cat/._2.png",
        "cat/Thumbs.db",
        "dog/1.png~",
        ".ipynb_checkpoints/1.png",
        "README",
    ):
        Path("photos", junk).parent.mkdir(exist_ok=True)
        Path("photos", junk).write_text("junk")


@pytest.mark.parametrize(
    "pattern", ["*/*.png", "*/*", "**/*.png", "**/**/*.png", "*/*.{jpg,png}", "[cd]??/*"]
)
def test_matches_are_in_natural_order_without_junk(photos, pattern):
    found = build(labelled(f'"photos/{pattern}"'))
    assert shades(found) == [2, 10, 21]
    assert found["all"]["targets"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_a_path_goes_on_into_an_archive(photos, kind):
    archive = Path(shutil.make_archive("a", kind, ".", "photos")).name
    assert shades(build(labelled(f"{archive}/photos/*/*"))) == [2, 10, 21]


def test_an_archive_in_an_archive(photos):
    for name in ("cat", "dog"):
        shutil.make_archive(f"tars/{name}", "tar", f"photos/{name}")
    shutil.make_archive("all", "gztar", "tars")
    assert shades(build(labelled("all.tar.gz/*.tar/*.png"))) == [2, 10, 21]
    assert attribute("targets", "classes") == ["cat.tar", "dog.tar"]


def test_a_compressed_tar_is_passed_over_once(monkeypatch):
    reading = import_module("dataprep.archives.members")
    with tarfile.open("a.tar.gz", "w:gz") as tar:
        for number, name in enumerate(["test_y", "train_x", "test_x", "train_y"]):
            member = tarfile.TarInfo(f"{name}.npy")
            member.size = len(data := npy(np.array([number])))
            tar.addfile(member, io.BytesIO(data))
    passes, members = [], reading.members
    monkeypatch.setattr(reading, "members", lambda *given: passes.append(1) or members(*given))
    found = build("""
        sources:
          x: {from: {train: a.tar.gz/train_x.npy, test: a.tar.gz/test_x.npy}}
          y: {from: {train: a.tar.gz/train_y.npy, test: a.tar.gz/test_y.npy}}
    """)
    assert lists(found) == {"train": {"x": [1], "y": [3]}, "test": {"x": [2], "y": [0]}}
    assert len(passes) == 1


def test_paths_that_match_nothing(photos):
    shutil.make_archive("a", "zip", "photos/dog")
    assert "photos/*.jpg matches no file" in refusal(labelled("photos/*.jpg"))
    assert "photos is a folder" in refusal(labelled("photos"))
    assert "Its first files are: 1." in refusal(labelled("a.zip/dog/*"))


def test_a_name_with_glob_characters_means_itself():
    np.save("x[1].npy", [7])
    np.save("x1.npy", [8])
    assert build('sources: {x: "x[1].npy"}')["all"]["x"].tolist() == [7]


def test_a_link_that_loops_is_followed_once(photos):
    os.symlink("..", "photos/cat/up")
    assert shades(build(labelled("photos/**/*.png"))) == [2, 10, 21]


def test_files_under_mirrors_and_urls(web, photos):
    web.put("a.zip", Path(shutil.make_archive("a", "zip", "photos")).read_bytes())
    os.remove("a.zip")
    under = f"mirrors: [nowhere, {web.url}]\nfiles: [a.zip]"
    assert shades(build(labelled("a.zip/*/*", under))) == [2, 10, 21]
    assert shades(build(labelled(f"{web.url}/a.zip/*/*"))) == [2, 10, 21]


@pytest.mark.parametrize("store", ["minio", "hdfs"])
def test_a_pattern_on_a_remote_store(store, request):
    folder = request.getfixturevalue(store)
    for number in (10, 2):
        folder.put(f"part{number}.npy", npy(np.array([number])))
    assert build(f"sources: {{x: '{folder.url}/part*.npy'}}")["all"]["x"].tolist() == [2, 10]


def test_a_class_has_one_label_in_every_split():
    for shade, name in enumerate(["train/a", "train/b", "train/c", "test/a", "test/c"]):
        picture(f"{name}/1.png", shade)
    os.mkdir("test/b")
    found = build(labelled("{train: train/*/*, test: test/*/*}"))
    assert lists(found, "targets") == {"train": [0, 1, 2], "test": [0, 2]}
    assert attribute("targets", "classes") == ["a", "b", "c"]


@pytest.mark.parametrize("more", ["", "on_error: skip"])
def test_images_of_different_sizes_need_a_step_or_a_ragged_shape(photos, more):
    picture("photos/dog/2.png", 22, (9, 9))
    message = refusal(labelled("photos/*/*", more))
    assert "photos/dog/2.png" in message
    assert "resize" in message


JOINED = """
    sources:
      features: photos/*/*
      targets: {from: labels.csv, select: age, join: file}
"""


@pytest.mark.parametrize(
    "names",
    [("1.PNG", "10.png", "2.png"), ("1", "10", "2"), ("dog\\1.PNG", "./cat/10.png", "cat/2")],
)
def test_labels_from_a_table_joined_on_the_file_name(photos, names):
    rows = [f"{name},{age}" for name, age in zip(names, (21, 10, 2), strict=True)]
    Path("labels.csv").write_text("\n".join(["file,age", *rows, "99,0"]))
    found = build(JOINED)
    assert found["all"]["targets"].tolist() == shades(found) == [2, 10, 21]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1.PNG,1\n10.png,2", "photos/cat/2.png: no row of the table"),
        ("1.PNG,1\n10.png,2\n2.png,3\n2.png,4", "'2.png' is in both"),
    ],
)
def test_a_join_never_guesses(photos, rows, words):
    Path("labels.csv").write_text(f"file,age\n{rows}\n")
    assert words in refusal(JOINED)


def test_one_row_for_two_files_is_ambiguous(photos):
    picture("photos/dog/2.png", 22)
    Path("labels.csv").write_text("file,age\n1,1\n10,2\n2,3\n")
    assert "could mean photos/cat/2.png or photos/dog/2.png" in refusal(JOINED)


@pytest.mark.parametrize("flags", ["", "--shard-rows 2", "--shard-rows 2 --jobs 2"])
def test_a_cut_jpeg_fails_or_is_dropped_from_every_source(flags):
    for number in range(10):
        picture(f"p/{number}/x.jpg", number * 20, (64, 64))
    data = Path("p/4/x.jpg").read_bytes()
    Path("p/4/x.jpg").write_bytes(data[: len(data) * 9 // 10])
    splits = 'splits: {rows: {train: ":8", test: "8:"}}\n'
    assert "p/4/x.jpg" in refusal(labelled("p/*/*", splits), flags)

    recipe(labelled("p/*/*", splits + "on_error: skip"))
    assert "p/4/x.jpg" in run(f"to-h5 r.yaml -o out.hdf5 {flags}").stderr
    found = contents("out.hdf5")
    names = np.array(attribute("targets", "classes"))
    assert ["".join(names[own["targets"]]) for own in found.values()] == ["0123567", "89"]
    assert [round(shade / 20) for shade in shades(found, "train")] == [0, 1, 2, 3, 5, 6, 7]
    assert ["p/4/x.jpg" in reason for reason in record()["skipped"]] == [True]


def test_skipping_covers_casts_and_keeps_origins():
    arrays(x=[1, 300, 3, 0.5, 5])
    found = build("""
        from: x.npy
        sources: {x: {dtype: uint8}, row: {select: {origin: row}}}
        on_error: skip
    """)
    assert lists(found) == {"all": {"x": [1, 3, 5], "row": [0, 2, 4]}}


def test_skipping_everything_is_an_error():
    arrays(x=[0.5])
    assert "every example is bad" in refusal(
        "sources: {x: {from: x.npy, dtype: int8}}\non_error: skip"
    )


def test_splits_are_read_as_one_so_that_they_agree():
    Path("train.csv").write_text("a,b,id\n1,2,7\n")
    Path("test.csv").write_text("id,b,a\n07,4,3\n")
    found = build("""
        from: {train: train.csv, test: test.csv}
        sources: {v: {select: "0:2"}, id: {select: id}}
    """)
    assert lists(found) == {
        "train": {"v": [[1, 2]], "id": ["7"]},
        "test": {"v": [[3, 4]], "id": ["07"]},
    }


def test_a_grey_split_beside_a_colour_one():
    picture("colour.png", 1)
    Image.new("L", (6, 4), 2).save("grey.png")
    found = build("sources: {x: {from: {train: colour.png, test: grey.png}}}")
    assert found["test"]["x"].tolist() == np.full((1, 4, 6, 3), 2).tolist()


def test_splits_of_different_bit_depths_are_not_mixed():
    Image.new("L", (2, 2)).save("8.png")
    Image.new("I;16", (2, 2)).save("16.png")
    assert "depth" in refusal("sources: {x: {from: {train: 8.png, test: 16.png}}}")
