"""near_numpy.py FILE: how many test images correlate above 0.99 with a training image."""

import sys

import h5py
import numpy as np

file = h5py.File(sys.argv[1])
splits = {}
for entry in file.attrs["split"]:
    if entry["source"] == b"features":
        pixels = file["features"][entry["start"] : entry["stop"]].astype(np.float32)
        pixels = pixels.reshape(len(pixels), -1)
        pixels -= pixels.mean(axis=1, keepdims=True)
        pixels /= np.linalg.norm(pixels, axis=1, keepdims=True)
        splits[entry["split"].decode()] = pixels

train, test = splits["train"], splits["test"]
best = [(test[start : start + 1000] @ train.T).max(axis=1) for start in range(0, len(test), 1000)]
print((np.concatenate(best) > 0.99).sum())
