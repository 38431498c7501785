"""A reader fetches what it needs of a dataset in S3, and keeps no more than it is allowed to."""

import json
import multiprocessing
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from tests.support.buckets import downloads, objects, store
from tests.support.commands import error_of, run
from tests.support.foreign import write_foreign

ROWS, WIDTH, MB = 4000, 3072, 1 << 20
PIXELS = np.random.default_rng(0).integers(0, 256, (ROWS, WIDTH), np.uint8)
LAYOUTS = {
    "one file": {},
    "shards": {"shard_rows": 1000},
    "ragged": {"spec": {"x": {"shape": [None, 2]}}},
    "gzip": {"compression": "gzip"},
}


def example(n, layout):
    return PIXELS[n, : WIDTH - n % 100 * 2].reshape(-1, 2) if layout == "ragged" else PIXELS[n]


def upload(url):
    store().put("mine/", url.rpartition("/")[0] + "/", recursive=True)


def put(url, layout="one file"):
    examples = ({"x": example(n, layout), "n": n} for n in range(ROWS))
    dataprep.save(examples, "mine/d.hdf5", **LAYOUTS[layout])
    upload(url)


def numbers_in(batch, layout="one file"):
    """Its row numbers, once its rows have been compared with what was saved."""
    for x, n in zip(batch["x"], batch["n"], strict=True):
        assert np.array_equal(x, example(n, layout))
    return batch["n"].tolist()


def epoch(dataset, layout="one file", **options):
    batches = dataset.batches(50, **{"shuffle": True, **options})
    return [n for batch in batches for n in numbers_in(batch, layout)]


def cached_bytes():
    files = Path(os.environ["DATAPREP_CACHE"]).glob("datasets/*/.parts/*")
    return sum(path.stat().st_blocks * 512 for path in files)


@pytest.mark.parametrize("layout", ["one file", "shards", "ragged"])
def test_inspect_head_and_the_first_batch_fetch_little(url, layout, new_machine):
    put(url, layout)
    with downloads() as sizes:
        report = json.loads(run(f"inspect {url} --json").stdout)
    assert report == json.loads(run("inspect mine/d.hdf5 --json").stdout) | {"path": url}
    assert 0 < sum(sizes) < MB / 4
    new_machine()
    with downloads() as sizes:
        assert run(f"head {url} --json").stdout == run("head mine/d.hdf5 --json").stdout
    assert 0 < sum(sizes) < MB / 2
    new_machine()
    with downloads() as sizes:
        batch = next(iter(dataprep.load(url).batches(32, shuffle=True)))
    assert len(numbers_in(batch, layout)) == 32 and 32 * 2800 < sum(sizes) < MB
    assert url in run("cache ls").stdout


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_epoch_is_that_of_a_local_file_and_is_fetched_once(url, layout, monkeypatch):
    put(url, layout)
    local = epoch(dataprep.load("mine/d.hdf5"), layout)
    with downloads() as sizes:
        assert epoch(dataset := dataprep.load(url), layout) == local
    assert sum(sizes) < 1.2 * PIXELS.nbytes and len(sizes) < 200
    with downloads() as sizes:
        assert epoch(dataset, layout) == local
        assert epoch(pickle.loads(pickle.dumps(dataset)), layout, workers=2) == local
        monkeypatch.setenv("DATAPREP_OFFLINE", "1")
        assert epoch(dataprep.load(url), layout, shuffle=False) == sorted(local)
    assert not sizes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_epoch_keeps_within_the_size_of_the_cache(url, layout):
    put(url, layout)
    dataset, seen = dataprep.load(url, cache_bytes=3 * MB), []
    with downloads() as sizes:
        for batch in dataset.batches(50, shuffle=True, buffer_bytes=2 * MB):
            seen += numbers_in(batch, layout)
            assert cached_bytes() <= 3 * MB
    assert sorted(seen) == list(range(ROWS)) != seen
    # Compressed rows are checked by their blocks, which are fetched for that alone.
    assert sum(sizes) < (2.2 if layout == "gzip" else 1.5) * PIXELS.nbytes and len(sizes) < 400


