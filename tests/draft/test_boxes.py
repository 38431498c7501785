"""Drafts for COCO, VOC and YOLO, and for published lists of splits."""

import numpy as np
import pytest

from tests.support.annotations import coco, voc, yolo
from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, write, zipped
from tests.support.recipes import attribute, build

HEIGHT, WIDTH = 16, 32


def box(n):
    return (n, 2, n + 8, 10)


def painted(n, height=HEIGHT, format="PNG"):
    """Black, but for its box, whose shade is `100 + n`."""
    pixels = np.zeros((height, WIDTH, 3), np.uint8)
    pixels[2:10, n : n + 8] = 100 + n
    return image(pixels, format)


def numbers(found):
    """Which images each split has, once it is clear that each has its own box and label."""
    for rows in (rows for rows in found.values() if "boxes" in rows):
        for pixels, boxes, labels in rows_of({"": rows}, "features", "boxes", "labels"):
            n = int(pixels.max()) - 100
            assert (boxes.tolist(), labels.tolist()) == ([list(box(n))], [n % 2])
    return {s: [int(p.max()) - 100 for p in rows["features"]] for s, rows in found.items()}


def instances(named):
    """`named` maps each file name to its number."""
    entries = {name: (HEIGHT, WIDTH, [([3, 7][n % 2], box(n))]) for name, n in named.items()}
    return coco(entries, {3: "cat", 7: "dog"})


def xml(n):
    return voc(HEIGHT, WIDTH, [(["cat", "dog"][n % 2], box(n))])


def text(n):
    return yolo(HEIGHT, WIDTH, [(n % 2, box(n))])


SPLITS = {"train": [1, 2, 3], "valid": [4, 5]}


@pytest.mark.parametrize(
    ("images", "document"),
    [
        ("{split}2017/{n}.png", "annotations/instances_{split}2017.json"),
        ("{split}/{at}.png", "{split}/_annotations.coco.json"),
        ("{split}/{at}.png", "{split}.json"),
        ("images/{n}.png", "{split}.json"),
    ],
)
def test_coco_with_a_document_for_each_split(images, document):
    files = {"annotations/captions_train2017.json": '{"images": [], "annotations": []}'}
    for split, own in SPLITS.items():
        paths = {images.format(split=split, n=n, at=at): n for at, n in enumerate(own)}
        files |= {path: painted(n) for path, n in paths.items()}
        named = {path.rpartition("/")[2]: n for path, n in paths.items()}
        files[document.format(split=split)] = instances(named)
    assert numbers(drafted(files)[1]) == SPLITS
    assert attribute("labels", "classes") == ["cat", "dog"]


def test_an_image_that_coco_lacks_is_skipped_and_named():
    files = {f"images/{n}.png": painted(n) for n in (1, 2, 3)}
    write("a.zip", zipped(files | {"a.json": instances({"1.png": 1, "3.png": 3})}))
    draft, found = drafted(place="a.zip")
    assert numbers(found) == {"all": [1, 3]} and "a.zip/images/2.png" in draft


def pascal(first=1):
    files = {f"JPEGImages/im{n}.png": painted(n) for n in range(first, 7)}
    return files | {f"Annotations/im{n}.xml": xml(n) for n in range(first, 7)}


def test_voc_keeps_the_splits_of_its_main_lists_and_offers_its_masks():
    lists = {
        "Main/train": "im1\nim2\nim3\n",
        "Main/val": "im4\nim5\n",
        "Main/trainval": "im1\nim2\nim3\nim4\nim5\n",
        "Main/cat_train": "im1 -1\nim2  1\nim3 -1\n",
        "Main/cat_val": "im4  1\nim5 -1\n",
        "Layout/train": "im1\n",
        "Layout/val": "im4\n",
    }
    files = pascal() | {f"ImageSets/{name}.txt": lines for name, lines in lists.items()}
    files |= {f"SegmentationClass/im{n}.png": image(np.zeros((16, 32), np.uint8)) for n in (1, 4)}
    draft, found = drafted(files)
    assert numbers(found) == SPLITS
    assert "masks: {from: data/SegmentationClass/*.png" in draft and "left out (1)" in draft


def test_masks_are_taken_if_few_images_have_boxes():
    files = {name: data for name, data in pascal().items() if "png" in name or "im1" in name}
    files |= {f"trimaps/im{n}.png": image(np.ones((16, 32), np.uint8)) for n in range(1, 7)}
    assert len(drafted(files)[1]["all"]["masks"]) == 6


def test_the_faster_resize_that_a_draft_offers_can_be_pasted_in():
    files = {f"{n}.jpg": painted(n, 16 * n, "JPEG") for n in (1, 2)}
    draft, found = drafted(files)
    offer = draft.partition("# `")[2].partition("`")[0]
    faster = build(draft.replace("resize: [32, 32]", offer), "--force")
    assert "fast: true" in offer
    np.testing.assert_allclose(
        *(each["all"]["features"].astype(int) for each in (faster, found)), atol=3
    )


def test_voc_that_counts_from_0():
    files = pascal()
    files["Annotations/im1.xml"] = xml(1).replace(b"<xmin>2<", b"<xmin>0<")
    assert drafted(files)[1]["all"]["boxes"][0].tolist() == [[0, 3, 9, 10]]


