"""A source that follows another stays on it."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from PIL import Image, ImageOps

import dataprep
from dataprep.errors import DataprepError
from dataprep.formats.image import ImageDecoder
from dataprep.pipeline.recall import pipeline_of
from dataprep.store.reader import Stored
from tests.support import annotations
from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import attribute, build, contents, lists, recipe, record, refusal

EVERYTHING = """
    sources:
      image: {from: images/*.png, steps: %s}
      mask: {from: masks/*.png, kind: mask, follows: image, ignore: 255}
      boxes: {from: objects.json, format: coco, select: boxes, follows: image}
      labels: {from: objects.json, format: coco, select: labels, follows: image}
"""
AS_STORED = EVERYTHING.replace("coco", "{name: coco, upright: false}").replace(
    "kind: mask", "kind: mask, upright: false"
)
PAIRS = """
    sources:
      image: {from: images/*.png, steps: %s}
      mask: {from: masks/*.png, kind: mask, follows: image}
"""


def save(path, values, orientation=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.update({0x0112: orientation} if orientation else {})
    Image.fromarray(np.asarray(values, np.uint8)).save(path, exif=exif)


def paint(scenes, orientation=None):
    """Each scene is a height, a width and a box, which is white in the image and 1 in the mask."""
    entries = {}
    for number, (height, width, box) in enumerate(scenes):
        left, top, right, bottom = box
        mask = np.zeros((height, width), np.uint8)
        mask[top:bottom, left:right] = 1
        save(f"images/{number}.png", np.dstack([mask * 255] * 3), orientation)
        save(f"masks/{number}.png", mask)
        entries[f"{number}.png"] = height, width, [(7, box)]
    write("objects.json", annotations.coco(entries, {3: "cat", 7: "dog"}))


def box_of(pixels):
    rows, columns = np.nonzero(pixels)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def random_chain(rng, size):
    """Steps that suit an image of this size, and how much they enlarge it at most."""
    steps, size, zoom = [], np.array(size), 1.0
    for name in rng.choice(["size", "shorter", "longer", "crop", "pad", "patches", "scale"], 4):
        smaller, centre = rng.integers(size // 2 + 1, size + 1), bool(rng.integers(2))
        if name in ("size", "shorter", "longer"):
            new = (size * rng.uniform(0.7, 1.5, 2)).astype(int)
            side = {"size": None, "shorter": size.min(), "longer": size.max()}[name]
            length = int((side or 0) * rng.uniform(0.7, 1.5))
            new = new if side is None else size * length // side
            steps.append({"resize": {str(name): length or new.tolist()}})
            size, zoom = new, max(zoom * (new / size).max(), 1) + 0.5
        elif name == "crop":
            offset = None if centre else rng.integers(size - smaller + 1).tolist()
            steps.append({"crop": {"size": (size := smaller).tolist(), "offset": offset}})
        elif name == "pad":
            size = size + rng.integers(-4, 12, 2)
            steps.append({"pad": {"size": size.tolist(), "centre": centre, "truncate": True}})
        elif name == "patches" and not any("patches" in step for step in steps):
            steps.append({"patches": {"size": (size := smaller).tolist(), "stride": 7}})
        else:
            steps.append({"scale": {"divide": 1}})
    return steps, zoom


@pytest.mark.parametrize("seed", range(30))
def test_the_mask_and_the_box_stay_on_the_object(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(50, 90, 2).tolist()
    corners = rng.integers(0, 30, (3, 2))
    paint(
        [(height, width, [*c.tolist(), *(c + rng.integers(10, 20, 2)).tolist()]) for c in corners],
        turn := int(rng.integers(1, 9)),
    )
    steps, zoom = random_chain(rng, (width, height) if turn > 4 else (height, width))
    found = build(AS_STORED % str(steps).replace("None", ""))["all"]
    for image, mask, boxes, labels in zip(
        *(found[name] for name in ("image", "mask", "boxes", "labels")), strict=True
    ):
        assert set(np.unique(mask)) <= {0, 1, 255}
        assert labels.tolist() == [1] * len(boxes)
        bright = image[..., 0] > 127
        if len(boxes) and (boxes[0, 2:] - boxes[0, :2]).min() > 2 * zoom:
            np.testing.assert_allclose(box_of(bright), boxes[0], atol=zoom - 0.5)
            np.testing.assert_allclose(box_of(mask == 1), boxes[0], atol=zoom - 0.5)
        elif not len(boxes):
            assert not bright.any()


def test_boxes_move_as_in_torchvision():
    paint([(30, 47, (0, 0, 1, 1))])
    objects = [(3, (3, 2, 20, 17)), (3, (0, 0, 4, 30)), (7, (25.5, 10.25, 47, 30))]
    write("objects.json", annotations.coco({"0.png": (30, 47, objects)}, {3: "cat", 7: "dog"}))
    steps = """[{resize: {shorter: 20}}, {crop: {size: [16, 16], offset: [2, 7]}},
        {pad: {size: [20, 24], centre: true}}]"""
    found = build(EVERYTHING % steps)["all"]
    # From its v2 resize, crop and pad, which leave the second box with no width.
    expected = [[4, 2, 10.191489, 11.333334], [13.819149, 6.8333335, 20, 18]]
    np.testing.assert_allclose(found["boxes"][0], expected, atol=1e-5)
    assert found["labels"][0].tolist() == [0, 1]
    assert (found["mask"][0, :2] == 255).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_followers_are_turned_as_the_photograph_is(orientation):
    paint([(6, 9, (1, 2, 4, 3))], orientation)
    found = build(AS_STORED % "[]")["all"]
    upright = np.asarray(ImageOps.exif_transpose(Image.open("images/0.png")))[..., 0] // 255
    assert found["mask"][0].tolist() == upright.tolist()
    assert found["boxes"][0].tolist() == [box_of(upright)]


def test_what_was_marked_on_the_upright_photograph_is_not_turned():
    paint([(9, 6, (1, 2, 4, 3))])
    save("images/0.png", np.zeros((6, 9, 3)), orientation=6)
    found = build(EVERYTHING % "[]")["all"]
    assert box_of(found["mask"][0]) == found["boxes"][0][0].tolist() == [1, 2, 4, 3]


@pytest.mark.parametrize("upright", [False, True])
def test_a_coco_mask_is_turned_at_most_once(upright):
    paint([(6, 9, (1, 2, 4, 3))], orientation=3)
    left, top, right, bottom = box = (5, 3, 8, 4) if upright else (1, 2, 4, 3)
    outline = {"segmentation": [[left, top, right, top, right, bottom, left, bottom]]}
    write("objects.json", annotations.coco({"0.png": (6, 9, [(3, box, outline)])}, {3: "cat"}))
    drawn = f"objects.json, format: {{name: coco, upright: {upright}}}, select: mask"
    found = build(PAIRS.replace("masks/*.png, kind: mask", drawn) % "[]")["all"]
    assert found["mask"].tolist() == (found["image"][..., 0] // 255).tolist()


def test_the_turn_is_followed_through_a_splits_own_steps():
    paint([(6, 9, (1, 2, 4, 3))], orientation=6)
    found = build("""
        sources:
          image: {from: {train: {from: images/*.png, steps: {scale: {divide: 255}}}}}
          mask: {from: {train: masks/*.png}, kind: mask, follows: image}
    """)["train"]
    assert found["mask"].tolist() == found["image"][..., 0].tolist()


def test_the_turn_is_followed_in_every_item_of_a_list():
    paint([(6, 9, (1, 2, 4, 3))] * 2, orientation=6)
    items = "[images/0.png, {from: images/1.png, format: {name: image, mode: rgb}}]"
    found = build(EVERYTHING.replace("images/*.png", items) % "[]")["all"]
    assert found["mask"].tolist() == (found["image"][..., 0] // 255).tolist()
    assert [boxes[0].tolist() for boxes in found["boxes"]] == [*map(box_of, found["mask"])]


def test_a_mask_whose_size_does_not_show_its_turn_stops_until_upright_is_given():
    save("images/0.png", np.zeros((1, 2, 3)), orientation=3)
    save("masks/0.png", [[1, 2]])
    message = refusal(PAIRS % "[]" + "    on_error: skip")
    for upright, expected in [("upright: true", [1, 2]), ("upright: false", [2, 1])]:
        assert f"`{upright}`" in message
        found = build(PAIRS.replace("kind:", f"{upright}, kind:") % "[]")
        assert lists(found, "mask") == {"all": [[expected]]}
        served = dataprep.preprocessor("out.hdf5")(
            {"image": ["images/0.png"], "mask": ["masks/0.png"]}
        )
        assert served["mask"].tolist() == [[expected]]


def test_a_draft_says_how_it_takes_a_mask_of_unclear_turn():
    for number in range(3):
        save(f"d/images/{number}.png", np.full((4, 6, 3), 40 * number), orientation=3)
        save(f"d/masks/{number}.png", np.eye(4, 6))
    draft = run("init d").stdout
    assert "upright: true" in draft
    build(draft)


def test_a_mask_with_its_own_orientation_is_turned_once():
    save("images/0.png", np.zeros((1, 2, 3)), orientation=3)
    save("masks/0.png", [[1, 2]], orientation=3)
    assert lists(build(PAIRS % "[]"), "mask") == {"all": [[[2, 1]]]}


def test_an_image_is_decoded_once(monkeypatch):
    paint([(8, 8, (1, 1, 4, 4))] * 3)
    decoded, decode = [], ImageDecoder.__call__
    monkeypatch.setattr(ImageDecoder, "__call__", lambda s, d: decoded.append(d) or decode(s, d))
    build(EVERYTHING % "[{crop: [4, 4]}]")
    assert len(decoded) == 6


def test_files_are_paired_by_name_and_strays_are_bad_examples():
    for number in (1, 2, 3, 10):
        save(f"images/img_{number}.png", [[number]])
    for number in (1, 3, 10, 11):
        save(f"masks/{number:03}_mask.png", [[number]])
    assert "masks/011_mask.png" in refusal(PAIRS % "[]")
    result = run(f"to-h5 {recipe(PAIRS % '[]' + '    on_error: skip')} -o out.hdf5")
    assert "011_mask.png" in result.stderr
    found = contents("out.hdf5")["all"]
    assert found["image"].ravel().tolist() == found["mask"].ravel().tolist() == [1, 3, 10]
    assert "images/img_2.png" in record()["skipped"][0]


def test_where_may_drop_an_image_that_has_no_mask():
    paint([(4, 4, (0, 0, 2, 2))] * 3)
    Path("masks/1.png").unlink()
    named = PAIRS % "[{crop: [2, 2]}]" + "      name: {from: images/*.png, select: filename}\n"
    assert "images/1.png: no file of its name" in refusal(named + "    where: name != '2.png'")
    assert lists(build(named + "    where: name != '1.png'"), "name") == {"all": ["0.png", "2.png"]}


def test_where_sees_the_labels_as_read():
    paint([(4, 4, (0, 0, 2, 2))] * 2)
    entries = {"0.png": (4, 4, []), "1.png": (4, 4, [(3, (1, 1, 2, 2))])}
    write("objects.json", annotations.coco(entries, {3: "cat"}))
    found = build(EVERYTHING % "[{crop: [2, 2]}]" + "    where: len(labels) > 0")
    assert lists(found, "boxes") == {"all": [[[0, 0, 1, 1]]]}


def test_a_mask_of_another_size_is_a_bad_example():
    paint([(4, 6, (0, 0, 2, 2))] * 2)
    save("masks/1.png", np.zeros((6, 4)))
    message = refusal(PAIRS % "[{resize: [2, 2]}]")
    assert "masks/1.png: its size is [6, 4], but that of its 'image' is [4, 6]" in message


def test_splits_may_share_the_folder_of_masks():
    for number, split in enumerate(["train", "test", "train"]):
        save(f"{split}/{number}.png", [[number]])
        save(f"masks/{number}.png", [[number]])
    found = build("""
        sources:
          image: {from: {train: train/*.png, test: test/*.png}}
          mask: {from: {train: masks/*.png, test: masks/*.png}, kind: mask, follows: image}
    """)
    assert lists(found, "mask") == {"train": [[[0]], [[2]]], "test": [[[1]]]}


def test_volumes_and_sound_are_followed_along_their_leading_axes():
    resize = "{resize: {size: [4, 12, 8], filter: nearest}}"
    for name, shape, steps in [
        ("volume", (8, 6, 4), f"[{resize}, {{crop: [2, 8, 6]}}, {{pad: [3, 8, 7]}}]"),
        ("sound", (40,), "[{crop: 30}, {pad: 32}, {patches: 8}]"),
    ]:
        Path(name).mkdir()
        labels = np.random.default_rng(0).integers(1, 5, shape)
        np.save(f"{name}/x1.npy", labels[..., None].astype(np.float32))
        np.save(f"{name}/y1.npy", labels.astype(np.float64))
        found = build(f"""
            format: npy_file
            sources:
              x: {{from: {name}/x*.npy, steps: {steps}}}
              y: {{from: {name}/y*.npy, kind: mask, follows: x}}
        """)["all"]
        assert found["y"].dtype == np.int32
        assert found["y"].tolist() == found["x"][..., 0].tolist()


def test_a_follower_resizes_the_axes_that_its_leader_names():
    values = np.arange(2 * 6 * 8 * 10).reshape(2, 6, 8, 10) % 7
    np.savez("both.npz", x=values, y=values)
    found = build("""
        from: both.npz
        sources:
          x:
            select: x
            axes: [batch, depth, height, width]
            steps: {resize: {size: [4, 5], filter: nearest}}
          y: {select: y, kind: mask, follows: x}
    """)["all"]
    assert found["y"].tolist() == found["x"].tolist() == values[:, :, 1::2, 1::2].tolist()


def test_encoded_images_are_followed_too():
    paint([(6, 9, (1, 2, 4, 3))] * 2, orientation=6)
    files = {k: [Path(f"{k}s/{n}.png").read_bytes() for n in (0, 1)] for k in ("image", "mask")}
    pq.write_table(pa.table(files), "both.parquet")
    from_files = lists(build(PAIRS % "[{resize: {shorter: 12}}]"))
    assert from_files == lists(
        build("""
        from: both.parquet
        sources:
          image: {select: image, steps: [{decode: image}, {resize: {shorter: 12}}]}
          mask: {select: mask, kind: mask, follows: image, steps: {decode: image}}
    """)
    )


@pytest.mark.parametrize("flags", ["--shard-rows 5 --jobs 2", "--set output.shuffle=3"])
def test_shards_and_shuffling_keep_the_rows(flags):
    paint([(8, 8, (n, n, 5 + n, 4 + n)) for n in range(4)])
    text = (
        EVERYTHING % "[standardise, {patches: [4, 4]}]"
        + "    splits: {rows: {train: ':3', test: '3:'}}"
    )

    def rows(found):
        return {split: sorted(zip(*own.values(), strict=True)) for split, own in found.items()}

    plain = rows(lists(build(text)))
    assert [len(plain[split]) for split in ("train", "test")] == [12, 4]
    run(f"to-h5 r.yaml -o other.hdf5 {flags}")
    for split, expected in plain.items():
        dataset = dataprep.load("other.hdf5", split)
        names = list(contents("out.hdf5")[split])
        found = [
            tuple(dataset[row][name].tolist() for name in names) for row in range(len(dataset))
        ]
        assert sorted(found) == expected


def test_the_preprocessor_gives_the_same_geometry():
    paint([(20, 30, (2, 3, 12, 9)), (30, 20, (0, 0, 2, 2))])
    stored = lists(build(EVERYTHING % "[{resize: {shorter: 10}}, {crop: [8, 8]}]"))["all"]
    prepare = dataprep.preprocessor("out.hdf5")
    batch = {
        "image": ["images/0.png", "images/1.png"],
        "mask": [gzip.compress(Path(f"masks/{n}.png").read_bytes()) for n in (0, 1)],
        "boxes": [[[2, 3, 12, 9]], [[0, 0, 2, 2]]],
        "labels": [[1], [1]],
    }
    assert lists({"all": prepare(batch)})["all"] == stored
    name = dataprep.load("out.hdf5").classes["labels"][1]
    assert lists({"all": prepare(batch | {"labels": [[name], [name]]})})["all"] == stored
    with pytest.raises(DataprepError, match="none of the classes"):
        prepare(batch | {"labels": [[name], ["unicorn"]]})
    arrays = {n: [np.asarray(Image.open(f"{n}s/0.png"))] for n in ("image", "mask")}
    found = prepare(arrays | {"boxes": [[]], "labels": [[]]})
    assert (found["mask"].tolist(), found["boxes"][0].shape) == (stored["mask"][:1], (0, 4))
    assert prepare({"image": batch["image"]})["image"].tolist() == stored["image"]
    with pytest.raises(DataprepError, match="'boxes' also needs the source 'image'"):
        prepare({"boxes": batch["boxes"]})


def test_the_dataset_remembers_what_follows_what():
    paint([(4, 4, (0, 0, 2, 2))])
    build(EVERYTHING % "[]")
    sources = pipeline_of(Stored("out.hdf5").description).sources
    assert {name: (s.kind, s.follows, s.ignore) for name, s in sources.items()} == {
        "image": (None, None, None),
        "mask": ("mask", "image", 255),
        "boxes": ("boxes", "image", None),
        "labels": ("labels", "image", None),
    }
    assert attribute("labels", "classes") == ["cat", "dog"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PAIRS % "[{transpose: [1, 0, 2]}, {crop: [2, 2]}]", "crop that comes after a transpose"),
        (EVERYTHING % "[{transpose: [2, 1, 0]}]", "a swap of the height and the width"),
        (PAIRS % "[{reshape: [4, 12]}, {pad: [9, 19]}]", "pad that comes after a reshape"),
        (PAIRS % "[{python: 'f.py:f'}, {patches: 2}]", "patches that comes after a python"),
        (PAIRS % "[{crop: 9}, {resample: 8}, {crop: 2}]", "crop that comes after a resample"),
        (PAIRS.replace("follows: image", "follows: imag") % "[]", "Did you mean 'image'"),
        (PAIRS % "[]" + "      w: {from: w/*.png, follows: mask}", "itself follows 'image'"),
        (PAIRS.replace("kind: mask", "ignore: 3") % "[]", "`ignore` is for a source with `kind"),
        (EVERYTHING.replace("boxes, follows: image", "boxes") % "[]", "add `follows: image`"),
        (EVERYTHING.replace("select: boxes", "select: mask") % "[{crop: 2}]", "`select: boxes`"),
        (
            EVERYTHING.replace("format: coco", "format: {name: coco, crowds: true}", 1) % "[]",
            "the same `format` as its boxes",
        ),
        (
            """
            sources:
              image: {from: {train: {from: images/*.png, steps: {crop: 2}}}}
              mask: {from: {train: masks/*.png}, kind: mask, follows: image}
            """,
            "the crop step of the split 'train'",
        ),
    ],
    ids=range(12),
)
def test_what_cannot_be_followed_is_refused_before_any_file_is_read(text, words):
    assert words in refusal(text)


def test_a_python_step_stops_until_it_is_said_to_keep_its_followers_aligned():
    paint([(4, 4, (0, 0, 2, 2))])
    write("f.py", b"def invert(image): return 255 - image")
    advice = "python: {function: f.py:invert, aligned: true}"
    assert advice in refusal(PAIRS % "[{python: 'f.py:invert'}]", "--allow-code")
    found = build(PAIRS % f"[{{{advice}}}]", "--allow-code")["all"]
    assert (found["image"][..., 0] == 0).tolist() == (found["mask"] == 1).tolist()


def test_a_followers_sound_steps_come_where_its_leaders_do():
    for folder in ("noisy", "clean"):
        Path(folder).mkdir()
        soundfile.write(f"{folder}/1.flac", np.sin(np.arange(800) / 9), 8000)
    for steps in ("[{resample: 4000}, {crop: 100}]", "[{crop: 200}, {resample: 4000}]"):
        found = build(f"""
            sources:
              noisy: {{from: noisy/*.flac, steps: {steps}}}
              clean: {{from: clean/*.flac, follows: noisy, steps: {{resample: 4000}}}}
        """)["all"]
        assert found["clean"].shape == (1, 100, 1)
        assert found["clean"].tolist() == found["noisy"].tolist()
