"""Hashes, the cache, local files and manual ones."""

import errno
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError, DataprepWarning
from dataprep.download import Remote, Settings, fetch_all
from dataprep.download.hashes import normalise
from dataprep.files import locked
from tests.support.commands import DATAPREP, error_of, run
from tests.support.downloads import (
    DATA,
    cache_folder,
    cache_is_empty,
    contents,
    fetched,
    no_hash_is_fine,
    refusal,
    sha256,
    tar_of,
)
from tests.support.servers.scripted import Act

HASH = sha256(DATA)


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512"])
def test_hashes_may_be_bare_and_in_either_case(web, algorithm):
    digits = hashlib.new(algorithm, DATA).hexdigest()
    for text in (digits.upper(), f"{algorithm.upper()}:{digits}"):
        assert normalise(text) == f"{algorithm}:{digits}"
        assert fetched(web.put("a", DATA), text) == DATA


@pytest.mark.parametrize("text", ["", "abc", "g" * 64, "md5:" + "a" * 64, "crc32:12345678"])
def test_a_malformed_hash_is_refused_before_any_request(web, text):
    assert "hash" in refusal(web.put("a", DATA), text)
    assert web.requests == []


def test_a_wrong_hash_shows_both_and_caches_nothing(web):
    message = error_of(f"fetch {web.put('a', b'other')} --hash {HASH}")
    assert re.search(f"expected {HASH}\n.*found +{sha256(b'other')}", message)
    assert cache_is_empty()


def test_a_file_without_a_hash_gets_a_warning_that_gives_it(web):
    url = web.put("a", DATA)
    for _ in range(2):
        with pytest.warns(DataprepWarning, match=HASH):
            path = dataprep.fetch(url)
    assert dataprep.fetch(url, HASH) == path
    assert web.requests == ["/a"]


@no_hash_is_fine
def test_files_of_one_name_do_not_collide(scripted):
    url = scripted.put("a", b"", usually=lambda request: Act(body=request.path.encode()))
    for query in ("id=1", "id=2", "token=1", "token=2") * 2:
        assert fetched(f"{url}?{query}") == f"/a?{query}".encode()
    assert len(scripted.requests) == 4


@no_hash_is_fine
def test_refresh_downloads_a_file_without_a_hash_again(web):
    assert fetched(web.put("a", b"old")) == b"old"
    url = web.put("a", b"new")
    assert [fetched(url), fetched(url, refresh=True), fetched(url)] == [b"old", b"new", b"new"]


@no_hash_is_fine
@pytest.mark.parametrize("hash", [HASH, None])
def test_a_changed_byte_in_the_cache_is_noticed(web, hash):
    url = web.put("a", DATA)
    dataprep.fetch(url, hash).write_bytes(b"x" + DATA[1:])
    with pytest.warns(DataprepWarning, match="damaged"):
        assert "--offline" in refusal(url, hash, offline=True)
        assert fetched(url, hash) == DATA


def test_an_unchanged_file_is_not_hashed_again(web, monkeypatch):
    url = web.put("a", DATA)
    path = dataprep.fetch(url, HASH)
    monkeypatch.delattr("dataprep.download.cache.hash_file")
    assert dataprep.fetch(url, HASH) == path


def test_a_cached_url_needs_no_heavy_import(web):
    url = web.put("a", DATA)
    path = dataprep.fetch(url, HASH)
    command = [sys.executable, "-X", "importtime", "-m", "dataprep", "fetch", url, "--hash", HASH]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == f"{path}\n"
    assert not re.findall(r"\| +(requests|pydantic|numpy|filelock|tqdm|fsspec)\n", result.stderr)


def test_several_processes_download_a_file_once(scripted):
    url = scripted.put("a", DATA, usually=lambda request: time.sleep(1) or Act())
    command = [*DATAPREP, "fetch", url, "--hash", HASH]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    (path,) = {process.communicate()[0].strip() for process in processes}
    assert Path(path).read_bytes() == DATA
    assert len(scripted.requests) == 1


def test_offline_touches_no_network_but_takes_from_a_folder(web, monkeypatch):
    url = web.put("a b", DATA)
    monkeypatch.setenv("DATAPREP_OFFLINE", "1")
    assert "--offline" in refusal(url, HASH, mirror=web.url)
    monkeypatch.setenv("DATAPREP_MIRROR", str(web.folder))
    assert fetched(url, HASH) == DATA
    (web.folder / "a b").unlink()
    assert fetched(url, HASH) == DATA
    assert web.requests == []


def test_a_mirror_is_tried_first_and_keeps_its_query(web, scripted):
    scripted.put("m/a", DATA)
    assert fetched(web.put("a", DATA), HASH, mirror=f"{scripted.url}/m/?sig=1") == DATA
    assert ([request.path for request in scripted.requests], web.requests) == (["/m/a?sig=1"], [])


