"""Checks that the sides gave the same result. They read with h5py and Arrow, not with dataprep."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import h5py
import numpy as np
import pyarrow as pa

from benchmarks.harness import MB


def require(agreed: Any, what: str) -> None:
    if not agreed:
        raise click.ClickException(f"the sides do not agree on {what}")


def same_rows(ours: Any, theirs: Any, what: str, repeated: bool = False) -> None:
    """With `repeated`, `ours` holds the rows of `theirs` over and over."""
    alike = ours.dtype == theirs.dtype and ours.shape[1:] == theirs.shape[1:]
    require(alike and (repeated or len(ours) == len(theirs)), f"the shape and type of {what}")
    step = max(1, 16 * MB // np.asarray(ours[0]).nbytes)
    for lap in range(0, len(ours), len(theirs)):
        rows = min(len(theirs), len(ours) - lap)
        for start in range(0, rows, step):
            stop = min(start + step, rows)
            equal = np.array_equal(ours[lap + start : lap + stop], theirs[start:stop])
            require(equal, f"{what}, rows {lap + start}:{lap + stop}")


def same_files(ours: Path, theirs: Path, sources: Iterable[str] = ()) -> None:
    with h5py.File(ours) as our_file, h5py.File(theirs) as their_file:
        for source in sources or their_file:
            same_rows(our_file[source], their_file[source], f"{source} in {theirs}")


def repeats(ours: Path, rows: int, **sources: Any) -> None:
    """The file has `rows` rows, which are those of the given sources over and over."""
    with h5py.File(ours) as file:
        for source, lap in sources.items():
            require(len(file[source]) == rows, f"the length of {source} in {ours}")
            same_rows(file[source], lap, f"{source} in {ours}", repeated=True)


def arrow_table(folder: Path) -> pa.Table:
    """What Hugging Face datasets wrote under a folder."""
    files = sorted(folder.rglob("*.arrow"))
    return pa.concat_tables(pa.ipc.open_stream(pa.memory_map(str(f))).read_all() for f in files)
