"""Notes and progress bars. Both go to stderr, and bars only to a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dataprep.errors import printable

log = logging.getLogger("dataprep")

Advance = Callable[[int], object]


def note(message: str) -> None:
    """Say what is going on. The command line shows notes; a program sees them in its log."""
    log.info(message)


@contextmanager
def progress(
    label: str, total: int | None, unit: str = "rows", shown: bool = True
) -> Iterator[Advance]:
    """Yield a function that advances a bar. The unit `B` counts bytes."""
    if not (shown and sys.stderr.isatty()):
        yield lambda count: None
        return
    from tqdm import tqdm

    scale, unit = unit == "B", unit if unit == "B" else f" {unit}"
    delay = 0 if unit == " shards" else 0.3  # A first shard may be long in coming.
    with tqdm(
        desc=printable(label), total=total, unit=unit, unit_scale=scale, leave=False, delay=delay
    ) as bar:
        yield bar.update
