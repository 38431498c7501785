"""A cache that a released version filled. It never changes, and must always be understood."""

import shutil

import pytest

import dataprep
from dataprep.download import Remote, Settings, fetch_all, find
from tests.support.commands import ROOT, run
from tests.support.downloads import cache_folder, contents, no_hash_is_fine

URL = "http://127.0.0.1:1/my%20set.zip?id=7"
HASH = "sha256:4454e366462b8d94b70e86e9949cd4d3e5101e28a876c9c864210a5fd4f234a5"


@pytest.fixture(autouse=True)
def frozen(isolated, monkeypatch):
    shutil.copytree(ROOT / "tests/data/cache-1", cache_folder(), dirs_exist_ok=True)
    monkeypatch.setenv("DATAPREP_OFFLINE", "1")


@no_hash_is_fine
@pytest.mark.parametrize("hash", [HASH, None])
def test_a_file_is_found_by_its_hash_or_its_url(hash):
    assert dataprep.fetch(URL, hash) == cache_folder() / "files/693ed194737a5063774f5ce2/my set.zip"


def test_an_extraction_is_not_redone(monkeypatch):
    monkeypatch.delattr("dataprep.archives.extraction.unpack")
    assert contents(dataprep.fetch(URL, HASH, extract=True)) == {"set/a.txt": b"one\n"}


@no_hash_is_fine
def test_a_manual_file_and_a_listing_are_found():
    (file,) = fetch_all([Remote("b.txt", (), manual="Ask the author.")], Settings.resolve())
    assert file.path.read_bytes() == b"two\n"
    assert find("hdfs://127.0.0.1:1/*.npy", Settings.resolve()) == ["hdfs://127.0.0.1:1/c.npy"]


def test_it_is_listed():
    lines = run("cache ls").stdout.splitlines()
    assert [line.split()[3] for line in lines] == ["file", "unpacked", "manual"]
    assert lines[0].endswith(URL)
