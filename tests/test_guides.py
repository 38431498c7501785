"""Every guide runs as written, and prints what it shows.

After changing a message, `UPDATE_GUIDES=1 pytest tests/test_guides.py` writes the new output into
the guides.
"""

import io
import os
import re
import runpy
import socket
import subprocess
import sys
import textwrap
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.commands import ROOT
from tests.support.fuel import import_fuel
from tests.support.guides import followed
from tests.support.media import image, noise, saved
from tests.support.requirements import need_module
from tests.support.servers.huggingface import serving_hub
from tests.support.servers.scripted import serving_folder

FOLDER = ROOT / "docs/guides"
SAMPLES = runpy.run_path(str(FOLDER / "samples.py"))["SAMPLES"]
GUIDES = sorted(page.stem for page in FOLDER.glob("*.md") if page.stem != "README")
SITE = "http://127.0.0.1:8000"
NEEDS = {
    "photographs": "torch",
    "hub-dataset": "huggingface_hub",
    "serving": "sklearn",
    "sound": "soxr",
    "tables": "sklearn",
    "text": "tokenizers",
    "time-series": "sklearn",
    "volumes": "nibabel",
}


@pytest.fixture
def site(monkeypatch):
    """The address of the folder `site`, on a free port."""
    monkeypatch.setenv("no_proxy", "*")
    with serving_folder("site") as served:
        yield served.url


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for Hugging Face, with the repository that the guide names."""
    card = """\
        ---
        license: cc-by-4.0
        dataset_info:
          features:
          - {name: image, dtype: image}
          - {name: label, dtype: {class_label: {names: {"0": healthy, "1": rust}}}}
        ---
    """
    files = {"README.md": textwrap.dedent(card)}
    for split, rows in ("train", 40), ("test", 10):
        pixels = noise(rows, 32, 32, 3, seed=rows)
        images = [{"bytes": image(each), "path": f"{n}.png"} for n, each in enumerate(pixels)]
        table = pa.table({"image": images, "label": [n % 2 for n in range(rows)]})
        files[f"data/{split}-00000-of-00001.parquet"] = saved(partial(pq.write_table, table))
    with serving_hub() as server:
        server.push("example/leaves", files)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        # The library reads its environment only once.
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield


@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_prints_what_it_shows(name, request, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # Loopback only.
    if name in NEEDS:
        need_module(NEEDS[name])
    if name == "hub-dataset":
        request.getfixturevalue("hub")
    else:
        SAMPLES[name]()
    page = FOLDER / f"{name}.md"
    if name == "arrays":
        import_fuel()
        url = request.getfixturevalue("site")
        real = followed(page.read_text().replace(SITE, url)).replace(url, SITE)
    else:
        real = followed(page.read_text())
    if os.environ.get("UPDATE_GUIDES"):
        page.write_text(real)
    assert real == page.read_text() and "Warning" not in real
    assert f"({name}.md)" in (FOLDER / "README.md").read_text()


def test_the_readme_goes_from_a_download_to_fuel(site, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    import_fuel()
    SAMPLES["arrays"]()
    first_screen = (ROOT / "README.md").read_text().partition("\n## ")[0]
    recipe, makefile, program = re.findall(r"^```\w+\n(.*?)^```$", first_screen, re.M | re.S)
    assert recipe.count("://") == recipe.count("https://example.org/") == 1
    Path("tiles.yaml").write_text(recipe.replace("https://example.org", site))
    Path("Makefile").write_text(makefile)
    subprocess.run("make", check=True)
    assert Path("chunks.txt").read_text() == "7\n"
    exec(program, variables := {})
    with zipfile.ZipFile("site/tiles.zip") as archive:
        images = np.load(io.BytesIO(archive.read("images.npz")))
    assert np.array_equal(variables["features"], [images[f"arr_{n}"] for n in range(128)])
    assert variables["targets"].tolist() == [n % 10 for n in range(128)]


def test_output_that_has_drifted_is_noticed():
    guide = "```console\n$ dataprep to-h5 digits\n{}\n```\n\n```pycon\n>>> 1 + 1\n{}\n```\n"
    assert followed(guide.format("other.hdf5", 3)) == guide.format("digits.hdf5", 2)
