"""Labels, splits and masks that only the folders and names of files show."""

import numpy as np
import pytest

from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import image, write
from tests.support.recipes import attribute, picture


def pictures(names):
    for at, name in enumerate(names):
        picture(f"data/{name}.png", at)


def test_a_test_set_of_new_classes_keeps_its_labels():
    pictures(["train/ann/a", "train/bob/b", "test/cyd/c", "test/dee/d"])
    assert "Options: folder, none" in refusal()
    labels = drafted(place="data --pick label=folder --pick labels_test=keep")[1]["test"]["targets"]
    assert [attribute("targets", "classes")[at] for at in labels] == ["cyd", "dee"]


@pytest.mark.parametrize("held_out", ["dev", "Validation_Images"])
def test_a_held_out_folder_is_not_dealt_in_silence(held_out):
    pictures(
        f"{folder}/{folder[0]}{'x' * n}" for folder in ("yes", "no", held_out) for n in range(4)
    )
    assert "held out, as a test set is?" in refusal()
    assert "may belong to published splits" in refusal("data --pick test=none")


def test_folders_named_for_their_part_in_an_example_may_be_no_classes():
    pictures(f"{split}/{part}/{split}" for split in ("train", "test") for part in ("x", "y"))
    assert "Options: folder, none" in refusal()


def test_the_last_number_of_a_name_may_be_its_class():
    pictures(f"{take}_{digit}" for take in range(4) for digit in range(3))
    found = drafted(place="data --pick label=name_part_2 --pick splits=random")[1]
    assert sorted(label for (label,) in rows_of(found, "targets")) == [0] * 4 + [1] * 4 + [2] * 4


def test_the_first_part_of_uneven_names_may_be_their_class():
    pictures(f"{note}{take}" for note in ("A#3", "B3", "C4") for take in ("", "-2", "-3", "-4-bad"))
    assert "`name_part_1` has A#3, B3, C4" in refusal()
    drafted(place="data --pick label=name_part_1 --pick splits=random")
    assert attribute("targets", "classes") == ["A#3", "B3", "C4"]


def test_an_image_without_its_partner_keeps_its_kind():
    pictures([*(f"{n}_{kind}" for n in range(5) for kind in ("real", "model")), "9_model"])
    assert len(drafted(place="data --pick files=real")[1]["all"]["features"]) == 5


def test_a_file_for_each_image_may_hold_labels_whatever_its_name():
    pictures(f"scans/{n}_scan" for n in range(4))
    for n in range(4):
        write(f"data/defects/{n}.dat", "1 2 3 4 5\n")
    assert "may hold labels" in refusal()


