"""epoch_h5py.py FILE EPOCHS [CHUNK_CACHE_BYTES]"""

import sys

import h5py
from common import shuffled_batches, time_epochs

file = h5py.File(sys.argv[1], rdcc_nbytes=int(sys.argv[3]) if sys.argv[3:] else None)
features, targets = file["features"], file["targets"]


def epoch(seed):
    for rows in shuffled_batches(len(features), seed):
        rows.sort()  # h5py takes only rising rows, and the order within a batch does not matter.
        yield features[rows], targets[rows]


time_epochs(epoch)
