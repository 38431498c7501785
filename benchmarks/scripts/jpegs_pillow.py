"""jpegs_pillow.py FOLDER SIDE"""

import sys
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

paths, side = sorted(Path(sys.argv[1]).glob("*/*.jpg")), int(sys.argv[2])
classes = sorted({path.parent.name for path in paths})


def decode(path):
    with Image.open(path) as image:
        return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


with h5py.File("out.hdf5", "w") as file:
    file["targets"] = np.array([classes.index(path.parent.name) for path in paths], np.uint8)
    features = file.create_dataset("features", (len(paths), side, side, 3), np.uint8)
    for start in range(0, len(paths), 256):
        features[start : start + 256] = [decode(path) for path in paths[start : start + 256]]
