"""Finding a format: by its name, from the files, or in another package."""

import logging
import pickle
import subprocess
import sys

import pytest

import dataprep
from dataprep import formats
from dataprep.download import Settings
from dataprep.draft import draft
from dataprep.errors import DataprepError
from dataprep.formats import Want
from tests.support import media
from tests.support.media import inputs, noise, read, write

PLUGIN = """
import numpy as np
from dataprep.formats import EachFile, ExampleFormat, Format
from dataprep.table import Field

def numbers(file):
    with file.open() as stream:
        return np.array([int(word, 16) for word in stream.read().removeprefix(b"HEX").split()])

class Hex(Format):
    suffixes = (".hex",)
    first_bytes = rb"HEX\\s"

    def read(self, file, wants, work):
        return dict.fromkeys(wants, work.spill_column(Field(np.dtype("int64")), [numbers(file)]))

class HexPair(ExampleFormat):
    suffixes = (".pair",)
    content = "pair"

    def column(self, files, work):
        return EachFile(files, numbers, Field(np.dtype("int64"), (2,)), work.reject)

class HexTable(Format):
    suffixes = (".hext",)

    def column_names(self, file):
        return ["size", "label"]

    def read(self, file, wants, work):
        rows, place, table = numbers(file).reshape(-1, 2), self.column_names(file).index, {}
        for name, want in wants.items():
            several = isinstance(want.select, tuple)
            block = rows[:, [*map(place, want.select)] if several else place(want.select)]
            table[name] = work.spill_column(Field(block.dtype, block.shape[1:]), [block])
        return table
"""
ENTRY_POINTS = """\
[dataprep.formats]
hex = hexes:Hex
hex_pair = hexes:HexPair
hex_table = hexes:HexTable
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    write("site/hexes.py", PLUGIN.encode())
    write("site/hexes-1.dist-info/METADATA", b"Name: hexes\nVersion: 1\n")
    write("site/hexes-1.dist-info/entry_points.txt", ENTRY_POINTS.encode())
    monkeypatch.syspath_prepend(tmp_path / "site")


def built_from_draft(place):
    write("draft.yaml", draft(str(place), Settings.resolve()).encode())
    rows = dataprep.load(dataprep.to_h5("draft.yaml", "out.hdf5"))[:]
    return {name: values.tolist() for name, values in rows.items()}


def test_a_misspelt_format_gets_the_nearest_name():
    with pytest.raises(DataprepError, match="Did you mean 'parquet'"):
        formats.lookup("parquett")


def test_another_package_can_add_a_format(plugin):
    assert "hex" in formats.names()
    assert read(write("a.txt", b"ff 10"), format="hex") == [255, 16]


@pytest.mark.parametrize("name, data", [("a.HEX", b"ff 10"), ("download", b"HEX ff 10")])
def test_a_plug_in_is_detected_and_drafted_by_its_suffix_or_first_bytes(plugin, name, data):
    path = dataprep.to_h5({"sources": {"x": str(write(name, data))}}, "plain.hdf5")
    assert dataprep.load(path)[:]["x"].tolist() == [255, 16]
    assert built_from_draft(name) == {"features": [255, 16]}


def test_a_plug_in_with_an_example_a_file_is_drafted_with_its_folders_as_classes(plugin):
    for name, data in {"a/1": b"1 a", "a/2": b"2 b", "b/3": b"3 c", "b/4": b"4 d"}.items():
        write(f"data/{name}.pair", data)
    assert built_from_draft("data") == {
        "features": [[1, 10], [2, 11], [3, 12], [4, 13]],
        "targets": [0, 0, 1, 1],
    }


def test_a_plug_in_that_names_its_columns_is_drafted_as_a_table(plugin):
    rows = built_from_draft(write("a.hext", b"a 0 b 1 c 0"))
    assert rows == {"features": [[10], [11], [12]], "targets": [0, 1, 0]}


def test_no_two_formats_declare_one_suffix():
    suffixes = [suffix for name in formats.names() for suffix in formats.lookup(name).suffixes]
    assert len(suffixes) == len(set(suffixes))


@pytest.mark.parametrize(
    "suffix, needed",
    [("npy", set()), ("txt", set()), ("wav", set()), ("jpg", {"PIL"}), ("csv", {"pyarrow"})],
)
def test_detecting_one_format_does_not_import_the_libraries_of_the_others(suffix, needed):
    script = f"import sys, dataprep.formats.detection as d; d.with_suffix({suffix!r})"
    output = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"])
    assert {"PIL", "h5py", "pyarrow", "scipy"} & set(output.decode().split()) == needed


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
