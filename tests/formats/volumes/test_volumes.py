"""NIfTI, DICOM and TIFF stacks, against nibabel, pydicom and tifffile."""

import gzip
import struct
from itertools import permutations, product
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile

import dataprep
from dataprep.errors import DataprepError
from tests.support import media, volumes
from tests.support.media import read, write
from tests.support.recipes import build, lists, refusal

VOLUME = media.noise(5, 4, 3, dtype=np.int16)
SCANS = "sources: {x: {from: ct/*/*}}"


def series(folder, volume=VOLUME, order=(3, 0, 4, 1, 2), **attributes):
    """The files have no extension, and neither their names nor their numbers give the order."""
    for number, at in enumerate(order):
        own = {
            "ImagePositionPatient": [-9, 4, 2.5 * at - 6],
            "ImageOrientationPatient": volumes.AXIAL,
            "InstanceNumber": number,
            "PixelSpacing": [0.5, 0.75],
        }
        write(f"{folder}/IM{number}", volumes.dicom(volume[at : at + 1], **own | attributes))


@pytest.mark.parametrize("kind", ["Nifti1Image", "Nifti2Image"])
@pytest.mark.parametrize(
    ("scaling", "dtype"), [(None, "int16"), ((2, -1024), "float32"), ((0.3, 1.7), "float64")]
)
def test_nifti_gives_nibabels_physical_values(kind, scaling, dtype):
    write("a.nii.gz", gzip.compress(volumes.nifti(VOLUME, scaling=scaling, kind=kind)))
    (found,) = read("a.nii.gz")
    assert np.array_equal(found, nibabel.load("a.nii.gz").get_fdata())
    assert found.dtype == dtype


def test_volumes_of_different_types_lose_nothing_and_name_their_axes():
    write("a.nii", volumes.nifti(VOLUME))
    write("b.nii", volumes.nifti(VOLUME / np.float32(4)))
    assert np.array_equal(build("sources: {x: {from: '*.nii'}}")["all"]["x"], [VOLUME, VOLUME / 4])
    assert dataprep.load("out.hdf5").axes["x"] == ("batch", "x", "y", "z")


def test_every_orientation_is_turned_as_nibabel_turns_it():
    for order, signs in product(permutations(range(3)), product((-2, 3), repeat=3)):
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[:, order] * signs + 0.1
        write("a.nii", volumes.nifti(VOLUME, affine))
        expected = nibabel.as_closest_canonical(nibabel.load("a.nii")).get_fdata()
        assert np.array_equal(read("a.nii", orientation="ras")[0], expected)


def test_volumes_of_two_orientations_stop_until_the_format_says_what_to_do():
    write("a.nii", volumes.nifti(VOLUME))
    write("b.nii", volumes.nifti(VOLUME[::-1], np.diag([-1, 1, 1, 1])))
    with pytest.raises(DataprepError, match=r"a.nii is RAS, but b.nii is LAS"):
        read("a.nii", "b.nii")
    assert np.array_equal(read("a.nii", "b.nii", orientation="RAS"), [VOLUME, VOLUME])
    assert np.array_equal(read("a.nii", "b.nii", use_position=False), [VOLUME, VOLUME[::-1]])


def test_a_served_scan_is_turned_as_the_datasets_lie():
    write("a.nii", volumes.nifti(VOLUME))
    write("b.nii", volumes.nifti(VOLUME[::-1], np.diag([-1, 1, 1, 1])))
    build("sources: {x: {from: a.nii}}")
    served = dataprep.preprocessor("out.hdf5")({"x": ["b.nii", "a.nii"]})
    assert np.array_equal(served["x"], [VOLUME, VOLUME])


@pytest.mark.parametrize(("length", "problem"), [(30000, "at most 2"), (900, "fewer values")])
def test_a_nifti_header_that_lies_is_refused(length, problem):
    data = bytearray(volumes.nifti(VOLUME))
    struct.pack_into("<3h", data, 42, length, length, length)
    with pytest.raises(DataprepError, match=f"a.nii.*{problem}"):
        read(write("a.nii", data))


def test_a_series_is_one_volume_in_order_of_position():
    series("ct/p1", RescaleSlope=1, RescaleIntercept=-1024)
    expected = [VOLUME.astype(float) - 1024]
    assert np.array_equal(build(SCANS)["all"]["x"], expected)
    assert np.array_equal(dataprep.preprocessor("out.hdf5")({"x": ["ct/p1"]})["x"], expected)


def test_a_nifti_mask_is_turned_onto_the_series_that_it_follows():
    """The affine is in RAS, with the columns of the series along x and its rows along y."""
    series("ct/p1")
    affine = np.diag([-0.75, -0.5, 2.5, 1])
    affine[:3, 3] = 9, -4, -6
    write("masks/p1.nii", volumes.nifti(VOLUME.T, affine))
    found = build("""
        sources:
          scan: {from: ct/*/*, steps: {crop: [2, 3]}}
          mask: {from: masks/*.nii, kind: mask, follows: scan}
    """)["all"]
    assert found["mask"].tolist() == found["scan"].tolist() == [VOLUME[:, 1:3].tolist()]
    assert dataprep.load("out.hdf5").axes["mask"] == ("batch", "depth", "height", "width")


