"""Files in a table's cells give what they give as files."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import soxr
from PIL import Image

import dataprep
from tests.support import media
from tests.support.recipes import attribute, build, refusal

COLOUR, GREY = media.noise(6, 4, 3), media.noise(6, 4)
SOUND = (media.noise(800, 2) / 256 - 0.5).astype(np.float32)


def table(files, path="t.parquet", struct=False):
    cells = [{"bytes": data, "path": "a"} for data in files] if struct else files
    pq.write_table(pa.table({"file": cells, "n": range(len(files))}), path)


def job(steps, more="", origin="t.parquet"):
    return f"from: {origin}\nsources: {{x: {{select: file, steps: {steps}}}}}\n{more}"


@pytest.mark.parametrize("struct", [False, True])
def test_images_are_those_that_pillow_decodes(struct):
    files = [media.image(GREY), media.image(COLOUR, "JPEG"), media.image(COLOUR)]
    table(files, struct=struct)
    found = build(job("[{decode: image}]"))["all"]["x"]
    assert np.array_equal(found, [Image.open(io.BytesIO(data)).convert("RGB") for data in files])


def test_the_formats_options_and_later_steps_apply():
    table([media.image(COLOUR)])
    found = build(job("[{decode: {format: image, mode: grey}}, {resize: [3, 2]}]"))["all"]["x"]
    expected = Image.fromarray(COLOUR).convert("L").resize((2, 3), Image.Resampling.BILINEAR)
    assert np.array_equal(found[0, ..., 0], expected)


def test_all_splits_and_the_preprocessor_get_the_same_channels():
    table([media.image(GREY)], "a.parquet", struct=True)
    table([media.image(COLOUR)], "b.parquet", struct=True)
    found = build(job("[{decode: image}]", origin="{train: a.parquet, test: b.parquet}"))
    expected = np.dstack([GREY] * 3)[None]
    assert np.array_equal(found["train"]["x"], expected)
    prepare = dataprep.preprocessor("out.hdf5")
    assert np.array_equal(prepare({"x": [media.image(GREY)]})["x"], expected)
    assert np.array_equal(prepare(pq.read_table("a.parquet"))["x"], expected)


def test_a_bad_cell_is_named_or_skipped():
    table([b"not an image", media.image(COLOUR), None])
    assert "t.parquet, row" in refusal(job("[{decode: image}]"))
    found = build(job("[{decode: image}]", "on_error: skip"))
    assert np.array_equal(found["all"]["x"], [COLOUR])


def test_only_bytes_can_be_decoded():
    table(["a.png"])
    assert "needs the bytes of a file" in refusal(job("[{decode: image}]"))


def test_sound_of_mixed_kinds_is_resampled_from_each_cells_own_rate():
    files = [media.sound(SOUND, 8000), media.sound(SOUND[:, 0], 22050, "WAV")]
    table(files, struct=True)
    assert "22050 Hz" in refusal(job("[{decode: audio}]", "on_error: skip"))
    found = build(job("[{decode: audio}, mono, {resample: 16000}]", "where: n >= 0"))["all"]["x"]
    served = dataprep.preprocessor("out.hdf5")({"x": files[::-1]})["x"][::-1]
    for data, row, other in zip(files, found, served, strict=True):
        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
        expected = soxr.resample(samples.mean(axis=1, keepdims=True), rate, 16000)
        assert np.array_equal(row, expected)
        assert np.array_equal(other, expected)
    assert attribute("x", "rate") == 16000
