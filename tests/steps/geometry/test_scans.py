"""A volume that follows a scan is put on that scan's voxels."""

from itertools import permutations, product
from pathlib import Path

import nibabel
import numpy as np
import pytest

import dataprep
from tests.support import volumes
from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import build, contents, record, refusal

LABELS = np.pad(np.arange(1, 25, dtype=np.int16).reshape(2, 3, 4), [(1, 2), (2, 1), (1, 2)])
AFFINE = np.array([[0.8, 0.1, 0, -90], [-0.1, 0.8, 0, 40], [0, 0, 2.5, 7], [0, 0, 0, 1]])
PAIRS = """
sources:
  scan: {from: scans/*.nii, format: {name: nifti, %s}}
  mask: {from: masks/*.nii, format: {name: nifti, %s}, kind: mask, follows: scan}
"""


def pair(mask, name="1"):
    write(f"scans/{name}.nii", volumes.nifti(LABELS, AFFINE))
    write(f"masks/{name}.nii", mask.to_bytes())


def moved(by):
    return AFFINE @ nibabel.affines.from_matvec(np.eye(3), by)


@pytest.mark.parametrize("options", ["", "orientation: SPL"])
def test_a_mask_in_any_orientation_lies_on_its_scan(options):
    mask = nibabel.Nifti1Image(LABELS, AFFINE)
    pair(mask)
    build(PAIRS % (options, ""))
    prepare = dataprep.preprocessor("out.hdf5")
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        pair(mask.as_reoriented(np.column_stack([order, signs])))
        served = prepare({"scan": ["scans/1.nii"], "mask": ["masks/1.nii"]})
        assert served["mask"].tolist() == served["scan"].tolist()
    assert "Warning" not in run("to-h5 r.yaml -o out.hdf5").stderr
    found = contents("out.hdf5")["all"]
    assert found["mask"].tolist() == found["scan"].tolist()


def test_masks_that_lie_in_different_ways_are_each_turned_onto_their_scan():
    mask = nibabel.Nifti1Image(LABELS, AFFINE)
    pair(mask)
    pair(mask.as_reoriented([[0, -1], [1, 1], [2, 1]]), "2")
    pair(mask.as_reoriented([[2, 1], [0, -1], [1, 1]]), "3")
    assert build(PAIRS % ("", ""))["all"]["mask"].tolist() == [LABELS.tolist()] * 3
    served = dataprep.preprocessor("out.hdf5")({"scan": ["scans/3.nii"], "mask": ["masks/3.nii"]})
    assert served["mask"].tolist() == [LABELS.tolist()]
    Path("out.hdf5").unlink()
    message = refusal(PAIRS % ("use_position: false", ""))
    assert "differ in orientation" in message
    assert "use_position" not in message


def test_a_mask_of_a_part_of_the_scan_is_put_in_its_place():
    pair(nibabel.Nifti1Image(LABELS, AFFINE).slicer[1:4, 2:, :5])
    pair(nibabel.Nifti1Image(np.roll(LABELS, 1, axis=0), moved([-1, 0, 0])), "2")
    assert (
        build(PAIRS % ("", ""), "--shard-rows 1")["all"]["mask"].tolist() == [LABELS.tolist()] * 2
    )


@pytest.mark.parametrize(
    ("affine", "words"),
    [
        (moved([0, 0, 4]), "labels lie outside the scan"),
        (moved([0.5, 0, 0]), "its voxels are not the scan's"),
        (np.eye(4), "1 x 1 x 1 mm"),
    ],
)
def test_a_mask_on_other_voxels_is_bad_until_its_header_is_ignored(affine, words):
    pair(nibabel.Nifti1Image(LABELS, affine))
    message = refusal(PAIRS % ("", ""))
    assert "masks/1.nii" in message
    assert words in message
    assert "`use_position: false`" in message
    assert build(PAIRS % ("", "use_position: false"))["all"]["mask"].tolist() == [LABELS.tolist()]


def test_masks_are_aligned_while_one_is_missing():
    for name in "123":
        pair(nibabel.Nifti1Image(LABELS, AFFINE).slicer[::-1], name)
    Path("masks/2.nii").unlink()
    found = build(PAIRS % ("", "") + "on_error: skip")["all"]
    assert found["mask"].tolist() == [LABELS.tolist()] * 2
    assert len(record()["skipped"]) == 1


def test_a_mask_without_a_header_is_turned_as_its_scan_is():
    write("scans/1.nii", volumes.nifti(LABELS, AFFINE))
    np.save("1.npy", LABELS)
    found = build("""
        sources:
          scan: {from: scans/*.nii, format: {name: nifti, orientation: SPL}}
          mask: {from: '*.npy', format: npy_file, kind: mask, follows: scan}
    """)["all"]
    assert found["mask"].tolist() == found["scan"].tolist()


def test_each_modality_of_a_scan_is_standardised_on_its_own():
    values = np.random.default_rng(0).normal(size=(4, 5, 6, 2)) * [1, 100]
    write("1.nii", volumes.nifti(values))
    found = build("sources: {x: {from: 1.nii, steps: {standardise: {axis: 3}}}}")["all"]["x"]
    np.testing.assert_allclose(found[0].std(axis=(0, 1, 2)), [1, 1], rtol=1e-6)
