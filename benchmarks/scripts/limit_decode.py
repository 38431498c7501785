"""limit_decode.py FOLDER SIDE: decode and resize on every core, and keep nothing."""

import multiprocessing
import sys
from pathlib import Path

from PIL import Image

side = int(sys.argv[2])


def decode(path):
    with Image.open(path) as image:
        image.resize((side, side), Image.Resampling.BILINEAR)


with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(decode, Path(sys.argv[1]).glob("*/*.jpg"), chunksize=100)
