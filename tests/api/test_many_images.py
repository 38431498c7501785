"""Thousands of images are decoded on processes, which must change nothing but the time."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dataprep.table import column
from tests.support.commands import run
from tests.support.media import noise
from tests.support.recipes import build, contents, recipe, refusal

PIXELS = noise(40, 6, 8, 3)
RECIPE = """
    from: im/*/*.png
    sources:
      x: {steps: [{transpose: [2, 0, 1]}]}
      y: {select: folder, classes: auto}
"""


@pytest.fixture(autouse=True)
def pools(monkeypatch):
    """Forty images count as many, and are read four at a time."""
    started, start = [], column._on_processes
    monkeypatch.setattr(column, "_WORTH_PROCESSES", 10)
    monkeypatch.setattr(column, "BLOCK_BYTES", 4 * PIXELS[0].nbytes)
    monkeypatch.setattr(column, "_on_processes", lambda *args: started.append(1) or start(*args))
    for number, pixels in enumerate(PIXELS):
        path = Path(f"im/{number // 20}/{number:02}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    yield
    assert started


def test_rows_keep_their_order():
    found = build(RECIPE, "--jobs 3")["all"]
    np.testing.assert_array_equal(found["x"], PIXELS.transpose(0, 3, 1, 2))
    assert found["y"].ravel().tolist() == [0] * 20 + [1] * 20


def test_the_bytes_are_those_of_one_core():
    path = recipe(RECIPE + "    splits: {fractions: {train: 0.75, test: 0.25}, seed: 0}")
    for jobs in (1, 3):
        run(f"to-h5 {path} -o {jobs}.hdf5 --jobs {jobs}")
    assert Path("1.hdf5").read_bytes() == Path("3.hdf5").read_bytes()


def test_a_bad_image_is_named_or_skipped():
    Path("im/1/25.png").write_bytes(b"broken")
    message = refusal(RECIPE, "--jobs 2")
    assert "25.png: it is damaged" in message
    assert "Traceback" not in message
    run(f"to-h5 {recipe(RECIPE + '    on_error: skip')} -o out.hdf5 --jobs 2")
    found = contents("out.hdf5")["all"]
    np.testing.assert_array_equal(found["x"], np.delete(PIXELS, 25, 0).transpose(0, 3, 1, 2))
    assert found["y"].ravel().tolist() == [0] * 20 + [1] * 19


def test_an_image_that_needs_a_choice_stops_the_build_even_when_skipping():
    Image.new("L", (8, 6)).save("im/1/37.tif", tiffinfo={262: 0})
    text = RECIPE.replace("*.png", "*") + "    on_error: skip"
    assert "37.tif: it stores white as 0" in refusal(text, "--jobs 2")
