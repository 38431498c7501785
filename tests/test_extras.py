"""One small real use of each extra, named `test_EXTRA`.

.ci/try-floors runs these with the oldest versions that pyproject.toml allows, so they may import
only dataprep's own dependencies and extras.
"""

import importlib
import io
import subprocess
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support import annotations, volumes
from tests.support.commands import DATAPREP, ROOT
from tests.support.recipes import arrays, contents, picture, recipe
from tests.support.requirements import need_module
from tests.support.servers.huggingface import serving_hub
from tests.support.servers.programs import running_dask
from tests.support.tokenizers import END, START, tiny_tokenizer

ROWS = np.arange(-600, 600, dtype=np.int16).reshape(40, 5, 6)


def library(name):
    need_module(name)
    return importlib.import_module(name)


def built(path, *flags, more="", others=""):
    """The rows of one source. A new process has to import the extra for itself."""
    text = f"sources: {{x: {{from: '{path}', {more}}}, {others}}}"
    subprocess.run([*DATAPREP, "to-h5", recipe(text), "-o", "out.hdf5", *flags], check=True)
    return np.stack(contents("out.hdf5")["all"]["x"])


def npy(values):
    np.save(buffer := io.BytesIO(), values)
    return buffer.getvalue()


def test_s3(minio):
    minio.put("a/x.npy", npy(ROWS))
    assert np.array_equal(built(f"{minio.url}/*/*.npy"), ROWS)


def test_hdfs(hdfs):
    hdfs.put("a/x.npy", npy(ROWS))
    assert np.array_equal(built(f"{hdfs.url}/*/*.npy"), ROWS)


def test_matlab():
    library("scipy.io").savemat("x.mat", {"x": ROWS})
    assert np.array_equal(built("x.mat"), ROWS)


def test_dask():
    need_module("distributed")
    arrays(x=ROWS)
    with running_dask() as cluster:
        cluster.add_workers(1)
        found = built("x.npy", "--shard-rows", "10", "--scheduler", cluster.address)
    assert np.array_equal(found, ROWS)


def test_audio():
    need_module("soxr")
    library("soundfile").write("x.flac", np.full(800, 0.5), 8000)
    (samples,) = built("x.flac", more="steps: [{resample: 4000}]")
    assert samples.shape == (400, 1) and samples[200, 0] == pytest.approx(0.5, abs=1e-3)


def test_heic():
    need_module("pi_heif")
    (picture,) = built(ROOT / "tests/formats/image/data/sideways.heic")
    assert picture[10, 30].tolist() == pytest.approx([200, 40, 40], abs=4)  # Its red half.


def test_hdf5_filters():
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=ROWS, **library("hdf5plugin").Blosc())
    assert np.array_equal(built("x.h5"), ROWS)


def test_tiff():
    layout = {"photometric": "minisblack", "planarconfig": "contig", "compression": "lzw"}
    library("tifffile").imwrite("x.tif", ROWS, byteorder=">", **layout)
    assert np.array_equal(built("x.tif")[0], ROWS)


def test_deflate64():
    plain, deflater = npy(ROWS), library("inflate64").Deflater()
    with zipfile.ZipFile("x.zip", "w") as archive:
        archive.writestr("x.npy", deflater.deflate(plain) + deflater.flush())
        (info,) = archive.infolist()  # zipfile cannot write the method, so relabel the member.
        info.compress_type, info.file_size, info.CRC = 9, len(plain), zlib.crc32(plain)
    assert np.array_equal(built("x.zip/x.npy"), ROWS)


def test_coco():
    need_module("pycocotools")
    picture("a.png", 0, (6, 4))
    square = (1, (1, 1, 3, 3), {"segmentation": [[1, 1, 3, 1, 3, 3, 1, 3]]})
    Path("x.json").write_bytes(annotations.coco({"a.png": (4, 6, [square])}, {1: "cell"}))
    more = "format: coco, select: mask, follows: image"
    (mask,) = built("x.json", more=more, others="image: {from: a.png}")
    assert np.argwhere(mask).tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]


def test_dicom():
    need_module("pydicom")
    Path("x.dcm").write_bytes(volumes.dicom(ROWS))
    assert np.array_equal(built("x.dcm")[0], ROWS)


def test_excel():
    cell = '<table:table-cell office:value-type="float" office:value="7"/>'
    sheet = f'<table:table table:name="a"><table:table-row>{cell}</table:table-row></table:table>'
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'
    spaces = " ".join(map(space.format, ("office", "table")))
    with zipfile.ZipFile("x.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:body {spaces}>{sheet}</office:body>")
    need_module("python_calamine")
    assert built("x.ods", more="format: {name: sheet, header: false}").ravel().tolist() == [7]


def test_arff():
    library("arff")
    Path("x.arff").write_text("@relation r\n@attribute x real\n@data\n{0 7}\n")
    assert built("x.arff").tolist() == [7]


def test_libsvm():
    need_module("sklearn")
    Path("x.libsvm").write_text("1 1:7\n0 2:5\n")
    assert built("x.libsvm", more="select: features").tolist() == [[7, 0], [0, 5]]


def test_netcdf():
    library("xarray").DataArray(ROWS, name="x").to_netcdf("x.nc", engine="h5netcdf")
    assert np.array_equal(built("x.nc", more="format: netcdf"), ROWS)


def test_nifti():
    library("nibabel").Nifti1Image(ROWS, np.eye(4)).to_filename("x.nii.gz")
    assert np.array_equal(built("x.nii.gz")[0], ROWS)


def test_tokens():
    tiny_tokenizer(words=["one", "two"])
    Path("x.txt").write_text("two one\n")
    ids = built("x.txt", more="steps: [{tokenise: tokenizer.json}]")
    assert ids.tolist() == [[START, 4, 3, END]]


def test_zarr():
    library("xarray").DataArray(ROWS, name="x").to_zarr("x.zarr", consolidated=False)
    assert np.array_equal(built("x.zarr"), ROWS)


def test_hub(monkeypatch):
    need_module("huggingface_hub")
    with serving_hub() as hub:
        hub.push("lab/lines", {f"{name}.txt": f"{name}\n" for name in "abcd"})  # On two pages.
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        with open("r.yaml", "w") as draft:
            subprocess.run([*DATAPREP, "init", "hf://datasets/lab/lines"], stdout=draft, check=True)
        subprocess.run([*DATAPREP, "to-h5", "r.yaml", "-o", "out.hdf5"], check=True)
    assert contents("out.hdf5")["train"]["text"].tolist() == list("abcd")
