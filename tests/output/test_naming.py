import os
from pathlib import Path

import pytest

import dataprep
from dataprep import DataprepError
from dataprep.compat import to_fuel_h5
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, contents, recipe


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("gs://bucket/x.hdf5", "gs://bucket/x.hdf5"),
        ("sftp://ann:secret@127.0.0.1/x.hdf5", "sftp://127.0.0.1/x.hdf5"),
        ("file:///data/x.hdf5", "file:///data/x.hdf5"),
        ("new/x.parquet", "ends in .parquet"),
        ("x.NPZ", "ends in .NPZ"),
        ("x.hdf5.gz", "ends in .gz"),
        ("x.shards", "ends in .shards"),
    ],
)
def test_every_writer_refuses_another_url_or_another_formats_name(output, named):
    arrays(x=[1])
    run("to-h5 x=x.npy -o a.hdf5")
    path = recipe(f"sources: {{x: {{from: x.npy}}}}\noutput: {{path: '{output}'}}")
    before = sorted(os.listdir())
    for arguments in (f"x=x.npy -o {output} --force", f"a.hdf5 -o {output}", Path(path).absolute()):
        assert named in error_of(f"to-h5 {arguments}")
    with pytest.raises(DataprepError, match=named):
        dataprep.save({"x": [1]}, output)
    assert sorted(os.listdir()) == before


def test_a_page_and_alps_file_cannot_go_to_another_url():
    dataprep.save({"x": [1]}, "a.hdf5")
    assert "gs://bucket/a.html" in error_of("inspect a.hdf5 --html gs://bucket/a.html")
    with pytest.raises(DataprepError, match="gs://bucket/a"):
        to_fuel_h5([[1]], [[1]], [0], ["train"], "a", "gs://bucket")


@pytest.mark.parametrize("output", ["x", "x.v2", "x.csv.h5", "12:30/x.h5", "notes:/x.h5", "a:b.h5"])
def test_other_names_are_written(output):
    os.mkdir("notes:")
    assert contents(dataprep.save({"x": [1]}, output))["all"]["x"].tolist() == [1]
