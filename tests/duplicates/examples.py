"""Made-up pictures, prose and vectors, and copies of them."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from dataprep.duplicates.index import read_index
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.workers import Workers
from dataprep.table import InMemory


def scene(seed, size=(150, 100)):
    """Coloured patches of several sizes, as a photograph has."""
    random = np.random.default_rng(seed)
    layers = (Image.fromarray(random.integers(220, size=(n, n, 3), dtype="u1")) for n in (3, 7, 15))
    return Image.fromarray(np.mean([each.resize(size) for each in layers], axis=0).astype("u1"))


def jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=40)
    return Image.open(file)


IMAGE_EDITS = [
    jpeg,
    lambda image: image.reduce(2),
    lambda image: ImageEnhance.Brightness(image).enhance(1.15),
    lambda image: image.convert("L").convert("RGB"),
    lambda image: ImageOps.crop(image, (3, 2)),
]


def prose(seed, words=60):
    return " ".join(f"w{n}" for n in np.random.default_rng(seed).integers(2000, size=words))


def three_words_changed(text):
    words = text.split()
    words[10::20] = ["other"] * 3
    return " ".join(words)


TEXT_EDITS = [
    three_words_changed,
    lambda text: f"{text}. Sent from my phone. Please think before you print this.",
    lambda text: text.upper().replace(" ", " \t "),
]


def arc(degrees, width=32):
    """Vectors in one plane. The cosine of two is that of the difference of their angles."""
    angles = np.radians(degrees)
    return np.pad(np.stack([np.cos(angles), np.sin(angles)], axis=1), [(0, 0), (0, width - 2)])


def cosines(vectors):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units @ units.T


def index_of(values, near=True, threads=1):
    if isinstance(values[0], str):
        values = np.array(values, np.dtypes.StringDType())
    return read_index([[InMemory(np.asarray(values))]], near, Sharing(Workers(threads)))
