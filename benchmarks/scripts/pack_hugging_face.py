"""pack_hugging_face.py CORPUS TOKENIZER SIZE SEPARATOR [--numpy]

One `map` on every core: of lists, as it is usually written, or of arrays of uint16.
"""

import os
import sys
from pathlib import Path

import datasets
import numpy as np
import tokenizers

tokenizers.set_max_threads(1)
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[2]).compile()
size, separator = int(sys.argv[3]), [int(sys.argv[4])]


def pack_lists(batch):
    ids = []
    for encoding in tokenizer.encode_batch(batch["text"]):
        ids += encoding.ids + separator
    return {"ids": [ids[start : start + size] for start in range(0, len(ids) - size + 1, size)]}


def pack_arrays(batch):
    encodings = tokenizer.encode_batch(batch["text"])
    parts = [part for each in encodings for part in (np.from_dlpack(each.ids_dlpack), separator)]
    ids = np.concatenate(parts).astype(np.uint16)
    return {"ids": ids[: len(ids) - len(ids) % size].reshape(-1, size)}


Path("packed").mkdir()
datasets.Dataset.from_json(sys.argv[1], cache_dir="cache").map(
    pack_arrays if "--numpy" in sys.argv else pack_lists,
    batched=True,
    remove_columns="text",
    num_proc=len(os.sched_getaffinity(0)),
    cache_file_name="packed/ids.arrow",
    new_fingerprint="packed",
)
