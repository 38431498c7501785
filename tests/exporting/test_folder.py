"""An export appears whole, and replaces nothing but an earlier one."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

import dataprep
from dataprep.exporting import parquet
from tests.support.commands import error_of, run
from tests.support.exports import files_in, save_every_kind


@pytest.fixture
def earlier():
    dataprep.export(save_every_kind(), "out")
    dataprep.save({"x": np.arange(100)}, "b.hdf5")
    return files_in("out")


def test_an_earlier_export_or_an_empty_folder_is_replaced_and_the_bytes_repeat(earlier):
    os.mkdir("empty")
    Path("out/.DS_Store").touch()
    for folder in ("out", "empty", "new/deep"):
        assert run(f"export b.hdf5 -o {folder}").stdout == f"{folder}\n"
    assert files_in("out") == files_in("empty") == files_in("new/deep")
    assert sorted(os.listdir()) == ["a.hdf5", "b.hdf5", "empty", "new", "out"]


@pytest.mark.parametrize("extra", ["LICENSE", ".git/HEAD", "data/mine.parquet"])
def test_an_export_with_other_files_in_it_is_left_alone(earlier, extra):
    Path("out", extra).parent.mkdir(exist_ok=True)
    Path("out", extra).write_text("mine")
    assert extra.removesuffix("/HEAD") in error_of("export b.hdf5 -o out --force")
    assert files_in("out") == earlier | {extra: b"mine"}


def test_other_places_are_refused(earlier):
    Path("notes").mkdir()
    Path("notes/README.md").write_text("---\nlicense: mit\n---\nMine")
    before = files_in(".")
    for place, message in {
        "notes": "is not an export",
        "a.hdf5": "is a file",
        ".": "working folder",
        "gs://bucket/out": "not a URL",
    }.items():
        assert message in error_of(f"export b.hdf5 -o {place} --force")
    assert files_in(".") == before


def test_an_edited_card_is_replaced_only_by_force(earlier):
    Path("out/README.md").write_bytes(earlier["README.md"] + b"\nHow it was collected.")
    assert "has been edited" in error_of("export b.hdf5 -o out")
    run("export b.hdf5 -o out --force")
    assert "collected" not in Path("out/README.md").read_text()


@pytest.mark.parametrize("point", ["exporting.parquet.syncing", "exporting.folder.publish"])
def test_a_failure_leaves_the_earlier_export(earlier, monkeypatch, point):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(f"dataprep.{point}", fail)
    assert "No space left" in error_of("export b.hdf5 -o out")
    assert files_in("out") == earlier
    assert sorted(os.listdir()) == ["a.hdf5", "b.hdf5", "out"]


def test_a_damaged_dataset_is_not_exported(earlier):
    with h5py.File("b.hdf5", "r+") as file:
        file["x"][3] = 0
    assert "do not match their checksum" in error_of("export b.hdf5 -o out")
    assert files_in("out") == earlier


def test_files_and_row_groups_are_bounded_and_keep_the_order(monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 8000)
    monkeypatch.setattr(parquet, "_BATCH_VALUES", 500)
    rows = [np.full(n % 20, n) for n in range(2000)]  # 80 bytes on average, with the offset.
    dataprep.export(dataprep.save({"x": rows}, "a.hdf5"), "out", file_size=45_000)
    files = [pq.ParquetFile(path) for path in sorted(Path("out/data").iterdir())]
    assert [file.metadata.num_rows for file in files] == [500] * 4
    assert all(file.num_row_groups >= 4 for file in files)
    found = [row for file in files for row in file.read()["x"].to_pylist()]
    assert found == [row.tolist() for row in rows]


def test_a_kill_at_any_rename_leaves_one_of_the_two_exports(earlier):
    program = (
        "import os, sys, dataprep\n"
        "def watch(event, arguments):\n"
        "    if not os.path.isfile('out/README.md') and event == 'os.rename':\n"
        "        os._exit(9)\n"
        "sys.addaudithook(watch)\n"
        "dataprep.export('b.hdf5', 'out')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert files_in("out") == files_in(dataprep.export("b.hdf5", "other"))


def test_an_export_is_replaced_where_folders_cannot_be_swapped(earlier, monkeypatch):
    monkeypatch.setattr("dataprep.exporting.folder._exchange", lambda *_: False)
    assert files_in(dataprep.export("b.hdf5", "out")) == files_in(dataprep.export("b.hdf5", "new"))
    assert sorted(os.listdir()) == ["a.hdf5", "b.hdf5", "new", "out"]
