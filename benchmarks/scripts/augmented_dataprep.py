"""augmented_dataprep.py FILE"""

import os
import sys

import torch
from common import BATCH, time_augmented_epoch

import dataprep


def tensors(batch):
    return torch.from_numpy(batch["image"]).permute(0, 3, 1, 2), torch.from_numpy(batch["label"])


steps = {"image": [{"random_resized_crop": [224, 224]}, "flip"]}
workers = len(os.sched_getaffinity(0))
train = dataprep.load(sys.argv[1])
time_augmented_epoch(
    train.batches(BATCH, shuffle=True, steps=steps, transform=tensors, workers=workers)
)
