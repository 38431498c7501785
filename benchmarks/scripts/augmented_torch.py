"""augmented_torch.py FOLDER files|tars|arrow

torchvision's transforms in a DataLoader, over the original JPEGs: as ImageFolder, WebDataset and
Hugging Face datasets read them. Packing the files is not timed.
"""

import os
import sys
from pathlib import Path

from common import BATCH, time_augmented_epoch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

augment = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
folder, workers = ImageFolder(sys.argv[1], augment), len(os.sched_getaffinity(0))


def loader(dataset, **options):
    return DataLoader(dataset, BATCH, num_workers=workers, persistent_workers=True, **options)


def files():
    return loader(folder, shuffle=True)


def tars():
    import webdataset

    count = 4 * workers
    for shard in range(count):
        with webdataset.TarWriter(f"{shard}.tar") as tar:
            for path, label in folder.samples[shard::count]:
                tar.write(
                    {"__key__": Path(path).stem, "jpg": Path(path).read_bytes(), "cls": label}
                )
    shards = webdataset.WebDataset([f"{shard}.tar" for shard in range(count)], shardshuffle=count)
    return loader(shards.shuffle(1000).decode("pil").to_tuple("jpg", "cls").map_tuple(augment))


def arrow():
    import datasets
    from torch.utils.data import default_collate

    images = [{"bytes": Path(path).read_bytes()} for path, _ in folder.samples]
    table = datasets.Dataset.from_dict({"image": images, "label": folder.targets})
    table.cast_column("image", datasets.Image()).save_to_disk("saved")

    def collate(rows):
        return default_collate([(augment(row["image"]), row["label"]) for row in rows])

    return loader(datasets.load_from_disk("saved"), shuffle=True, collate_fn=collate)


time_augmented_epoch({"files": files, "tars": tars, "arrow": arrow}[sys.argv[2]]())
