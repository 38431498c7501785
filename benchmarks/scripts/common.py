"""What the scripts that time their own work share. It also runs on Fuel's Python 3.6."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

BATCH = 128


def report(seconds):
    Path("work-seconds.json").write_text(str(seconds))


@contextmanager
def timed():
    start = time.perf_counter()
    yield
    report(time.perf_counter() - start)


def examples(arrays, count):
    features, targets = arrays["features"], arrays["targets"]
    for number in range(count):
        row = number % len(features)
        yield {"features": features[row], "targets": targets[row]}


def shuffled_batches(rows, seed):
    order = np.random.default_rng(seed).permutation(rows)
    return (order[start : start + BATCH] for start in range(0, rows, BATCH))


def time_augmented_epoch(batches):
    """Report the second epoch's time. Print how often each label came, and note the mean pixel."""
    for _ in range(2):
        labels, samples = [], []
        with timed():
            for images, targets in batches:
                assert images.shape[1:] == (3, 224, 224)
                labels += targets.tolist()
                samples.append(np.array(images[:, :, 100, 100]))
    Path("mean").write_text(str(np.concatenate(samples).mean()))
    print(np.bincount(labels).tolist())


def time_epochs(epoch):
    """Report the mean wait for an epoch's batches. Print a checksum that ignores their order."""
    waits, checksum = [], 0
    weights = np.arange(1, 2 * 98, 2, dtype=np.uint64)
    for seed in range(int(sys.argv[2])):
        waited, start = 0, time.perf_counter()
        for images, labels in epoch(seed):
            waited += time.perf_counter() - start
            rows = images.reshape(len(images), -1).view(np.uint64) @ weights
            checksum += int(rows @ (labels.ravel().astype(np.uint64) + 1))
            start = time.perf_counter()
        waits.append(waited + time.perf_counter() - start)
    report(np.mean(waits[1:] if "--skip-first" in sys.argv else waits))
    print(checksum % 2**64)


def time_serving(serve, rows):
    """Report the mean time of the calls after the first, for a second or so. Keep their results."""
    served, start = [serve(next(rows))], time.perf_counter()
    for row in rows:
        served.append(serve(row))
        if time.perf_counter() - start > 1:
            break
    report((time.perf_counter() - start) / (len(served) - 1))
    np.save("served.npy", np.concatenate(served))
