"""epoch_from_disk.py FILE dataprep|memmap"""

import sys

import h5py
import numpy as np
from common import BATCH, shuffled_batches, timed

path, side = sys.argv[1:]
if side == "dataprep":
    import dataprep

    batches = (batch["x"] for batch in dataprep.load(path).batches(BATCH, shuffle=True))
else:
    stored = h5py.File(path)["x"]
    mapped = np.memmap(path, stored.dtype, "r", stored.id.get_offset(), stored.shape)
    batches = (mapped[rows] for rows in shuffled_batches(len(stored), 0))

with timed():
    checksum = sum(int(np.square(batch[:, 1, 16].sum(axis=1)).sum()) for batch in batches)
print(checksum)
