import os
import subprocess
import sys

import numpy as np
import pytest

import dataprep
from tests.support.commands import ROOT
from tests.support.requirements import need_module


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_the_example_learns_the_digits(framework, tmp_path):
    need_module(framework)
    command = [sys.executable, ROOT / f"examples/digits_{framework}.py", dataprep.to_h5("digits")]
    settings = {"KERAS_BACKEND": "torch", "KERAS_HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, env=os.environ | settings, text=True)
    assert float(output.split()[-1]) > 0.9


@pytest.mark.parametrize("whole_batches", [False, True])
def test_a_dataloader_with_workers_gives_every_row(whole_batches):
    need_module("torch")
    from torch.utils.data import BatchSampler, DataLoader, RandomSampler

    numbers = np.arange(103)
    dataprep.save({"n": numbers, "word": numbers.astype(str)}, "f.h5")
    dataset = dataprep.load("f.h5")
    sampler = BatchSampler(RandomSampler(dataset), 10, drop_last=False)
    options = (
        {"sampler": sampler, "batch_size": None} if whole_batches else {"batch_sampler": sampler}
    )
    batches = list(DataLoader(dataset, num_workers=2, **options))
    assert [len(batch["n"]) for batch in batches] == [10] * 10 + [3]
    pairs = [pair for b in batches for pair in zip(b["n"].tolist(), b["word"], strict=True)]
    assert sorted(pairs) == [(n, str(n)) for n in range(103)]


@pytest.mark.parametrize("storage", [{}, {"shard_rows": 100}, {"compression": "gzip"}], ids=str)
def test_batches_are_aligned_so_that_jax_need_not_copy_them(storage):
    x = np.random.default_rng(0).integers(0, 256, (300, 21, 19, 3), np.uint8)
    data = {"x": x, "n": np.arange(300), "ids": [np.ones(1 + n % 9) for n in range(300)]}
    dataset = dataprep.load(dataprep.save(data, "f.h5", **storage))
    with_steps = {"steps": {"x": [{"transpose": [1, 0, 2]}] * 2}}
    for options in ({"shuffle": True}, {"shuffle": True}, {}, with_steps):
        for size in (7, 16, 300):
            for batch in dataset.batches(size, pad=0, **options):
                np.testing.assert_array_equal(batch["x"], x[batch["n"]])
                for values in batch.values():
                    assert not values.ctypes.data % 64
                    assert values.flags.c_contiguous and values.flags.writeable
