import zlib
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from dataprep import DataprepError
from dataprep.compat import DataGenerator
from tests.support.servers.programs import Folder

PIXELS = np.random.default_rng(0).integers(0, 256, (7, 2, 3, 1), np.uint8)
IDS = [f"dataset/train/{number}" for number in range(7)]
LABELS = {name: np.uint8(number) for number, name in enumerate(IDS)}


def put_locally(folder, pixels, numbers=range(7)):
    Path(folder, "train").mkdir(parents=True)
    for number in numbers:
        Path(folder, f"train/{number}.tar.gz").write_bytes(zlib.compress(pixels[number]))


def batches(uri, mode="", shuffle=False, ids=IDS):
    return DataGenerator(2, 3, 1, 3, mode, uri, shuffle).generate(LABELS, ids)


@pytest.mark.parametrize("mode", ["", "hdfs2local", "hdfs2local-full", "hdfs2local-partial"])
def test_full_batches_come_without_end_and_reshuffled(mode):
    put_locally("images", PIXELS)
    np.random.seed(0)
    drawn = list(islice(batches("images/", mode, shuffle=True), 8))
    for images, labels in drawn:
        assert (labels.dtype, labels.shape) == (np.float32, (3,))
        np.testing.assert_array_equal(images, PIXELS[labels.astype(int)].astype("f4"), strict=True)
    epochs = np.reshape([labels for _, labels in drawn], (4, 6)).tolist()
    assert all(len(set(epoch)) == 6 for epoch in epochs)
    assert len(set(map(tuple, epochs))) == 4


@pytest.mark.parametrize(
    ("mode", "on_disk", "from_disk"),
    [
        ("", [0, 1, 2], []),
        ("nocache", [0, 1, 2], []),
        ("hdfs2local", [0, 1, 2], [0, 1, 2]),
        ("hdfs2local-full", [0, 1, 2], [0, 1, 2]),
        ("hdfs2local-partial", [1], [1]),
    ],
)
def test_each_cache_mode_reads_from_its_own_place(hdfs_server, tmp_path, mode, on_disk, from_disk):
    folder = Folder(f"{hdfs_server}{tmp_path}")
    for number in range(3):
        folder.put(f"train/{number}.tar.gz", zlib.compress(PIXELS[number]))
    put_locally(tmp_path, ~PIXELS, on_disk)
    expected = PIXELS[:3].copy()
    expected[from_disk] = ~expected[from_disk]
    drawn = batches(f"{hdfs_server}{tmp_path}/", mode)
    np.testing.assert_array_equal(next(drawn)[0], expected)
    with pytest.raises(DataprepError, match=r"train/3\.tar\.gz"):
        next(drawn)


@pytest.mark.parametrize("content", [b"junk", zlib.compress(b"short")])
def test_an_unreadable_image_is_named(content):
    put_locally("images", PIXELS)
    Path("images/train/1.tar.gz").write_bytes(content)
    with pytest.raises(DataprepError, match=r"images/train/1\.tar\.gz"):
        next(batches("images/"))


def test_a_password_in_the_uri_is_not_shown(hdfs):
    with pytest.raises(DataprepError, match=r"train/0\.tar\.gz") as caught:
        next(batches(f"{hdfs.url}/".replace("://", "://me:hunter2@")))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "hdfs2locl"}, "Did you mean 'hdfs2local'"),
        ({"mode": "nocache"}, "needs an images_uri such as hdfs://"),
        ({"ids": IDS[:2]}, "2 images do not fill a batch of 3"),
        ({"ids": [*IDS, "dataset/stray"]}, "'dataset/stray' has no label"),
    ],
)
def test_what_could_never_give_a_sound_batch_is_refused(arguments, message):
    with pytest.raises(DataprepError, match=message):
        next(batches("images/", **arguments))


def test_sparsify1_is_one_hot_over_ten_classes():
    hot = DataGenerator().sparsify1(np.float32([9, 0]))
    assert hot.tolist() == [[0] * 9 + [1], [1] + [0] * 9]
    with pytest.raises(DataprepError, match="0 to 9, not 10"):
        DataGenerator().sparsify1(np.array([10]))
