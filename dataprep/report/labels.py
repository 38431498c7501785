"""Which sources are labels, and which class each row has."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.duplicates.chance import named_like_label
from dataprep.report.kinds import kinds_of, recipe_part
from dataprep.report.searching import first_rows, pieces, sorted_hashes
from dataprep.store.description import Description
from dataprep.table import Array, Column, Field, Rows
from dataprep.table.equality import Hashes

_GROUP_NAME = re.compile(r"(patient|speaker|subject|participant)s?([\W_]?ids?)?", re.IGNORECASE)
_ALWAYS_CLASSES = 20
MOST_CLASSES = 100_000
SAMPLED_CLASSES = 24
SAMPLE_ROWS = 12


def named_like_group(source: str) -> bool:
    return bool(_GROUP_NAME.fullmatch(source))


def is_single_value(field: Field) -> bool:
    """Whether an example is one number or one string."""
    return math.prod(field.fixed_shape) == 1


def label_sources(description: Description) -> list[str]:
    """The sources that are most likely what a model is to predict."""
    group = recipe_part(description, "splits", "group")
    kinds = kinds_of(description)
    annotations = [name for name, kind in kinds.items() if kind.annotation]
    numbering = [
        name
        for name in description.fields
        if recipe_part(description, "sources", name, "select", "origin") == "row"
    ]
    fields = {
        n: f for n, f in description.fields.items() if n not in (group, *annotations, *numbering)
    }
    others = {name: field for name, field in fields.items() if not named_like_group(name)}
    named = [name for name in fields if named_like_label(name)]
    likely = named or [name for name, field in others.items() if field.classes]
    return (
        [*annotations, *likely]
        # A source such as `speaker` is the label only if nothing else is.
        or [name for name, field in fields.items() if field.classes]
        or [
            name
            for name, field in others.items()
            if is_single_value(field) and field.dtype.kind in "biu"
        ]
    )


def example_sources(description: Description) -> list[str]:
    """The sources that hold the examples, as opposed to their labels and their files' names."""
    return [
        name
        for name, kind in kinds_of(description).items()
        if not (named_like_label(name) or description.fields[name].classes or kind.annotation)
        and not _names_the_row(recipe_part(description, "sources", name, "select"))
    ]


def _names_the_row(select: Any) -> bool:
    return select in ("folder", "filename") or (
        isinstance(select, Mapping) and not select.keys() & {"except", "expr"}
    )


@dataclass(frozen=True)
class ClassCodes:
    names: list[str]
    codes: Array
    """For each row of the source, an index into `names`."""

    def counts(self, rows: Rows) -> dict[str, int]:
        total = np.zeros(len(self.names), np.int64)
        for _, piece in pieces(self.codes, rows):
            total += np.bincount(piece, minlength=len(total))
        return dict(zip(self.names, total.tolist(), strict=True))

    def samples(self, rows: Rows) -> dict[str, list[int]]:
        return {
            name: first_rows(self.codes, rows, code, SAMPLE_ROWS)
            for code, name in enumerate(self.names[:SAMPLED_CLASSES])
        }


def find_classes(column: Column, row_hashes: Hashes) -> ClassCodes | None:
    """The classes of a source whose rows have these hashes, or None if it holds no labels."""
    field = column.field
    most = MOST_CLASSES if is_single_value(field) else math.prod(field.fixed_shape)
    if not field.classes:
        most = min(most, max(_ALWAYS_CLASSES, column.rows // 3))
    sorted_keys, is_first = sorted_hashes(row_hashes, range(column.rows))
    if not 0 < np.count_nonzero(is_first) <= most:
        return None
    distinct = sorted_keys[is_first]
    codes = np.empty(column.rows, np.uint32)
    example_rows = np.empty(len(distinct), np.int64)
    for start, piece in pieces(row_hashes, range(column.rows)):
        rows = np.arange(start, start + len(piece))
        codes[rows] = distinct.searchsorted(piece)
        example_rows[codes[rows]] = rows
    values: list[Any] = []
    for block in column.pick(example_rows).blocks():
        if (block_values := _label_values(block.reshape(len(block), -1))) is None:
            return None
        values += block_values
    are_numbers = field.dtype.kind in "iuf" and not field.classes
    if are_numbers and max(values) - min(values) > 2 * len(values) > 2 * _ALWAYS_CLASSES:
        return None  # Labels are numbered without many gaps, unlike prices.
    declared = {} if field.dtype.kind in "ST" else dict(enumerate(field.classes or ()))
    names = {value: declared.get(value, str(value)) for value in sorted({*declared, *values})}
    places = {name: place for place, name in enumerate(dict.fromkeys(names.values()))}
    final = np.array([places[names[value]] for value in values], np.min_scalar_type(len(places)))
    return ClassCodes(list(places), final[codes])


def _label_values(block: Array) -> list[Any] | None:
    """Each row's label, or None unless every row is a string, a whole number or one-hot."""
    kind = block.dtype.kind
    if block.shape[1] > 1:
        if kind not in "biuf" or not ((block != 0).sum(axis=1) == 1).all():
            return None
        return list(block.argmax(axis=1).tolist()) if (block.sum(axis=1) == 1).all() else None
    values = block.ravel().tolist()
    if kind == "S":
        return [value.decode(errors="replace") for value in values]
    if kind == "f":
        return list(map(int, values)) if all(float(v).is_integer() for v in values) else None
    return None if kind == "c" else list(values)
