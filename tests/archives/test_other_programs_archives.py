"""Zips and tars as other programs write them."""

import bz2
import io
import lzma
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError, DataprepWarning
from dataprep.archives.members import is_archive, members
from dataprep.download import Limits
from tests.support.downloads import DATA, contents, no_hash_is_fine, tar_of, zip_of
from tests.support.media import image, noise, npy, read, write
from tests.support.recipes import build, refusal
from tests.support.requirements import need_module, need_program

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = [no_hash_is_fine, pytest.mark.filterwarnings("error:.*encoded")]
TABLE = b"1,2\n" * 100
FROM_ZIP = "sources: {x: {from: a.zip/t.csv}}"


def raw_zip(*entries):
    """By the zip standard's own tables, since `zipfile` writes none of the forms tested here."""
    body = index = b""
    for name, data, options in entries:
        packed, extra = options.get("packed", data), options.get("extra", b"")
        fields = (options.get("flags", 0), options.get("method", 0), 0, 33, zlib.crc32(data))
        common = struct.pack("<5H3I2H", 20, *fields, len(packed), len(data), len(name), len(extra))
        index += b"PK\1\2\24\0" + common + struct.pack("<10xI", len(body)) + name + extra
        body += b"PK\3\4" + common + name + extra + packed
    end = struct.pack("<4x2H2IH", len(entries), len(entries), len(index), len(body), 0)
    return body + index + b"PK\5\6" + end


def files_in(archive):
    found = members(io.BytesIO(archive), "it", Limits())
    return {member.name: member.open().read() for member in found}


def shell(command):
    need_program(command.split()[0])
    subprocess.run(command, shell=True, check=True, capture_output=True)


def deflate64(data):
    need_module("inflate64")
    import inflate64

    deflater = inflate64.Deflater()
    return deflater.deflate(data) + deflater.flush()


def unicode_path(stored, name):
    field = struct.pack("<BI", 1, zlib.crc32(stored)) + name.encode()
    return struct.pack("<2H", 0x7075, len(field)) + field


def test_utf8_names_without_the_flag_give_the_classes_that_were_meant():
    png = image(noise(2, 2))
    write("a.zip", raw_zip(*((f"{name}/1.png".encode(), png, {}) for name in ["café", "猫"])))
    build("{from: a.zip/*/*.png, sources: {y: {select: folder, classes: auto}}}")
    assert list(dataprep.load("out.hdf5").classes["y"]) == ["café", "猫"]
    assert set(contents(dataprep.fetch("a.zip", extract=True))) == {"café/1.png", "猫/1.png"}


@pytest.mark.parametrize("stored", ["表/a".encode("shift_jis"), b"?/a"])
def test_the_unicode_path_field_gives_the_name(stored):
    extra = struct.pack("<2H", 0xCAFE, 0) + unicode_path(stored, "表/a")
    assert files_in(raw_zip((stored, b"1", {"extra": extra}))) == {"表/a": b"1"}


def test_a_unicode_path_from_before_a_renaming_is_passed_over():
    assert list(files_in(raw_zip((b"new", b"", {"extra": unicode_path(b"old", "öld")})))) == ["new"]


def test_a_unicode_path_may_not_lead_outside():
    with pytest.raises(DataprepError, match="outside"):
        files_in(raw_zip((b"a", b"", {"extra": unicode_path(b"a", "../a")})))


def test_names_in_an_unknown_encoding_are_read_by_the_standard_with_a_warning():
    with pytest.warns(DataprepWarning, match="code page 437, as in 'café'"):
        assert list(files_in(raw_zip(("café".encode("cp437"), b"", {})))) == ["café"]


@pytest.mark.parametrize("format", ["gnu", "posix", "ustar", "gnu --incremental"])
def test_a_tar_keeps_its_names_in_every_format(format):
    files = {"top/café/猫": b"1", "top/the\u0301": b"2", f"top/{'é' * 40}/{'b' * 60}": b"3"}
    for name, data in files.items():
        write(name, data)
    shell(f"tar --format={format} -cf it top")
    assert files_in(Path("it").read_bytes()) == files


def test_a_tar_name_that_is_not_utf8_never_becomes_a_garbled_class():
    write("a.tar", tar_of({"caf\udce9/1.png": image(noise(2, 2))}))
    assert "not UTF-8" in refusal("sources: {y: {from: a.tar/*/*, select: folder, classes: auto}}")


def test_a_later_volume_of_a_tar_is_refused():
    write("big", DATA * 15)
    write("small", DATA)
    shell("tar -cM -L 10 -f one -f two big small")
    with pytest.raises(DataprepError, match="one volume of a tar"):
        files_in(Path("two").read_bytes())


def test_the_root_entry_of_a_zip_is_passed_over():
    write("a.zip", zip_of({"/": b"", "t.csv": b"x\n1\n2\n3\n"}))
    assert build("sources: {x: {from: a.zip/t.csv, select: x}}")["all"]["x"].tolist() == [1, 2, 3]
    assert "outside" in refusal_of(zip_of({"/": b"", "/t.csv": b""}))