def test_the_order_depends_on_the_arguments_and_not_on_the_cache(url):
    put(url)

    def first(path, shuffle, **options):
        batches = dataprep.load(path, **options).batches(50, shuffle=shuffle, buffer_bytes=MB)
        return numbers_in(next(iter(batches)))

    mixed, exact = first(url, True, cache_bytes=MB), first("mine/d.hdf5", True)
    assert mixed != exact == first(url, "exact", cache_bytes=MB)
    assert first(url, True, cache_bytes=100 * MB) == exact
    dataprep.verify(url)
    assert not cached_bytes()
    with downloads() as sizes:
        assert first(url, True, cache_bytes=MB) == mixed and not sizes


def read_share(dataset, rank):
    rows = epoch(dataset, rank=rank, world_size=2, buffer_bytes=MB, workers=2)
    Path(f"{rank}.json").write_text(json.dumps(rows))


@pytest.mark.parametrize("cache_bytes", [None, MB])
def test_forked_processes_share_the_cache(url, cache_bytes):
    put(url, "shards")
    dataset, fork = dataprep.load(url, cache_bytes=cache_bytes), multiprocessing.get_context("fork")
    worker = fork.Process(target=read_share, args=(dataset, 1), daemon=True)
    worker.start()
    read_share(dataset, 0)
    worker.join(120)
    shares = [json.loads(Path(f"{rank}.json").read_text()) for rank in range(2)]
    assert sorted(shares[0] + shares[1]) == list(range(ROWS))


def test_a_dataset_that_is_replaced_or_removed_while_open_is_an_error(url):
    put(url)
    dataset = dataprep.load(url)
    assert numbers_in(dataset[[5, 6]]) == [5, 6]
    dataprep.save({"x": ~PIXELS, "n": np.arange(ROWS)}, "mine/d.hdf5")
    upload(url)
    assert np.array_equal(dataprep.load(url)[5]["x"], ~PIXELS[5])
    assert numbers_in(dataset[[5, 6]]) == [5, 6]
    for _ in ("replaced", "removed"):
        with pytest.raises(DataprepError, match="replaced or removed after it was opened"):
            dataset[2000]
        store().rm_file(url)


def test_damage_and_a_lost_shard_are_named(url):
    put(url, "shards")
    (shard,) = (p for p in Path("mine/d.shards").iterdir() if PIXELS[1500].data in p.read_bytes())
    shard.write_bytes(shard.read_bytes().replace(PIXELS[1500].data, bytes(WIDTH)))
    upload(url)
    with pytest.raises(DataprepError, match=f"{shard.name} is damaged: source 'x', rows 1000:2000"):
        dataprep.load(url)[[3, 1500]]
    store().rm_file(f"{url.rpartition('/')[0]}/{max(objects(url))}")
    assert "lacks the shard" in error_of(f"head {url}")


def test_offline_serves_what_is_there_and_says_how_to_get_the_rest(url, monkeypatch):
    put(url, "shards")
    dataprep.load(url)[5]
    monkeypatch.setenv("DATAPREP_OFFLINE", "1")
    assert numbers_in(dataprep.load(url)[[5]]) == [5]
    for row in (500, 2500):
        with pytest.raises(DataprepError, match="`dataprep verify` downloads all"):
            dataprep.load(url)[row]
    monkeypatch.delenv("DATAPREP_OFFLINE")
    run(f"verify {url}")
    monkeypatch.setenv("DATAPREP_OFFLINE", "1")
    assert numbers_in(dataprep.load(url)[[500, 2500]]) == [500, 2500]


def test_text_of_every_kind_and_another_writers_file(url):
    words = [f"{n:05}" * (1 + n % 500) for n in range(1000)]
    examples = ({"word": word, "list": [word[:9]] * (n % 3 + 1)} for n, word in enumerate(words))
    dataprep.save(examples, "mine/d.hdf5", spec={"list": {"shape": [None]}})
    write_foreign("mine/fuel.hdf5", {"x": PIXELS, "n": np.arange(ROWS)})
    upload(url)
    rows = [900, 0, 499, 3]
    batch = dataprep.load(url)[rows]
    assert batch["word"].tolist() == [words[n] for n in rows]
    assert [each.tolist() for each in batch["list"]] == [[words[n][:9]] * (n % 3 + 1) for n in rows]
    with downloads() as sizes:
        foreign = dataprep.load(url.replace("d.hdf5", "fuel.hdf5"))
        assert numbers_in(foreign[rows]) == rows and numbers_in(foreign[70:72]) == [70, 71]
    assert sum(sizes) < 2 * MB
