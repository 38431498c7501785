"""python -m benchmarks.copies.fashion [SHEET.png]: Fashion-MNIST's leaks at each threshold.

SHEET.png gets the pairs that were labelled, two lines for each band of similarity.
"""

import gzip
import sys
from itertools import pairwise

import numpy as np
from PIL import Image

from benchmarks import data
from benchmarks.copies.samples import IMAGE_EDITS
from dataprep.duplicates.index import read_index
from dataprep.parallel.sharing import Sharing
from dataprep.table import Field, InMemory

_SAMPLE = 20
_LABELS = {
    0.98: "yyyyyyyyyyyyyyyny",
    0.97: "ynnyyynynyyyynnyyynn",
    0.96: "ynnyyyyynnnynnynnnyn",
    0.95: "nnyynnyynynnynnynnny",
    0.94: "ynnnyynnynnyyynnnnyn",
    0.92: "yynnynnynnnynnnnnnnn",
    0.9: "nnnnynnnnnnnnynnnnnn",
    0.8: "nnnnnnnnnnnnnnnynnnn",
}
"""Model-labelled, from the sheet: y if a pair shows one design, in any shade, and n if the two
differ in cut, print or detail. To be labelled again if the similarity changes."""


def main(sheet: str | None = None) -> None:
    train = data.fashion()[0][:, 0]
    packed = gzip.decompress((data.FASHION / "t10k-images-idx3-ubyte.gz").read_bytes())
    images = np.concatenate([train, np.frombuffer(packed, np.uint8, offset=16).reshape(-1, 28, 28)])
    references, queries = np.split(np.arange(len(images)), [len(train)])
    index = read_index([[InMemory(images)]], True, Sharing())
    matches = index.closest(queries, references)
    # Fewer than some thousands of references are all compared with every query.
    parts = np.array_split(references, 20)
    exact = np.max([index.closest(queries, part).similarity for part in parts], axis=0)

    planted = _similarity_of_copies(images[queries[:1000]])

    print("| threshold | flagged | by comparing all pairs | copies in the band | planted, found |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    lines = []
    for high, low in pairwise([2, *_LABELS]):
        flagged, of_all, found = (
            (each >= low).mean() for each in (matches.similarity, exact, planted)
        )
        copies = f"{_LABELS[low].count('y')} of {len(_LABELS[low])}"
        print(f"| {low} | {flagged:.2%} | {of_all:.2%} | {copies} | {found:.1%} |")
        band = np.flatnonzero((matches.similarity >= low) & (matches.similarity < high))[:_SAMPLE]
        pairs = np.dstack([images[queries[band]], images[matches.rows[band]]])
        pairs = np.pad(pairs, [(0, _SAMPLE - len(band)), (2, 2), (3, 3)], constant_values=128)
        lines += map(np.hstack, np.split(pairs, 2))
    if sheet:
        Image.fromarray(np.vstack(lines).repeat(3, 0).repeat(3, 1)).save(sheet)


def _similarity_of_copies(images: data.Array) -> data.Array:
    """A grey picture of 28 pixels cannot be made grey, or cropped by 2%."""
    edits = [IMAGE_EDITS[name] for name in ("JPEG", "half size", "brighter")]
    copies = [edit(Image.fromarray(image)).convert("L") for edit in edits for image in images]
    pixels = np.fromiter(map(np.asarray, [*images, *copies]), object)
    index = read_index([[InMemory(pixels, Field(images.dtype, (None, None)))]], True, Sharing())
    rows = np.arange(len(images), len(pixels))
    return index.sketches.similarity(rows, rows % len(images))


if __name__ == "__main__":
    main(*sys.argv[1:])