def half_white(size=32):
    return np.repeat([[0, 255]], size // 2, axis=1).repeat(size, axis=0).astype("u1")


def test_blurred_masks_in_a_folder_of_an_unusual_name_are_no_class():
    noise = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype="u1")
    for n, pixels in enumerate(noise):
        write(f"data/bags/{n}.jpg", image(pixels, "JPEG"))
        mask = np.stack([half_white() // 255 * 240] * 3, axis=-1) + pixels // 16
        write(f"data/bags_msk/{n}.jpg", image(mask, "JPEG"))
    assert set(drafted()[1]["all"]) == {"features", "masks"}


def test_white_stays_the_class_when_a_few_masks_have_stray_values():
    for n in range(4):
        mask = half_white()
        mask[0, 0] = 3 * (n == 0)
        write(f"data/images/{n}.png", image(np.full((32, 32), n, "u1")))
        write(f"data/masks/{n}.png", image(mask))
    assert drafted()[1]["all"]["masks"].tolist() == [(half_white() // 255).tolist()] * 4


def test_of_two_folders_of_boxes_the_user_chooses():
    for n in range(3):
        write(f"data/images/{n}.png", image(np.full((32, 32), n, "u1")))
        write(f"data/in_pixels/{n}.txt", "0 16 16 8 8\n")
        write(f"data/in_fractions/{n}.txt", "0 0.5 0.5 0.25 0.25\n")
    assert "Options: in_fractions, in_pixels" in refusal()
    boxes = drafted(place="data --pick boxes=in_fractions")[1]["all"]["boxes"]
    assert [each.tolist() for each in boxes] == [[[12, 12, 20, 20]]] * 3


def test_the_class_may_be_the_first_of_two_words():
    pictures(
        f"{kind}_{room}_{n}" for kind in ("cat", "dog") for room in ("in", "out") for n in "123"
    )
    assert "Options: name_start, name_part_1" in refusal()


@pytest.mark.parametrize(
    "names",
    [
        [f"{split}/s{n}" for split in ("train", "test") for n in range(5)],
        [f"n0{n}_{'abcdefghij'[n]}fish" for n in range(10)],
    ],
)
def test_names_that_may_hold_the_only_labels_are_a_question(names):
    pictures(names)
    assert "is its class?" in refusal()


def test_masks_keep_their_class_folders_within_splits():
    write("data/others/gt.png", image(half_white()))
    for n, folder in enumerate(["train/cat", "train/dog", "test/cat", "test/dog"]):
        write(f"data/{folder}/images/{n}.png", image(np.full((32, 32), n, "u1")))
        write(f"data/{folder}/masks/{n}_gt.png", image(half_white()))
    for rows in drafted()[1].values():
        assert (rows["targets"].tolist(), len(rows["masks"])) == ([0, 1], 2)


def test_lists_of_splits_among_the_files_of_boxes():
    for n in range(3):
        write(f"data/a{n}.png", image(np.full((32, 32), n, "u1")))
        write(f"data/a{n}.txt", "0 0.5 0.5 0.25 0.25\n")
    found = drafted({"train.txt": "a0.png\na2.png\n", "test.txt": "a1.png\n"})[1]
    assert found["test"]["features"].max(axis=(1, 2, 3)).tolist() == [1]


def test_the_frames_of_one_video_may_be_split_by_time():
    for n in range(10):
        write(f"data/frame{n + 5}.png", image(np.full((2, 2), n, "u1")))
    assert "Options: time:row, random" in refusal()
    found = drafted(place="data --pick splits=time:row")[1]
    assert found["test"]["features"].max(axis=(1, 2, 3)).tolist() == [8, 9]


def test_a_folder_for_training_beside_one_of_another_name():
    pictures(f"{folder}/{folder}{n}" for folder in ("Training", "Samples") for n in range(5))
    assert "may belong to published splits" in refusal("data --pick test=none --pick label=none")


def test_numbered_takes_of_each_class_may_be_no_classes():
    pictures(f"{kind}{take}/{n}" for kind in ("kick", "snare") for take in "01" for n in "01")
    assert "Options: folder, none" in refusal()


def test_the_masks_of_two_observers_beside_each_photograph():
    for n in range(3):
        write(f"data/eye_{n}L.jpg", image(np.full((32, 32), 50 * n, "u1"), "JPEG"))
        write(f"data/eye_{n}L_1st.png", image(half_white()))
        write(f"data/eye_{n}L_2nd.png", image(half_white().T.copy()))
    masks = drafted(place="data --pick mask_folder=2nd")[1]["all"]["masks"]
    assert masks.tolist() == [(half_white().T // 255).tolist()] * 3


def test_words_in_the_names_may_be_the_label_rather_than_the_folder():
    words = [f"{word}-{mood}" for word in ("help", "stop") for mood in ("calm", "sad")]
    pictures(f"{at}/{name}-{at[0]}{n}" for at in ("house", "metro") for name in words for n in "12")
    assert "Options: folder, " in refusal()
    drafted(place="data --pick label=name_part_2 --pick splits=random")
    assert attribute("targets", "classes") == ["calm", "sad"]


def test_a_mask_in_a_split_without_masks_is_a_question():
    for n, name in enumerate(["train/image/0", "train/image/1", "test/0"]):
        write(f"data/{name}.png", image(np.full((32, 32), n, "u1")))
    for name in ("train/label/0", "train/label/1", "test/gt_mask"):
        write(f"data/{name}.png", image(half_white()))
    assert "gt_mask.png may be masks" in refusal()


def test_a_third_folder_beside_images_and_masks_is_no_class():
    for n in range(10):
        write(f"data/img/{n}.png", image(np.full((32, 32), n, "u1")))
        write(f"data/mask/{n}.png", image(half_white()))
        write(f"data/border/{n}.png", image(half_white().T.copy()))
    assert "may be further examples" in refusal()
    found = drafted(place="data --pick unread=ignore")[1]
    assert sorted(pixels.max() for pixels, _ in rows_of(found, "features", "masks")) == [*range(10)]


def test_endings_that_are_words_may_be_labels():
    for at, (n, mood) in enumerate((n, m) for n in "123" for m in ("sad", "glad", "wink", "shy")):
        write(f"data/face{n}.{mood}", image(np.full((2, 2), at, "u1")))
    assert "is its class?" in refusal()
