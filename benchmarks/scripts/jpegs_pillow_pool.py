"""jpegs_pillow_pool.py FOLDER SIDE: the Pillow loop, with a process for each core."""

import multiprocessing
import sys
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

paths, side = sorted(Path(sys.argv[1]).glob("*/*.jpg")), int(sys.argv[2])
classes = sorted({path.parent.name for path in paths})
BATCH = 64


def decode(path):
    with Image.open(path) as image:
        return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def batch(start):
    return np.stack([decode(path) for path in paths[start : start + BATCH]])


with multiprocessing.get_context("fork").Pool() as pool, h5py.File("out.hdf5", "w") as file:
    file["targets"] = np.array([classes.index(path.parent.name) for path in paths], np.uint8)
    features = file.create_dataset("features", (len(paths), side, side, 3), np.uint8)
    starts = range(0, len(paths), BATCH)
    for start, images in zip(starts, pool.imap(batch, starts), strict=True):
        features[start : start + BATCH] = images
