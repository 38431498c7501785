"""epoch_numpy.py FILE EPOCHS [--skip-first]"""

import sys

import h5py
from common import shuffled_batches, time_epochs

with h5py.File(sys.argv[1]) as file:
    features, targets = file["features"][:], file["targets"][:]


def epoch(seed):
    for rows in shuffled_batches(len(features), seed):
        yield features.take(rows, axis=0), targets.take(rows, axis=0)


time_epochs(epoch)
