import subprocess
import sys

DEFLATE = """
import numpy, zlib
from dataprep.store.source_writer import deflate
chunks = numpy.random.default_rng(0).integers(0, 256, (40_000, 200), numpy.uint8)
chunks[:, 100:112] = chunks[:, 2:14]
streams = [deflate(chunk.data) for chunk in chunks]
assert b"".join(map(zlib.decompress, streams)) == chunks.tobytes()
print(zlib.crc32(b"".join(streams)))
"""


def test_compressed_bytes_do_not_depend_on_memory_addresses():
    """Plain `isal_zlib.compress` gives another answer in nearly every process for these chunks."""
    assert len({subprocess.check_output([sys.executable, "-c", DEFLATE]) for _ in range(3)}) == 1
