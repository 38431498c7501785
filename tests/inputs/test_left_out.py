"""Files that a pattern nearly takes are counted, in a folder as in an archive."""

import shutil

import pytest

from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import contents, picture, recipe


@pytest.fixture(params=["p", "p.zip/p"])
def messages(request):
    def build(names, *paths):
        for name in names.split():
            picture(f"p/{name}", 0)
        shutil.make_archive("p", "zip", ".", "p")
        sources = ", ".join(f"s{at}: '{request.param}/{path}'" for at, path in enumerate(paths))
        return run(f"to-h5 {recipe(f'sources: {{{sources}}}')} -o out.hdf5").stderr

    return build


def test_images_with_another_extension_are_counted(messages):
    names = "cat/1.jpg cat/10.png dog/2.jpeg"
    said = messages(names, "*/*.jpg")
    assert "leaves out 2 .jpeg and .png files" in said
    assert "end the path in .{jpg,jpeg,png}" in said
    assert "leaves out" not in messages(names, "*/*.{jpg,jpeg,png}")
    assert len(contents("out.hdf5")["all"]["s0"]) == 3


def test_a_pattern_that_takes_every_image_needs_no_word(messages):
    assert "leaves out" not in messages("a/1.jpeg a/2.jpeg __MACOSX/1.jpeg", "*/*.jpeg")


def test_masks_beside_their_images_are_not_missed(messages):
    assert "leaves out" not in messages("1.jpg 1.png 2.jpg 2_mask.png", "*.jpg")


def test_what_another_source_takes_is_not_missed(messages):
    assert "leaves out" not in messages("im_1.jpg mask_1.png", "*.jpg", "*.png")


def test_a_name_in_another_letter_case_is_mentioned(messages):
    assert "p/IMG_2.png, since the letter case" in messages("img_1.png IMG_2.png", "img_*.png")


def test_images_in_deeper_folders_are_counted(messages):
    names = "cat/1.png cat/more/2.png cat/more/yet/3.png dog/4.png dog/.cache/5.png"
    said = messages(names, "*/*.png")
    assert "leaves out 2 files in deeper folders" in said and "/*/**/*.png" in said
    assert "leaves out" not in messages("", "*/**/*.png")
    assert len(contents("out.hdf5")["all"]["s0"]) == 4


def test_tables_in_deeper_folders_are_counted_and_others_name_their_files():
    for name in "run/1.csv", "walk/2.csv", "walk/more/3.csv":
        write(f"d/{name}", b"a\n1\n")
    text = "{from: d/*/*.csv, sources: {a: {select: a}, name: {select: filename}}}"
    assert "in deeper folders: d/walk/more/3.csv" in run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    assert contents("out.hdf5")["all"]["name"].tolist() == ["1.csv", "2.csv"]
