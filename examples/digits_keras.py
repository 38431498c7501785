"""Train on the digits with Keras 3, on any of its back ends.

dataprep to-h5 digits
KERAS_BACKEND=torch python examples/digits_keras.py digits.hdf5
"""

import itertools
import sys

import keras

import dataprep

BATCH_SIZE = 32


def as_pair(batch):
    return batch["features"].astype("float32").transpose(0, 2, 3, 1) / 16, batch["targets"]


def endless(dataset):
    for epoch in itertools.count():
        yield from dataset.batches(BATCH_SIZE, shuffle=True, epoch=epoch, transform=as_pair)


def main(path):
    keras.utils.set_random_seed(0)
    train, test = dataprep.load(path, "train"), dataprep.load(path, "test")

    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(32, 3, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["acc"])
    steps = len(train.batches(BATCH_SIZE))
    model.fit(endless(train), steps_per_epoch=steps, epochs=8, shuffle=False, verbose=0)

    _, accuracy = model.evaluate(*as_pair(test[:]), verbose=0)
    print(f"test accuracy: {accuracy:.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
