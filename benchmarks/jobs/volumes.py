"""Volumes of a CT scan's size, within three times one of them plus 150 MB."""

import gzip
import shutil
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pydicom
import tifffile

from benchmarks import data
from benchmarks.agreement import require, same_files
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

_SLICES, _COPIES = 200, 4
_MOST_MB = 3 * (_SLICES * 512 * 512 * 2) // 10**6 + 150


def _write_series(folder: Path, volume: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(volume):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
        dataset.ImagePositionPatient = [0, 0, number]
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
        dataset.save_as(folder / f"{number}.dcm", enforce_file_format=True)


def _write_scans(folder: Path, slices: int) -> None:
    """The same volume in each format, several times over."""
    volume = np.add.outer(np.arange(slices), np.arange(512**2) % 1999, dtype=np.int16)
    volume = volume.reshape(slices, 512, 512)
    _write_series(folder / "0", volume)
    nifti = nibabel.Nifti1Image(volume, np.eye(4)).to_bytes()
    (folder / "0.nii.gz").write_bytes(gzip.compress(nifti, 1))
    tifffile.imwrite(folder / "0.tif", volume, photometric="minisblack")
    for copy in range(1, _COPIES):
        shutil.copytree(folder / "0", folder / str(copy), dirs_exist_ok=True)
        for suffix in (".nii.gz", ".tif"):
            shutil.copyfile(folder / f"0{suffix}", folder / f"{copy}{suffix}")


@job(
    "Volumes of 105 MB",
    Memory(_MOST_MB),
    Memory(_MOST_MB, ours="DICOM"),
    Memory(_MOST_MB, ours="TIFF"),
)
def scans(bench: Bench) -> None:
    _write_scans(bench.folder / "scans", max(2, bench.scaled(_SLICES)))

    def recipe(format: str, files: str) -> Path:
        source = {"from": f"scans/{files}", "format": format}
        return data.recipe(bench.folder / f"{format}.yaml", {"sources": {"scan": source}})

    sides = {
        OURS: to_h5(recipe("nifti", "*.nii.gz")),
        "DICOM": to_h5(recipe("dicom", "*/*.dcm")),
        "TIFF": to_h5(recipe("tiff", "*.tif")),
        "nibabel and h5py": script("volumes_nibabel", bench.folder / "scans"),
    }
    bench.race(sides, rounds=1)
    for side in (OURS, "DICOM", "TIFF"):
        same_files(bench.output(side), bench.output("nibabel and h5py"))


@job(
    "A scan of 512 x 512 x 300 to voxels of 1 mm",
    Speed("scipy's zoom", times=1),
    Memory(3 * (300 * 512 * 512 * 2) // 10**6 + 150),
)
def spacing(bench: Bench) -> None:
    x, y, z = np.ogrid[:512, :512, : max(8, bench.scaled(300))]
    waves = (np.rint(300 * np.sin(each / 50)).astype(np.int16) for each in (x, y, z))
    path = bench.folder / "scan.nii"
    nibabel.Nifti1Image(sum(waves), np.diag([0.7, 0.7, 1.5, 1])).to_filename(path)
    source = {"from": path.name, "steps": [{"resize": {"spacing": 1}}]}
    recipe = data.recipe(bench.folder / "spacing.yaml", {"sources": {"scan": source}})
    bench.race({OURS: to_h5(recipe), "scipy's zoom": script("spacing_scipy", path)}, rounds=2)
    with h5py.File(bench.output(OURS)) as ours, h5py.File(bench.output("scipy's zoom")) as theirs:
        # `zoom` stretches its grid to end on the last voxel, so the two drift apart by a voxel.
        require(abs(ours["scan"][0] - theirs["scan"][0]).max() <= 20, "the resampled scan")
