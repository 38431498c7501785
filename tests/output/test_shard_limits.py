import subprocess
import sys

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of


@pytest.mark.parametrize("flags", ["", "--many-shards"])
def test_millions_of_shards_are_refused_before_they_are_listed(flags, monkeypatch):
    np.lib.format.open_memmap("x.npy", "w+", np.uint8, (20_000_000,))
    monkeypatch.setattr("dataprep.store.shard_writer.cut", lambda *_: pytest.fail("listed"))
    message = error_of(f"to-h5 x=x.npy -o x.hdf5 --shard-rows 1 {flags}")
    assert "more than 100,000 shards" in message
    assert "--shard-rows" in message


def test_save_refuses_millions_of_shards_before_it_writes_one(monkeypatch):
    monkeypatch.setattr("dataprep.store.shard_writer.write_shard", lambda *_: pytest.fail("wrote"))
    with pytest.raises(dataprep.DataprepError, match="more than 100,000 shards"):
        dataprep.save({"x": np.zeros(2_000_000, np.uint8)}, "x.h5", shard_rows=1, many_shards=True)


WITH_FEW_FILES = """
import pickle, resource
import numpy as np
import dataprep

rows = list(range(70))
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
np.save("x.npy", rows)
dataprep.to_h5({"name": "x", "sources": {"x": {"from": "x.npy"}}}, "x.hdf5", shard_rows=1)
dataprep.append("x.hdf5", {"x": np.array([70])}, "all")
assert dataprep.inspect("x.hdf5", stats=True).stats["all"]["x"].mean == 35
dataprep.to_h5("x.hdf5", "merged.hdf5")
assert dataprep.verify("x.hdf5").digest == dataprep.verify("merged.hdf5").digest
dataset = dataprep.load("x.hdf5")
for each in [dataset, *(pickle.loads(pickle.dumps(dataset)) for _ in range(4))]:
    assert each[rows]["x"].tolist() == rows
"""


def test_shards_may_outnumber_the_open_files_and_the_user_is_warned_about_fuel():
    """As 300 shards do on macOS, whose limit is 256."""
    result = subprocess.run([sys.executable, "-c", WITH_FEW_FILES], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "DataprepWarning: Fuel and h5py keep all 70 shards open" in result.stderr
    assert "ulimit -n" in result.stderr
