"""save_dataprep.py NPZ COUNT none|gzip"""

import sys

import numpy as np
from common import examples, timed

from dataprep import save

arrays, count = dict(np.load(sys.argv[1])), int(sys.argv[2])
with timed():
    save(examples(arrays, count), "out.hdf5", compression=sys.argv[3])
