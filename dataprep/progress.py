"""Notes and progress bars. Both go to stderr, and bars only to a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("dataprep")

Advance = Callable[[int], object]


def note(message: str) -> None:
    """Say what is going on. The command line shows notes; a program sees them in its log."""
    log.info(message)


@contextmanager
def progress(label: str, total: int | None, unit: str = "rows") -> Iterator[Advance]:
    """Yield a function that advances a bar. The unit `B` counts bytes."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from tqdm import tqdm

    unit = unit if unit == "B" else f" {unit}"
    with tqdm(desc=label, total=total, unit=unit, unit_scale=True, leave=False, delay=0.3) as bar:
        yield bar.update
