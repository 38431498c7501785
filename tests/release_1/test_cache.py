"""A cache that release 1 filled by building a recipe, copied with all that it left there.

Unlike tests/data/cache-1, it has the stamps and hashes of another machine's files, and a download
that was cut off.
"""

import json
import shutil

import pytest

import dataprep
from tests.release_1.cases import FROZEN, UNFINISHED, UNFINISHED_HASH, describe
from tests.support.commands import run

DOWNLOADED = json.loads((FROZEN / "downloaded.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*hash:dataprep.DataprepWarning")


@pytest.fixture(autouse=True)
def cache(isolated, tmp_path, monkeypatch):
    monkeypatch.setenv("DATAPREP_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(FROZEN / "cache", tmp_path / "cache")


def test_a_recipe_builds_offline():
    assert describe(dataprep.to_h5(DOWNLOADED["recipe"], offline=True)) == DOWNLOADED["result"]


def test_an_archive_is_found_unpacked(cache):
    (unpacked,) = cache.glob("unpacked/*/")
    archive = DOWNLOADED["recipe"]["files"]["arrays.zip"]
    assert dataprep.fetch(archive["url"], archive["hash"], extract=True, offline=True) == unpacked
    assert sorted(path.name for path in unpacked.iterdir()) == ["test_x.npy", "test_y.npy"]


def test_a_download_that_was_cut_off_ends_whole(scripted):
    url = scripted.put("unfinished.bin", UNFINISHED)
    assert dataprep.fetch(url, UNFINISHED_HASH).read_bytes() == UNFINISHED


def test_it_is_listed_and_pruned(cache):
    listed = run("cache ls").stdout
    assert "arrays.zip" in listed
    assert "others.csv" in listed
    run("cache prune --all")
    assert not list(cache.glob("files/*/*"))
