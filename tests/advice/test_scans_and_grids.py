"""Advice on DICOM, NIfTI, netCDF and Zarr."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from tests.support.advice import Case, Swap, each, follow, one
from tests.support.requirements import need_module
from tests.support.volumes import AXIAL, dicom, nifti


def netcdf(*axes):
    def save(path):
        import xarray

        values = np.arange(2.0).reshape([2 if axis == "a" else 1 for axis in axes])
        xarray.Dataset({"v0": (axes, values)}).to_netcdf(path)

    return save


def grid(latitudes, path):
    import xarray

    data = xarray.Dataset({"v": (("time", "lat"), [latitudes])}, {"lat": latitudes})
    data.to_zarr(path, consolidated=False) if path.suffix == ".zarr" else data.to_netcdf(path)


def scan_slice(position, path, **attributes):
    place = {"ImagePositionPatient": position, "ImageOrientationPatient": AXIAL}
    path.write_bytes(
        dicom(np.ones((1, 2, 2), np.uint16), PixelSpacing=[1, 1], **place, **attributes)
    )


def slices(*heights, folder="s", **attributes):
    return {f"{folder}/{z}.dcm": partial(scan_slice, [0, 0, z], **attributes) for z in heights}


def volume(value=1, shape=(4, 4, 4)):
    return lambda path: path.write_bytes(nifti(np.full(shape, value, np.uint8)))


def variables(**named):
    def save(path):
        import xarray

        xarray.Dataset(named).to_netcdf(path)

    return save


def bare_zarr(path, chunk=2):
    import zarr

    zarr.create_array(path, data=np.arange(1.0, 201), chunks=(chunk,), zarr_format=2)


def nifti_pair(path):
    import nibabel

    nibabel.save(nibabel.Nifti1Pair(np.ones((2, 2, 2), np.uint8), np.eye(4)), path)


def video(path):
    import pydicom

    scan_slice([0, 0, 1], path)
    dataset = pydicom.dcmread(path)
    dataset.PixelData = pydicom.encaps.encapsulate([b"none"])
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.MPEG2MPML
    dataset.save_as(path)


def coloured(colours):
    pixels = {"Columns": 2, "SamplesPerPixel": 3, "PlanarConfiguration": 0}
    row = np.uint8([[[1, 2, 3, 4, 5, 6]]])
    return lambda path: path.write_bytes(dicom(row, PhotometricInterpretation=colours, **pixels))


TWO = {"a/1.nii": volume(1), "b/1.nii": volume(2)}
OTHER_SERIES = partial(scan_slice, [0, 0, 9], SeriesInstanceUID="1.2.4")


@each(
    Case(
        "`allow_tilt: true`",
        {f"s/{n}.dcm": partial(scan_slice, [0, n, 2 * n]) for n in range(3)},
        "sources: {x: {from: s/*.dcm, format: {name: dicom<<|, allow_tilt: true>>}}}",
        (1, 3, 2, 2),
    ),
    Case(
        "write null in its place in `spacing`",
        {f"s/{z}.dcm": partial(scan_slice, [0, 0, z]) for z in (0, 1, 5)},
        "sources: {x: {from: s/*.dcm, format: {name: dicom, allow_gaps: true}, "
        "steps: {resize: {spacing: [<<1|null>>, 0.5, 0.5]}}}}",
        (1, 3, 4, 4),
    ),
    Case(
        "Write null for an axis that is to stay",
        {"1.nii": lambda path: path.write_bytes(nifti(np.ones((4, 4, 3), np.uint8)))},
        "sources: {x: {from: 1.nii, steps: {resize: {spacing: [2, 2<<|, null>>]}}}}",
        (1, 2, 2, 3),
    ),
    Case(
        "`allow_gaps: true`",
        slices(0, 1, 5),
        one("from: s/*, format: {name: dicom<<|, allow_gaps: true>>}"),
        (1, 3, 2, 2),
    ),
    Case(
        "Give each series a folder of its own",
        slices(0) | {"s/9.dcm": Swap(OTHER_SERIES, None), "t/9.dcm": Swap(None, OTHER_SERIES)},
        one("from: '*/*.dcm', format: dicom"),
        (2, 1, 2, 2),
    ),
    Case(
        "Narrow `from` to the images",
        slices(0, 1) | {"s/notes": "Two slices."},
        one("from: s/*<<|.dcm>>, format: dicom"),
        (1, 2, 2, 2),
    ),
    Case(
        "Give each kind a source of its own",
        TWO | {"b/1.nii": volume(2, (4, 4, 4, 2))},
        "sources: {x: <<'*/1.nii'|a/1.nii, y: b/1.nii>>}",
        (1, 4, 4, 4),
    ),
    Case(
        "Convert a pair of .hdr and .img to one",
        {"1.hdr": nifti_pair, "1.nii": volume(1, (2, 2, 2))},
        one("from: 1.<<hdr|nii>>, format: nifti"),
        np.ones((1, 2, 2, 2)).tolist(),
    ),
    Case(
        "as in RAS",
        TWO,
        one("from: a/1.nii, format: {name: nifti, orientation: <<XYZ|RAS>>}"),
        (1, 4, 4, 4),
    ),
    Case(
        "give `spacing` to that source alone",
        TWO,
        "sources: {y: {from: a/1.nii<<|, steps: {resize: {spacing: 2}}>>}, "
        "x: {from: b/1.nii, follows: y<<, steps: {resize: {spacing: 2}}|>>}}",
        np.full((1, 2, 2, 2), 2).tolist(),
    ),
    Case(
        "put it before the transpose",
        TWO,
        one(
            "from: a/1.nii, steps: [<<{transpose: [2, 0, 1]}, "
            "|>>{resize: {spacing: [1, 1, 2]}}<<|, {transpose: [2, 0, 1]}>>]"
        ),
        (1, 2, 4, 4),
    ),
    Case(
        "give three lengths as `size`",
        {"t.npy": np.ones((1, 4, 4, 5))},
        one("from: t.npy, steps: {resize: {<<spacing: 2|size: [2, 2, 2]>>}}"),
        np.ones((1, 2, 2, 2)).tolist(),
    ),
    Case(
        "Put `stack` before those steps",
        TWO,
        "sources: {x: {from: a/1.nii, steps: [<<{resize: [1, 1, 1]}, "
        "|>>{stack: y}<<|, {resize: [1, 1, 1]}>>]}, "
        "y: {from: b/1.nii, stored: false<<, steps: {crop: [1, 1, 1]}|>>}}",
        [[[[[1, 2]]]]],
    ),
    Case(
        "it needs the sources to add",
        TWO,
        "sources: {x: {from: a/1.nii, steps: {stack: [<<|y>>]}}, y: b/1.nii}",
        (1, 4, 4, 4, 2),
    ),
    Case(
        "List all the sources in one",
        TWO,
        "sources: {x: {from: a/1.nii, steps: {stack: [y<<|, z>>]}}, "
        "y: {from: b/1.nii<<, steps: {stack: z}|>>}, z: b/1.nii}",
        (1, 4, 4, 4, 3),
    ),
    Case(
        "Narrow `from` to the other files",
        slices(0) | {"s/video.dcm": video},
        one("from: s/<<*|0>>.dcm, format: {name: dicom, series: false}"),
        np.ones((1, 1, 2, 2)).tolist(),
    ),
    Case(
        "Convert the file to RGB",
        {"1.dcm": Swap(coloured("YBR_PARTIAL_422"), coloured("RGB"))},
        one("from: 1.dcm"),
        [[[[[1, 2, 3], [4, 5, 6]]]]],
    ),
)
def test_advice_on_scans(case):
    follow(case)


@each(
    Case(
        "Set `format: netcdf` to align them",
        {"1.nc": partial(grid, [1, 2]), "2.nc": partial(grid, [2, 1])},
        "{from: '*.nc', format: <<hdf5|netcdf>>, sources: {x: {select: v}}}",
        [[1, 2], [1, 2]],
    ),
    Case(
        "set the format's `use_position: false`",
        {"1.nc": partial(grid, [1, 2]), "2.nc": partial(grid, [3, 4])},
        "{from: '*.nc', format: {name: netcdf<<|, use_position: false>>}, "
        "sources: {x: {select: v}}}",
        [[1, 2], [3, 4]],
    ),
    Case(
        "give one a `transpose` step",
        {"1.nc": netcdf("time", "a", "b", "c"), "2.nc": netcdf("time", "u", "v", "a")},
        "sources: {x: {format: netcdf, select: v0, "
        "from: [{from: 1.nc}, {from: 2.nc<<|, steps: {transpose: [2, 0, 1]}>>}]}}",
        (2, 2, 1, 1),
    ),
    Case(
        "Give it `axes: [1, 2]`",
        {"1.nc": netcdf("time", "a", "y", "x")},
        "sources: {x: {format: netcdf, select: v0, "
        "from: {all: {from: 1.nc, steps: {pad: {size: [3, 3]<<|, axes: [1, 2]>>}}}}}}",
        (1, 2, 3, 3),
    ),
    Case(
        "Name its folder in `from`",
        {"t.npy": np.zeros(1), "g.zarr": partial(grid, [1, 2])},
        "{from: <<t.npy|g.zarr>>, format: zarr, sources: {x: {select: v}}}",
        [[1, 2]],
    ),
    Case(
        "Leave out `axis` to take the first",
        {"a.zarr": bare_zarr},
        one("from: a.zarr, format: {name: zarr<<, axis: time|>>}"),
        [*range(1, 201)],
    ),
    Case(
        "in the format's `axis`",
        {"1.nc": variables(u=(("t", "s"), [[1, 2], [3, 4]]), v=(("s", "t"), [[1, 2], [3, 4]]))},
        "{from: 1.nc, format: {name: netcdf<<|, axis: t>>}, sources: {y: {select: u}, "
        "x: {select: v}}}",
        [[1, 3], [2, 4]],
    ),
    Case(
        "To take them as numbers",
        {
            "1.nc": variables(
                v=("t", [0, 59], {"units": "days since 2000-01-01", "calendar": "360_day"})
            )
        },
        one("from: 1.nc, select: v, format: {name: netcdf<<|, mask_and_scale: false>>}"),
        [0, 59],
    ),
)
def test_advice_on_grids(case):
    follow(case)


def test_a_store_is_saved_with_smaller_chunks(monkeypatch):
    monkeypatch.setattr("dataprep.formats.grids.format.FILE_LIMIT", 100)
    files = {"a.zarr": partial(bare_zarr, chunk=200), "b.zarr": partial(bare_zarr, chunk=10)}
    follow(Case("Save it with smaller chunks", files, one("from: <<a|b>>.zarr"), [*range(1, 201)]))


def test_a_store_in_an_archive_is_unpacked():
    need_module("zarr")
    grid([1, 2], Path("g.zarr"))
    shutil.make_archive("g", "zip", ".", "g.zarr")
    text = one("from: <<g.zip/g.zarr/**|g.zarr>>, format: zarr, select: v")
    follow(Case("Download or unpack it first", {}, text, [[1, 2]]))
