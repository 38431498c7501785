"""save_tf.py NPZ COUNT none|gzip"""

import sys

import numpy as np
import tensorflow as tf
from common import examples, timed

arrays, count = dict(np.load(sys.argv[1])), int(sys.argv[2])
spec = {name: tf.TensorSpec(rows.shape[1:], rows.dtype) for name, rows in arrays.items()}
with timed():
    dataset = tf.data.Dataset.from_generator(lambda: examples(arrays, count), output_signature=spec)
    dataset.save("saved", compression="GZIP" if sys.argv[3] == "gzip" else None)
