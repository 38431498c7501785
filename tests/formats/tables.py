"""Read a table from text, as a recipe would."""

import numpy as np

from dataprep.formats import Want
from dataprep.table import Bad, fail
from tests.support.media import columns, examples, inputs, write


def column(contents, select=None, dtype=None, *, format="csv", skip=False, **options):
    """One source from some text or bytes, or from a list of them for several files."""
    contents = contents if isinstance(contents, list) else [contents]
    paths = [write(f"{'abc'[at]}.{format}", content) for at, content in enumerate(contents)]
    wants = {"x": Want(select, dtype)}
    return columns(inputs(*paths), wants, format, Bad if skip else fail, **options)["x"]


def rows(found):
    """The examples as lists, with None for a bad one."""
    return [None if isinstance(row, Bad) else np.asarray(row).tolist() for row in examples(found)]


def read(*arguments, **options):
    return rows(column(*arguments, **options))
