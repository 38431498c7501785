"""python -m benchmarks.copies.planted FOLDER: precision and recall on copies that we plant.

FOLDER holds the unpacked Debian packages that docs/performance.md lists.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.copies import samples, searches


def table(
    sets: Mapping[str, Sequence[Any]],
    edits: Mapping[str, Callable[[Any], Any]],
    methods: Mapping[str, Callable[..., Any]],
) -> None:
    print("| examples | search |", " | ".join(edits), "| recall | distinct flagged | precision |")
    print("| --- | --- |", "---: | " * (len(edits) + 2) + "---: |")
    for name, originals in sets.items():
        if not (count := len(originals)):
            sys.exit(f"No {name} were found. Unpack every package into the folder.")
        examples = [*originals, *(edit(each) for edit in edits.values() for each in originals)]
        for method, search in methods.items():
            distinct, *copies = search(examples, count).reshape(-1, count)
            found = (np.array(copies) == np.arange(count)).mean(axis=1)
            flagged = (distinct >= 0).mean()
            # As if each original had one copy: the share of the matches that were planted.
            precision = found.mean() / ((np.array(copies) >= 0).mean() + flagged)
            figures = (f"{share:.1%}" for share in (*found, found.mean(), flagged, precision))
            print(f"| {count:,} {name} | {method} |", " | ".join(figures), "|", flush=True)
    print()


def main(share: Path) -> None:
    pictures = {"photographs": 1, "ninths of them": 3, "36ths of them": 6}
    table(
        {name: samples.photographs(share, across) for name, across in pictures.items()},
        samples.IMAGE_EDITS,
        {"dataprep": searches.ours}
        | {f"pHash, {bits} bits": partial(searches.phash, most_bits=bits) for bits in (6, 10)},
    )
    table(
        {
            "paragraphs": samples.paragraphs(share),
            "sayings of 20 to 49 words": samples.sayings(share, 20, 49),
            "sayings of 10 to 19 words": samples.sayings(share, 10, 19),
        },
        samples.TEXT_EDITS,
        {"dataprep": searches.ours, "datasketch": searches.minhash},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "usr/share")
