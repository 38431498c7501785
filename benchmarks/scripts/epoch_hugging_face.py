"""epoch_hugging_face.py FOLDER EPOCHS

Flat rows in the `arrow` format are faster than the `numpy` format.
"""

import sys

import datasets
from common import BATCH, time_epochs

train = datasets.load_from_disk(sys.argv[1]).with_format("arrow")


def epoch(seed):
    for batch in train.shuffle(seed, keep_in_memory=True).iter(BATCH):
        pixels = batch["features"].combine_chunks().flatten().to_numpy()
        yield pixels.reshape(-1, 1, 28, 28), batch["targets"].to_numpy()


time_epochs(epoch)
