"""limit_deflate.py FILE: deflate on every core, and keep nothing."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from isal import isal_zlib

PIECE = 2**18


def deflate(start):
    isal_zlib.compress(os.pread(file.fileno(), PIECE, start), 1)


with open(sys.argv[1], "rb") as file, ThreadPoolExecutor(os.cpu_count()) as threads:
    list(threads.map(deflate, range(0, os.path.getsize(sys.argv[1]), PIECE)))
