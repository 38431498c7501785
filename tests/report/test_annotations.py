"""Counts of pixels and objects, and masks and boxes on the page."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dataprep
from dataprep.report import scan
from dataprep.report.kinds import SourceKind
from dataprep.table import objects
from tests.report.datasets import inspected
from tests.report.test_page import MARKUP, page_of
from tests.support.annotations import coco
from tests.support.commands import run

SPLITS = {"rows": {"train": "0:4", "test": "4:"}}
CLASSES = ["background", "cat", MARKUP, "unicorn"]


def grey_images(count=6, shape=(34, 68)):
    """Each has its own shade. The page draws them four times as large."""
    Path("images").mkdir()
    for number in range(count):
        Image.fromarray(np.full((*shape, 3), 40 * number, np.uint8)).save(f"images/{number}.png")
    return {"from": "images/*.png", "steps": {"transpose": [2, 0, 1]}}


def segmentation(masks, mask=(), **options):
    Path("masks").mkdir()
    for number, labels in enumerate(masks):
        Image.fromarray(labels).save(f"masks/{number}.png")
    follower = {"from": "masks/*.png", "kind": "mask", "follows": "image", **dict(mask)}
    sources = {"image": grey_images(len(masks), masks[0].shape), "mask": follower}
    return dataprep.to_h5({"sources": sources, "splits": SPLITS}, "d.hdf5", **options)


def detection(rows, files=("a",)):
    """`rows` has the objects of each image, or for several files a list of such."""
    sources = {"image": grey_images()}
    for name, own in zip(files, rows if len(files) > 1 else [rows], strict=True):
        images = {f"{number}.png": (34, 68, each) for number, each in enumerate(own)}
        Path(f"{name}.json").write_bytes(coco(images, {3: f"{name} cat", 9: f"{name} dog"}))
        for select in ("boxes", "labels"):
            source = {"from": f"{name}.json", "format": "coco", "follows": "image"}
            sources[f"{name}_{select}"] = source | {"select": select}
    return dataprep.to_h5({"sources": sources, "splits": SPLITS}, "d.hdf5")


def figures(page):
    """The large pictures, which come before those beside the classes."""
    page.tags.reverse()
    return page.pictures()


def coloured(picture):
    """The left, top, right and bottom of what is not grey."""
    rows, columns = np.nonzero(picture.max(axis=2) != picture.min(axis=2))
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("options", [{}, {"shard_rows": 2, "compression": "gzip"}])
def test_pixels_are_counted_for_each_class(options):
    masks = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 255]), (6, 9, 7))
    masks[1][masks[1] == 1] = 0
    segmentation(masks, {"classes": CLASSES, "ignore": 255}, **options)
    report = inspected("d.hdf5 --stats")
    for split, own in (("train", masks[:4]), ("test", masks[4:])):
        stats = report["stats"][split]["mask"]
        assert stats["pixels"] == {name: (own == n).sum() for n, name in enumerate(CLASSES)}
        assert stats["ignored"] == (own == 255).sum()
    train = report["stats"]["train"]["mask"]
    assert list(train["classes"].values()) == [4, 3, 4, 0]
    assert train["class_rows"]["cat"] == [0, 2, 3]
    assert report["findings"] == ["class missing from train (mask): unicorn"]
    lines = [line.split() for line in run("inspect d.hdf5 --stats").stdout.splitlines()]
    assert ["cat", str((masks[:4] == 1).sum())] in [line[:2] for line in lines]
    assert {MARKUP, str((masks[:4] == 2).sum())} <= {*page_of("d.hdf5").text.splitlines()}


@given(st.lists(st.lists(st.sampled_from([-1, 0, 0, 0, 7, 2**40]), max_size=9), min_size=1))
def test_rows_of_any_length_are_counted_across_pieces(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "_PIECE_VALUES", 4)
        found = scan.LabelTally.of(
            objects([np.array(row, int) for row in rows]), SourceKind("labels"), 100
        )
    assert found.values == Counter(label for row in rows for label in row)
    assert found.rows == Counter(label for row in rows for label in set(row))
    for label, first in found.first_rows.items():
        assert first == [100 + n for n, row in enumerate(rows) if label in row][:12]


def test_a_mask_that_is_no_longer_of_labels_is_measured_and_not_counted():
    segmentation(np.ones((6, 4, 4), np.uint8), {"steps": {"scale": 0.5}})
    stats = inspected("d.hdf5 --stats")["stats"]["train"]["mask"]
    assert (stats["pixels"], stats["mean"]) == (None, 0.5)
    assert "train[0]" in page_of("d.hdf5").pictures()


def test_a_mask_is_drawn_where_it_lies_and_empty_ones_are_no_leak():
    masks = np.zeros((6, 34, 68), np.uint8)
    masks[2, 5:15, 40:60] = 1
    segmentation(masks)
    assert inspected("d.hdf5 --stats")["findings"] == []
    assert coloured(figures(page_of("d.hdf5"))["train[2]"]) == [160, 20, 240, 60]


def test_objects_are_counted_and_their_boxes_drawn():
    box = (10, 4, 30, 20)
    detection([[(3, box), (3, box), (9, box)], [], [(9, (40, 5, 60, 15))], [], [(3, box)], []])
    report = inspected("d.hdf5 --stats")
    train, test = (report["stats"][split] for split in ("train", "test"))
    assert train["a_labels"]["objects"] == {"a cat": 2, "a dog": 2}
    assert train["a_labels"]["classes"] == {"a cat": 1, "a dog": 2}
    assert test["a_labels"]["objects"] == {"a cat": 1, "a dog": 0}
    assert train["a_boxes"]["lengths"]["max"] == 3
    assert train["a_boxes"]["channels"]["right"]["max"] == 60
    assert report["findings"] == []
    assert coloured(figures(page_of("d.hdf5"))["train[2]"]) == [160, 20, 240, 60]


def test_each_source_of_boxes_has_its_own_labels():
    first, second = ([[(label, (1, 1, 9, 9))]] + [[]] * 5 for label in (3, 9))
    detection([first, second], files=("a", "b"))
    words = page_of("d.hdf5").text.splitlines()
    at = words.index("train[0]")
    assert words[at + 1 : at + 4] == ["a cat", "b dog", "train[1]"]


def test_one_image_with_two_masks_is_a_conflict():
    masks = np.zeros((6, 4, 4), np.uint8)
    masks[5] = 1
    path = segmentation(masks)
    Path("images/5.png").write_bytes(Path("images/0.png").read_bytes())
    sources = dataprep.inspect(path).record["recipe"]["sources"]
    dataprep.to_h5({"sources": sources, "splits": SPLITS}, "again.hdf5")
    (conflict,) = inspected("again.hdf5 --stats")["conflicts"]
    assert (conflict["label"], conflict["samples"]) == ("mask", [[["train", 0], ["test", 1]]])
    assert "test[1]" in page_of("again.hdf5").pictures()
