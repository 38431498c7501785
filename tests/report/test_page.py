import base64
import io
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dataprep
from tests.report.datasets import FUEL_FILES, IMAGE_AXES, foreign, text
from tests.support.commands import error_of, run
from tests.support.media import noise
from tests.support.requirements import require

MARKUP = '"><b id=injected>&amp;<script>document.title=1<\\script>'
CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + "\n"

    def pictures(self):
        addresses = {each["alt"]: each["src"] for tag, each in self.tags if tag == "img"}
        return {
            place: np.asarray(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))
            for place, address in addresses.items()
        }


def page_of(path):
    run(f"inspect {path} --html page.html")
    return Page(Path("page.html").read_text("utf-8"))


def test_classes_and_leaked_pairs_are_pictured():
    images = noise(60, 3, 8, 8)
    images[57] = images[44]
    sources = {"features": images, "targets": np.arange(60) // 25 % 2}
    foreign("d.hdf5", sources, {"train": (0, 50), "test": (50, 60)}, {"features": IMAGE_AXES})
    pictures = page_of("d.hdf5").pictures()
    for place, row in {"train[0]": 0, "train[25]": 25, "train[44]": 44, "test[7]": 57}.items():
        np.testing.assert_array_equal(pictures[place], images[row].transpose(1, 2, 0))


def test_a_table_gets_a_histogram_for_each_column():
    values = np.c_[np.repeat([0.5, 9.5], [40, 10]), np.arange(50)]
    foreign("d.hdf5", {"features": values}, {"all": (0, 50)})
    first, _ = (each["d"] for tag, each in page_of("d.hdf5").tags if tag == "path")
    heights = [100 - float(step.split("H")[0]) for step in first.split("V")[1:-1]]
    assert heights[0] == pytest.approx(2 * heights[-1], rel=0.01)  # Square roots of 40 and 10.
    assert not any(heights[1:-1])


@pytest.mark.parametrize("path", FUEL_FILES, ids=lambda path: path.stem)
def test_fuels_own_files_get_a_page(path):
    assert "dataprep did not write this file" in page_of(path).text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        np.full((3, 4, 4), np.nan),
        np.full((3, 2), 0.5),
        np.array([[-1.7e308, 1.0], [1.7e308, np.inf], [0, 0]]),
        np.array([0, 1, 2**64 - 1], np.uint64),
        np.ones((3, 2, 2), bool),
        np.ones((3, 2), complex),
        np.ones((3, 0)),
        np.ones((3, 5, 6, 7), np.float16),
        np.zeros(3, [("a", "i4"), ("b", "f8")]),
    ],
)
def test_awkward_values_get_a_page(values):
    foreign("d.hdf5", {"x": values, "targets": values}, {"train": (0, 3), "none": (0, 0)})
    assert "Splits" in page_of("d.hdf5").text


def test_the_page_says_where_the_data_came_from():
    np.save("input.npy", noise(5, 3))
    recipe = {"license": "CC0-1.0", "sources": {"x": {"from": "input.npy"}}}
    words = page_of(dataprep.to_h5(recipe, output="d.hdf5")).text.splitlines()
    assert {"CC0-1.0", "input.npy"} <= set(words)


def test_the_page_never_replaces_a_dataset():
    foreign("data", {"x": noise(3, 2)}, {"all": (0, 3)})
    assert "report.html" in error_of("inspect data --html data")
    assert "report.html" in error_of("inspect data --html other.hdf5")
    Path("x.npy").write_text("precious")
    assert "report.html" in error_of("inspect data --html x.npy")
    assert "no folder absent" in error_of("inspect data --html absent/page.html")


def test_in_a_browser_text_stays_text_and_nothing_is_fetched(tmp_path):
    chromium = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    sources = {
        MARKUP: noise(4, 6, 6)[[0, 1, 2, 0]],
        "words": text([MARKUP, "a", "b", MARKUP]),
        "labels": text([MARKUP, "a", "a", "a"]),
    }
    foreign("d.hdf5", sources, {MARKUP: (0, 3), "test": (3, 4)})
    run("inspect d.hdf5 --html page.html")
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [chromium, *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    page = Page(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)
    assert MARKUP in page.text.splitlines()
    assert f"{MARKUP}[0]" in page.pictures()
    for tag, attributes in page.tags:
        assert tag not in ("script", "link")
        assert not attributes.keys() & {"id", "href"}
        assert attributes.get("src", "data:").startswith("data:")
