"""The inputs, made from Fashion-MNIST, scikit-learn's two photographs and seeded numbers."""

import gzip
import hashlib
import io
import os
import shutil
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import yaml
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.harness import ROOT, Bench

FASHION = Path("/usr/share/datasets/fashion-mnist")
IMAGE_BYTES = 28 * 28
CLASSES = 10

Array = np.ndarray[Any, Any]


def recipe(path: Path, content: dict[str, Any]) -> Path:
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def fashion() -> tuple[Array, Array]:
    """The training images and their labels."""
    images = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION / "train-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(images, np.uint8, offset=16).reshape(-1, 1, 28, 28),
        np.frombuffer(labels, np.uint8, offset=8).reshape(-1, 1),
    )


def fashion_archives(folder: Path, times: int) -> Path:
    """Fashion-MNIST's four archives, with their rows `times` over."""
    folder.mkdir(parents=True)
    for archive in FASHION.glob("*.gz"):
        header, body = _header_and_gzipped_rows(archive)
        (rows,) = struct.unpack(">I", header[4:8])
        header = header[:4] + struct.pack(">I", rows * times) + header[8:]
        (folder / archive.name).write_bytes(gzip.compress(header) + body * times)
    return folder


@cache
def _header_and_gzipped_rows(archive: Path) -> tuple[bytes, bytes]:
    whole = gzip.decompress(archive.read_bytes())
    start = 4 + 4 * whole[3]  # An IDX header ends with the length of each axis.
    return whole[:start], gzip.compress(whole[start:], 6)


def fashion_recipe(path: Path, archives: Path, url: str) -> Path:
    """The bundled recipe, for the archives in a folder that is served at `url`."""
    content = yaml.safe_load((ROOT / "configs/fashion_mnist.yaml").read_text())
    files = {name: f"sha256:{sha256(archives / name)}" for name in content["files"]}
    return recipe(path, content | {"mirrors": [url], "files": files})


def npy(path: Path, rows: int, shape: tuple[int, ...] = (1, 28, 28)) -> Path:
    """Fashion-MNIST's pixels over and over, gzipped if the name ends in .gz."""
    encode = (lambda data: gzip.compress(data, 6)) if path.suffix == ".gz" else bytes
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (rows, *shape)}
    )
    pixels = fashion()[0].tobytes()
    times, rest = divmod(rows * int(np.prod(shape)), len(pixels))
    with open(path, "wb") as file:
        file.write(encode(header.getvalue()))
        file.writelines([encode(pixels)] * times if times else [])
        file.write(encode(pixels[:rest]))
    return path


def csv(path: Path, size: int, columns: int) -> Path:
    """About `size` bytes: normal numbers with six decimals, then a label. Rows repeat at 50 MB."""
    random = np.random.default_rng(0)
    times = -(-size // 50_000_000)
    rows = max(2, round(size / times / (columns * 9.4)))
    table = {f"x{n}": random.normal(size=rows).round(6) for n in range(columns)}
    table["label"] = random.integers(CLASSES, size=rows)
    body = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(table), body, pyarrow.csv.WriteOptions(include_header=False))
    with open(path, "wb") as file:
        file.write(f"{','.join(table)}\n".encode())
        file.writelines([body.getvalue()] * times)
    return path


def crops(count: int, height: int, width: int) -> Iterator[Array]:
    """Pieces of the photographs, from seeded random places. Some come up twice."""
    photos = load_sample_images().images
    rows, columns, _ = photos[0].shape
    ends = len(photos), rows - height + 1, columns - width + 1
    for photo, top, left in np.random.default_rng(0).integers(ends, size=(count, 3)).tolist():
        yield photos[photo][top : top + height, left : left + width]


def jpegs(folder: Path, count: int, height: int, width: int) -> Path:
    """`count` JPEGs, in a folder for each class."""

    def write(number: int, pixels: Array) -> None:
        path = folder / f"class{number % CLASSES}" / f"{number:06}.jpg"
        Image.fromarray(pixels).save(path, quality=90)

    for label in range(min(count, CLASSES)):
        (folder / f"class{label}").mkdir(parents=True)
    with ThreadPoolExecutor() as threads:
        list(threads.map(write, range(count), crops(count, height, width)))
    return folder


def photographs(bench: Bench, count: int, name: str = "photos") -> Path:
    """`jpegs` of 500x375. Many jobs read them, so they are made once a run, and linked."""
    if not (made := bench.shared / f"photos-{count}").exists():
        jpegs(bench.folder / "new photos", count, 375, 500).rename(made)

    def link(source: str, target: str) -> None:
        os.link(source, target)
        Path(target).read_bytes()  # A larger job may have pushed it out of the page cache.

    return Path(shutil.copytree(made, bench.folder / name, copy_function=link))
