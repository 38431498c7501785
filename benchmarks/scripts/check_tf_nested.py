"""tf.data's nested dicts, tuples and strings go through `save`.

It stands here because the tests' environment has no TensorFlow.
"""

import numpy as np
import tensorflow as tf

import dataprep

images = np.arange(60, dtype=np.float32).reshape(5, 3, 4)
names = ["one", "", "três", "四", "a longer name"]
boxes, labels = np.arange(10, dtype=np.int32).reshape(5, 2), np.arange(5)
dataset = tf.data.Dataset.from_tensor_slices(
    ({"image": images, "about": {"name": names, "pair": (boxes, labels > 2)}}, labels)
)

spec = {"0.about.name": {"dtype": "str"}}  # TensorFlow gives text as bytes.
path = dataprep.save(dataset.as_numpy_iterator(), "out.hdf5", spec=spec)
inputs, targets = dataprep.load(path)[:]
assert isinstance(inputs["about"]["pair"], tuple)
assert list(inputs["about"]["name"]) == names
np.testing.assert_array_equal(inputs["image"], images, strict=True)
np.testing.assert_array_equal(inputs["about"]["pair"][0], boxes, strict=True)
np.testing.assert_array_equal(inputs["about"]["pair"][1], labels > 2, strict=True)
np.testing.assert_array_equal(targets, labels, strict=True)
