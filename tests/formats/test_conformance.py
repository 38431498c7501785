"""What every format promises. A new format adds one sample here."""

import gzip
import json
import pickle
import zlib
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dataprep import formats
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want
from dataprep.table import Bad
from tests.support import annotations, media, volumes
from tests.support.commands import ROOT
from tests.support.media import columns, examples, inputs, write
from tests.support.table_files import arrow_stream, xlsx

ROWS = media.noise(6, 4, 5)
LABELS = np.arange(12).reshape(6, 2) % 5
WORDS = np.array(["zero", "один", "two words", "3", "четыре", "five"])


@dataclass
class Sample:
    suffix: str
    encode: object
    """Makes a file of some examples or, if a file is one example, of that."""
    rows: object = field(default_factory=lambda: ROWS)
    select: object = None
    options: dict = field(default_factory=dict)
    detected: bool = True
    shows_truncation: bool = True
    decompresses: bool = True
    row_a_file: bool = False
    """For a format of many examples, whose files only ever hold one."""


def lines(rows):
    return "".join(f"{row}\n" for row in rows).encode()


SAMPLES = {
    "arff": Sample(
        ".arff",
        lambda rows: lines(["@relation r", "@attribute x integer", "@data", *rows]),
        ROWS[:, 0, 0],
        "x",
    ),
    "arrow": Sample(".arrow", lambda rows: arrow_stream(pa.table({"x": rows})), WORDS, "x"),
    "audio": Sample(".flac", media.sound, (ROWS / 256).astype(np.float32)),
    "bytes": Sample(
        ".bin", bytes, ROWS[:, 0], detected=False, shows_truncation=False, decompresses=False
    ),
    "coco": Sample(".json", annotations.coco_of_labels, LABELS, "labels", detected=False),
    "conll": Sample(
        ".conll",
        lambda rows: lines(f"{first}\tO\n{second}\tO\n" for first, second in rows),
        WORDS[:, None].repeat(2, axis=1),
        "words",
        shows_truncation=False,
    ),
    "csv": Sample(
        ".csv", lambda rows: lines(["x", *rows]), ROWS[:, 0, 0], "x", shows_truncation=False
    ),
    "hdf5": Sample(".h5", lambda rows: media.hdf5({"group/x": rows}), select="group/x"),
    "dicom": Sample(".dcm", volumes.dicom, ROWS[:, None], options={"series": False}),
    "hdf5_file": Sample(".h5", lambda row: media.hdf5({"x": row}), detected=False),
    "idx": Sample("-ubyte", media.idx),
    "image": Sample(".png", lambda row: media.image(row[..., 0]), ROWS[..., None]),
    "jsonl": Sample(
        ".jsonl", lambda rows: lines(json.dumps({"x": row}) for row in rows.tolist()), WORDS, "x"
    ),
    "libsvm": Sample(
        ".svm",
        lambda rows: lines(f"1 1:{a} 2:{b}" for a, b in rows),
        ROWS[:, 0, :2],
        "features",
        shows_truncation=False,
    ),
    "matlab": Sample(".mat", lambda rows: media.mat({"x": rows})),
    "matlab_file": Sample(".mat", lambda row: media.mat({"x": row}), detected=False),
    "netcdf": Sample(".nc", lambda rows: volumes.netcdf(x=rows), ROWS.astype(np.int16)),
    "nifti": Sample(".nii", volumes.nifti, media.noise(6, 4, 5, 20)),
    "npy": Sample(".npy", media.npy),
    "npy_file": Sample(".npy", media.npy, detected=False),
    "npz": Sample(".npz", lambda rows: media.saved(lambda file: np.savez(file, x=rows))),
    "npz_file": Sample(
        ".npz", lambda row: media.saved(lambda file: np.savez(file, x=row)), detected=False
    ),
    "parquet": Sample(
        ".parquet",
        lambda rows: media.saved(lambda file: pq.write_table(pa.table({"x": rows}), file)),
        ROWS[:, 0, 0],
        "x",
    ),
    "pickle": Sample(".pkl", lambda rows: pickle.dumps({"x": rows}), select="x"),
    "raw": Sample(".bin", np.ndarray.tobytes, options={"shape": [4, 5]}, detected=False),
    "sheet": Sample(".xlsx", lambda rows: xlsx([["x"], *zip(rows.tolist())]), WORDS, "x"),
    "text": Sample(".txt", lines, WORDS, shows_truncation=False),
    "text_file": Sample(".txt", str.encode, WORDS, detected=False, shows_truncation=False),
    "voc": Sample(
        ".xml", annotations.voc_of_labels, LABELS, "labels", detected=False, row_a_file=True
    ),
    "tiff": Sample(".tif", volumes.tiff, media.noise(6, 2, 5, 6), detected=False),
    "wav": Sample(".wav", lambda row: media.wav(row.tobytes(), channels=5, width=1)),
    "yolo": Sample(
        ".txt", annotations.yolo_of_labels, LABELS, "labels", detected=False, row_a_file=True
    ),
    "zlib": Sample(
        ".tar.gz", zlib.compress, options={"shape": [4, 5]}, detected=False, decompresses=False
    ),
}
# A Zarr store is a folder, so grids/test_netcdf_zarr.py has its cases.
EVERY = pytest.mark.parametrize("name", [name for name in formats.names() if name != "zarr"])


