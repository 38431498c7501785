"""Lists that name other folders, or more files than there are."""

import pytest

from tests.support.drafts import drafted
from tests.support.media import image, noise, write
from tests.support.recipes import build, lists, refusal

RECIPE = """
from: photos/*/*.png
sources: {name: {select: {origin: file}}}
splits: {lists: {train: rest, test: test.txt}, by: name%s}
"""


def photos(*names):
    return {f"photos/{name}.png": image(noise(4, 4, 3, seed=n)) for n, name in enumerate(names)}


def test_a_list_of_another_folder_stops_the_build_until_it_is_called_moved():
    for name, data in photos("train/1", "train/2", "train/3").items():
        write(name, data)
    write("test.txt", "/data/test/2.png\n")
    assert "`moved: true`" in refusal(RECIPE % "")
    assert lists(build(RECIPE % ", moved: true"), "name")["test"] == ["photos/train/2.png"]


def test_init_drafts_lists_that_build_although_they_name_absent_files():
    files = photos(*(f"{kind}/{kind}{n}" for kind in ("cat", "dog") for n in range(6)))
    text, built = drafted(files | {"test.txt": "cat/cat1.png\ndog/dog2.png\ndog/dog9.png\n"})
    assert "unmatched: ignore" in text
    assert len(built["test"]["targets"]) == 2


@pytest.mark.parametrize(
    "line",
    [
        "photos/img/1.png photos/annot/2.png",
        "/Set/photos/img/1.png /Set/photos/annot/2.png",
        "annot/2.png\timg/1.png",
        "img/1.png,annot/1_L.png",
        "1.png 1.png",
    ],
)
def test_a_line_of_an_image_and_its_mask_names_the_image(line):
    for name, data in photos("img/1", "img/2", "img/3").items():
        write(name, data)
    write("test.txt", line + "\n")
    assert lists(build(RECIPE % ""), "name")["test"] == ["photos/img/1.png"]


def test_a_line_that_names_two_rows_stops_the_build():
    for name, data in photos("img/1", "img/2", "img/3.png copy").items():
        write(name, data)
    write("test.txt", "img/1.png img/2.png\n")
    assert "one path on each line" in refusal(RECIPE % "")
    write("test.txt", "img/1.png\nimg/2.png\n3.png copy.png\n")
    assert len(lists(build(RECIPE.replace("train: rest, ", "") % ""), "name")["test"]) == 3