def test_series_pair_with_masks_and_split_by_patient():
    """In DICOM, columns run to the patient's left and rows to the back."""
    for number, name in enumerate(["p10", "p2", "p3", "p4"]):
        series(f"ct/{name}", VOLUME + number)
        mask = volumes.nifti((VOLUME + number).T, np.diag([-1, -1, 2.5, 1]))
        write(f"masks/{name}_seg.nii.gz", gzip.compress(mask))
    text = r"""
        from: ct/*/*
        sources:
          scan: {format: {name: dicom, orientation: RAS}}
          mask: {from: masks/*.nii.gz, format: {name: nifti, orientation: RAS}, pair: name}
          patient: {select: folder}
          number: {select: {pattern: 'ct/p(\d+)/'}}
        splits: {fractions: {train: 0.5, test: 0.5}, group: patient}
    """
    for split in lists(build(text, "--shard-rows 1")).values():
        assert split["scan"] == split["mask"]
        assert split["patient"] == [f"p{number}" for number in split["number"]]
        assert len(split["scan"]) == 2
    with pytest.raises(DataprepError, match=r"ct/p2 is SPL, but masks/p2_seg.nii.gz is LPS"):
        Path("plain.yaml").write_text(Path("r.yaml").read_text().replace(", orientation: RAS", ""))
        dataprep.to_h5("plain.yaml", "plain.hdf5")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"SeriesInstanceUID": "1.2.4"}, "of two series"),
        ({"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}, "not parallel"),
        ({"ImagePositionPatient": None}, "no position"),
        ({"ImagePositionPatient": [-9, 4, -6]}, "same position"),
        ({"ImagePositionPatient": [-9, 4, 14]}, "seem to be missing"),
        ({"ImagePositionPatient": [-9, 4, 1.9]}, "unevenly spaced"),
        ({"PixelSpacing": [2, 2]}, "pixel spacing"),
        ({"Rows": 60000, "Columns": 60000}, "at most 2|differ in size"),
    ],
)
def test_slices_that_make_no_whole_volume_are_a_bad_example(change, problem):
    series("ct/p1")
    series("ct/p2")
    series("ct/p2", order=[3], **change)
    message = refusal(SCANS)
    assert "ct/p2/IM0" in message
    assert any(each in message for each in problem.split("|"))
    assert np.array_equal(build(f"{SCANS}\non_error: skip")["all"]["x"], [VOLUME])


def test_gaps_can_be_allowed():
    series("ct/p1", order=(0, 1, 4))
    found = build("sources: {x: {from: ct/*/*, format: {name: dicom, allow_gaps: true}}}")
    assert np.array_equal(found["all"]["x"], [VOLUME[[0, 1, 4]]])


def test_the_frames_of_an_enhanced_file_have_their_own_position_and_scale():
    def item(**attributes):
        dataset = pydicom.Dataset()
        dataset.update(attributes)
        return [dataset]

    frames = [
        *(
            item(
                PlanePositionSequence=item(ImagePositionPatient=[0, 0, -at]),
                PixelValueTransformationSequence=item(RescaleSlope=at + 1, RescaleIntercept=0),
            )[0]
            for at in range(5)
        )
    ]
    shared = item(PlaneOrientationSequence=item(ImageOrientationPatient=volumes.AXIAL))
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    (found,) = read(write("a.dcm", volumes.dicom(VOLUME, **groups)))
    assert np.array_equal(found, (VOLUME * np.arange(1, 6)[:, None, None])[::-1])


def test_dicom_files_can_still_be_stored_as_bytes_one_by_one():
    series("ct/p1")
    assert len(build("sources: {x: {from: ct/*/*, select: bytes}}")["all"]["x"]) == 5


@pytest.mark.parametrize(
    ("settings", "first_axis"),
    [
        ({"compression": "lzw"}, "page"),
        ({"byteorder": ">", "bigtiff": True, "metadata": None}, "page"),
        ({"imagej": True, "metadata": {"axes": "ZYX"}}, "depth"),
        ({"ome": True, "metadata": {"axes": "TYX"}}, "time"),
    ],
)
def test_a_tiff_stack_is_what_was_written_and_is_refused_if_cut(settings, first_axis):
    stack = media.noise(5, 40, 30, dtype=np.uint16)
    data = volumes.tiff(stack, **settings)
    write("a.tif", data)
    assert "format: tiff" in refusal("sources: {x: {from: a.tif}}")
    assert np.array_equal(build("sources: {x: {from: a.tif, format: tiff}}")["all"]["x"], [stack])
    assert dataprep.load("out.hdf5").axes["x"] == ("batch", first_axis, "height", "width")
    for tenths in range(1, 10):
        with pytest.raises(DataprepError, match=r"cut\.tif"):
            read(write("cut.tif", data[: len(data) * tenths // 10]), format="tiff")


def test_pages_written_one_by_one_are_a_stack_but_unlike_ones_need_a_choice():
    for page in VOLUME:
        tifffile.imwrite("a.tif", page, append=True)
    assert np.array_equal(read("a.tif", format="tiff"), [VOLUME])
    tifffile.imwrite("a.tif", VOLUME[0, :2], append=True)
    with pytest.raises(DataprepError, match="`series`"):
        read("a.tif", format="tiff")
    assert np.array_equal(read("a.tif", format="tiff", series=5), [VOLUME[0, :2]])


def test_nifti_in_colour_has_a_last_axis_of_channels():
    colours = media.noise(5, 4, 2, 3)
    write("a.nii", volumes.nifti(colours.view([(name, "u1") for name in "RGB"])[..., 0]))
    assert np.array_equal(read("a.nii"), [colours])
