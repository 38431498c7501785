"""Keras 2's `get_file` and `validate_file`."""

import gzip
import hashlib
from pathlib import Path

import pytest

from dataprep import DataprepError
from dataprep.compat import get_file, validate_file
from tests.support.downloads import DATA, PAGE, contents, tar_of, zip_of
from tests.support.servers.scripted import Act

SHA256, MD5 = hashlib.sha256(DATA).hexdigest(), hashlib.md5(DATA).hexdigest()


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
    return tmp_path / "keras/datasets"


def test_the_file_lands_where_keras_puts_it(web, datasets, tmp_path):
    url = web.put("a.bin", DATA)
    assert get_file(origin=f"{url}?x=1") == str(datasets / "a.bin")
    assert get_file("b", url, cache_dir="here", cache_subdir="sub") == "here/sub/b"
    assert get_file(tmp_path / "c", (web.folder / "a.bin").as_uri()) == str(tmp_path / "c")
    for path in (datasets / "a.bin", Path("here/sub/b"), Path("c")):
        assert path.read_bytes() == DATA


@pytest.mark.parametrize("hash", [{"file_hash": SHA256}, {"file_hash": MD5}, {"md5_hash": MD5}])
def test_a_stale_file_is_fetched_again_and_a_good_one_is_not(scripted, hash):
    url = scripted.put("a", DATA, Act(cut=600))
    path = Path(get_file("a", url, **hash))
    get_file("a", url, **hash)
    assert len(scripted.requests) == 2
    path.write_bytes(DATA[::-1])
    assert Path(get_file("a", url, **hash)).read_bytes() == DATA


def test_force_download(web):
    get_file("a", web.put("a", b"old"))
    url = web.put("a", b"new")
    assert Path(get_file("a", url)).read_bytes() == b"old"
    assert Path(get_file("a", url, force_download=True)).read_bytes() == b"new"


@pytest.mark.parametrize(("data", "hash"), [(b"other", SHA256), (PAGE, None)])
def test_a_wrong_download_is_an_error_and_leaves_no_file(web, datasets, data, hash):
    with pytest.raises(DataprepError, match=r"wrong hash|web page"):
        get_file("a", web.put("a", data), file_hash=hash)
    assert not any(contents(datasets).values())


@pytest.mark.parametrize("fname", ["set", "set.tar.gz", None])
def test_untar_returns_the_path_without_the_suffix_and_repairs_it(web, datasets, fname):
    url = web.put("set.tar.gz", tar_of({"set/a": DATA, "set/b": b"b"}, "gz"))
    assert get_file(fname, url, untar=True) == str(datasets / "set")
    (datasets / "set/a").unlink()
    assert contents(get_file(fname, url, untar=True)) == {"a": DATA, "b": b"b"}
    assert (datasets / "set.tar.gz").is_file()


def test_extract_unpacks_beside_the_file_among_others(web, datasets):
    for name in "ab":
        url = web.put(f"{name}.zip", zip_of({f"shared/{name}": DATA}))
        assert get_file(origin=url, extract=True) == str(datasets / f"{name}.zip")
    get_file(origin=web.put("a.zip", zip_of({"shared/a": b"2"})), extract=True, force_download=True)
    assert contents(datasets / "shared") == {"a": b"2", "b": DATA}
    get_file(origin=web.put("lone.gz", gzip.compress(DATA)), extract=True)
    assert not (datasets / "lone").exists()


def test_validate_file():
    Path("a").write_bytes(DATA)
    assert validate_file("a", SHA256)
    assert validate_file("a", MD5.upper())
    assert not validate_file("a", MD5, algorithm="sha256")
    assert not validate_file("a", "nonsense")
