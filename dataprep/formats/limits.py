"""What an array's header may claim. Beyond that, a few bytes could ask for all of memory."""

import math
from collections.abc import Sequence

from dataprep.errors import DataprepError
from dataprep.formats.whole import require_small

UNSTORED_ROWS_LIMIT = 10_000_000
"""For rows that take no room in their file, so that the file's size does not limit their number."""

DEFLATE_RATIO = 1032
"""The most by which gzip, zip and zlib can shrink anything."""


def require_plausible(shape: Sequence[int], itemsize: int) -> None:
    """Refuse an array whose examples are too large, or empty and too many."""
    require_small(math.prod(max(length, 1) for length in shape[1:]) * itemsize)
    if shape and not math.prod(shape[1:]) * itemsize:
        require_few_unstored(shape[0], shape)


def require_few_unstored(rows: int, shape: Sequence[int]) -> None:
    if rows > UNSTORED_ROWS_LIMIT:
        raise DataprepError(
            f"it claims the shape {list(shape)}, but stores nothing for {rows:,} of those rows. "
            f"The limit is {UNSTORED_ROWS_LIMIT:,} such rows."
        )
