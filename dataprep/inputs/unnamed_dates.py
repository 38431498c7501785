"""Looks for a table's time column where the recipe does not name it, for windows to go by."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dataprep import formats
from dataprep.errors import DataprepError
from dataprep.formats import Want
from dataprep.formats.contract import NamesColumns
from dataprep.inputs.plan import Read
from dataprep.steps.sort import holds_dates
from dataprep.table import Bad, Column, Table, Workspace, concatenate_columns

_LIKE_TIME = re.compile(
    r"date|time|day|hour|week|month|year|period|^(ds|dt|ts)$|_at$", re.IGNORECASE
)
_SAMPLE_ROWS = 100
_MOST_COLUMNS = 8


def unnamed_dates(reads: Sequence[Read], work: Workspace) -> Table:
    """The files' columns that are named like a time, and their first if it holds dates.

    The recipe did not ask for them, so one that cannot be read is no fault.
    """
    format, file = reads[0].format, reads[0].files[0]
    if not isinstance(format, NamesColumns):
        return {}
    work = replace(work, reject=Bad, bars=False)
    sampling = replace(work, rows_needed=_SAMPLE_ROWS)
    dates: dict[str, Column] = {}
    with warnings.catch_warnings(action="ignore"), suppress(DataprepError):
        names = format.column_names(file)
        likely = dict.fromkeys([*names[:1], *filter(_LIKE_TIME.search, names)])
        for name in [*filter(None, likely)][:_MOST_COLUMNS]:
            wants = {name: Want(name, quiet=True)}
            with suppress(DataprepError):
                sample = formats.read_table(format, [file], wants, sampling)[name]
                if holds_dates(sample) or (_LIKE_TIME.search(name) and not sample.field.shape):
                    tables = [formats.read_table(r.format, r.files, wants, work) for r in reads]
                    dates[name] = concatenate_columns([table[name] for table in tables])
    return dates
