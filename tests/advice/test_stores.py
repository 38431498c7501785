"""Advice on datasets in S3, against a MinIO of the tests' own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import fsspec
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from tests.support.advice import write
from tests.support.commands import DATAPREP, error_of, run
from tests.support.media import noise
from tests.support.recipes import arrays

VALUES = noise(2000, 999)


@pytest.fixture
def url(minio):
    arrays(x=VALUES)
    run(f"to-h5 x=x.npy -o {minio.url}/d.hdf5 --shard-rows 1000")
    shutil.rmtree(os.environ["DATAPREP_CACHE"])
    return f"{minio.url}/d.hdf5"


def assert_whole(url, values=VALUES, **options):
    np.testing.assert_array_equal(dataprep.load(url, **options)[:]["x"], values)


def test_keys_come_from_the_settings(url):
    assert "Use the AWS_* settings" in error_of(f"inspect {url.replace('//', '//ann:word@')}")
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    said = subprocess.run([*DATAPREP, "inspect", url], env=wrong, capture_output=True, text=True)
    assert "Check the AWS_* settings" in said.stderr
    assert_whole(url)


def test_a_lost_shard_is_built_again(url):
    store = fsspec.filesystem("s3", skip_instance_cache=True)
    store.rm_file(store.glob(url.replace(".hdf5", ".shards/*.hdf5"))[0])
    assert "Restore it, or build the dataset again" in error_of(f"verify {url}")
    run(f"to-h5 x=x.npy -o {url} --shard-rows 1000")
    assert_whole(url)


def test_a_dataset_that_was_replaced_is_loaded_again(url):
    dataset = dataprep.load(url)
    dataprep.save({"x": ~VALUES}, url)
    with pytest.raises(DataprepError, match="Load it again"):
        dataset[1500]
    assert_whole(url, ~VALUES)


def test_a_cache_that_cannot_be_written_is_replaced(url, monkeypatch):
    write("file", "No folder can be made in it.")
    monkeypatch.setenv("DATAPREP_CACHE", "file/cache")
    with pytest.raises(DataprepError, match="choose another cache with DATAPREP_CACHE"):
        dataprep.load(url)
    monkeypatch.setenv("DATAPREP_CACHE", "cache")
    assert_whole(url)


def test_a_small_cache_is_named_to_load(url, monkeypatch, caplog):
    caplog.set_level("INFO", "dataprep")
    usage = shutil.disk_usage(".")._replace(free=2_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    dataprep.load(url)
    assert "give `load` that size as `cache_bytes`" in caplog.text
    caplog.clear()
    assert_whole(url, cache_bytes=1_000_000)
    assert "cache_bytes" not in caplog.text


def test_a_public_bucket_is_read_without_keys(minio):
    url, bucket = minio.put("t.csv", b"a\n1\n"), minio.url.removeprefix("s3://")
    reading = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    reading["Resource"] = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
    policy = json.dumps({"Version": "2012-10-17", "Statement": [reading]})
    store = fsspec.filesystem("s3", skip_instance_cache=True)
    store.call_s3("put_bucket_policy", Bucket=bucket, Policy=policy)
    keyless = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    keyless |= {"AWS_SHARED_CREDENTIALS_FILE": "absent", "AWS_CONFIG_FILE": "absent"}

    def fetch(**settings):
        command = [*DATAPREP, "fetch", url]
        return subprocess.run(command, env=keyless | settings, capture_output=True, text=True)

    assert "set FSSPEC_S3_ANON=true" in fetch().stderr
    assert Path(fetch(FSSPEC_S3_ANON="true").stdout.strip()).read_bytes() == b"a\n1\n"
