"""Text goes from the file's heaps into Parquet without being decoded."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import dataprep
from dataprep.store import columns
from dataprep.store.utf8 import StoredWithUtf8


def texts(count=9000):
    """Empty, short and long ones, so that HDF5 goes back to fill earlier heaps."""
    lengths = np.random.default_rng(0).choice(
        [0, 3, 8, 200, 70_000], count, p=[*[0.249] * 4, 0.004]
    )
    return [f"{row}é" * (length > 0) + "x" * length for row, length in enumerate(lengths.tolist())]


def save(values, **options):
    array = np.array(values, np.dtypes.StringDType())
    return dataprep.save({"text": array}, "d.hdf5", {"a": (0, 5001), "b": (5001, None)}, **options)


def exported(split):
    files = sorted(Path("out/data").glob(f"{split}-*"))
    return [text for file in files for text in pq.read_table(file)["text"].to_pylist()]


@pytest.mark.parametrize("shard_rows", [None, 2000])
def test_it_arrives_whole_with_the_digest_that_verify_gives(shard_rows, monkeypatch):
    digest = dataprep.verify(save(values := texts(), shard_rows=shard_rows)).digest
    taken, take = [], columns.InHeaps.take
    monkeypatch.setattr(
        columns.InHeaps, "take", lambda s, rows: taken.append(rows) or take(s, rows)
    )
    dataprep.export("d.hdf5", "out", file_size=500_000)
    assert (exported("a"), exported("b")) == (values[:5001], values[5001:])
    assert digest in Path("out/README.md").read_text()
    assert {len(rows) for rows in taken} == {1}


def test_rows_in_any_order_are_found():
    rows = np.random.default_rng(1).integers(9000, size=500)
    column = StoredWithUtf8(save(values := texts(), shard_rows=4000)).unchecked_column("text")
    for chosen in (rows, rows[rows < 4000], rows[rows > 5001]):
        assert column.take(chosen).to_arrow().to_pylist() == [values[row] for row in chosen]


def test_folds_get_their_rows_and_the_digest_that_verify_gives():
    Path("t.txt").write_text("".join(f"row {row}é\n" for row in range(50)))
    Path("t.yaml").write_text("sources: {text: {from: t.txt}}\nsplits: {folds: 3}")
    digest = dataprep.verify(path := dataprep.to_h5("t.yaml", "d.hdf5")).digest
    dataprep.export(path, "out")
    assert digest in Path("out/README.md").read_text()
    for split in dataprep.inspect(path).splits:
        assert exported(split) == dataprep.load(path, split)[:]["text"].tolist()


def test_a_column_of_one_text_stays_a_list():
    dataprep.save({"text": np.array([["é"], [""], ["b"]])}, "d.hdf5", {"a": (0, None)})
    dataprep.export("d.hdf5", "out")
    assert exported("a") == [["é"], [""], ["b"]]


@pytest.mark.parametrize("shift", [0, -8], ids=["value", "size"])
def test_damage_stops_it(shift):
    data = bytearray(save([*texts(), "the last one"]).read_bytes())
    data[data.index(b"the last one") + shift] ^= 1
    Path("d.hdf5").write_bytes(data)
    with pytest.raises(dataprep.DataprepError, match="damaged"):
        dataprep.export("d.hdf5", "out")
    assert not Path("out").exists()
