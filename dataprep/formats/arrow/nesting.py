"""The columns within structs, as in `address.city`, and within lists of them: `messages.role`."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
"""A map counts as a list of structs of `key` and `value`."""


class ColumnPath(NamedTuple):
    fields: tuple[str, ...]
    """The name of each field on the way down from the table."""
    leaves: range
    """The numbers of the plain arrays that hold it, counting depth first through the table."""
    has_position: bool
    """False within a list of structs or an extension type, where only the whole has a position."""

    @property
    def name(self) -> str:
        return ".".join(self.fields)


def column_paths(schema: pa.Schema) -> list[ColumnPath]:
    return list(_paths(pa.struct(schema), (), 0, has_position=True))


def struct_paths(schema: pa.Schema) -> Iterator[ColumnPath]:
    """The structs at the top of a table, each as a whole."""
    first_leaf = 0
    for field in schema:
        leaves = range(first_leaf, first_leaf := first_leaf + _leaf_count(field.type))
        if pa.types.is_struct(field.type):
            yield ColumnPath((field.name,), leaves, has_position=False)


def _paths(
    struct: pa.StructType, above: tuple[str, ...], first_leaf: int, has_position: bool
) -> Iterator[ColumnPath]:
    for field in struct:
        fields, element = (*above, field.name), _element_type(field.type)
        leaves = range(first_leaf, first_leaf + _leaf_count(field.type))
        if pa.types.is_struct(field.type):
            yield from _paths(field.type, fields, first_leaf, has_position)
        else:
            yield ColumnPath(fields, leaves, has_position)
            for inner in _paths(element, fields, first_leaf, False) if element.num_fields else ():
                # Arrow can read a part of a plain list, but not of a map or an extension type.
                whole = not _is_plain_list(field.type)
                yield inner._replace(leaves=leaves) if whole else inner
        first_leaf = leaves.stop


def _element_type(kind: pa.DataType) -> pa.DataType:
    """What lies within any lists and extension types."""
    if isinstance(kind, pa.BaseExtensionType):
        return _element_type(kind.storage_type)
    if pa.types.is_map(kind):
        return pa.struct([("key", kind.key_type), ("value", kind.item_type)])
    return _element_type(kind.value_type) if isinstance(kind, LIST_TYPES) else kind


def _is_plain_list(kind: pa.DataType) -> bool:
    while isinstance(kind, LIST_TYPES) and not pa.types.is_map(kind):
        kind = kind.value_type
    return bool(pa.types.is_struct(kind))


def _leaf_count(kind: pa.DataType) -> int:
    element = _element_type(kind)
    return sum(_leaf_count(field.type) for field in element) if pa.types.is_struct(element) else 1


def column_at(batch: pa.RecordBatch, path: ColumnPath) -> pa.Array:
    column = batch.column(path.fields[0])
    for name in path.fields[1:]:
        column = _field(column, name)
    return column


def _field(column: pa.Array, name: str) -> pa.Array:
    """One field of the structs in a column, within the same lists as they are."""
    if isinstance(column, pa.ExtensionArray):
        return _field(column.storage, name)
    if pa.types.is_struct(column.type):
        return pc.struct_field(column, [column.type.get_field_index(name)])
    lists = map_as_lists(column)
    return with_values(lists, _field(lists.flatten(), name))


def with_values(lists: pa.Array, values: pa.Array) -> pa.Array:
    """Lists as long as the given ones, of other values."""
    lengths = pc.list_value_length(lists).fill_null(0).cast(pa.int64())
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
    return pa.LargeListArray.from_arrays(offsets, values, mask=lists.is_null())


def map_as_lists(column: pa.Array) -> pa.Array:
    if not pa.types.is_map(column.type):
        return column
    entry = [column.type.key_field.with_name("key"), column.type.item_field.with_name("value")]
    return column.view(pa.list_(pa.struct(entry)))
