"""Files of different sources are paired by name, and by position only where that is no guess."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dataprep.inputs.partners import partners
from tests.support.commands import run
from tests.support.recipes import arrays, build, contents, lists, picture, recipe, refusal

PAIRS = "sources: {image: im/**/*.*, mask: mk/**/*.*}"


def pictures(folder, names):
    """Each has its place in `names` for its shade."""
    for shade, name in enumerate(names.split()):
        picture(f"{folder}/{name}.png", shade)


def messages(text):
    return run(f"to-h5 {recipe(text)} -o out.hdf5").stderr


def shades(source):
    return contents("out.hdf5")["all"][source][:, 0, 0, 0].tolist()


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("img_9 img_10 img_100", "mask_009 mask_010 mask_100"),
        ("a/x/1 a/x/1_2 b/x/1", "a/y/01_gt a/y/01_2_gt b/y/01_gt"),
        ("p1/t1/a p1/t1/a_b p2/t1/a", "p1/seg/a_x p1/seg/a_b_x p2/seg/a_x"),
        ("cat/2 dog/1 dog/3", "2 1 3"),
        ("cat_2 dog_1 dog_3", "2 1 3"),
        ("Bob ann", "bob Ann"),
        ("A a b", "A_m a_m b_m"),
        ("cr\u00e8me cru", "cre\u0300me cru"),
        ("21_training 22_training", "21_manual1 22_manual1"),
    ],
)
def test_names_correspond_through_padding_affixes_folders_and_spelling(images, masks):
    pictures("im", images)
    pictures("mk", masks)
    assert "arning" not in messages(PAIRS)
    assert shades("image") == shades("mask")


@pytest.mark.parametrize(
    ("images", "masks", "stray", "other"),
    [
        ("1 2 4", "1 3 4", "2", "3"),
        ("img_1 img_2 img_3", "mask_002 mask_003 mask_004", "img_1", "mask_004"),
        ("a/x/1 a/x/2 b/x/1", "a/y/1 b/y/1 b/y/2", "a/x/2", "b/y/2"),
        ("a/x/1 a/x/2 b/x/1", "a/y/1 a/y/2 a/y/3", "b/x/1", "a/y/3"),
        ("ann bob cy", "ann_mask bob_mask legend", "cy", "legend"),
        ("cat_1 dog_2", "cat_1 fox_2", "dog_2", "fox_2"),
        ("1_1 1_2", "1_1 2_1", "1_2", "2_1"),
        ("A a", "a b", "A", "b"),
    ],
)
def test_a_file_without_a_partner_is_refused(images, masks, stray, other):
    pictures("im", images)
    pictures("mk", masks)
    assert f"for im/{stray}.png, nor for mk/{other}.png" in refusal(PAIRS)


def test_the_file_that_makes_one_source_longer_is_named():
    pictures("im", "1 2 3")
    pictures("mk", "1_m 3_m")
    assert "no partner of the same name for im/2.png" in refusal(PAIRS)


@pytest.mark.parametrize("sources", list(permutations(["age: t.csv", "x: im/*", "y: mk/*"])))
def test_every_source_is_checked_against_every_other(sources):
    Path("t.csv").write_text("age\n1\n2\n3\n")
    pictures("im", "1 2 3")
    pictures("mk", "2 3 4")
    message = refusal(f"sources: {{{', '.join(sources)}}}")
    assert "im/1.png" in message
    assert "mk/4.png" in message


def test_masks_follow_their_images_after_a_table_that_is_paired_by_position():
    Path("t.csv").write_text("age\n1\n2\n")
    pictures("im", "cat cat_2")
    pictures("mk", "cat_mask cat_2_mask")
    text = "sources: {age: {from: t.csv}, image: im/*, mask: mk/*, again: im/*}"
    assert "give 'age' `pair: position`" in refusal(text)
    assert "arning" not in messages(text.replace("t.csv", "t.csv, pair: position"))
    assert shades("image") == shades("mask") == [0, 1]


@pytest.mark.parametrize(("images", "masks"), [("ann bob", "x y"), ("1 2", "7 8"), ("2", "3")])
def test_unrelated_names_are_paired_by_position_only_on_request(images, masks):
    pictures("im", images)
    pictures("mk", masks)
    assert "give 'mask' `pair: position`" in refusal(PAIRS)
    assert "arning" not in messages("sources: {image: im/*, mask: {from: mk/*, pair: position}}")
    assert shades("image") == shades("mask")


def test_files_that_are_listed_against_their_names_are_paired_so_only_on_request():
    pictures("im", "1 2")
    pictures("mk", "1 2")
    text = "sources: {x: im/*, y: {from: [mk/2.png, mk/1.png]}}"
    assert "im/1.png would be paired with mk/2.png" in refusal(text)
    messages(text.replace("]", "], pair: position"))
    assert shades("y") == [1, 0]


def test_listed_files_with_unrelated_names_keep_their_order():
    pictures("im", "ann bob")
    pictures("mk", "y x")
    assert "arning" not in messages("sources: {x: im/*, y: [mk/y.png, mk/x.png]}")
    assert shades("x") == shades("y")


def test_numbered_files_are_in_the_order_of_an_array_of_labels():
    pictures("im", "img_1 img_2 img_10")
    arrays(y=[0, 1, 2])
    assert "arning" not in messages("sources: {x: im/*, y: y.npy}")
    assert shades("x") == [0, 1, 2]


def test_numbered_shards_are_in_the_order_of_their_labels_but_named_ones_may_not_be():
    arrays(part1=[1, 2], part2=[3], x_train=[1, 2], x_test=[3], y=[1, 2, 3])
    assert "sorted order of the files x_test.npy" in refusal("sources: {x: x_*.npy, y: y.npy}")
    for paths in ("part*.npy", "[x_train.npy, x_test.npy]"):
        assert "arning" not in messages(f"sources: {{x: {paths}, y: y.npy}}")
        assert lists(contents("out.hdf5")) == {"all": {"x": [1, 2, 3], "y": [1, 2, 3]}}


def test_arrays_that_neither_names_nor_lengths_pair_are_refused():
    arrays(x_ann=[1], x_bob=[2], y_second=[2], y_top=[1])
    assert "unrelated names" in refusal("sources: {x: x_*.npy, y: y_*.npy}")


def captions(**texts):
    pictures("d", "ant bee cow")
    for name, text in texts.items():
        Path(f"d/{name}.txt").write_text(text)
    return "sources: {image: d/*.png, caption: {from: d/*.txt}}"


def test_a_caption_of_one_line_is_paired_with_its_image():
    messages(captions(ant="a\n", bee="b", cow="c\n\n"))
    assert lists(contents("out.hdf5"), "caption") == {"all": ["a", "b", "c"]}


def test_captions_of_other_lengths_do_not_shift():
    text = captions(ant="a\na\n", bee="b\n", cow="")
    assert "give 'caption' `format: text_file`" in refusal(text)
    messages(text.replace("txt", "txt, format: text_file"))
    assert lists(contents("out.hdf5"), "caption") == {"all": ["a\na\n", "b\n", ""]}


def test_a_long_caption_does_not_make_up_for_a_missing_one():
    assert "no partner of the same name for d/bee.png" in refusal(captions(ant="a\na", cow="c"))


def test_files_of_many_rows_may_use_other_words_but_not_other_numbers():
    arrays(x_train=[1, 2], x_val=[3], y_train=[1, 2], y_valid=[3])
    assert "arning" not in messages("sources: {x: x_*.npy, y: y_*.npy}")
    assert lists(contents("out.hdf5")) == {"all": {"x": [1, 2, 3], "y": [1, 2, 3]}}
    Path("out.hdf5").unlink()
    arrays(a1=[1], a2=[2], a4=[4], b1=[1], b3=[3], b4=[4])
    assert "a2.npy" in refusal("sources: {a: a*.npy, b: b*.npy}")


def test_two_single_files_pair_without_a_word():
    arrays(x=[1, 2], y=[3, 4])
    assert "arning" not in messages("sources: {x: x.npy, y: y.npy}")


RESIZED = """
    sources:
      image: {from: im/*, steps: {resize: [2, 2]}}
      mask: {from: mk/*, steps: {resize: {size: [2, 2], filter: nearest}}}
"""


def test_a_pair_of_unequal_sizes_among_equal_ones_is_a_bad_example():
    pictures("im", "1 2 3")
    pictures("mk", "1 2 3")
    picture("mk/2.png", 0, (9, 5))
    assert "im/2.png is 6 x 4 but mk/2.png is 9 x 5" in refusal(RESIZED)
    assert "skipped 1 bad" in messages("sources: {image: im/*, mask: mk/*}\non_error: skip")
    assert shades("image") == shades("mask") == [0, 2]
    messages(RESIZED.replace("mk/*", "mk/*, pair: name"))
    assert shades("image") == [0, 1, 2]


def test_a_photo_that_exif_turns_away_from_its_mask_is_named():
    pictures("im", "1 2")
    pictures("mk", "1 2 3")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (6, 4)).save("im/3.jpg", exif=exif)
    assert "im/3.jpg is 4 x 6 but mk/3.png is 6 x 4 (one may be turned" in refusal(RESIZED)


@pytest.mark.parametrize(("size", "orientation"), [((6, 4), 3), ((4, 4), 6)])
def test_a_turn_that_keeps_the_size_is_named(size, orientation):
    pictures("im", "1 2")
    pictures("mk", "1 2")
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size).save("im/3.jpg", exif=exif)
    picture("mk/3.png", 0, size)
    assert "im/3.jpg and mk/3.png have different orientations" in refusal(RESIZED)


def test_sources_that_always_differ_in_size_need_no_warning():
    for number in range(3):
        picture(f"im/{number}.png", 0, (8, 8))
        picture(f"mk/{number}.png", 0, (4, 4))
    assert "differ in size" not in messages(RESIZED)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 30)), min_size=3, unique=True),
    st.sampled_from(["{}/masks/{}.png", "{}/gt/mask_{:04}.png", "x/{}/{:02}_seg.nii.gz"]),
    st.integers(0, 9),
)
def test_each_file_finds_its_own_partner_or_none(examples, spelling, seed):
    examples = [("a", 40), ("b", 41), *examples]
    kept = [*examples[:2], *examples[3:]]
    np.random.default_rng(seed).shuffle(kept)
    found = partners(
        [f"{folder}/images/img_{number}.jpg" for folder, number in examples],
        [spelling.format(*example) for example in kept],
    )
    assert found == [kept.index(example) if example in kept else None for example in examples]


def test_a_joined_source_is_not_also_paired():
    text = "sources: {x: im/*, y: {from: t.csv, join: file, pair: position}}"
    assert "`join` already says" in refusal(text)


def test_a_part_of_a_name_matches_the_table_without_its_extension():
    for at, name in enumerate(["ann-0", "ann-1", "bob-0"]):
        picture(f"{name}.png", at)
    Path("t.csv").write_text("file,age\nbob.png,40\nann.png,30\n")
    labels = "{from: t.csv, select: age, join: {column: file, pattern: '^(.*)-'}}"
    assert build(f"sources: {{x: '*.png', y: {labels}}}")["all"]["y"].tolist() == [30, 30, 40]


def test_a_longer_name_does_not_take_the_file_of_an_absent_image():
    images = ["2.jpg", "3.jpg", "photo1.jpg", "street.jpg"]
    assert partners(images, ["1.xml", "2.xml", "3.xml"]) == [1, 2, None, None]
    assert partners(["1_cat.jpg", "2.jpg"], ["1.xml", "2.xml"]) == [0, 1]
