"""check_tf_saved.py FOLDER none|gzip FILE: what tf.data saved is what the file holds."""

import sys

import h5py
import numpy as np
import tensorflow as tf

saved = tf.data.Dataset.load(sys.argv[1], compression="GZIP" if sys.argv[2] == "gzip" else None)
(whole,) = saved.batch(10**6).as_numpy_iterator()
with h5py.File(sys.argv[3]) as file:
    for source, rows in whole.items():
        np.testing.assert_array_equal(file[source][:], rows, strict=True)
