"""coco_pycocotools.py JSON: loads it, and saves the boxes and labels of every hundredth image."""

import sys

import numpy as np
from pycocotools.coco import COCO

coco = COCO(sys.argv[1])
ranks = {category: rank for rank, category in enumerate(sorted(coco.cats))}
objects = [
    [*each["bbox"], ranks[each["category_id"]]]
    for image in list(coco.imgs)[::100]
    for each in coco.imgToAnns[image]
    if not each["iscrowd"]
]
np.save("objects.npy", objects)
