"""The files that each split's rows name, kept so that `append` can keep the splits apart.

Two cuts of one recording have no value in common, so the stored rows cannot show this.
"""

import json
from collections.abc import Mapping

import numpy as np

from dataprep.table import Array

ATTACHMENT = "named_files"
_HASH = np.dtype("<u8")


def pack_named_files(hashes: Mapping[str, Array]) -> bytes:
    """A line of JSON with the count for each split, and then the hashes of each in turn."""
    distinct = {split: np.unique(each).astype(_HASH) for split, each in hashes.items()}
    counts = json.dumps({split: len(each) for split, each in distinct.items()})
    return counts.encode() + b"\n" + b"".join(each.tobytes() for each in distinct.values())


def named_files_in(attachments: Mapping[str, bytes]) -> dict[str, Array]:
    """For each split, the hashes of the contents of the files."""
    if ATTACHMENT not in attachments:
        return {}
    header, _, data = attachments[ATTACHMENT].partition(b"\n")
    counts = json.loads(header)
    pieces = np.split(np.frombuffer(data, _HASH), np.cumsum([*counts.values()])[:-1])
    return dict(zip(counts, pieces, strict=True))


def with_named_files(attachments: Mapping[str, bytes], split: str, hashes: Array) -> bytes:
    """The attachment once `split` has rows that name these files too."""
    known = named_files_in(attachments)
    return pack_named_files(known | {split: np.append(known.get(split, hashes), hashes)})
