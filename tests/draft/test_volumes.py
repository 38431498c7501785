"""Drafts for NIfTI, DICOM and TIFF stacks."""

import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.drafts import drafted, rows_of
from tests.support.recipes import attribute
from tests.support.volumes import AXIAL, dicom, nifti, tiff


def scan(n, depth=3):
    """Its highest value tells which it is, and its mask marks where that lies."""
    values = np.zeros((depth, 4, 5), np.int16)
    values[0, 1, n % 5] = 100 + n
    return values


def mask(values):
    return (values > 0).astype(np.uint8)


def assert_masks_fit(found, count):
    pairs = rows_of({s: own for s, own in found.items() if "masks" in own}, "features", "masks")
    assert len(pairs) == count
    for values, labels in pairs:
        assert_array_equal(labels, values > 0)


def series(folder, values, gaps=None, **attributes):
    return {
        f"{folder}/IM{9 - at}": dicom(
            plane[np.newaxis],
            ImageOrientationPatient=AXIAL,
            ImagePositionPatient=[0, 0, gaps[at] if gaps else at],
            **attributes,
        )
        for at, plane in enumerate(values)
    }


@pytest.mark.parametrize(
    ("suffix", "labels"),
    [("", {"0": "background", "1": "liver"}), ("_0000", {"background": 0, "liver": 1})],
)
def test_the_decathlon_and_nnunet(suffix, labels):
    files = {"dataset.json": json.dumps({"labels": labels})}
    files[f"imagesTs/liver_9{suffix}.nii.gz"] = gzip.compress(nifti(scan(9)))
    for n in (1, 2, 3):
        values = scan(n, 2 + n)
        files[f"imagesTr/liver_{n}{suffix}.nii.gz"] = gzip.compress(nifti(values))
        files[f"labelsTr/liver_{n}.nii.gz"] = gzip.compress(nifti(mask(values).astype("f4")))
    found = drafted(files)[1]
    assert_masks_fit(found, 3)
    assert list(found["test"]) == ["features"]
    assert attribute("masks", "classes") == ["background", "liver"]


def test_each_kind_of_scan_of_a_case_is_a_source():
    files = {}
    for n in (1, 2, 3):
        kinds = {"flair": scan(n), "t1": -scan(n), "seg": mask(scan(n))}
        files |= {f"case{n}/case{n}_{kind}.nii": nifti(values) for kind, values in kinds.items()}
    found = drafted(files)[1]
    assert_masks_fit(found, 3)
    assert found["all"].keys() == {"features", "t1", "masks"}
    assert_array_equal(found["all"]["t1"], -found["all"]["features"])


def test_a_scan_without_a_mask_is_skipped_and_named():
    files = {f"volume-{n}.nii": nifti(scan(n)) for n in (1, 2, 3)}
    draft, found = drafted(files | {f"segmentation-{n}.nii": nifti(mask(scan(n))) for n in (1, 3)})
    assert_masks_fit(found, 2)
    assert "volume-2.nii has no" in draft


def test_a_subject_stays_in_one_split():
    files = {f"sub-{n // 2}/visit{n % 2}/scan.nii": nifti(scan(n)) for n in range(12)}
    found = drafted(files)[1]
    assert "targets" not in found["train"]
    assert set(found["train"]["subject"]).isdisjoint(found["test"]["subject"])


def test_volumes_that_lie_differently_are_turned_alike():
    files = {"a.nii": nifti(scan(1)), "b.nii": nifti(scan(1)[::-1], np.diag([-1, 1, 1, 1]))}
    assert_array_equal(drafted(files)[1]["all"]["features"], [scan(1), scan(1)])


def test_dicom_series_in_class_folders():
    files = {}
    for n, folder in enumerate(["healthy/p1", "healthy/p2", "ill/p3", "ill/p4"]):
        files |= series(folder, scan(n))
    rows = drafted(files)[1]["all"]
    assert_array_equal(rows["features"], [scan(n) for n in range(4)])
    assert rows["targets"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("depth", [3, 1], ids=["series", "x-rays"])
def test_dicom_is_split_by_the_patient_in_the_headers(depth):
    files = {}
    for n in range(30):
        if depth > 1:
            files |= series(f"ct/series{n}", scan(n), PatientID=f"P{n % 5}")
        else:
            files[f"rays/{n}.dcm"] = dicom(scan(n)[:1], PatientID=f"P{n % 5}")
    draft, found = drafted(files)
    assert "meta: PatientID" in draft
    train, test = ({int(x.max()) % 5 for x in found[s]["features"]} for s in ("train", "test"))
    assert (len(train), len(test), train & test) == (4, 1, set())


def test_dicom_series_with_nifti_masks():
    files = {}
    for n in (1, 2):
        files |= series(f"ct/p{n}", scan(n, 2 + n))
        # DICOM's columns run to the patient's left, and its rows to the back.
        files[f"masks/p{n}.nii"] = nifti(mask(scan(n, 2 + n)).T, np.diag([-1, -1, 1, 1]))
    found = drafted(files)[1]
    assert_masks_fit(found, 2)
    assert "targets" not in found["all"]


def test_dicom_series_with_labels_in_a_table():
    files = series("ct/p1", scan(1)) | series("ct/p2", scan(2))
    rows = drafted(files | {"labels.csv": "id,label\np2,ill\np1,healthy\n"})[1]["all"]
    assert rows["targets"].tolist() == [0, 1]


@pytest.mark.parametrize("ending", ["", ".nii.gz"])
def test_compressed_scans_with_labels_in_a_table(ending):
    files = {f"scans/p{n}.nii.gz": gzip.compress(nifti(scan(n))) for n in (1, 2)}
    table = f"id,label\np2{ending},healthy\np1{ending},ill\n"
    assert drafted(files | {"labels.csv": table})[1]["all"]["targets"].tolist() == [1, 0]


def test_uneven_slices_are_allowed_with_a_comment():
    draft, found = drafted(series("p1", scan(1), gaps=[0, 1, 5]))
    assert "unevenly" in draft
    assert_array_equal(found["all"]["features"], [scan(1)])


def test_x_rays_are_an_example_each():
    files = {f"{['ill', 'well'][n % 2]}/{n}.dcm": dicom(scan(n)[:1]) for n in range(4)}
    rows = drafted(files)[1]["all"]
    assert rows["features"].max(axis=(1, 2, 3)).tolist() == [100, 102, 101, 103]
    assert rows["targets"].tolist() == [0, 0, 1, 1]


def test_tiff_stacks_with_their_masks():
    files = {f"raw/{n}.tif": tiff(scan(n, 4 + n)) for n in (1, 2)}
    files |= {f"gt/{n}.tif": tiff(mask(scan(n, 4 + n))) for n in (1, 2)}
    assert_masks_fit(drafted(files)[1], 2)


def test_tiffs_of_one_page_are_images():
    files = {f"{n}.tif": tiff(np.full((4, 5), n, np.uint8)) for n in (1, 2)}
    assert drafted(files)[1]["all"]["features"].shape == (2, 1, 4, 5)