def test_annotations_of_another_size_are_skipped_and_named():
    draft, found = drafted(pascal() | {"Annotations/im2.xml": voc(99, 99, [("cat", box(2))])})
    assert numbers(found) == {"all": [1, 3, 4, 5, 6]} and "im2.xml" in draft


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("{kind}/{split}/{at}", {"data.yaml": "names: [cat, dog]", "a.yaml": "epochs: 3"}),
        ("{split}/{kind}/{at}", {"obj.names": "cat\ndog\n"}),
        ("{split}/{at}", {"train/classes.txt": "cat\ndog\n"}),
        ("{kind}/{split}/{at}", {}),
    ],
)
def test_yolo(path, names):
    files = names | {path.format(kind="images", split="test", at=0) + ".png": painted(9)}
    for split, own in SPLITS.items():
        for at, n in enumerate(own):
            files[path.format(kind="images", split=split, at=at) + ".png"] = painted(n)
            files[path.format(kind="labels", split=split, at=at) + ".txt"] = text(n)
    found = drafted(files)[1]
    assert numbers(found) == SPLITS | {"test": [9]} and "boxes" not in found["test"]
    assert not names or attribute("labels", "classes") == ["cat", "dog"]


def test_boxes_stay_on_their_objects_in_images_of_different_sizes():
    files = {}
    for n, height in enumerate([16, 64]):
        files[f"images/{n}.jpg"] = painted(n, height, "JPEG")
        files[f"labels/{n}.txt"] = yolo(height, WIDTH, [(0, box(n))])
    draft, found = drafted(files)
    assert "`resize: {longer: 64, fast: true}`" in draft
    assert [own.tolist() for own in found["all"]["boxes"]] == [[[0, 4, 16, 20]], [[1, 2, 9, 10]]]


def test_captions_beside_images_are_not_boxes():
    files = {f"{n}.png": painted(n) for n in (1, 2)} | {f"{n}.txt": "2 cats" for n in (1, 2)}
    rows = drafted(files, "data --pick text=yes")[1]["all"]
    assert list(rows) == ["features", "text"] and list(rows["text"]) == ["2 cats"] * 2


@pytest.mark.parametrize(
    "lists",
    [
        {"meta/train.txt": "cat/0\ndog/0\ndog/1\n", "meta/test.txt": "cat/1\n"},
        {"trainval.txt": "cat/0.png\ndog/0.png\ndog/1.png\n", "test.txt": "cat/1.png\n"},
        {"testing_list.txt": "cat/1.png\n"},
    ],
)
def test_published_lists_divide_class_folders(lists):
    names = ["cat/0", "cat/1", "dog/0", "dog/1"]
    found = drafted({f"{name}.png": painted(n) for n, name in enumerate(names)} | lists)[1]
    assert numbers(found) == {"train": [0, 2, 3], "test": [1]}
    assert found["train"]["targets"].tolist() == [0, 1, 1]


def test_lists_that_overlap_are_left_out():
    lists = {"train.txt": "0\n1\n", "test.txt": "1\n2\n"}
    draft, found = drafted(
        {f"{n}.png": painted(n) for n in range(3)} | lists, "data --pick unread=ignore"
    )
    assert list(found) == ["all"] and "# Left out: data/test.txt" in draft


@pytest.mark.parametrize(("pick", "start", "first"), [(".", 0, "cat"), ("old", 10, "ant")])
def test_a_dataset_within_another_is_a_choice_and_keeps_its_own_boxes(pick, start, first):
    for folder, offset, names in (("data", 0, "cat\ndog\n"), ("data/old", 10, "ant\nbee\n")):
        write(f"{folder}/classes.txt", names)
        for split, n in [(name, n) for name in SPLITS for n in SPLITS[name]]:
            write(f"{folder}/{split}/images/{n}.png", painted(n + offset))
            write(f"{folder}/{split}/labels/{n}.txt", text(n + offset))
    assert "Options: ., old" in refusal()
    found = drafted(place=f"data --pick folder={pick}")[1]
    assert numbers(found) == {split: [n + start for n in each] for split, each in SPLITS.items()}
    assert attribute("labels", "classes")[0] == first


def test_yolo_polygons_give_the_boxes_around_them():
    for n in range(12):
        left, top, right, bottom = np.divide(box(n), [WIDTH, HEIGHT] * 2)
        corners = [left, top, right, top, (left + right) / 2, bottom]
        write(f"data/images/{n}.png", painted(n))
        write(f"data/labels/{n}.txt", " ".join(map(str, [n % 2, *corners])))
    assert "hold polygons, and not keypoints?" in refusal()
    found = drafted(place="data --pick polygons=yes")[1]
    assert sorted(n for split in numbers(found).values() for n in split) == [*range(12)]
    assert "labels/0.txt and 11 like it" in refusal("data --pick polygons=no --pick text=no")


def yolo_files(names, *image_folders):
    for n, name in enumerate(names):
        left, top, right, bottom = np.divide(box(n), [WIDTH, HEIGHT] * 2)
        numbers = [n % 2, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        write(f"data/labels/{name}.txt", " ".join(map(str, numbers)))
        for folder in image_folders:
            write(f"data/{folder}/{name}.png", painted(n))


def test_an_image_with_a_word_for_masks_in_its_name_is_an_example():
    yolo_files([*"abcdefgh", "trekker-gt-bicycle"], "images")
    assert numbers(drafted()[1]) == {"all": [*range(9)]}


def test_one_version_of_the_images_takes_the_boxes():
    yolo_files([*"abcdefghijklmnopqrst"], "images", "other/blurred")
    assert "Options: images, other/blurred, all" in refusal()
    found = numbers(drafted(place="data --pick version=images")[1])
    assert sorted(n for split in found.values() for n in split) == [*range(20)]


def test_as_many_masks_as_boxes_are_a_choice():
    yolo_files("abcd", "images", "masks")
    assert "Options: boxes, masks" in refusal()
