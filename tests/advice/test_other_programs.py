"""Where a message names another program's command, running it gives a file with the right rows."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.formats import hdf5
from dataprep.formats.jsonl import parsing
from tests.support.commands import run
from tests.support.recipes import attribute, build, recipe, refusal
from tests.support.requirements import need_module, need_program

NUMBERS = np.random.default_rng(0).integers(10**9, size=20_000).tolist()
TABLE = "n\n" + "".join(f"{n}\n" for n in NUMBERS)


def shell(command):
    need_program(command.split()[0])
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        command, shell=True, check=True, stdin=subprocess.DEVNULL, env=os.environ | {"PATH": path}
    )


def job(path, select="n"):
    return f"sources: {{x: {{from: '{path}', select: {select}}}}}"


def rows(text):
    return build(text)["all"]["x"].tolist()


@pytest.mark.parametrize(
    ("packing", "packed", "says", "unpacking", "unpacked"),
    [
        (
            "zip -qs 64k a.zip t.csv",
            "a.zip/t.csv",
            "`zip -s 0 NAME.zip --out whole.zip`",
            "zip -s 0 a.zip --out whole.zip",
            "whole.zip/t.csv",
        ),
        (
            "tar -cM -L 150 -f 1.tar -f 2.tar t.csv",
            "2.tar/t.csv",
            "`tar -M`",
            "tar -xM -f 1.tar -f 2.tar",
            "t.csv",
        ),
        (
            "zip -q a.zip t.csv && split -n 2 a.zip a.zip. && rm a.zip",
            "a.zip.aa/t.csv",
            "cat a.zip.?* > a.zip",
            "cat a.zip.?* > a.zip",
            "a.zip/t.csv",
        ),
        (
            "zip -qP word a.zip t.csv",
            "a.zip/t.csv",
            "Unpack the archive first, with its password",
            "7z x -pword a.zip",
            "t.csv",
        ),
        (
            "7z a -mm=PPMd a.zip t.csv",
            "a.zip/t.csv",
            "with a tool such as 7-Zip",
            "7z x a.zip",
            "t.csv",
        ),
        (
            "7z a -mm=Deflate64 a.zip t.csv",
            "a.zip/t.csv",
            "Unless you unpack the archive first",
            "7z x a.zip",
            "t.csv",
        ),
        (
            "split -l 50 t.csv part && zstd -q --train part* -o words && zstd -q -D words t.csv",
            "t.csv.zst",
            "`zstd -d -D`",
            "zstd -d -D words t.csv.zst",
            "t.csv",
        ),
    ],
    ids=["split zip", "tar volumes", "parts", "password", "PPMd", "Deflate64", "zstd dictionary"],
)
def test_an_archive_that_we_cannot_read(packing, packed, says, unpacking, unpacked, monkeypatch):
    monkeypatch.setitem(sys.modules, "inflate64", None)
    need_program("zstd")
    Path("t.csv").write_text(TABLE)
    shell(f"{packing} && rm t.csv")
    assert says in refusal(job(packed))
    shell(unpacking)
    assert rows(job(unpacked)) == NUMBERS


def test_a_whole_bgzip_file_without_its_marker():
    packed = gzip.compress(b"n\n1\n2\n")[10:]
    header = b"\x1f\x8b\x08\4\0\0\0\0\0\xff\6\0BC\2\0" + struct.pack("<H", len(packed) + 17)
    Path("t.csv.gz").write_bytes(header + packed)
    assert "`gzip -d`" in refusal(job("t.csv.gz"))
    shell("gzip -d t.csv.gz")
    assert rows(job("t.csv")) == [1, 2]


def test_a_zip_whose_names_are_in_another_encoding():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("AAAA/1.txt", "one")
        archive.writestr("BBBB/2.txt", "two")
    data = Path("a.zip").read_bytes()
    data = data.replace(b"AAAA", "小狗".encode("gbk")).replace(b"BBBB", "小猫".encode("gbk"))
    Path("a.zip").write_bytes(data)
    text = "sources: {x: {from: '%s/*/*.txt', select: folder, classes: auto}}"
    command = refusal(text % "a.zip").split("`")[1]
    shell(command.replace("NAME.zip", "a.zip"))
    assert rows(text % "FOLDER") == [0, 1] and attribute("x", "classes") == ["小狗", "小猫"]


def test_a_json_document_past_the_limit(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_DOCUMENT_BYTES", 100)
    Path("t.json").write_text(json.dumps([{"n": n} for n in NUMBERS[:50]]))
    command = refusal(job("t.json")).partition("For a list: ")[2].splitlines()[0]
    shell(f"{command} t.json > t.jsonl")
    assert rows(job("t.jsonl")) == NUMBERS[:50]


def test_hdf5_chunks_past_the_limit(monkeypatch):
    monkeypatch.setattr(hdf5, "FILE_LIMIT", 1000)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("n", data=NUMBERS, chunks=(len(NUMBERS),), compression="gzip")
    command = refusal(job("in.h5")).split("`")[1]
    shell(command.replace("IN OUT", "in.h5 new.h5"))
    assert rows(job("new.h5")) == NUMBERS


@pytest.mark.parametrize("kind", ["virtual", "external"])
def test_an_hdf5_example_whose_values_lie_in_another_file(kind):
    with h5py.File("in.h5", "w") as file, h5py.File("other.h5", "w") as other:
        if kind == "virtual":
            layout = h5py.VirtualLayout((3,), int)
            layout[:] = h5py.VirtualSource(other.create_dataset("n", data=[4, 5, 6]))
            file.create_virtual_dataset("n", layout)
        else:
            file.create_dataset("n", data=[4, 5, 6], external=[("raw", 0, 24)])
    text = "sources: {x: {from: %s, format: hdf5_file}}"
    command = refusal(text % "in.h5").split("`")[1]
    shell(command.replace("IN OUT", "in.h5 new.h5"))
    assert rows(text % "new.h5") == [[4, 5, 6]]


@pytest.mark.parametrize("name", ["a.m4a", "a.mov"])
def test_sound_in_a_container_that_we_cannot_read(name):
    samples = np.arange(-400, 400, dtype=np.int16) * 40
    soundfile.write("a.wav", samples, 8000)
    shell(f"ffmpeg -v error -i a.wav -c:a alac {name}")
    text = "sources: {x: {from: '%s'}}"
    assert "ffmpeg" in refusal(text % name)
    shell(f"ffmpeg -v error -i {name} out.flac")
    assert np.ravel(rows(text % "*.flac")).tolist() == (samples / 2**15).tolist()


def test_surround_sound_in_ogg_beside_wav():
    wave = np.sin(np.arange(8000) / 10)[:, np.newaxis] * np.arange(1, 7) / 10
    soundfile.write("a.flac", wave, 8000)
    shell("ffmpeg -v error -i a.flac -c:a libvorbis -q:a 9 b.ogg")
    text = "sources: {x: {from: [a.flac, %s], format: audio}}"
    assert "Convert the Ogg files with ffmpeg" in refusal(text % "b.ogg")
    shell("ffmpeg -v error -i b.ogg b.flac")
    first, second = np.array(rows(text % "b.flac")).std(axis=1)
    np.testing.assert_allclose(second, first, atol=0.02)


def test_more_shards_than_open_files():
    dataprep.save({"x": np.arange(1, 241)}, "whole.hdf5")
    said = run("to-h5 whole.hdf5 -o out.hdf5 --shard-rows 1").stderr
    command = said.split("`")[1]
    assert command.startswith("ulimit -n")
    reading = "import h5py; assert h5py.File('out.hdf5')['x'][:].sum() == 240 * 241 // 2"
    shell(f'sh -c "{command}; python -c \\"{reading}\\""')


def test_a_zip_whose_names_were_read_as_code_page_437():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("AAAA/1.txt", "one")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"AAAA", "éèéè".encode("cp850")))
    text = "sources: {x: {from: '%s/*/*.txt', select: folder}}"
    said = run(f"to-h5 {recipe(text % 'a.zip')} -o first.hdf5").stderr
    command = said.partition("If that is wrong")[2].split("`")[1]
    shell(command.replace("NAME.zip", "a.zip").replace("gbk", "cp850"))
    assert rows(text % "FOLDER") == ["éèéè"]


def test_the_tracks_of_an_ogg_file_are_saved_apart():
    wave = np.sin(np.arange(8000) / 10) / 2
    soundfile.write("a.wav", wave, 8000)
    shell("ffmpeg -v error -i a.wav -i a.wav -map 0 -map 1 -c:a libvorbis both.ogg")
    text = "sources: {x: {from: '%s'}}"
    assert "Save each as a file of its own" in refusal(text % "both.ogg")
    shell("ffmpeg -v error -i both.ogg -map 0:0 1.flac -map 0:1 2.flac")
    first, second = (np.ravel(row)[:7000] for row in rows(text % "?.flac"))
    np.testing.assert_allclose([first, second], [wave[:7000]] * 2, atol=0.1)


def test_netcdf_in_cdf_5_is_converted():
    need_module("xarray")
    Path("a.cdl").write_text("netcdf a {dimensions: t=3; variables: int n(t); data: n=4,5,6;}")
    shell("ncgen -k cdf5 -o a.nc a.cdl")
    job = "sources: {x: {from: %s, format: netcdf, select: n}}"
    assert "nccopy -k nc4" in refusal(job % "a.nc")
    shell("nccopy -k nc4 a.nc b.nc")
    assert rows(job % "b.nc") == [4, 5, 6]
