import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather

import dataprep
from dataprep.errors import DataprepError
from tests.formats import tables
from tests.support.media import saved, write
from tests.support.table_files import arrow_stream

TABLE = pa.table(
    {
        "n": [1, 2, 3],
        "kind": pa.array(["b", "a", "b"]).dictionary_encode(),
        "ids": [[1], [], [2, 3]],
        "place": [{"city": "Oslo"}, {"city": "Lima"}, {"city": "Pune"}],
    }
)


def read(data, *arguments, **options):
    return tables.read(data, *arguments, format="arrow", **options)


@pytest.mark.parametrize("kind", ["stream", "uncompressed", "lz4", "zstd"])
def test_streams_and_files_give_the_same_rows(kind):
    if kind == "stream":
        data = arrow_stream(TABLE, 2)
    else:
        data = saved(lambda file: feather.write_feather(TABLE, file, kind, chunksize=2))
    for name in ("n", "kind", "ids"):
        assert read(data, name) == TABLE[name].to_pylist()
    assert read(data, "place.city") == ["Oslo", "Lima", "Pune"]


def test_the_index_of_a_data_frame_is_not_a_column():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, index=[7, 3, 9])
    data = saved(lambda file: feather.write_feather(frame, file))
    assert read(data) == frame.to_numpy().tolist()


def test_a_stream_that_is_cut_between_batches_is_refused():
    table = pa.table({"x": [0.1, 0.2, 0.3, 0.4]})
    first_batch = len(arrow_stream(table[:2])) - 8
    with pytest.raises(DataprepError, match="truncated"):
        read(arrow_stream(table, 2)[:first_batch])


def test_the_caches_of_datasets_are_not_taken_for_rows():
    for name in ("data-00000-of-00001.arrow", "cache-1f.arrow"):
        write(name, arrow_stream(TABLE))
    with pytest.raises(DataprepError, match=r"cache-1f\.arrow is a cache"):
        dataprep.to_h5({"from": "*.arrow", "sources": {"n": {"select": "n"}}}, "out.h5")


def test_a_folder_that_datasets_saved_is_read_in_order():
    import datasets

    labels = [0, 1, -1, 1, 0]
    features = datasets.Features({"label": datasets.ClassLabel(names=["no", "yes"])})
    datasets.Dataset.from_dict({"label": labels}, features).save_to_disk("saved", num_shards=2)
    dataprep.to_h5({"from": "saved", "sources": {"y": {"select": "label"}}}, "out.h5")
    assert dataprep.load("out.h5")[:]["y"].tolist() == labels
