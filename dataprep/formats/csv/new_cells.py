"""Parses the cells given to `preprocessor` with the same options as the dataset's files."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.csv.grid import PADDING
from dataprep.formats.csv.numbers import TRUTH_WORDS, CellKind, Notation
from dataprep.formats.csv.options import CsvOptions
from dataprep.table.arrow_buffers import strings
from dataprep.table.placeholders import SQL_NULL


def parse_cells(
    options: CsvOptions,
    columns: list[list[Any]],
    types: Sequence[np.dtype[Any]],
    marks: Sequence[str],
) -> list[list[Any]]:
    notation = options.notation(next(filter(None, marks), "."))
    placeholders = options.missing is None and options.allow_missing
    parsed = [_tidied(cells, options, notation) for cells in columns]
    for cells, mark in zip(parsed, marks, strict=True):
        if placeholders and not mark:
            cells[:] = [None if cell == SQL_NULL else cell for cell in cells]
    # All in one call, since each call costs more than a row's cells do.
    numeric = [at for at, mark in enumerate(marks) if mark]
    places = product(numeric, range(len(parsed[0]) if parsed else 0))
    if raw := [(at, row) for at, row in places if isinstance(parsed[at][row], str)]:
        texts = strings([parsed[at][row] for at, row in raw])
        numbers = notation.read(texts)
        kinds, values = numbers.kinds.tolist(), numbers.values.tolist()
        plain = all(types[at] == np.float64 for at, _ in raw)
        normalised = values if plain else notation.normalise(texts).to_pylist()
        for (at, row), kind, value, text in zip(raw, kinds, values, normalised, strict=True):
            if kind == CellKind.MISSING or (kind == CellKind.PLACEHOLDER and placeholders):
                parsed[at][row] = None
            elif kind == CellKind.FOREIGN:
                raise DataprepError(
                    f"{parsed[at][row]!r:.40} has another decimal or thousands mark than the "
                    "dataset's files had"
                )
            elif kind <= CellKind.CODE:
                parsed[at][row] = value if types[at].kind == "f" else text
            elif (word := parsed[at][row].strip(PADDING).lower()) in TRUTH_WORDS:
                parsed[at][row] = TRUTH_WORDS.index(word)
    if not options.allow_missing and any(None in cells for cells in parsed):
        raise DataprepError("a value is missing, and the format has `allow_missing: false`")
    return parsed


def _tidied(cells: list[Any], options: CsvOptions, notation: Notation) -> list[Any]:
    """Without padding, and with None for what `missing` lists, as text or as a number."""
    missing: set[Any] = {"", *notation.missing}
    if notation.missing and not all(isinstance(cell, str) for cell in cells):
        listed = options.model_copy(update={"missing": None}).notation(notation.decimal)
        missing.update(listed.read(strings(notation.missing)).values.tolist())
    bare = [cell.strip(PADDING) if isinstance(cell, str) else cell for cell in cells]
    kept = bare if options.trim else cells
    return [None if b in missing else cell for b, cell in zip(bare, kept, strict=True)]
