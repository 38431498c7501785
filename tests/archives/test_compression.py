"""Compressed files as their own tools write them."""

import bz2
import gzip
import io
import lzma
import random
import struct
import subprocess
import sys
import warnings
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep import DataprepError
from dataprep.compression import decompressed
from tests.support.media import noise, npy, read, tar, write, zipped
from tests.support.recipes import build, refusal
from tests.support.requirements import need_program

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = b"".join(b"%d\n" % number for number in range(50_000))
CODECS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]
every_codec = pytest.mark.parametrize("compress", CODECS, ids=["gzip", "bzip2", "xz", "zstd"])


def plain(packed):
    with decompressed(io.BytesIO(packed), "it") as stream:
        return stream.read()


def test_rows_after_xz_stream_padding_are_kept():
    write("t.csv.xz", lzma.compress(b"x\n1\n2\n") + bytes(4) + lzma.compress(b"3\n4\n"))
    assert build("sources: {x: {from: t.csv.xz, select: x}}")["all"]["x"].tolist() == [1, 2, 3, 4]


@given(
    st.sampled_from(CODECS),
    st.lists(st.tuples(st.binary(), st.sampled_from([0, 4, 70_000])), min_size=1, max_size=4),
)
def test_any_streams_with_any_padding_are_read_to_the_end(compress, parts):
    packed = b"".join(compress(data) + bytes(padding) for data, padding in parts)
    assert plain(packed) == b"".join(data for data, _ in parts)


@every_codec
@pytest.mark.parametrize("at", [0, 1, 12, 40])
def test_damage_to_a_later_stream_is_not_taken_for_the_end(compress, at):
    second = bytearray(compress(b"".join(b"%d" % (n * n) for n in range(300))))
    second[at] ^= 0xFF
    if compress is zstd.compress and at > 1:  # Without a checksum, only a cut is sure to show.
        second = second[:at]
    with pytest.raises(DataprepError, match="truncated or damaged"):
        plain(compress(b"first") + second)


@pytest.mark.parametrize(
    "command",
    [
        "xz -T2 --block-size=50000",
        "lzma",
        "bzip2 -1",
        "zstd --long=28",
        "pzstd -p2",
        "pigz -i",
        "bgzip",
    ],
)
def test_what_the_real_tool_writes(command):
    need_program(command.split()[0])
    done = subprocess.run([*command.split(), "-c"], input=TEXT, capture_output=True, check=True)
    assert plain(done.stdout) == TEXT


def test_bgzip_that_is_cut_between_two_blocks_is_refused():
    end = b"\x1f\x8b\x08\4\0\0\0\0\0\xff\6\0BC\2\0\x1b\0\3" + bytes(9)
    packed = gzip.compress(b"1\n2\n")[10:]
    block = end[:16] + struct.pack("<H", len(packed) + 17) + packed
    with warnings.catch_warnings(action="error"):
        assert plain(block + block + end) == b"1\n2\n" * 2
    with pytest.raises(DataprepError, match=r"cut short.*`gzip -d`"):
        plain(block)


@pytest.mark.parametrize(
    "whole, endings",
    [
        ("my set.tar.gz", [".part-aa", ".part-ab"]),
        ("set.tar", ["aa", "ab"]),
        ("set.tar.xz", [".001", ".002"]),
        ("set.zip", [".00", ".01"]),
    ],
)
@pytest.mark.parametrize("named", [0, 1])
def test_the_parts_of_an_archive_are_refused_with_the_command_that_joins_them(
    whole, endings, named
):
    members = {"a.npy": npy(values := noise(20_000))}
    mode = "w:" + whole.partition(".tar")[2].lstrip(".")
    data = zipped(members) if whole.endswith(".zip") else tar(members, mode)
    for ending, part in zip(endings, [data[:9000], data[9000:]], strict=True):
        write(whole + ending, part)
    message = refusal(f"sources: {{x: {whole}{endings[named]}/a.npy}}")
    subprocess.run(message.partition("read that: ")[2], shell=True, check=True)
    assert build(f"sources: {{x: {whole}/a.npy}}")["all"]["x"].tolist() == values.tolist()


def test_zstd_with_a_long_window_and_skippable_frames():
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    frame = packer.compress(TEXT) + packer.flush()
    skippable = struct.pack("<II", 0x184D2A5E, 3) + b"abc"
    assert plain(skippable + frame + skippable) == TEXT


def test_a_file_named_lzma_has_the_format_of_its_inner_suffix():
    assert read(write("a.txt.lzma", lzma.compress(b"a\nb\n", lzma.FORMAT_ALONE))) == ["a", "b"]


def test_raw_records_are_decompressed_under_a_suffix_in_capitals():
    assert read(write("A.BIN.GZ", gzip.compress(b"\1\2")), format="raw") == [1, 2]


def test_zstd_with_a_dictionary_is_not_called_damaged():
    words = random.Random(0).choices(TEXT.split(), k=3000)
    dictionary = zstd.train_dict([b"the number is " + word for word in words], 1000)
    with pytest.raises(DataprepError, match=r"^it: the zstd data was compressed with a dictionary"):
        plain(zstd.compress(TEXT, zstd_dict=dictionary))


def test_xz_with_a_newer_filter_is_not_called_damaged():
    packed = bytearray(lzma.compress(TEXT))
    packed[14] = 0x20  # The first block's filter, then the CRC of that block's header.
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    with pytest.raises(DataprepError, match=r"^it: the xz data uses a filter"):
        plain(packed)
