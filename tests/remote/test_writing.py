"""An output in S3 is published whole or not at all."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.output import upload
from tests.support.buckets import objects, store, stored_rows
from tests.support.commands import DATAPREP, error_of, run
from tests.support.recipes import arrays, recipe

BOTH = pytest.mark.parametrize("flags", ["", "--shard-rows 2"])
KILLED_AT_REQUEST = """
import os, sys
from s3fs import S3FileSystem
from dataprep.cli import main

call, method, left = S3FileSystem._call_s3, sys.argv[1], int(sys.argv[2])

async def dying(self, name, *arguments, **options):
    global left
    if name == method and (left := left - 1) == 0:
        os.kill(os.getpid(), 9)
    return await call(self, name, *arguments, **options)

S3FileSystem._call_s3 = dying
main(sys.argv[3:])
"""


def build(url, values=None, flags=""):
    if values is not None:
        arrays(x=values)
    return run(f"to-h5 x=x.npy -o {url} {flags}")


def kill(method, count, command):
    words = [sys.executable, "-c", KILLED_AT_REQUEST, method, str(count), *command.split()]
    assert subprocess.run(words, capture_output=True).returncode == -signal.SIGKILL


@BOTH
def test_it_has_the_bytes_of_a_local_build_and_is_not_built_twice(url, flags, new_machine):
    assert build(url, [1, 2, 3], flags).stdout == f"{url}\n"
    assert os.listdir() == ["x.npy"]
    assert "downloading" not in run(f"verify {url}").stderr
    with open(build("d.hdf5", None, flags).stdout.strip(), "rb") as local:
        assert store().cat_file(url) == local.read()
    before = objects(url)
    for _ in range(2):
        assert build(url, None, flags).stderr == f"{url} is up to date\n"
        new_machine()
    assert objects(url) == before
    build(url, [4, 5, 6], flags)
    assert stored_rows(url) == {"all": [4, 5, 6]}
    assert len(objects(url)) == len(before)


def test_save_a_recipes_own_output_and_writing_a_dataset_again(url):
    assert dataprep.save(({"x": n} for n in range(3)), url, shard_rows=2) == url
    assert stored_rows(url) == {"all": [0, 1, 2]}
    assert dataprep.to_h5(url, url) == url
    assert (list(objects(url)), stored_rows(url)) == (["d.hdf5"], {"all": [0, 1, 2]})
    arrays(x=[9])
    dataprep.to_h5(recipe(f"sources: {{x: x.npy}}\noutput: {url}"))
    assert stored_rows(url) == {"all": [9]}
    assert dataprep.verify(url).digest in run("verify r.yaml").stdout


@pytest.mark.parametrize(
    ("flags", "method", "count"),
    [
        ("", "upload_part", 3),
        ("--shard-rows 1", "put_object", 3),
        ("--shard-rows 1", "put_object", 4),
    ],
    ids=["within one file", "among the shards", "before the last object"],
)
def test_a_killed_upload_leaves_the_earlier_dataset_whole(url, flags, method, count):
    build(url, [1, 2, 3], flags)
    new = np.full((3, 2 if flags else 750_000), 7)
    arrays(x=new)
    kill(method, count, f"to-h5 x=x.npy -o {url} {flags}")
    assert stored_rows(url) == {"all": [1, 2, 3]}
    assert "an earlier run has built it" in build(url, None, flags).stderr
    assert len(objects(url)) == (4 if flags else 1)
    assert stored_rows(url) == {"all": new.tolist()}


@pytest.fixture
def before_last_object(monkeypatch):
    """Give it a function, to run once as the next dataset is about to be committed."""
    pending, commit = [], upload._Upload._commit

    def interrupted(*arguments):
        if pending:
            pending.pop()()
        commit(*arguments)

    monkeypatch.setattr(upload._Upload, "_commit", interrupted)
    return pending.append


def cut_off():
    raise DataprepError("cut off")


@BOTH
def test_what_was_never_published_is_never_read(url, flags, before_last_object, monkeypatch):
    build(url, [1, 2, 3], flags)
    before_last_object(cut_off)
    arrays(x=[4, 5, 6])
    error_of(f"to-h5 x=x.npy -o {url} {flags}")
    with monkeypatch.context() as offline:
        offline.setenv("DATAPREP_OFFLINE", "1")
        assert "not in the cache" in error_of(f"head {url}")
    assert dataprep.load(url)[:]["x"].tolist() == [1, 2, 3]


def test_a_forced_build_with_other_values_does_not_overwrite_shards_in_use(
    url, new_machine, before_last_object
):
    arrays(x=[1, 2])
    with open("own.py", "w") as file:
        file.write("import os\ndef f(x): return x + int(os.environ['SHIFT'])")
    recipe("sources: {x: {from: x.npy, steps: [{python: 'own.py:f'}]}}")
    command = f"to-h5 r.yaml -o {url} --shard-rows 1 --allow-code --force"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHIFT", "0")
        run(command)
        new_machine()
        patch.setenv("SHIFT", "10")
        before_last_object(cut_off)
        error_of(command)
    assert stored_rows(url) == {"all": [1, 2]}


def test_a_new_description_uploads_no_shard_and_a_lost_shard_is_restored(url, new_machine):
    build(url, [1, 2, 3], "--shard-rows 2")
    _, *shards = sorted(objects(url).items())
    new_machine()
    assert "reusing every row" in build(url, None, "--shard-rows 2 --set license=MIT").stderr
    assert sorted(objects(url).items())[1:] == shards
    store().rm_file(url.replace("d.hdf5", shards[0][0]))
    assert "is missing" in build(url, None, "--shard-rows 2 --set license=MIT").stderr
    assert stored_rows(url) == {"all": [1, 2, 3]}


def test_only_our_unused_shards_are_removed(bucket, url):
    build(url, [1, 2, 3], "--shard-rows 2")
    store().cp_file(url, kept := url.replace("d.hdf5", "kept.hdf5"))
    bucket.put("sets/d.shards/notes.txt", b"mine")
    build(url, [4], "--shard-rows 2")
    assert dataprep.load(kept)[:]["x"].tolist() == [1, 2, 3]
    store().rm_file(kept)
    build(url, [5])
    assert sorted(objects(url)) == ["d.hdf5", "d.shards/notes.txt"]


def test_append_uploads_only_new_shards_and_its_rows_are_protected(url, new_machine):
    build(url, [1, 2], "--shard-rows 2")
    shard = max(objects(url).items())
    new_machine()
    assert dataprep.append(url, {"x": [3]}, "all") == url
    assert stored_rows(url) == {"all": [1, 2, 3]} and shard in objects(url).items()
    new_machine()
    assert "up to date" in build(url, None, "--shard-rows 2").stderr
    arrays(x=[7])
    assert f"{url} holds 1 appended rows" in error_of(f"to-h5 x=x.npy -o {url}")
    with pytest.raises(DataprepError, match="appended rows"):
        dataprep.save({"x": [1]}, url)


def test_an_append_that_was_cut_off_adds_its_rows_once(url, before_last_object):
    build(url, [1, 2], "--shard-rows 2")
    before_last_object(cut_off)
    error_of(f"append {url} x=x.npy --split all")
    run(f"append {url} x=x.npy --split all")
    assert stored_rows(url) == {"all": [1, 2, 1, 2]}


@pytest.mark.parametrize("noticed_by", ["the last look", "the store"])
def test_of_two_appends_at_once_one_fails_and_no_row_is_lost(
    url, noticed_by, before_last_object, monkeypatch
):
    build(url, [1, 2], "--shard-rows 2")
    send = upload.upload

    def rival():
        monkeypatch.setattr(upload, "upload", send)
        dataprep.append(url, {"x": [3]}, "all", cache="other-machine")

    def send_late(file, address, *more):
        if address == url:
            rival()
        send(file, address, *more)

    if noticed_by == "the store":
        monkeypatch.setattr(upload, "upload", send_late)
    else:
        before_last_object(rival)
    with pytest.raises(DataprepError, match="another run wrote"):
        dataprep.append(url, {"x": [4]}, "all")
    assert stored_rows(url) == {"all": [1, 2, 3]}
    dataprep.append(url, {"x": [4]}, "all")
    assert stored_rows(url) == {"all": [1, 2, 3, 4]}


@pytest.mark.parametrize("meanwhile", [[], [4]])
def test_an_append_whose_reply_was_lost_succeeds(url, meanwhile, monkeypatch):
    build(url, [1, 2], "--shard-rows 2")
    send = upload.upload

    def send_twice(file, address, *more):
        send(file, address, *more)
        if address == url:  # As the client does when it hears nothing. The store then refuses.
            monkeypatch.setattr(upload, "upload", send)
            if meanwhile:
                dataprep.append(url, {"x": meanwhile}, "all", cache="other-machine")
            send(file, address, *more)

    monkeypatch.setattr(upload, "upload", send_twice)
    dataprep.append(url, {"x": [3]}, "all")
    assert stored_rows(url) == {"all": [1, 2, 3, *meanwhile]}


def test_what_cannot_be_written_is_refused(bucket, url):
    arrays(x=[1])
    bucket.put("sets/d.hdf5", b"somebody's")
    for output, message in {
        url: "was not written by dataprep",
        f"{url} --offline": "--offline forbids",
        f"{bucket.url}/sets": "a folder, not a file",
        f"{bucket.url}/sets/": "names no file",
        f"{bucket.url}/d.parquet": "ends in .parquet",
        "s3://absent-bucket/d.hdf5": "there is no bucket",
    }.items():
        assert message in error_of(f"to-h5 x=x.npy -o {output}")
    assert store().cat_file(url) == b"somebody's"
    build(url, None, "--force")
    assert stored_rows(url) == {"all": [1]}


def test_a_refused_key_is_named_but_not_shown(url):
    arrays(x=[1])
    environment = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}
    command = [*DATAPREP, "to-h5", "x=x.npy", "-o", url]
    message = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert f"{url}: the store refused" in message and "wrong-secret" not in message
