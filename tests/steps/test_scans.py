"""Scans at one spacing, as channels, and by their own statistics. nibabel is the reference."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.recipes import arrays, build, lists, refusal
from tests.support.volumes import dicom, nifti

nibabel = pytest.importorskip("nibabel")

SPACINGS = [(0.7, 0.7, 2.5), (1.3, 1, 0.6)]
SCANS = """
sources:
  scan: {from: t1/*.nii, steps: [STEPS], shape: [null, null, null]}
"""
MASK = "  mask: {from: mask/*.nii, kind: mask, follows: scan, shape: [null, null, null]}\n"
STACKED = """
sources:
  scan: {from: t1/*.nii, steps: [STEPS], shape: [null, null, null, 2]}
  t2: {from: t2/*.nii, stored: false}
"""


def save(path, values, affine):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(nifti(values, affine))


def flipped(values, affine):
    """The same scan, stored from right to left."""
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = len(values) - 1
    return values[::-1], affine @ flip


@pytest.fixture(autouse=True)
def scans(isolated):
    for number, spacing in enumerate(SPACINGS):
        values = np.random.default_rng(number).uniform(0, 1000, (12, 10, 8)).astype(np.float32)
        affine = np.diag([*spacing, 1.0])
        affine[:3, 3] = 5, -3, 8
        save(f"t1/{number}.nii", values, affine)
        save(f"t2/{number}.nii", *flipped(2 * values + 1, affine))
        save(f"mask/{number}.nii", *flipped((values // 400 * 3).astype(np.uint8), affine))


def by_nibabel(path, shape, spacing, order):
    from nibabel.processing import resample_from_to

    image = nibabel.as_closest_canonical(nibabel.load(path))
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = image.affine[:3, 3] + 1e-5  # So that a tie goes to the later voxel.
    return resample_from_to(image, (shape, affine), order, mode="nearest").get_fdata()


def test_scans_and_their_masks_are_resampled_as_nibabel_does():
    pytest.importorskip("scipy")
    found = build(SCANS.replace("STEPS", "{resize: {spacing: [1, 1, 1]}}") + MASK)["all"]
    assert [each.shape for each in found["scan"]] == [(8, 7, 20), (16, 10, 5)]
    for number, (scan, mask) in enumerate(zip(found["scan"], found["mask"], strict=True)):
        expected = by_nibabel(f"t1/{number}.nii", scan.shape, (1, 1, 1), 1)
        np.testing.assert_allclose(scan, expected, atol=1)
        np.testing.assert_array_equal(
            mask, by_nibabel(f"mask/{number}.nii", scan.shape, [1] * 3, 0)
        )
    served = dataprep.preprocessor("out.hdf5")({"scan": ["t1/1.nii"]})["scan"]
    np.testing.assert_array_equal(served[0], found["scan"][1])


def test_integers_are_rounded_and_null_keeps_an_axis():
    save(
        "ramp/0.nii",
        np.arange(3, dtype=np.int16).repeat(4).reshape(3, 2, 2) * 10,
        np.diag([3.0, 3, 3, 1]),
    )
    text = SCANS.replace("t1/", "ramp/").replace("STEPS", "{resize: {spacing: [1, null, null]}}")
    (scan,) = build(text)["all"]["scan"]
    assert (scan.dtype, scan.shape) == (np.int16, (9, 2, 2))
    assert scan[:, 0, 0].tolist() == [0, 3, 7, 10, 13, 17, 20, 20, 20]


@pytest.mark.parametrize("first", ["{transpose: [2, 0, 1]}", "{resize: [4, 4, 4]}"])
def test_spacing_is_refused_once_the_headers_no_longer_hold(first):
    assert "put it before the" in refusal(
        SCANS.replace("STEPS", first + ", {resize: {spacing: 1}}")
    )


def test_arrays_have_no_spacing():
    arrays(x=np.zeros((2, 4, 4, 4)))
    text = "sources: {x: {from: x.npy, steps: {resize: {spacing: 1}}}}"
    assert "needs the headers" in refusal(text)


def test_inspect_says_that_spacings_differ_until_they_are_evened_out():
    build(SCANS.replace("STEPS", "") + MASK)
    with pytest.warns(dataprep.DataprepWarning, match="from 0.7 x 0.7 x 0.6 to 1.3 x 1 x 2.5 mm"):
        dataprep.inspect("out.hdf5")
    build(SCANS.replace("STEPS", "{resize: {spacing: [1, 1, 1]}}") + MASK)
    with warnings.catch_warnings(action="error"):
        assert dataprep.inspect("out.hdf5").sources["scan"].rows == 2


@pytest.mark.parametrize(
    "keys", ["", "follows: scan, ", "format: {name: nifti, orientation: SPL}, "]
)
def test_modalities_are_aligned_and_stacked_before_the_geometry_that_a_mask_follows(keys):
    image = nibabel.load("t2/1.nii").as_reoriented([[2, 1], [0, -1], [1, 1]])
    save("t2/1.nii", image.get_fdata(dtype=np.float32), image.affine)
    text = STACKED.replace("STEPS", "{stack: t2}, {resize: {spacing: 1}}") + MASK
    found = build(text.replace("stored", keys + "stored"))["all"]
    served = dataprep.preprocessor("out.hdf5")({"scan": ["t1/1.nii"], "t2": ["t2/1.nii"]})
    np.testing.assert_array_equal(served["scan"][0], found["scan"][1])
    for scan, mask in zip(found["scan"], found["mask"], strict=True):
        assert scan.shape == (*mask.shape, 2)
        np.testing.assert_allclose(scan[..., 1], 2 * scan[..., 0] + 1, rtol=1e-4)


@pytest.mark.parametrize(
    "keys", ["", ", pair: name", ", follows: scan", ", pair: name, steps: {crop: [8, 8, 8]}"]
)
def test_a_modality_on_other_voxels_is_refused(keys):
    save("t2/1.nii", np.ones((12, 10, 8), np.float32), np.diag([1.3, 1, 0.9, 1]))
    text = STACKED.replace("STEPS", "{stack: t2}").replace("stored: false", "stored: false" + keys)
    if "crop" in keys:
        text = text.replace("{stack", "{crop: [8, 8, 8]}, {stack")
        text = text.replace("stored", "format: {name: nifti, orientation: RAS}, stored")
    message = refusal(text)
    assert "t2/1.nii" in message and "its voxels are not" in message


def test_modalities_that_a_table_names_are_aligned_while_one_is_missing():
    Path("t.csv").write_text("case\n1\n7\n0\n")
    text = STACKED.replace("STEPS", "{stack: t2}").replace(".nii,", ".nii, join: {source: case},")
    scans = build("from: t.csv\non_error: skip" + text)["all"]["scan"]
    assert len(scans) == 2
    for scan in scans:
        np.testing.assert_array_equal(scan[..., 1], 2 * scan[..., 0] + 1)


@pytest.mark.parametrize(
    ("depth", "step", "is_aligned"), [(8, "resize", True), (6, "resize", False), (8, "crop", False)]
)
def test_modalities_that_steps_have_moved_apart_are_refused(depth, step, is_aligned):
    for number in range(2):
        image = nibabel.load(f"t1/{number}.nii")
        save(f"t2/{number}.nii", image.get_fdata(dtype=np.float32)[..., :depth], image.affine)
    text = STACKED.replace("STEPS", "{resize: [4, 4, 4]}, {stack: t2}")
    text = text.replace("stored", f"steps: {{{step}: [4, 4, 4]}}, stored")
    if is_aligned:
        np.testing.assert_array_equal(*np.moveaxis(build(text)["all"]["scan"][0], -1, 0))
    else:
        assert "Put `stack` before those steps" in refusal(text)


@pytest.mark.parametrize("keys", ["", "follows: scan, "])
def test_series_that_give_no_spacing_are_aligned_by_their_orientation(keys):
    pytest.importorskip("pydicom")
    volume = np.arange(48, dtype=np.uint16).reshape(3, 4, 4)
    for name, values, across in (("a", volume, 1), ("b", volume[..., ::-1], -1)):
        Path(f"{name}/0").mkdir(parents=True)
        for depth, frame in enumerate(values):
            header = {
                "ImagePositionPatient": [0, 0, depth],
                "ImageOrientationPatient": [across, 0, 0, 0, 1, 0],
            }
            Path(f"{name}/0/{depth}.dcm").write_bytes(dicom(frame[None].copy(), **header))
    text = STACKED.replace("STEPS", "{stack: t2}").replace("stored", keys + "stored")
    text = text.replace("t1/*.nii", "a/*/*.dcm").replace("t2/*.nii", "b/*/*.dcm")
    np.testing.assert_array_equal(build(text)["all"]["scan"][0], np.stack([volume] * 2, -1))


def test_where_drops_the_empty_slices_that_patches_cut():
    labels = np.zeros((4, 4, 6), np.uint8)
    labels[1, 1, [2, 3]] = 1
    save("ct/0.nii", np.arange(6, dtype=np.int16) + np.zeros((4, 4, 1), np.int16), np.eye(4))
    save("organ/0.nii", labels, np.eye(4))
    found = build("""
        sources:
          scan: {from: ct/*.nii, steps: [{patches: [4, 4, 1]}, {reshape: [4, 4]}]}
          mask: {from: organ/*.nii, kind: mask, follows: scan}
        steps: [{where: max(mask) > 0}]
    """)
    assert found["all"]["scan"][:, 0, 0].tolist() == [2, 3]


def test_a_stack_waits_for_a_source_that_learns_and_serves_alike():
    arrays(x=np.zeros((4, 2, 2)), y=np.arange(4.0).repeat(4).reshape(4, 2, 2))
    text = """
        sources:
          x: {from: x.npy, steps: {stack: y}}
          y: {from: y.npy, steps: standardise, stored: false}
    """
    stored = build(text)["all"]["x"]
    np.testing.assert_allclose(stored[:, 0, 0, 1], (np.arange(4) - 1.5) / np.arange(4).std())
    served = dataprep.preprocessor("out.hdf5")({"x": np.load("x.npy"), "y": np.load("y.npy")})
    np.testing.assert_array_equal(served["x"], stored)


@pytest.mark.parametrize(("option", "over"), [("", (1, 2)), (", axis: 1", (1,))])
def test_each_example_is_standardised_by_its_own_statistics(option, over):
    values = np.random.default_rng(0).normal(1e4, 3, (3, 50, 2)).astype(np.float32)
    values[0, 0, 0], values[2] = np.nan, 0.1
    arrays(x=values)
    text = f"sources: {{x: {{from: x.npy, steps: {{standardise: {{per: example{option}}}}}}}}}"
    stored, exact = build(text)["all"]["x"], values[:2].astype(float)
    mean, std = (figure(exact, over, keepdims=True) for figure in (np.nanmean, np.nanstd))
    np.testing.assert_allclose(stored[:2], (exact - mean) / std, atol=1e-5)
    assert not stored[2].any()


def test_series_are_split_by_the_patient_in_their_headers():
    pytest.importorskip("pydicom")
    for series in range(8):
        for depth in range(3):
            header = {
                "ImagePositionPatient": [0, 0, 2.5 * depth],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "PixelSpacing": [0.5, 0.75],
                "PatientID": f"00{series % 4}",
            }
            Path(f"ct/{series}").mkdir(parents=True, exist_ok=True)
            frame = np.full((1, 4, 4), 10 * series + depth, np.uint16)
            Path(f"ct/{series}/{depth}.dcm").write_bytes(dicom(frame, **header))
    text = """
        from: ct/*/*.dcm
        sources:
          scan: {format: {name: dicom, orientation: RAS}}
          patient: {select: {meta: PatientID}}
          spacing: {select: {meta: spacing}}
          rows: {select: {meta: Rows}}
        splits: {fractions: {train: 0.75, test: 0.25}, group: patient}
    """
    assert "such as PatientID" in refusal(text.replace("PatientID", "patientid"))
    assert "its header has no StudyDate" in refusal(text.replace("Rows", "StudyDate"))
    found = lists(build(text))
    (held_out,) = set(found["test"]["patient"])
    assert set(found["train"]["patient"]) == {"000", "001", "002", "003"} - {held_out}
    assert (found["test"]["spacing"], found["test"]["rows"]) == ([[0.75, 0.5, 2.5]] * 2, [4, 4])


def test_keypoints_are_refused_by_name():
    arrays(x=np.zeros((2, 17, 2)))
    assert "keypoints are not" in refusal("sources: {x: {from: x.npy, kind: keypoints}}")
    Path("a.json").write_text("{}")
    text = "sources: {x: {from: a.json, format: coco, select: keypoints}}"
    assert "keypoints are not" in refusal(text)
