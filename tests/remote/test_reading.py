"""Every reader takes an s3:// URL, and goes through the cache."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.remote import cached
from tests.support.buckets import objects, store
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, contents, lists, recipe

SCALED = "sources: {x: {from: x.npy, steps: standardise}}"


def put(url, values, **options):
    """Upload as another tool would."""
    dataprep.save({"x": values}, "mine/d.hdf5", **options)
    store().put("mine/", url.rpartition("/")[0] + "/", recursive=True)


def loaded(url):
    return dataprep.load(url)[:]["x"].tolist()


@pytest.mark.parametrize("shard_rows", [None, 2])
def test_commands_and_functions(url, shard_rows):
    put(url, [5, 6, 7], shard_rows=shard_rows)
    digest = dataprep.verify("mine/d.hdf5").digest
    first = run(f"verify {url}")
    assert first.stdout.startswith(f"{url}: ok") and digest in first.stdout
    assert "downloading" in first.stderr and "downloading" not in run(f"verify {url}").stderr
    assert dataprep.verify(url).digest == digest
    assert dataprep.inspect(url).splits["all"].rows == 3
    assert run(f"inspect {url} --batch-size 2 --count").stdout == "2\n"
    assert "hold the same data" in run(f"inspect mine/d.hdf5 --diff {url}").stdout
    assert json.loads(run(f"head {url} --json -n 1").stdout)["splits"] == {"all": [{"x": 5}]}
    assert pickle.loads(pickle.dumps(dataprep.load(url)))[:]["x"].tolist() == [5, 6, 7]
    assert lists(contents(dataprep.to_h5(url, "copy.hdf5")), "x") == {"all": [5, 6, 7]}
    assert digest in (dataprep.export(url, "out") / "README.md").read_text()


def test_like_and_preprocessor_take_its_parameters(url, new_machine):
    arrays(x=[0.0, 4.0])
    dataprep.to_h5(recipe(SCALED), url)
    new_machine()
    assert dataprep.preprocessor(url)({"x": [6.0]})["x"].tolist() == [2]
    arrays(x=[8.0])
    run(f"to-h5 r.yaml -o like.hdf5 --like {url}")
    assert loaded("like.hdf5") == [3]


def test_a_newer_dataset_is_noticed_and_the_cache_keeps_only_that(url):
    put(url, [1, 2, 3], shard_rows=2)
    earlier = dataprep.load(url)
    put(url, [1, 2, 4], shard_rows=2)
    assert loaded(url) == [1, 2, 4]
    assert earlier[:]["x"].tolist() == [1, 2, 3]
    assert len(list(dataprep.inspect(url).path.parent.glob("d.shards/*"))) == 2


def test_a_dataset_that_is_replaced_during_the_download_is_read_again(url, monkeypatch):
    put(url, [1, 2], shard_rows=2)
    download, pending = cached.download_to, [[3, 4]]

    def interfering(*arguments):
        download(*arguments)
        if pending:
            put(url, pending.pop(), shard_rows=2)

    monkeypatch.setattr(cached, "download_to", interfering)
    assert loaded(url) == [3, 4]


def test_a_damaged_copy_is_fetched_again_and_offline_needs_a_whole_one(url, monkeypatch):
    put(url, [1, 2, 3], shard_rows=2)
    shard = next(dataprep.inspect(url).path.parent.glob("d.shards/*"))
    shard.write_bytes(bytes(shard.stat().st_size))
    with monkeypatch.context() as offline, pytest.raises(DataprepError, match="not in the cache"):
        offline.setenv("DATAPREP_OFFLINE", "1")
        dataprep.load(url)
    assert loaded(url) == [1, 2, 3]
    store().rm_file(url)
    assert "no such file" in error_of(f"verify {url}")
    monkeypatch.setenv("DATAPREP_OFFLINE", "1")
    assert loaded(url) == [1, 2, 3]
    assert url in run("cache ls").stdout
    assert "a running build uses" in run("cache prune --all").stderr


def test_a_mirror_is_not_taken_for_the_store(url, monkeypatch):
    put(url, [1])
    dataprep.save({"x": [2]}, "mirror/d.hdf5")
    monkeypatch.setenv("DATAPREP_MIRROR", "mirror")
    assert loaded(url) == [1]


def test_a_lost_shard_and_damaged_rows_are_named(url):
    put(url, np.arange(4) + 0x0707070707, shard_rows=2)
    folder = url.rpartition("/")[0]
    shard = max(objects(url))
    data = Path("mine", shard).read_bytes()
    store().pipe_file(f"{folder}/{shard}", data.replace(b"\x07" * 4, b"\x08" * 4))
    assert "do not match their checksum" in error_of(f"verify {url}")
    store().rm_file(f"{folder}/{shard}")
    assert f"lacks the shard {Path(shard).name}" in error_of(f"verify {url}")


def test_what_is_wrong_with_a_url(bucket, url, monkeypatch):
    bucket.put("sets/text.hdf5", b"no HDF5")
    for address, message in {
        url: "no such file",
        f"{bucket.url}/sets": "a folder, not a file",
        bucket.url: "names no file",
        f"{bucket.url}/sets/text.hdf5": "is not an HDF5 file",
        "s3://absent-bucket/d.hdf5": "there is no bucket 'absent-bucket'",
        "s3://ann:secret@bucket/d.hdf5": "s3://bucket/d.hdf5: S3 takes no login",
        "gs://bucket/d.hdf5": "download it first",
    }.items():
        assert message in error_of(f"inspect {address}")
