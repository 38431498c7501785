"""`resize` with `fast`, which shrinks a JPEG as it is decoded."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

import dataprep
from tests.support.commands import run
from tests.support.media import image, noise, write
from tests.support.recipes import build, contents, recipe, refusal

FAST = "sources: {x: {from: x/*.jpg, steps: {resize: {%s, fast: true}}}}"


def photograph(height, width, seed=0, orientation=None, mode="RGB", **settings):
    """Smooth, but with detail everywhere, so that a shift by a part of a pixel shows."""
    scene = Image.fromarray(noise(height // 16, width // 16, seed=seed))
    if orientation:
        settings["exif"] = Image.Exif()
        settings["exif"][0x0112] = orientation
    stream = io.BytesIO()
    scene = scene.resize((width, height), Image.Resampling.BICUBIC).convert(mode)
    scene.save(stream, "JPEG", quality=95, **settings)
    return stream.getvalue()


def by_pillow(data, height, width):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    return np.asarray(upright.resize((width, height), Image.Resampling.BILINEAR)).astype(int)


@pytest.mark.parametrize("side", [20, 40, 90])
def test_pixels_are_near_pillows_however_the_photograph_is_turned(side):
    """Sides of 8n + 1 leave a reduced JPEG with the most of a pixel to spare."""
    files = [photograph(201, 265, orientation=turn) for turn in [None, *range(1, 9)]]
    files += [photograph(201, 265, progressive=True), photograph(201, 265, mode="CMYK")]
    for number, data in enumerate(files):
        write(f"x/{number}.jpg", data)
    found = build(FAST % f"size: [{side}, {side}]")["all"]["x"]
    for own, data in zip(found, files, strict=True):
        assert 0 < np.abs(own - by_pillow(data, side, side)).mean() < 2.5
    assert found[0].tolist() == found[1].tolist()  # EXIF data sends a file to another reader.


@pytest.mark.parametrize(("sizing", "shape"), [("shorter: 50", (50, 65)), ("longer: 33", (25, 33))])
def test_the_size_comes_from_the_whole_image(sizing, shape):
    write("x/1.jpg", photograph(201, 265))
    assert build(FAST % sizing)["all"]["x"].shape == (1, *shape, 3)


def test_files_cells_shards_filters_and_the_preprocessor_give_the_same_pixels():
    files = [photograph(100, 130, seed, orientation=seed) for seed in range(6)]
    for number, data in enumerate(files):
        write(f"x/{number}.jpg", data)
    paths = sorted(map(str, Path("x").iterdir()))
    text = FAST % "size: [20, 20]"
    expected = build(text)["all"]["x"].tolist()
    for batch in (files, paths):
        assert dataprep.preprocessor("out.hdf5")({"x": batch})["x"].tolist() == expected
    assert build(text, "--force --shard-rows 2")["all"]["x"].tolist() == expected

    write("x/9.jpg", b"no image")
    steps = "steps: {resize: {size: [20, 20], fast: true}}"
    for more in ("on_error: skip", "where: name != '9.jpg'", "on_error: skip\nsort: name"):
        sources = f"sources: {{x: {{{steps}}}, name: {{select: filename}}}}"
        found = build(f"from: x/*.jpg\n{sources}\n{more}", "--force")
        assert found["all"]["x"].tolist() == expected

    pq.write_table(pa.table({"x": files}), "x.parquet")
    steps = "[decode: image, resize: {size: [20, 20], fast: true}]"
    found = build(f"sources: {{x: {{from: x.parquet, steps: {steps}}}}}", "--force")
    assert found["all"]["x"].tolist() == expected
    assert dataprep.preprocessor("out.hdf5")({"x": files})["x"].tolist() == expected


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_mask_stays_on_its_object(orientation):
    mask, exif = np.zeros((321, 409), np.uint8), Image.Exif()
    mask[40:200, 250:380], exif[0x0112] = 1, orientation
    write("x/1.jpg", image(mask * 255, "JPEG", exif=exif))
    write("masks/1.png", image(mask))
    found = build("""
        sources:
          x: {from: x/*.jpg, steps: [resize: {shorter: 40, fast: true}, crop: [38, 38]]}
          mask: {from: masks/*.png, kind: mask, follows: x, upright: false}
    """)["all"]
    shade, mask = found["x"][0, ..., 0], found["mask"][0]
    assert mask.sum() > 100
    assert shade[mask == 1].min() > 60
    assert shade[mask == 0].max() < 150


@pytest.mark.parametrize("orientation", [None, 1])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_truncated_photograph_is_still_a_bad_example(orientation, ending):
    data = photograph(200, 200, orientation=orientation)
    write("x/1.jpg", data[: len(data) // 2] + ending)
    assert "truncated or damaged" in refusal(FAST % "size: [20, 20]")


def test_a_grey_corner_is_no_damage():
    write("x/1.jpg", image(np.full((200, 200, 3), 128, np.uint8), "JPEG"))
    assert (build(FAST % "size: [20, 20]")["all"]["x"] == 128).all()


def test_it_says_when_it_has_no_effect():
    write("x/1.jpg", data := photograph(96, 96))
    steps = "[crop: [96, 96], resize: {size: [9, 9], fast: true}]"
    text = recipe(f"sources: {{x: {{from: x/*.jpg, steps: {steps}}}}}")
    assert "`fast` has no effect" in run(f"to-h5 {text} -o out.hdf5").stderr
    assert contents("out.hdf5")["all"]["x"][0].tolist() == by_pillow(data, 9, 9).tolist()


def test_labels_are_never_blended_by_it():
    write("x/1.jpg", photograph(96, 96))
    assert "cannot go with" in refusal(FAST % "size: [9, 9], filter: nearest")
