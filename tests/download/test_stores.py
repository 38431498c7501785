"""S3 on a real MinIO, and a real HDFS."""

import hashlib
import socket
import subprocess
import sys

import fsspec
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.download import Settings, find, read_bytes
from dataprep.download.failures import RetryableError
from dataprep.download.stores import Store
from dataprep.patterns import glob
from tests.support.downloads import LARGE, refusal
from tests.support.requirements import need_module


@pytest.fixture(params=["minio", "hdfs"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("data", [b"", b"small", LARGE], ids=len)
def test_a_file_arrives_and_is_then_there_offline(store, data):
    url, hash = store.put("some data.bin", data), hashlib.sha256(data).hexdigest()
    path = dataprep.fetch(url, hash)
    assert (path.name, path.read_bytes()) == ("some data.bin", data)
    assert dataprep.fetch(url, hash, offline=True) == path


def test_a_store_serves_as_a_mirror(store, web):
    store.put("a.bin", b"mirrored")
    hash = hashlib.md5(b"mirrored").hexdigest()
    assert dataprep.fetch(f"{web.url}/a.bin", hash, mirror=store.url).read_bytes() == b"mirrored"
    assert web.requests == []


def test_a_missing_file_and_a_folder_are_named(store):
    store.put("folder/a", b"a")
    with pytest.raises(DataprepError, match="absent: no such file"):
        dataprep.fetch(f"{store.url}/absent")
    with pytest.raises(DataprepError, match="absent: no such file"):
        read_bytes(f"{store.url}/absent")
    with pytest.raises(DataprepError, match="folder: this is a folder"):
        dataprep.fetch(f"{store.url}/folder")


def test_a_glob_finds_files_and_is_remembered_for_offline_runs(store):
    urls = [store.put(name, name.encode()) for name in ("a/1.npy", "b/2.npy")]
    store.put("a/notes.txt", b"")
    store.put("b/folder.npy/x", b"")
    pattern, offline = f"{store.url}/*/*.npy", Settings.resolve(offline=True)
    with pytest.raises(DataprepError, match="never been listed"):
        find(pattern, offline)
    assert find(pattern, Settings.resolve()) == urls
    assert read_bytes(urls[1]) == b"b/2.npy"
    added = store.put("c/3.npy", b"")
    assert find(pattern, offline) == urls
    assert find(pattern, Settings.resolve()) == [*urls, added]


def test_a_glob_matches_in_a_bucket_what_it_matches_on_a_disk(minio, web):
    names = ["a/1.jpg", "a/2.JPG", "a/10.png", "a/._1.jpg", "a/Thumbs.db", "a/b/3.jpg", "4.jpg"]
    names += [".cache/5.jpg", "__MACOSX/a/1.jpg", "x[1]/6.jpg", "x1/7.jpg", "train-1.csv", "t#.csv"]
    names += ["th\u00e9/1.png", "the\u0301/2.png"]
    for name in names:
        minio.put(name, b"1")
        web.put(name, b"1")
    patterns = ["*/*.jpg", "**/*.jpg", "**", "a/**", "a/*", "a/*.{jpg,png}", "{a,x1}/?.jpg", "*"]
    patterns += [
        "x[1]/*",
        "x[0-9]/*",
        ".cache/*",
        "a/.*",
        "**/b/*",
        "a**/*",
        "train-*",
        "*/b/3.jpg",
    ]
    patterns += ["th\u00e9/*", "*/**"]
    for pattern in patterns:
        local = [f"{minio.url}/{match.name}" for match in glob(pattern, str(web.folder))]
        assert local
        assert find(f"{minio.url}/{pattern}", Settings.resolve()) == local, pattern
    assert find(f"{minio.url}/absent/*", Settings.resolve()) == []


def test_the_objects_that_mark_folders_are_no_files(minio):
    store, bucket = fsspec.url_to_fs(minio.url)
    store.call_s3("put_object", Bucket=bucket, Key="a/", Body=b"")
    url = minio.put("a/1.npy", b"1")
    for pattern in ("**", "a/*", "*/*"):
        assert find(f"{minio.url}/{pattern}", Settings.resolve()) == [url]


def test_a_file_replaced_while_it_is_read_is_not_joined_with_the_old_one(store):
    with Store(store.put("a.bin", LARGE), timeout=60).open(0, None, None) as reply:
        assert LARGE.startswith(next(reply.chunks))
        store.put("a.bin", LARGE[::-1])
        with pytest.raises(RetryableError):
            next(reply.chunks)


def test_a_password_in_a_stores_url_is_not_shown(store):
    url = f"{store.url}/absent".replace("://", "://me:hunter2@")
    assert "hunter2" not in refusal(url)


def test_a_process_can_fork_after_using_a_store(store):
    script = (
        "import multiprocessing, sys, dataprep\n"
        "dataprep.fetch(sys.argv[1])\n"
        "child = multiprocessing.get_context('fork').Process(target=int)\n"
        "child.start(); child.join(20); print(child.exitcode); child.kill()"
    )
    command = [sys.executable, "-c", script, store.put("a", b"a")]
    assert subprocess.check_output(command, text=True) == "0\n"


def test_a_silent_store_is_given_up():
    need_module("hdfs_native")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "did not answer" in refusal(f"hdfs://127.0.0.1:{silent.getsockname()[1]}/a")


def test_an_http_url_is_never_a_glob(web):
    assert find(f"{web.url}/get?id=[1]*", Settings.resolve()) == [f"{web.url}/get?id=[1]*"]


@pytest.mark.parametrize(("extra", "module"), [("s3", "s3fs"), ("hdfs", "hdfs_native")])
def test_a_missing_extra_is_named_with_its_command(extra, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataprepError, match=rf"pip install '\.\[{extra}\]'"):
        dataprep.fetch(f"{extra}://127.0.0.1/a.bin")
