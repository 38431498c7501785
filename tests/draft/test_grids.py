"""Drafts for NetCDF and Zarr, and for npz and HDF5 files of one example each."""

from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_array_equal

from tests.support.drafts import drafted, rows_of
from tests.support.media import hdf5, noise, saved

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def weather(days=10, **time):
    variables = {
        "heat": (("lat", "time", "lon"), noise(3, days, 4).astype("f4")),
        "land": (("lat", "lon"), noise(3, 4).astype("f4")),
    }
    times = ("time", np.arange(days, dtype="i4"), {"units": "days since 2020-01-01", **time})
    Path("data").mkdir(exist_ok=True)
    return xarray.Dataset(variables, {"time": times})


@pytest.mark.parametrize(
    ("place", "save"),
    [
        ("data", lambda grid: grid.to_netcdf("data/a.nc", engine="scipy")),
        ("data/a.nc", lambda grid: grid.to_netcdf("data/a.nc", engine="h5netcdf")),
        ("data", lambda grid: grid.to_zarr("data/a.zarr", zarr_format=2)),
        ("data/a", lambda grid: grid.to_zarr("data/a", zarr_format=2)),
        ("data/a.zarr", lambda grid: grid.to_zarr("data/a.zarr", zarr_format=3)),
    ],
)
def test_time_runs_over_the_examples_and_its_end_is_the_test_set(place, save):
    save(grid := weather())
    draft, found = drafted(place=place)
    assert_array_equal(found["train"]["heat"], grid["heat"].transpose("time", ...)[:8])
    assert found["test"]["time"].tolist() == ["2020-01-09T00:00:00", "2020-01-10T00:00:00"]
    assert "/land" in draft and "land" not in found["train"]


def test_files_of_one_grid_follow_each_other_and_others_are_left_out():
    for year in (2020, 2021):
        weather(3, calendar="360_day").to_netcdf(f"data/{year}.nc", engine="scipy")
    weather()[["land"]].to_netcdf("data/land.nc", engine="scipy")
    draft, found = drafted(place="data --pick unread=ignore")
    assert found["all"]["time"].tolist() == [0, 1, 2] * 2 and "data/land.nc" in draft


def test_a_zarr_array_without_named_axes():
    zarr.save("data/a.zarr", values := noise(4, 3))
    assert_array_equal(drafted()[1]["all"]["array"], values)


def npz(arrays):
    return saved(lambda stream: np.savez(stream, **arrays))


FILES = pytest.mark.parametrize(("suffix", "encode"), [("npz", npz), ("h5", hdf5)])


@FILES
def test_an_image_and_its_mask_in_each_file(suffix, encode):
    images = [noise(4 + n, 5, 2, seed=n) for n in range(3)]
    arrays = [{"image": own, "label": own[..., 0] % 3} for own in images]
    found = drafted({f"case{n}.{suffix}": encode(own) for n, own in enumerate(arrays)})[1]
    for (pixels, labels), own in zip(rows_of(found, "features", "masks"), arrays, strict=True):
        assert_array_equal(pixels, own["image"])
        assert_array_equal(labels, own["label"])


@FILES
def test_a_lone_label_in_each_file(suffix, encode):
    files = {f"{n}.{suffix}": encode({"x": noise(4, 5), "y": np.array(n)}) for n in range(3)}
    rows = drafted(files)[1]["all"]
    assert rows["features"].shape == (3, 4, 5) and rows["targets"].tolist() == [0, 1, 2]


@FILES
def test_class_folders(suffix, encode):
    files = {f"{kind}/{n}.{suffix}": encode({"a": noise(4)}) for kind in "ab" for n in (1, 2)}
    assert drafted(files)[1]["all"]["targets"].tolist() == [0, 0, 1, 1]


@FILES
def test_files_with_a_label_for_each_row_hold_many_examples(suffix, encode):
    files = {f"{n}.{suffix}": encode({"x": noise(2, 5), "y": np.arange(2)}) for n in range(30)}
    assert len(rows_of(drafted(files)[1], "features", "targets")) == 60