def refusal_of(archive):
    with pytest.raises(DataprepError) as caught:
        files_in(archive)
    return str(caught.value)


def test_backslashes_separate_folders():
    assert files_in(raw_zip((b"a\\", b"", {}), (b"a\\b", b"1", {}))) == {"a/b": b"1"}


METHODS = {9: deflate64, 12: bz2.compress, 93: zstd.compress, 95: lzma.compress}


@pytest.mark.parametrize("method", METHODS)
def test_methods_besides_deflate(method):
    write("a.zip", raw_zip((b"t.csv", TABLE, {"method": method, "packed": METHODS[method](TABLE)})))
    assert build(FROM_ZIP)["all"]["x"].tolist() == [[1, 2]] * 100


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "other", [TABLE[:-1], TABLE + b"3", TABLE[::-1]], ids=["less", "more", "other"]
)
def test_every_method_is_held_to_the_size_and_crc_in_the_index(method, other):
    archive = raw_zip((b"a", TABLE, {"method": method, "packed": METHODS[method](other)}))
    assert "damaged" in refusal_of(archive)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_python_s_other_methods(method):
    files = {"a": DATA * 100, "empty": b""}
    assert files_in(zip_of(files, method)) == files


def test_a_member_that_shrank_enormously_is_not_unpacked_in_one_piece():
    archive = zip_of({"a": bytes(20_000_000)}, zipfile.ZIP_BZIP2)
    tracemalloc.start()
    next(members(io.BytesIO(archive), "it", Limits())).open().read(100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": 9}, ["Deflate64", "unpack the archive first", "'deflate64' extra"]),
        ({"method": 98}, ["PPMd", "Unpack the archive first"]),
        ({"method": 77}, ["method 77"]),
        ({"method": 99, "flags": 1}, ["encrypted"]),
    ],
)
def test_a_member_that_we_cannot_read_is_not_called_damaged(monkeypatch, options, words):
    monkeypatch.setitem(sys.modules, "inflate64", None)
    write("a.zip", raw_zip((b"t.csv", TABLE, options)))
    message = refusal(FROM_ZIP)
    assert all(word in message for word in ["a.zip/t.csv", *words])
    assert "damaged" not in message


def test_an_npz_is_read_as_any_zip_is():
    data = npy(np.arange(5))
    packed = {"method": 93, "packed": zstd.compress(data)}
    assert read(write("a.npz", raw_zip(("é.npy".encode(), data, packed))), select="é") == [
        *range(5)
    ]
    with pytest.raises(DataprepError, match=r"a\.npz/x\.npy is encrypted"):
        read(write("a.npz", raw_zip((b"x.npy", data, {"flags": 1}))))


def test_the_first_volume_of_7_zip_is_not_called_damaged():
    with pytest.raises(DataprepError, match="one part of a larger file"):
        list(members(io.BytesIO(zip_of({"a": DATA})[:500]), "a.zip.001", Limits()))


def test_deflate64_keeps_none_of_what_it_has_read():
    data = noise(3_000_000).tobytes()
    archive = raw_zip((b"a", data, {"method": 9, "packed": deflate64(data)}))
    tracemalloc.start()
    assert files_in(archive) == {"a": data}
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 1_000_000


def test_a_zip_may_follow_a_program():
    archive = b"#!/bin/sh\nexec unzip $0\n" + zip_of({"a": DATA})
    assert is_archive(io.BytesIO(archive))
    assert files_in(archive) == {"a": DATA}


def test_a_tar_that_ends_with_a_zip_is_a_tar():
    files = {"inner.zip": zip_of({"a": DATA})}
    assert files_in(tar_of(files)) == files


@pytest.mark.parametrize(
    "command",
    [
        "zip -r a.zip é",
        "zip -r -fz a.zip é",
        "zip -r -Z bzip2 a.zip é",
        "zip -r - é | cat > a.zip",
        "zip -r -s 10m a.zip é",
        "7z a -mm=Deflate64 a.zip é",
    ],
)
def test_what_the_real_tool_writes(command):
    # Deflate64 finds this repeat, which is too far back for Deflate.
    files = {"é/a": noise(50_000).tobytes() * 3, "é/empty": b""}
    for name, data in files.items():
        write(name, data)
    shell(command)
    assert files_in(Path("a.zip").read_bytes()) == files


@pytest.mark.parametrize("flags", ["", "-fz"])
@pytest.mark.parametrize("part", ["a.z01", "a.zip"])
def test_a_split_zip_is_not_called_damaged(part, flags):
    write("big", noise(100_000).tobytes())
    shell(f"zip {flags} -s 64k a.zip big")
    assert "one part of a split zip" in refusal_of(Path(part).read_bytes())


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_members_in_either_unicode_form_match_one_pattern_and_make_one_class(pack):
    names = ["cr\u00e8me/th\u00e9/1.png", "cre\u0300me/the\u0301/2.png"]
    write("a.zip", pack(dict.fromkeys(names, image(noise(2, 2)))))
    found = build("sources: {y: {from: a.zip/cr\u00e8me/*/*.png, select: folder, classes: auto}}")
    assert found["all"]["y"].ravel().tolist() == [0, 0]
