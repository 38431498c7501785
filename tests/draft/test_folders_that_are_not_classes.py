"""Masks and unlabelled examples lie in folders too."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import write
from tests.support.recipes import attribute, picture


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
        assert labels.shape == image.shape[1:]
        assert np.unique(labels).tolist() == [0, image.max()]


def test_a_test_split_may_lack_masks():
    for name in ("train/images/1", "train/images/2", "test/images/1"):
        picture(f"data/{name}.png", 0)
    for n in (1, 2):
        mask(f"data/train/masks/{n}.png", n)
    found = drafted()[1]
    assert found["train"]["masks"].max(axis=(1, 2)).tolist() == [1, 2]
    assert list(found["test"]) == ["features"]


def test_an_image_without_a_mask_is_named():
    for n in (1, 2, 3):
        picture(f"data/images/{n}.png", n)
    for n in (1, 3):
        mask(f"data/masks/{n}.png", n)
    text, found = drafted()
    assert "data/images/2.png has no mask" in text
    assert found["all"]["masks"].max(axis=(1, 2)).tolist() == [1, 3]


def masked(labels, mode, suffix="png"):
    for n, label in enumerate(labels):
        picture(f"data/images/{n}.png", n)
        mask(f"data/masks/{n}.{suffix}", label, mode=mode)


def test_each_colour_of_the_masks_is_a_class():
    masked([(128, 0, 0), (0, 128, 0), (128, 0, 0)], "RGB")
    text, found = drafted()
    assert '["#000000", "#008000", "#800000"]' in text
    assert found["all"]["masks"].max(axis=(1, 2)).tolist() == [2, 1, 2]


def test_colour_masks_beside_the_folders_of_the_splits():
    for split in ("train", "val"):
        for n in (1, 2):
            picture(f"data/{split}/seq_{n}.png", n)
            mask(f"data/{split}_labels/seq_{n}_L.png", (n, 9, 0), mode="RGB")
    assert [labels.max() for (labels,) in rows_of(drafted()[1], "masks")] == [1, 2, 1, 2]


def test_of_several_masks_for_each_image_the_labels_are_taken():
    places = ["train/ulm/ulm_1", "train/bonn/bonn_1", "val/jena/jena_1", "val/jena/jena_2"]
    for n, place in enumerate(places, 1):
        picture(f"data/leftImg8bit/{place}_leftImg8bit.png", n)
        for kind, label in {"color": 9, "instanceIds": 8, "labelIds": n}.items():
            mask(f"data/gtFine/{place}_gtFine_{kind}.png", label)
    pairs = rows_of(drafted()[1], "features", "masks")
    assert sorted((image.max(), own.max()) for image, own in pairs) == [
        (n, n) for n in (1, 2, 3, 4)
    ]


def test_masks_of_other_names_are_still_no_class():
    for image, other in [("cat", "x"), ("dog", "y"), ("owl", "z")]:
        picture(f"data/images/{image}.png", 1)
        mask(f"data/masks/{other}.png", 1)
    text, found = drafted(place="data --pick unread=ignore")
    assert "the masks are left out" in text and list(found["all"]) == ["features"]


def test_white_is_the_one_class_of_black_and_white_masks():
    masked([255, 255], "L")
    assert np.unique(drafted()[1]["all"]["masks"]).tolist() == [0, 1]


def test_masks_in_jpeg_stay_images():
    masked([255, 255], "L", "jpg")
    assert drafted()[1]["all"]["masks"].shape == (2, 1, 4, 6)


def test_masks_that_are_of_no_use_are_left_out():
    masked([1, 2], "L")
    for n in (0, 1):
        mask(f"data/masks/{n}.png", 1, (9, 9))
    text, found = drafted(place="data --pick unread=ignore")
    assert "another size" in text and list(found["all"]) == ["features"]


def test_the_segmentation_folders_of_voc():
    for n in range(6):
        picture(f"data/JPEGImages/{n}.png", n)
    for n, label in enumerate([1, 2, 255]):
        mask(f"data/SegmentationClass/{n}.png", label, mode="P")
        mask(f"data/SegmentationObject/{n}.png", 9, mode="P")
    lists = {"Main/train": "0\n3\n4", "Main/val": "1\n2\n5"}
    lists |= {"Segmentation/train": "0\n1", "Segmentation/val": "2"}
    files = {f"ImageSets/{name}.txt": lines for name, lines in lists.items()}
    text, found = drafted(
        files | {"class_names.txt": "background\ncat\npotted plant\n"},
        "data --pick mask_folder=segmentation_class",
    )
    assert [labels.max() for (labels,) in rows_of(found, "masks")] == [1, 2, 255]
    assert len(found["train"]["masks"]) == 2 and "ignore: 255" in text
    assert attribute("masks", "classes") == ["background", "cat", "potted plant"]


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


def test_a_further_file_for_each_masked_image_may_hold_labels():
    for n in range(1, 7):
        picture(f"data/images/{n}.png", n, (6, 4))
        mask(f"data/masks/{n}.png", n, (6, 4), "L")
        write(f"data/objects/{n}.yaml", "names: [square]")
    assert "data/objects/1.yaml and 5 like it" in refusal()
