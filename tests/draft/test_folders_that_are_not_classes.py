"""Masks and unlabelled examples lie in folders too."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import attribute, build, picture


def drafted():
    text = run("init data").stdout
    return text, build(text)


def mask(path, label, size=(6, 4), mode="L"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = Image.new(mode, size, label)
    image.putpixel((0, 0), 0)
    if mode == "P":
        image.putpalette(range(255, 0, -1))
    image.save(path)


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("images/{n}", "masks/{n}"),
        ("JPEGImages/img_{n}", "SegmentationClass/img_00{n}"),
        ("{split}/images/{n}", "{split}/labels/{n}"),
        ("images/{split}/{n}", "annotations/{split}/{n}"),
        ("{split}/{n}", "{split}_masks/{n}"),
        ("case{n}/scan", "case{n}/mask"),
        ("{n}", "{n}_mask"),
        ("{n}{split[1]}", "{n}{split[1]}_mask"),
    ],
)
@pytest.mark.parametrize(("mode", "growth"), [("L", 0), ("P", 1)])
def test_each_image_gets_the_mask_of_its_name(images, masks, mode, growth):
    for n in range(1, 7):
        names = {"n": n, "split": "train" if n < 5 else "test"}
        picture(f"data/{images.format(**names)}.png", n, (6 + n * growth, 4))
        mask(f"data/{masks.format(**names)}.png", n, (6 + n * growth, 4), mode)
    splits = drafted()[1].values()
    assert all(rows.keys() == {"features", "masks"} for rows in splits)
    pairs = [pair for rows in splits for pair in zip(rows["features"], rows["masks"], strict=True)]
    assert len(pairs) == 6
    for image, labels in pairs:
        assert labels.shape == (1, *image.shape[1:])
        assert np.unique(labels).tolist() == [0, image.max()]


def test_a_test_split_may_lack_masks():
    for name in ("train/images/1", "train/images/2", "test/images/1"):
        picture(f"data/{name}.png", 0)
    for n in (1, 2):
        mask(f"data/train/masks/{n}.png", n)
    found = drafted()[1]
    assert found["train"]["masks"].max(axis=(1, 2, 3)).tolist() == [1, 2]
    assert list(found["test"]) == ["features"]


def test_an_image_without_a_mask_is_named():
    for n in (1, 2, 3):
        picture(f"data/images/{n}.png", n)
    for n in (1, 3):
        mask(f"data/masks/{n}.png", n)
    text, found = drafted()
    assert "data/images/2.png has none" in text
    assert list(found["all"]) == ["features"]


@pytest.mark.parametrize("classes", [["face", "mask"], ["with_mask", "without_mask"]])
def test_photographs_of_people_in_masks_are_a_class(classes):
    for name in classes:
        for n in (1, 2):
            picture(f"data/{name}/{n}.png", n)
    drafted()
    assert attribute("targets", "classes") == classes


def reviews(extra):
    for folder in ("train/neg", "train/pos", "test/neg", "test/pos", f"train/{extra}"):
        write(f"data/{folder}/1.txt", folder)


def test_an_unlabelled_folder_is_left_out():
    reviews("unsup")
    text, found = drafted()
    assert attribute("targets", "classes") == ["neg", "pos"]
    assert found["train"]["features"].tolist() == ["train/neg", "train/pos"]
    assert "# Left out: data/train/unsup/1.txt" in text


def test_a_class_that_a_split_lacks_is_named():
    reviews("mixed\nfrom: x")
    assert "though test lacks mixed\\nfrom: x." in drafted()[0]


def test_a_broken_link_is_listed_as_left_out():
    for name in ("cat", "dog"):
        picture(f"data/{name}/1.png", 0)
    os.symlink("/unmounted/owl", "data/owl")
    assert "# Left out: data/owl" in drafted()[0]
