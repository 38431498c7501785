"""stats_numpy.py FILE: moments by channel, class counts, leaks, duplicates and conflicts."""

import json
import sys

import h5py
import numpy as np

file = h5py.File(sys.argv[1])
features, labels = file["features"], file["targets"][:]
stats, hashes = {}, {}
for entry in file.attrs["split"]:
    if entry["source"] != b"features":
        continue
    split, start, stop = entry["split"].decode(), entry["start"], entry["stop"]
    lows, highs, sums, squares, hashes[split] = [], [], 0, 0, []
    for first in range(start, stop, 256):
        block = features[first : min(first + 256, stop)]
        lows.append(block.min(axis=(0, 2, 3)))
        highs.append(block.max(axis=(0, 2, 3)))
        sums += block.sum(axis=(0, 2, 3), dtype=np.uint64)
        squares += np.square(block, dtype=np.uint16).sum(axis=(0, 2, 3), dtype=np.uint64)
        hashes[split] += [hash(row.tobytes()) for row in block]
    values = (stop - start) * features.shape[2] * features.shape[3]
    stats[split] = {
        "min": np.min(lows, axis=0).tolist(),
        "max": np.max(highs, axis=0).tolist(),
        "mean": (sums / values).tolist(),
        "std": np.sqrt(squares / values - (sums / values) ** 2).tolist(),
        "classes": np.bincount(labels[start:stop]).tolist(),
    }

_, firsts, kinds = np.unique(hashes["train"] + hashes["test"], True, True)
findings = {
    "leaks": int(np.isin(hashes["test"], hashes["train"]).sum()),
    "duplicates": sum(len(rows) - len(set(rows)) for rows in hashes.values()),
    "conflicts": int((labels != labels[firsts][kinds]).sum()),
}
print(json.dumps({"stats": stats, **findings}))
