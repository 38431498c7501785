"""What the formats that store an Arrow schema have in common."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator

import pyarrow as pa

from dataprep.errors import DataprepError
from dataprep.formats.arrow.nesting import ColumnPath, column_paths, struct_paths
from dataprep.formats.arrow.reading import Batch, TableFile
from dataprep.formats.input import Input


def table_file(
    file: Input, schema: pa.Schema, batches: Callable[[Collection[str]], Iterator[Batch]]
) -> TableFile:
    paths = column_paths(schema)
    # pandas stores the labels of its rows under such names. Only the name selects them.
    names = [p.name for p in paths if p.has_position and not p.name.startswith("__index_level_")]
    if not names:
        raise DataprepError(f"{file.name} has no columns")
    positioned = set(names)
    return TableFile(file, names, batches, [p.name for p in paths if p.name not in positioned])


def paths_by_name(file: Input, schema: pa.Schema, needed: Collection[str]) -> dict[str, ColumnPath]:
    paths = [p for p in (*column_paths(schema), *struct_paths(schema)) if p.name in needed]
    counts = Counter(path.name for path in paths)
    top_counts = Counter(schema.names)
    if repeated := [p.name for p in paths if counts[p.name] > 1 or top_counts[p.fields[0]] > 1]:
        raise DataprepError(f"{file.name} has several columns named '{repeated[0]}'")
    return {path.name: path for path in paths}


def place_in(file: Input, start: int, column: str, row: int) -> str:
    return f"{file.name}, row {start + row}, column '{column}'"


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """For each column that the datasets library saved as a `ClassLabel`, the classes' names."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: [str(name) for name in feature["names"]]
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
