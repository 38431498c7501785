"""`dataprep.save` from a generator of single examples."""

import numpy as np

from benchmarks import data
from benchmarks.agreement import repeats
from benchmarks.harness import Bench, script
from benchmarks.targets import OURS, Growth, Speed, job

PEER = "tf.data"
TARGETS = (
    Speed(PEER, times=2),
    Speed(PEER, times=2, work=True),
    Growth("60,000 to 600,000 examples", large="tenfold"),
)


@job("save 60,000 examples", *TARGETS)
def save(bench: Bench) -> None:
    _race(bench, "none")
    bench.run("nested", script("check_tf_nested"))


@job("save 60,000 examples, gzip", *TARGETS)
def save_gzip(bench: Bench) -> None:
    _race(bench, "gzip")


def _race(bench: Bench, compression: str) -> None:
    images, labels = data.fashion()
    arrays, count = bench.folder / "fashion.npz", bench.scaled(60_000)
    np.savez(arrays, features=images, targets=labels)
    sides = {
        OURS: script("save_dataprep", arrays, count, compression),
        PEER: script("save_tf", arrays, count, compression),
        "tenfold": script("save_dataprep", arrays, 10 * count, compression),
    }
    bench.race(sides, rounds=1)
    repeats(bench.output(OURS), count, features=images, targets=labels)
    repeats(bench.output("tenfold"), 10 * count, features=images, targets=labels)
    saved = bench.output(PEER, "saved")
    bench.run("check", script("check_tf_saved", saved, compression, bench.output(OURS)))