def where(quality):
    return pytest.mark.parametrize("name", [n for n, s in SAMPLES.items() if getattr(s, quality)])


def one_example(name):
    return formats.one_example(formats.lookup(name)(**SAMPLES[name].options))


def contents(name):
    sample = SAMPLES[name]
    each = one_example(name) or sample.row_a_file
    parts = sample.rows if each else [sample.rows[:4], sample.rows[4:]]
    return {f"part{n}{sample.suffix}": sample.encode(part) for n, part in enumerate(parts)}


def on_disk(name):
    return inputs(*(write(*pair) for pair in contents(name).items()))


def table(name, files, **settings):
    sample = SAMPLES[name]
    wants = {"x": Want(sample.select), "file": Want(origin="file"), "row": Want(origin="row")}
    return columns(files, wants, name, **sample.options, **settings)


def listed(values):
    return [np.asarray(value).tolist() for value in values]


@EVERY
def test_files_are_joined_in_order_as_their_field_says(name):
    column = table(name, on_disk(name))["x"]
    assert column.rows == 6
    assert listed(examples(column)) == SAMPLES[name].rows.tolist()
    for example in examples(column):
        assert column.field.admits(np.shape(example))
        assert column.field.text or example.dtype == column.field.dtype


@EVERY
def test_any_rows_can_be_read_in_another_process(name):
    column, expected = table(name, on_disk(name))["x"], SAMPLES[name].rows
    part = pickle.loads(pickle.dumps(column.pick(range(3, 6))))
    assert listed(examples(part)) == expected[3:6].tolist()
    assert listed(row for block in column.read(range(1, 2), 2) for row in block) == listed(
        expected[1:2]
    )
    if column.seekable:
        assert listed(column.take(np.array([5, 0, 3, 0]))) == expected[[5, 0, 3, 0]].tolist()


@EVERY
def test_a_file_may_lie_inside_another(name):
    archive, files = b"", []
    for member, data in contents(name).items():
        files.append(Input(f"archive/{member}", "archive", len(data), len(archive) + 3))
        archive += b"pad" + data
    write("archive", archive + b"end")
    assert listed(examples(table(name, files)["x"])) == SAMPLES[name].rows.tolist()


@where("decompresses")
def test_a_file_may_be_gzipped(name):
    paths = [write(f"{path}.gz", gzip.compress(data)) for path, data in contents(name).items()]
    assert listed(examples(table(name, inputs(*paths))["x"])) == SAMPLES[name].rows.tolist()


@where("decompresses")
def test_a_damaged_gzip_is_noticed(name):
    path, data = next(iter(contents(name).items()))
    packed = bytearray(gzip.compress(data))
    packed[-8] ^= 1  # In the CRC.
    with pytest.raises(DataprepError, match=r"part0.*damaged"):
        examples(table(name, inputs(write(f"{path}.gz", packed)))["x"])


@EVERY
def test_each_row_knows_where_it_came_from(name):
    files = on_disk(name)
    found = table(name, files)
    owners, rows = (
        (range(6), range(6)) if one_example(name) else ([0, 0, 0, 0, 1, 1], [0, 1, 2, 3, 0, 1])
    )
    if SAMPLES[name].row_a_file:
        owners, rows = range(6), [0] * 6
    assert examples(found["file"]) == [files[owner].name for owner in owners]
    assert examples(found["row"]) == list(rows)
    assert files[-1].name in found["x"].origin(5)


@where("shows_truncation")
def test_a_truncated_file_is_named(name):
    *whole, (last, data) = contents(name).items()
    files = inputs(*(write(*pair) for pair in whole), write(last, data[: len(data) * 5 // 8]))
    with pytest.raises(DataprepError, match=last):
        examples(table(name, files)["x"])
    if one_example(name):
        *sound, bad = examples(table(name, files, reject=Bad)["x"])
        assert listed(sound) == SAMPLES[name].rows[:5].tolist()
        assert last in bad.reason


@EVERY
def test_selecting_what_is_not_there_is_an_error(name):
    with pytest.raises(DataprepError, match="part0"):
        columns(on_disk(name), {"x": Want("missing")}, name, **SAMPLES[name].options)


@where("detected")
def test_the_format_is_told_from_the_file(name):
    assert formats.detect(on_disk(name), {"x": Want(SAMPLES[name].select)}) == name


@pytest.mark.parametrize("name", formats.names())
def test_the_format_and_its_options_are_documented(name):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for word in [name, *formats.lookup(name).model_fields]:
        assert f"`{word}`" in manual
