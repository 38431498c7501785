"""Annotations of COCO's size, and the memory that volumes and their masks take."""

import json
from pathlib import Path

import h5py
import numpy as np

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

PEER = "pycocotools, loading only"
_VOLUME = (256, 512, 512)
_VOLUME_MB = 2 * np.prod(_VOLUME) / 1e6


def _instances(path: Path, images: int, objects: int) -> Path:
    """Like instances_train2017.json: polygons of 28 points, and annotations in no order."""
    rng = np.random.default_rng(0)
    points = (rng.random((9973, 28, 2)) * 200 + rng.random((9973, 1, 2)) * 200).round(2)
    polygons = [json.dumps([each]) for each in points.reshape(-1, 56).tolist()]
    around = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round(2)
    boxes = [json.dumps(each) for each in around.tolist()]
    head = {
        "images": [
            {"id": 3 * at, "file_name": f"{at:012}.jpg", "height": 480, "width": 640}
            for at in range(images)
        ],
        "categories": [{"id": 1 + at * 9 // 8, "name": f"class{at}"} for at in range(80)],
    }
    with path.open("w") as file:
        file.write(f'{json.dumps(head)[:-1]}, "annotations": [')
        for at, (image, label) in enumerate(rng.integers([images, 80], size=(objects, 2)).tolist()):
            file.write(
                f'{"," * bool(at)}{{"segmentation": {polygons[at % 9973]}, "area": 702.1, '
                f'"iscrowd": {int(at % 83 == 0)}, "image_id": {3 * image}, '
                f'"bbox": {boxes[at % 9973]}, "category_id": {1 + label * 9 // 8}, "id": {at}}}'
            )
        file.write("]}")
    return path


@job("COCO annotations: 120,000 images, 860,000 objects", Speed(PEER, times=1), Memory(PEER))
def coco(bench: Bench) -> None:
    path = _instances(bench.folder / "all.json", bench.scaled(120_000), bench.scaled(860_000))
    sources = {name: {"select": name} for name in ("boxes", "labels")}
    recipe = {"from": path.name, "format": "coco", "sources": sources}
    ours = to_h5(data.recipe(bench.folder / "coco.yaml", recipe))
    bench.race({OURS: ours, PEER: script("coco_pycocotools", path)}, rounds=1)

    expected = np.load(bench.output(PEER, "objects.npy"))
    expected[:, 2:4] += expected[:, :2]
    with h5py.File(bench.output(OURS)) as file:
        boxes, labels = (np.concatenate(file[name][::100]) for name in sources)
    require(np.array_equal(boxes, expected[:, :4].astype(np.float32).ravel()), "the boxes")
    require(np.array_equal(labels, expected[:, 4]), "the labels")


@job("Four volumes of 134 MB and their masks, in patches", Memory(round(3 * _VOLUME_MB) + 150))
def volume_patches(bench: Bench) -> None:
    depth, size = max(64, bench.scaled(_VOLUME[0])), [64, 128, 128]
    scan = np.random.default_rng(0).integers(-1000, 1000, (depth, *_VOLUME[1:]), np.int16)
    for number in range(4):
        np.save(bench.folder / f"scan{number}.npy", scan)
        np.save(bench.folder / f"mask{number}.npy", (scan > 0).astype(np.uint8))
    steps = [{"resize": [depth, 384, 384]}, {"patches": size}]
    sources = {
        "scan": {"from": "scan*.npy", "steps": steps},
        "mask": {"from": "mask*.npy", "kind": "mask", "follows": "scan"},
    }
    recipe = {"format": "npy_file", "sources": sources, "output": {"shuffle": 0}}
    bench.race({OURS: to_h5(data.recipe(bench.folder / "patches.yaml", recipe))}, rounds=1)

    with h5py.File(bench.output(OURS)) as file:
        shape = (4 * (depth // 64) * 9, *size)
        require(file["scan"].shape == file["mask"].shape == shape, "the number of patches")
