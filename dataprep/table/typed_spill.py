"""How typed rows lie in the spill stage: as records of numbers, with a code for each text."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from dataprep.table.blocks import Array
from dataprep.table.field import TEXT, Field
from dataprep.table.typed_rows import Categorical, TypedRows, Values

MOST_CATEGORIES = 1 << 14
"""Further texts are written each time they occur, so that free text does not fill memory."""
LONGEST_CATEGORY = 256


def record_type(field: Field) -> np.dtype[np.void]:
    """A member for each run of columns of one type. The name of one for text starts with `t`."""
    members = []
    for at, (dtype, run) in enumerate(groupby(field.column_types)):
        name, stored = (f"t{at}", np.dtype(np.uint32)) if dtype == TEXT else (f"n{at}", dtype)
        members.append((name, stored, (*field.fixed_shape[:-1], len([*run]))))
    return np.dtype(members, align=True)


class Encoder:
    """Turns blocks into records. `write` is given each new text, in the order of their codes."""

    def __init__(self, field: Field, write: Callable[[Array], None]) -> None:
        self._dtype, self._write = record_type(field), write
        self._codes: dict[str, int] = {}
        self._count = 0

    def records(self, rows: TypedRows) -> Array:
        records, start = np.zeros(len(rows), self._dtype), 0
        for name in self._dtype.names or ():
            member = records[name]
            for places, values in rows.spans(range(start, start := start + member.shape[-1])):
                member[..., places] = self._encoded(values)
        return records

    def _encoded(self, values: Values) -> Values:
        return values.translated(self._codes_of) if isinstance(values, Categorical) else values

    def _codes_of(self, texts: Array) -> Array:
        codes, new = [], list[str]()
        for text in texts.tolist():
            if (code := self._codes.get(text)) is None:
                code = self._count + len(new)
                new.append(text)
                if len(self._codes) < MOST_CATEGORIES and len(text) <= LONGEST_CATEGORY:
                    self._codes[text] = code
            codes.append(code)
        self._count += len(new)
        if new:
            self._write(np.array(new, TEXT))
        return np.array(codes, np.uint32)


def decoded(records: Array, categorical: Callable[[Array], Categorical]) -> TypedRows:
    """`categorical` looks up the texts of some codes."""
    runs: list[Values] = []
    for name in records.dtype.names or ():
        member = records[name]
        if name.startswith("t"):
            columns = (member[..., at : at + 1] for at in range(member.shape[-1]))
            runs += [categorical(codes) for codes in columns]
        else:
            runs.append(np.ascontiguousarray(member))
    return TypedRows(runs)
