"""flac_soxr.py FOLDER RATE"""

import sys
from pathlib import Path

import h5py
import numpy as np
import soundfile
import soxr

paths, rate = sorted(Path(sys.argv[1]).glob("*.flac")), int(sys.argv[2])

with h5py.File("out.hdf5", "w") as file:
    sound = file.create_dataset("sound", (len(paths),), h5py.vlen_dtype(np.float32))
    for row, path in enumerate(paths):
        samples, own_rate = soundfile.read(path, dtype="float32")
        sound[row] = soxr.resample(samples.mean(axis=1), own_rate, rate)
