"""epoch_dataprep.py FILE EPOCHS [--skip-first] [--unchecked]"""

import sys

from common import BATCH, time_epochs

import dataprep

train = dataprep.load(sys.argv[1], "train", check="--unchecked" not in sys.argv)


def epoch(seed):
    for batch in train.batches(BATCH, shuffle=True, epoch=seed):
        yield batch["features"], batch["targets"]


time_epochs(epoch)
