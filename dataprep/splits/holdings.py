"""Hashes of what each split holds, kept so that `append` can keep the splits apart.

They are for what the stored rows cannot show: two cuts of one recording have no value in common,
and a window does not say which days it covers.
"""

import json
from collections.abc import Mapping

import numpy as np

from dataprep.table import Array

NAMED_FILES = "named_files"
"""The attachment with the contents of the files that rows name."""
SERIES_ROWS = "series_rows"
"""The attachment with the series and time of each input row."""

Holdings = Mapping[str, Array]
_HASH = np.dtype("<u8")


def pack_holdings(hashes: Holdings) -> bytes:
    """A line of JSON with the count for each split, and then the hashes of each in turn."""
    distinct = {split: np.unique(each).astype(_HASH) for split, each in hashes.items()}
    counts = json.dumps({split: len(each) for split, each in distinct.items()})
    return counts.encode() + b"\n" + b"".join(each.tobytes() for each in distinct.values())


def unpack_holdings(attachment: bytes | None) -> dict[str, Array]:
    if attachment is None:
        return {}
    header, _, data = attachment.partition(b"\n")
    counts = json.loads(header)
    pieces = np.split(np.frombuffer(data, _HASH), np.cumsum([*counts.values()])[:-1])
    return dict(zip(counts, pieces, strict=True))


def with_holdings(attachment: bytes | None, more: Holdings) -> bytes:
    """The attachment once its splits hold these too."""
    known = unpack_holdings(attachment)
    return pack_holdings(known | {k: np.append(known.get(k, new), new) for k, new in more.items()})
