"""epoch_fuel.py FILE EPOCHS"""

import sys

import numpy as np
from common import BATCH, time_epochs
from fuel.datasets import H5PYDataset
from fuel.schemes import ShuffledScheme
from fuel.streams import DataStream

train = H5PYDataset(sys.argv[1], ("train",))


def epoch(seed):
    scheme = ShuffledScheme(train.num_examples, BATCH, rng=np.random.RandomState(seed))
    return DataStream(train, iteration_scheme=scheme).get_epoch_iterator()


time_epochs(epoch)
