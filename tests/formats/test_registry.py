"""Finding a format: by its name, from the files, or in another package."""

import logging
import pickle
import subprocess
import sys

import pytest

from dataprep import formats
from dataprep.errors import DataprepError
from dataprep.formats import Want
from tests.support import media
from tests.support.media import inputs, noise, read, write

PLUGIN = """
import numpy as np
from dataprep.formats import Format
from dataprep.table import InMemory

class Hex(Format):
    def read(self, file, wants, work):
        with file.open() as stream:
            values = np.array([int(word, 16) for word in stream.read().split()])
        return {name: InMemory(values) for name in wants}
"""


def test_a_misspelt_format_gets_the_nearest_name():
    with pytest.raises(DataprepError, match="Did you mean 'parquet'"):
        formats.lookup("parquett")


def test_another_package_can_add_a_format(tmp_path, monkeypatch):
    write("hexes.py", PLUGIN.encode())
    write("hexes-1.dist-info/METADATA", b"Name: hexes\nVersion: 1\n")
    write("hexes-1.dist-info/entry_points.txt", b"[dataprep.formats]\nhex = hexes:Hex\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "hex" in formats.names()
    assert read(write("a.hex", b"ff 10"), format="hex") == [255, 16]


def test_one_format_does_not_import_the_libraries_of_the_others():
    script = "import sys, dataprep.formats as f; f.lookup('npy'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"PIL", "h5py", "pyarrow", "scipy"} & set(modules)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("npy", media.npy(noise(2))),
        ("image", media.image(noise(2, 2), "JPEG")),
        ("hdf5", media.hdf5({"x": [1]})),
        ("wav", media.wav(b"")),
        *(("pickle", pickle.dumps({"x": 1}, protocol)) for protocol in (2, 4)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_a_suffix_is_told_by_its_first_bytes(name, data):
    assert formats.detect(inputs(write("download", data)), {"x": Want()}) == name


@pytest.mark.parametrize(
    ("suffix", "label", "name"),
    [
        (".txt", Want("folder"), "text_file"),
        (".txt", Want(pattern="(.)"), "text_file"),
        (".txt", Want("0:3"), "csv"),
        (".npy", Want("folder"), "npy_file"),
        (".csv", Want("filename"), "csv"),
    ],
)
def test_what_is_selected_settles_what_a_file_is(suffix, label, name):
    files = inputs(write(f"a{suffix}", b"1"), write(f"b{suffix}", b"2"))
    assert formats.detect(files, {"x": Want(), "y": label}) == name


def test_a_guess_between_lines_and_files_is_announced(caplog):
    caplog.set_level(logging.INFO, "dataprep")
    assert formats.detect(inputs(write("a.txt", b""), write("b.txt", b"")), {"x": Want()}) == "text"
    assert "format: text_file" in caplog.text


def test_an_unknown_file_asks_for_its_format_unless_it_is_not_decoded():
    files = inputs(write("a.xyz", b"???"))
    assert formats.detect(files, {"x": Want("bytes"), "y": Want("filename")}) == "bytes"
    with pytest.raises(DataprepError, match=r"a\.xyz.*Set `format`"):
        formats.detect(files, {"x": Want()})


@pytest.mark.parametrize("names", [("a.txt", "b.csv"), ("a.jpg", "b.wav"), ("a.csv", "b.jsonl.gz")])
def test_files_of_several_formats_are_not_read_as_the_first(names):
    files = inputs(*(write(name, b"1") for name in names))
    with pytest.raises(DataprepError, match=f"several formats: .*{names[1]} is .*Narrow `from`"):
        formats.detect(files, {"x": Want()})
    assert formats.detect(files, {"x": Want("bytes")}) == "bytes"


def test_a_table_may_be_named_txt_among_csv_files():
    assert (
        formats.detect(inputs(write("a.txt", b""), write("b.csv", b"")), {"x": Want("0")}) == "csv"
    )
