"""ragged_epoch.py dataprep FILE, or ragged_epoch.py datasets FOLDER

Three shuffled epochs of the source `x`, the first with its checks. Hugging Face datasets gives
them in its fastest format, `arrow`, from which the texts or arrays are then taken.
"""

import sys
import time
import zlib

from common import BATCH, report

EPOCHS = 3

if sys.argv[1] == "dataprep":
    import dataprep

    train = dataprep.load(sys.argv[2])

    def epoch(seed):
        return (batch["x"] for batch in train.batches(BATCH, shuffle=True, epoch=seed))
else:
    import datasets

    train = datasets.load_from_disk(sys.argv[2]).with_format("arrow")

    def epoch(seed):
        batches = train.shuffle(seed, keep_in_memory=True).iter(BATCH)
        return (batch["x"].to_numpy() for batch in batches)


waited = checksum = 0
for seed in range(EPOCHS):
    start = time.perf_counter()
    for batch in epoch(seed):
        waited += time.perf_counter() - start
        checksum += sum(zlib.crc32(x.encode() if isinstance(x, str) else x) for x in batch)
        start = time.perf_counter()
report(waited / EPOCHS)
print(checksum)
