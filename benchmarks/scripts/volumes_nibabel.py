"""volumes_nibabel.py FOLDER"""

import sys
from pathlib import Path

import h5py
import nibabel
import numpy as np

paths = sorted(Path(sys.argv[1]).glob("*.nii.gz"))

with h5py.File("out.hdf5", "w") as file:
    scans = file.create_dataset("scan", (len(paths), *nibabel.load(paths[0]).shape), np.int16)
    for row, path in enumerate(paths):
        scans[row] = np.asanyarray(nibabel.load(path).dataobj)
