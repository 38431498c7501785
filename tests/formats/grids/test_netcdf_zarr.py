"""NetCDF and Zarr, against xarray."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr

import dataprep
from dataprep.formats.grids import format as grids
from tests.support.commands import run
from tests.support.recipes import build, recipe, refusal

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|onsolidated)")

WRITERS = {
    "3.nc": lambda data, path: data.to_netcdf(path, engine="scipy"),
    "4.nc": lambda data, path: data.to_netcdf(path, engine="h5netcdf"),
    "2.zarr": lambda data, path: data.to_zarr(path, zarr_format=2),
    "3.zarr": lambda data, path: data.to_zarr(path, zarr_format=3),
}


def weather(path):
    values = np.random.default_rng(0).normal(size=(3, 7, 4))
    values[1, 2, 3] = np.nan
    axes = ("level", "time", "place")
    times = np.datetime64("2019-12-31T06", "ns") + np.arange(7) * np.timedelta64(6, "h")
    data = xarray.Dataset(
        {"u": (axes, values), "v": (axes, -values)}, {"time": times, "level": ["lo", "mid", "hi"]}
    )
    data.u.encoding = {"dtype": "int16", "scale_factor": -0.01, "add_offset": 2.0, "_FillValue": -9}
    data.v.encoding = {"chunks": (2, 3, 4)} if "zarr" in path else {}
    WRITERS[path](data, path)
    return xarray.load_dataset(path, engine="zarr" if "zarr" in path else None)


def job(path, sources, options="axis: time"):
    name = "zarr" if "zarr" in path else "netcdf"
    return f"from: '{path}'\nformat: {{name: {name}, {options}}}\nsources: {sources}\n"


@pytest.mark.parametrize("path", WRITERS)
def test_a_named_axis_gives_the_examples_as_xarray_decodes_them(path, monkeypatch):
    monkeypatch.setattr(grids, "_USUAL_SLAB_BYTES", 200)
    expected = weather(path).transpose("time", ...)
    text = job(path, "{u: {}, both: {select: [u, v]}, time: {}}")
    found = build(text, "--shard-rows 4")["all"]
    np.testing.assert_array_equal(found["u"], expected.u, strict=True)
    np.testing.assert_array_equal(found["both"], np.stack([expected.u, expected.v], 1))
    assert found["time"][[0, 3]].tolist() == ["2019-12-31T06:00:00", "2020-01-01T00:00:00"]
    assert dataprep.load("out.hdf5").axes["u"] == ("batch", "level", "place")
    found = build(f"{text}where: year(time) == 2020")["all"]
    np.testing.assert_array_equal(found["u"], expected.u[3:])
    assert build(job(path, "{level: {}}", ""))["all"]["level"].tolist() == ["lo", "mid", "hi"]


def test_variables_have_to_share_the_axis():
    weather("3.nc")
    assert "different axes" in refusal(job("3.nc", "{u: {}, time: {}}", ""))
    assert "no axis 'time'" in refusal(job("3.nc", "{level: {}}"))


def test_stores_are_detected_joined_and_watched():
    first, second = weather("2.zarr"), weather("3.zarr")
    text = f"from: '{Path.cwd()}/*.zarr'\nsources: {{v: {{}}, file: {{select: {{origin: file}}}}}}"
    found = build(text)["all"]
    np.testing.assert_array_equal(found["v"], np.concatenate([first.v, second.v]))
    assert found["file"][0].endswith("/2.zarr")
    zarr.open_group("3.zarr")["v"][0] = 5
    assert (build(text)["all"]["v"][3] == 5).all()


def test_a_bare_array_gives_its_first_axis():
    zarr.save_array("plain", np.arange(6).reshape(3, 2))
    assert build("sources: {x: {from: plain}}")["all"]["x"].tolist() == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"compressor": {"id": "pickle"}}, "pickles"),
        ({"shape": [10**12, 2]}, "stores nothing"),
        ({"shape": [3, 10**12]}, "at most 2"),
        ({"chunks": [10**6, 10**6]}, "storage chunks"),
    ],
)
def test_metadata_that_lies_or_names_code_is_refused(change, problem):
    zarr.save_array("a.zarr", np.arange(6).reshape(3, 2), zarr_format=2)
    metadata = Path("a.zarr/.zarray")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | change))
    assert problem in refusal("sources: {x: {from: a.zarr}}")


def test_a_damaged_chunk_is_named():
    weather("2.zarr")
    Path("2.zarr/v/0.1.0").write_bytes(b"damaged" * 9)
    assert "2.zarr, array 'v'" in refusal(job("2.zarr", "{v: {}}"))


FIELD = np.arange(18.0).reshape(2, 3, 3)
USUAL = xarray.DataArray(FIELD, {"lat": [10, 20, 30]}, ("time", "lat", "lon"))


@pytest.mark.parametrize("path", ["4.nc", "3.zarr"])
def test_listed_variables_are_aligned_by_the_names_of_their_axes(path):
    WRITERS[path](xarray.Dataset({"u": USUAL, "v": USUAL.transpose("time", "lon", "lat")}), path)
    found = build(job(path, "{x: {select: [u, v]}}"))["all"]["x"]
    np.testing.assert_array_equal(found, np.stack([FIELD, FIELD], axis=1))
    assert dataprep.load("out.hdf5").axes["x"] == ("batch", "variable", "lat", "lon")


@pytest.mark.parametrize(
    "other",
    [
        USUAL.transpose("time", "lon", "lat"),
        USUAL.transpose("time", "lon", "lat").rename(lon="longitude"),
        USUAL.isel(lat=[2, 0, 1]),
        USUAL.isel(lat=[2, 1, 0]).transpose("time", "lon", "lat"),
    ],
)
def test_files_are_aligned_by_the_names_and_coordinates_of_their_axes(other):
    for path, values in {"a.nc": USUAL, "b.nc": other}.items():
        WRITERS["4.nc"](xarray.Dataset({"u": values}), path)
    found = build(job("*.nc", "{u: {}}"))["all"]["u"]
    np.testing.assert_array_equal(found, np.concatenate([FIELD, FIELD]))


def test_a_shard_counts_for_all_the_rows_that_it_holds(monkeypatch):
    monkeypatch.setattr("dataprep.formats.limits.UNSTORED_ROWS_LIMIT", 10)
    zarr.create_array("a.zarr", shape=(400,), dtype="u1", chunks=(2,), shards=(200,))[:] = 1
    assert build("sources: {x: a.zarr}")["all"]["x"].tolist() == [1] * 400


@pytest.mark.parametrize(
    "stored, attributes, expected",
    [
        (np.float32([1, 9.969209968386869e36]), {}, [1, np.nan]),
        (np.float32([0.1, -999]), {"valid_range": [0, 0.1]}, [np.float32(0.1), np.nan]),
        (np.int16([10, 500]), {"valid_max": np.int16(100), "scale_factor": 0.5}, [5, np.nan]),
        (np.int16([150, 500]), {"valid_max": 100.0, "scale_factor": 0.5}, [75, np.nan]),
        (np.int16([1, 5]), {"valid_range": np.int16([0, 5])}, [1, 5]),
    ],
)
def test_values_that_were_never_written_or_are_invalid_are_missing(stored, attributes, expected):
    data = xarray.Dataset({"u": ("time", stored, attributes)})
    data.to_netcdf("a.nc", engine="h5netcdf", encoding={"u": {"_FillValue": None}})
    np.testing.assert_array_equal(build(job("a.nc", "{u: {}}"))["all"]["u"], expected)


def test_a_missing_integer_that_no_fill_value_announces_stops_the_build():
    WRITERS["4.nc"](xarray.Dataset({"u": ("time", np.int32([1, -2147483647]))}), "a.nc")
    assert "`mask_and_scale: false`" in refusal(job("a.nc", "{u: {}}"))
    found = build(job("a.nc", "{u: {}}", "mask_and_scale: false"))
    assert found["all"]["u"].tolist() == [1, -2147483647]


@pytest.mark.parametrize("fill, expected", [(-9999, np.nan), (1, 1), (0, 0)])
def test_a_zarr_chunk_that_was_never_written_is_missing_if_its_fill_is_a_mark(fill, expected):
    zarr.create_array("a.zarr", shape=(2,), dtype="f4", chunks=(1,), fill_value=fill)[0] = 7
    np.testing.assert_array_equal(build("sources: {x: a.zarr}")["all"]["x"], [7, expected])


@pytest.mark.parametrize("kind", ["3.nc", "4.nc"])
def test_files_on_other_coordinates_stop_the_build_unless_they_are_tiles(kind):
    def write(lat):
        for path, values in {"a.nc": USUAL, "b.nc": USUAL.assign_coords(lat=lat)}.items():
            WRITERS[kind](xarray.Dataset({"u": values}), path)

    plain, both = "from: '*.nc'\nsources: {u: {}}", np.concatenate([FIELD, FIELD])
    write([20, 30, 40])
    assert "use_position: false" in refusal(plain)
    tiles = build(job("*.nc", "{u: {}}", "use_position: false"))
    np.testing.assert_array_equal(tiles["all"]["u"], both)
    write([10.00001, 20, 30])
    np.testing.assert_array_equal(build(plain)["all"]["u"], both)


@pytest.mark.parametrize("other", [USUAL.isel(lat=[2, 1, 0]), USUAL.transpose("time", "lon", ...)])
def test_netcdf_4_is_not_read_by_position_against_its_coordinates(other):
    for path, values in {"a.nc": USUAL, "b.nc": other}.items():
        WRITERS["4.nc"](xarray.Dataset({"u": values}), path)
    assert "`format: netcdf` to align" in refusal("from: '*.nc'\nsources: {u: {}}")


def temperatures(suffix, *units):
    for n, each in enumerate(units):
        variables = {
            "t": ("time", [280.0 - n], {"units": each}),
            "p": ("time", [9.0], {"units": "Pa"}),
        }
        WRITERS["3.zarr" if suffix == "zarr" else "4.nc"](
            xarray.Dataset(variables), f"{n}.{suffix}"
        )


@pytest.mark.parametrize(
    ("name", "files", "select"),
    [
        ("netcdf", "'*.nc'", "t"),
        ("netcdf", "{train: 0.nc, test: 1.nc}", "[t, p]"),
        ("hdf5", "'*.nc'", "[t, p]"),
        ("hdf5", "{train: 0.nc, test: 1.nc}", "t"),
        ("hdf5_file", "'*.nc'", "t"),
        ("hdf5_file", "{train: 0.nc, test: 1.nc}", "t"),
        ("zarr", "[0.zarr, 1.zarr]", "t"),
    ],
)
def test_files_in_other_units_stop_the_build(name, files, select):
    temperatures("zarr" if name == "zarr" else "nc", "K", "degC")
    text = f"from: {files}\nformat: {{name: {name}%s}}\nsources: {{x: {{select: {select}}}}}"
    message = refusal(text % "" + "\non_error: skip")
    assert "'K" in message and "'degC" in message and "`use_units: false`" in message
    splits = build(text % ", use_units: false").values()
    assert sorted(np.ravel(row)[0] for split in splits for row in split["x"]) == [279, 280]


@pytest.mark.parametrize(
    "units", [("K", "Kelvin"), ("m/s", "m s**-1"), ("°C", "degrees_C"), ("K", "")]
)
def test_other_spellings_of_a_unit_are_one(units):
    temperatures("nc", *units)
    assert build(job("*.nc", "{t: {}}"))["all"]["t"].tolist() == [280, 279]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("array", ["", "/x"])
def test_chunks_without_a_file_are_counted(version, array):
    values, command = np.arange(1, 11), "to-h5 r.yaml -o out.hdf5"
    zarr.create_array("a.zarr", name=array[1:], data=values, chunks=(3,), zarr_format=version)
    recipe(job("a.zarr", "{x: {}}", ""))
    assert "chunks" not in run(command).stderr
    next(Path("a.zarr").rglob("1")).unlink()
    assert f"a.zarr{array}: 1 of 4 chunks have no file" in run(command).stderr


def test_append_refuses_other_units():
    temperatures("nc", "K", "degC")
    build(job("0.nc", "{t: {}}"), "--shard-rows 5")
    more = recipe(job("1.nc", "{t: {}}"), "more.yaml")
    with pytest.raises(dataprep.DataprepError, match="units 'degC', not 'K'"):
        dataprep.append("out.hdf5", more, "all")
