import os
import subprocess
import sys

import numpy as np
import pytest

import dataprep
from tests.support.victim import suffer

DEFLATE = """
import numpy, zlib
from dataprep.store.source_writer import deflate
crc = 0
for head in map(bytes, numpy.random.default_rng(0).integers(0, 256, (20_000, 16), numpy.uint8)):
    repeats = b"".join(head[start : start + 5] + bytes(1) for start in range(12))
    for size in 200, 33_000:
        chunk = (head + repeats).ljust(size)
        stream = deflate(memoryview(chunk))
        assert zlib.decompress(stream) == chunk
        crc = zlib.crc32(stream, crc)
print(crc)
"""


def test_compressed_bytes_do_not_depend_on_memory_addresses():
    """Each chunk repeats its first bytes, whose hashes are the ones at risk. ISA-L takes another
    path for more than 32 KiB."""
    assert len({subprocess.check_output([sys.executable, "-c", DEFLATE]) for _ in range(3)}) == 1


VARYING = {
    "text": lambda n: f"word {n} " * 300,
    "ragged": lambda n: np.arange(300 + n % 7),
}


@pytest.fixture(params=VARYING)
def varying(request):
    """A dataset that is larger than HDF5's cache, and that is copied without temporary files."""
    dataprep.save({"x": [*map(VARYING[request.param], range(2500))]}, "in.hdf5")
    return "in.hdf5"


def test_a_file_of_varying_rows_that_cannot_grow_is_an_error(varying):
    for size in (500_000, 2_000_000, 4_500_000):
        assert suffer(f"to-h5 {varying} -o out.hdf5", file_bytes=size)[0] == 1
        assert not os.path.exists("out.hdf5")


def test_a_full_disk_under_varying_rows_is_an_error(varying):
    os.mkdir("small")
    if subprocess.run("mount -t tmpfs -o size=3m tmpfs small", shell=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        assert suffer(f"to-h5 {varying} -o small/out.hdf5")[0] == 1
        assert os.listdir("small") == []
    finally:
        subprocess.run(["umount", "-l", "small"], check=True)