def test_a_read_only_copy_of_a_cache_works(web, tmp_path, monkeypatch):
    archive = tar_of({"a": DATA})
    url = web.put("a.tar", archive)
    dataprep.fetch(url, sha256(archive), extract=True)
    copy = shutil.copytree(cache_folder(), tmp_path / "copy", copy_function=shutil.copyfile)

    def refuse(*_, **__):  # Permissions would not stop a test that runs as root.
        raise OSError(errno.EROFS, "Read-only file system")

    for name in ("os.utime", "pathlib.Path.mkdir", "pathlib.Path.write_text"):
        monkeypatch.setattr(name, refuse)
    assert contents(dataprep.fetch(url, sha256(archive), extract=True, cache=copy)) == {"a": DATA}
    assert "cannot write to the cache" in refusal(f"{web.url}/b", cache=copy)
    assert web.requests == ["/a.tar"]


def test_everything_in_the_cache_respects_the_umask(web):
    archive, earlier = tar_of({"a/b": DATA}), os.umask(0o002)
    try:
        dataprep.fetch(web.put("a.tar", archive), sha256(archive), extract=True)
    finally:
        os.umask(earlier)
    assert {path.stat().st_mode & 0o777 for path in cache_folder().rglob("*")} == {0o664, 0o775}


def test_free_space_is_checked_first(scripted):
    url = scripted.put("a", DATA, Act(headers={"Content-Length": 10**18}))
    with pytest.raises(DataprepError, match="not enough space"):
        fetch_all([Remote("a", (url,), size=10**18)], Settings.resolve())
    assert scripted.requests == []
    assert "not enough space" in refusal(url)


def test_a_declared_size_is_checked(web):
    with pytest.raises(DataprepError, match="expected 999 bytes, found 1,000"):
        fetch_all([Remote("a", (web.put("a", DATA),), size=999)], Settings.resolve())


@no_hash_is_fine
def test_a_local_file_is_verified_where_it_lies(tmp_path):
    path = tmp_path / "a b"
    path.write_bytes(DATA)
    assert dataprep.fetch("a b", HASH) == dataprep.fetch(path.as_uri()) == path
    assert dataprep.fetch(path.as_uri(), HASH).is_relative_to(cache_folder())
    shutil.rmtree(cache_folder())
    path.write_bytes(DATA[::-1])
    assert "wrong hash" in refusal(path, HASH)
    assert "No such file" in refusal("absent")


def test_manual_files_say_where_they_go_and_are_verified_there():
    remotes = [Remote(name, (), HASH, manual="Log in at the archive.") for name in "ab"]
    with pytest.raises(DataprepError, match="Log in at the archive") as caught:
        fetch_all(remotes, Settings.resolve())
    first, second = map(Path, re.findall(r" at (/\S+)", str(caught.value)))
    first.write_bytes(DATA)
    second.write_bytes(b"wrong")
    with pytest.raises(DataprepError, match="wrong hash"):
        fetch_all(remotes, Settings.resolve())
    assert second.read_bytes() == b"wrong"
    second.write_bytes(DATA)
    run("cache prune --all")
    assert [file.path for file in fetch_all(remotes, Settings.resolve())] == [first, second]


@pytest.fixture
def stocked(scripted):
    """A cache with an archive, its contents and half a download."""
    archive = tar_of({"a": DATA})
    url = scripted.put("a.tar", archive)
    refusal(scripted.put("b", DATA, Act(cut=500), Act(status=404)))
    return [dataprep.fetch(url, sha256(archive), extract) for extract in (False, True)]


def kinds():
    return [line.split()[3] for line in run("cache ls").stdout.splitlines()]


def test_ls_and_path_show_the_cache(stocked, scripted):
    assert run("cache path").stdout == f"{cache_folder()}\n"
    assert kinds() == ["file", "unpacked", "partial"]
    assert re.search(f"10.2 kB .* {stocked[0]}  {scripted.url}/a.tar", run("cache ls").stdout)
    assert run("cache ls --cache absent").stdout == ""


def test_prune_removes_what_is_unfinished_then_old_then_all(stocked):
    run("cache prune --all --dry-run")
    with locked(next(cache_folder().glob("partial/*/"))):
        run("cache prune")
    assert kinds() == ["file", "unpacked", "partial"]
    run("cache prune")
    assert kinds() == ["file", "unpacked"]
    os.utime(stocked[1].with_suffix(".json"), (0, time.time() - 31 * 86400))
    assert run("cache prune --older-than 30").stdout == f"{stocked[1]}\n"
    run("cache prune --all")
    assert cache_is_empty()


def test_pruning_all_leaves_neither_locks_nor_what_builds_noted(stocked):
    dataprep.to_h5("digits")
    assert contents(cache_folder() / "stamps")
    run("cache prune --all")
    assert contents(cache_folder()) == {}


def test_prune_leaves_alone_what_is_not_ours(tmp_path):
    for name in ("files/thesis/a", "partial/notes/b", "urls/c.json"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text("mine")
    run("cache prune --all --cache .")
    assert len(contents(tmp_path)) == 3
