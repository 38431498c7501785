"""Every guide runs as written, and prints what it shows.

After changing a message, `UPDATE_GUIDES=1 pytest tests/test_guides.py` writes the new output into
the guides.
"""

import os
import runpy
import socket
import sys
import textwrap
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.commands import ROOT
from tests.support.guides import followed
from tests.support.media import image, noise, saved
from tests.support.requirements import need_module
from tests.support.servers.huggingface import serving_hub

FOLDER = ROOT / "docs/guides"
SAMPLES = runpy.run_path(str(FOLDER / "samples.py"))["SAMPLES"]
GUIDES = sorted(page.stem for page in FOLDER.glob("*.md") if page.stem != "README")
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
    real = followed(page.read_text())
    if os.environ.get("UPDATE_GUIDES"):
        page.write_text(real)
    assert real == page.read_text()
    assert f"({name}.md)" in (FOLDER / "README.md").read_text()


def test_output_that_has_drifted_is_noticed():
    guide = "```console\n$ dataprep to-h5 digits\n{}\n```\n\n```pycon\n>>> 1 + 1\n{}\n```\n"
    assert followed(guide.format("other.hdf5", 3)) == guide.format("digits.hdf5", 2)
