"""The first rows of a dataset, or chosen ones, with the names of their columns and classes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, choices
from dataprep.origins.attachment import Origins
from dataprep.remote import dataset_on_demand
from dataprep.report.tokens import TokenPiece, TokenSource, token_sources
from dataprep.store.pipeline_facts import column_names, stored_pipeline
from dataprep.store.reader import Stored
from dataprep.table import Field, Rows
from dataprep.table.blocks import indices, narrow
from dataprep.table.field import shape_text

_MOST_NAMED_COLUMNS = 64
_MOST_VALUES = 6
_MOST_CHARACTERS = 60


@dataclass(frozen=True)
class Head:
    fields: dict[str, Field]
    columns: dict[str, tuple[str, ...]]
    rows: dict[str, int]
    """How many each split has in all."""
    examples: dict[str, dict[str, list[Any]]]
    """By split, and then by source."""
    chosen: Sequence[int]
    """The rows that were asked for by number, if any. Those are shown with their origins."""
    origins: Origins
    encodings: Mapping[str, str]
    """The format of each source that is stored as files. Its examples are shown decoded."""
    tokens: Mapping[str, TokenSource]

    def texts(self, split: str) -> Iterator[tuple[str, list[TokenPiece]]]:
        """Each example of each source of token ids, named as in `ids[3]`, and its text."""
        examples = self.examples[split]
        for name, source in self.tokens.items():
            for at, ids in enumerate(examples.get(name, ())):
                labels = examples[source.labels][at] if source.labels in examples else None
                aligned = labels is not None and np.shape(labels) == np.shape(ids)
                if pieces := source.pieces(ids, labels if aligned else None):
                    yield f"{name}[{self.chosen[at] if self.chosen else at}]", pieces

    def to_dict(self) -> dict[str, Any]:
        """Every value as it is stored, in a form that JSON can hold."""
        sources = {
            name: {
                "dtype": field.type_name,
                "shape": field.shape,
                "columns": self.columns.get(name),
                "classes": field.classes,
            }
            | ({"encoding": self.encodings[name]} if name in self.encodings else {})
            for name, field in self.fields.items()
        }
        whole = {"sources": sources, "splits": {name: self._records(name) for name in self.rows}}
        origins = {name: [self.origins.of(name, row) for row in self.chosen] for name in self.rows}
        return whole | {"rows": self.chosen, "origins": origins} if self.chosen else whole

    def grid(self, split: str) -> list[list[str]]:
        """Short texts for a terminal, column by column, each with its heading first."""
        columns = [
            column
            for source, examples in self.examples[split].items()
            for column in self._shown(source, examples)
        ]
        if not self.chosen:
            return columns
        origins = [self.origins.text(split, row) or "not recorded" for row in self.chosen]
        return [["row", *map(str, self.chosen)], *columns, ["origin", *origins]]

    def _records(self, split: str) -> list[dict[str, Any]]:
        records: dict[int, dict[str, Any]] = {}
        for source, examples in self.examples[split].items():
            for row, example in enumerate(examples):
                records.setdefault(row, {})[source] = _plain(np.asarray(example).tolist())
        return list(records.values())

    def _shown(self, source: str, examples: list[Any]) -> Iterator[list[str]]:
        field, names = self.fields[source], self.columns.get(source, ())
        is_row = len(field.shape) == 1 and not field.classes
        if is_row and 0 < len(names) <= _MOST_NAMED_COLUMNS:
            for at, name in enumerate(names):
                heading = name if at else f"{source}: {name}"
                yield [heading, *(_value(example[at]) for example in examples)]
        else:
            has_other_names = names and names != (source,) and not field.classes
            heading = f"{source}: {_shortened(', '.join(names))}" if has_other_names else source
            heading += f" ({self.encodings[source]})" if source in self.encodings else ""
            yield [heading, *(_example(np.asarray(each, field.dtype), field) for each in examples)]


def head(path: str | os.PathLike[str], split: str | None, wanted: int | Sequence[int]) -> Head:
    """`wanted` says how many rows of each split, or which."""
    chosen = [] if isinstance(wanted, int) else list(wanted)

    def among(rows: Rows) -> Rows:
        if isinstance(wanted, int):
            return indices(rows[:wanted])  # A range would be checked by whole blocks.
        if max(chosen) >= len(rows):
            raise DataprepError(f"there is no row {max(chosen)}: it has {len(rows):,}, from 0")
        return narrow(rows, np.array(chosen, np.int64))

    with Stored(dataset_on_demand(path)) as file:
        stored = file.decoded()
        description = stored.description
        splits = description.splits
        if split is not None and split not in splits:
            raise DataprepError(f"{path}: there is no split '{split}'. {choices(split, splits)}")
        rows, examples = {}, {}
        for name in splits if split is None else [split]:
            rows[name] = max(map(len, splits[name].values()), default=0)
            with about(f"{path}, split '{name}'"):
                places = {source: among(rows) for source, rows in splits[name].items()}
            examples[name] = {
                source: [
                    example
                    for block in stored.column(source).pick(places[source]).blocks()
                    for example in block
                ]
                for source in description.fields
                if source in splits[name]
            }
    fields = dict(description.fields)
    columns = column_names(stored_pipeline(description), fields)
    encodings = {n: f.encoding.format for n, f in file.description.fields.items() if f.encoding}
    return Head(
        fields,
        columns,
        rows,
        examples,
        chosen,
        Origins(description.record),
        encodings,
        token_sources(description),
    )


def _example(example: np.ndarray[Any, Any], field: Field) -> str:
    values, classes = example.ravel(), field.classes or ()
    if classes and example.ndim <= 1 and example.dtype.kind in "biuf":
        is_vector = field.shape == (len(classes),) != (1,) and np.isin(values, (0, 1)).all()
        labels = (np.flatnonzero(values) if is_vector else values)[:_MOST_CHARACTERS].tolist()
        names = [classes[int(n)] if n in range(len(classes)) else str(n) for n in labels]
        return _shortened(", ".join(names))
    if not example.ndim:
        return _value(example[()])
    shown = " ".join(map(_value, values[:_MOST_VALUES]))
    if example.ndim == 1 and len(values) <= _MOST_VALUES:
        return f"[{shown}]"
    more = " ..." if len(values) > _MOST_VALUES else ""
    return f"{field.type_name} {shape_text(example.shape)}: {shown}{more}"


def _value(value: Any) -> str:
    if isinstance(value, np.floating):
        return str(int(value)) if abs(float(value)) < 1e15 and value % 1 == 0 else f"{value:.6g}"
    return _shortened(repr(bytes(value)) if isinstance(value, bytes) else str(value))


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinities, complex numbers or bytes."""
    if isinstance(value, list):
        return [*map(_plain, value)]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return str(value) if isinstance(value, complex | np.generic) else value
