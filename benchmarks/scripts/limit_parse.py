"""limit_parse.py CSV: parse with Arrow on every core, and keep nothing."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from pyarrow import csv

PIECE = 2**21


def parse(start):
    data = os.pread(file.fileno(), PIECE, start)
    lines = pa.py_buffer(data)[data.find(b"\n") + 1 : data.rfind(b"\n") + 1]
    if lines.size:  # The lines that straddle two pieces are left out.
        csv.read_csv(lines, reading, convert_options=types)


with open(sys.argv[1], "rb") as file, ThreadPoolExecutor(os.cpu_count()) as threads:
    names = file.readline().decode().strip().split(",")
    reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=PIECE)
    types = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float32()), null_values=[])
    list(threads.map(parse, range(0, os.path.getsize(sys.argv[1]), PIECE)))
