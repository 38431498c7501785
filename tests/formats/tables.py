"""Read a table from text, as a recipe would."""

import tempfile
from pathlib import Path

import numpy as np

from dataprep.formats import Input, Want, lookup, read_table
from dataprep.table import Bad, Workspace, fail


def column(contents, select=None, dtype=None, *, format="csv", skip=False, **options):
    """One source from some text or bytes, or from a list of them for several files."""
    files = []
    for number, content in enumerate(contents if isinstance(contents, list) else [contents]):
        path = Path(f"{'abc'[number]}.{format}")
        size = path.write_bytes(content.encode() if isinstance(content, str) else content)
        files.append(Input(path.name, str(path), size))
    work = Workspace(Path(tempfile.mkdtemp(dir=".")), Bad if skip else fail)
    return read_table(lookup(format)(**options), files, {"x": Want(select, dtype)}, work)["x"]


def rows(found):
    """The examples as lists, with None for a bad one."""
    examples = (example for block in found.blocks() for example in block)
    return [None if isinstance(row, Bad) else np.asarray(row).tolist() for row in examples]


def read(*arguments, **options):
    return rows(column(*arguments, **options))
