"""jpegs_hugging_face.py FOLDER SIDE

A list of paths and flat rows are faster than the `imagefolder` loader and `Array3D`.
"""

import os
import sys
from pathlib import Path

import datasets
import numpy as np
from PIL import Image

paths, side = sorted(Path(sys.argv[1]).glob("*/*.jpg")), int(sys.argv[2])
classes = sorted({path.parent.name for path in paths})
labels = [classes.index(path.parent.name) for path in paths]


def resize(batch):
    small = [image.resize((side, side), Image.Resampling.BILINEAR) for image in batch["image"]]
    return {"features": [np.asarray(image).ravel() for image in small]}


photos = datasets.Dataset.from_dict({"image": list(map(str, paths)), "targets": labels})
byte = datasets.Value("uint8")
photos.cast_column("image", datasets.Image()).map(
    resize,
    batched=True,
    batch_size=32,
    num_proc=os.cpu_count(),
    remove_columns="image",
    features=datasets.Features(features=datasets.List(byte, side * side * 3), targets=byte),
    cache_file_name=os.path.abspath("out.arrow"),
)
