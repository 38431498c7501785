"""NumPy's .npz files: a zip of .npy files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

from dataprep.archives.zips import Zip, is_zip
from dataprep.errors import DataprepError, about, listing
from dataprep.formats.binary import BinaryLayout, read_stream
from dataprep.formats.contract import Want, Wants
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed, KeyedFile, Loaders, labelled_by_folder
from dataprep.formats.npy import parse_npy, read_header
from dataprep.formats.whole import contents, require_small
from dataprep.table import BLOCK_BYTES, Array, Column, Field, Table, Workspace, stack
from dataprep.table.field import stored_dtype

_EACH_ARRAY = "*"
_FEWEST_IN_A_LIST = 4
"""Fewer arrays without names are as likely to be features and labels, or a dataset's splits."""


class Npz(Keyed):
    """Named arrays, each with an example for each index of its first axis.

    In what `np.savez(file, *arrays)` wrote, each array is one example instead.
    """

    suffixes = (".npz",)
    first_bytes = rb"PK\x03\x04.{26}[ -~]*\.npy"

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        return "npz_file" if labelled_by_folder(files, wants) else None

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        if all(want.select not in (None, _EACH_ARRAY) for want in wants.values()):
            return super().read_all(files, wants, work)
        files = [file.unpacked(work) for file in files]
        lists = [_unnamed_arrays(file) for file in files]
        listed = [name for name, want in wants.items() if want.select == _EACH_ARRAY]
        if all(lists) and max(map(len, lists)) > 1:
            unselected = [n for n, want in wants.items() if not want.select and n not in lists[0]]
            if unselected and not any(map(_is_list_of_examples, lists)):
                longest = max(lists, key=len)
                raise DataprepError(
                    f"{files[lists.index(longest)].name}: it holds several arrays without names. "
                    f"`select` one of them in a recipe: {listing(longest)}. If each is one "
                    "example, add `select: '*'`."
                )
            listed += unselected
        others = {name: want for name, want in wants.items() if name not in listed}
        tables = super().read_all(files, others, work)
        if not listed:
            return tables
        field = _field_of_examples(files, lists)
        columns = (
            work.spill_column(field, _example_blocks(file, layouts, field), len(layouts))
            for file, layouts in zip(files, lists, strict=True)
        )
        pairs = zip(tables, columns, strict=True)
        return [{**table, **dict.fromkeys(listed, column)} for table, column in pairs]

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        file = file.unpacked(work)
        with file.open_raw() as stream:
            members = _members(_index(stream, file))
        return {key: partial(_column, file, name, work) for key, name in members.items()}


class NpzFile(KeyedFile):
    """Named arrays that are one example."""

    @contextmanager
    def opened(self, file: Input, work: Workspace) -> Iterator[Loaders]:
        with io.BytesIO(contents(file)) if file.compressed else file.open_raw() as stream:
            index = _index(stream, file)
            yield {key: partial(_load, index, name) for key, name in _members(index).items()}


def _index(stream: IO[bytes], file: Input) -> Zip:
    if not is_zip(stream):
        raise DataprepError("it is not a .npz file, which is a zip of .npy files")
    return Zip(stream, file.name)


def _members(index: Zip) -> dict[str, str]:
    """The name of each array's member, by its key."""
    return {name.removesuffix(".npy"): name for name in index.names() if name.endswith(".npy")}


def _unnamed_arrays(file: Input) -> dict[str, BinaryLayout]:
    """The layouts of arr_0, arr_1 and so on, in that order. Empty if the file has other keys."""
    try:
        with file.open_raw() as stream:
            index = _index(stream, file)
            members = _members(index)
            keys = [f"arr_{number}" for number in range(len(members))]
            if set(keys) != set(members):
                return {}
            return {key: _layout(index, members[key]) for key in keys}
    except DataprepError as error:
        raise DataprepError(file.blame(error)) from error


def holds_a_list(file: Input) -> bool:
    """Whether each of its arrays is one example, as after `np.savez(file, *examples)`."""
    return _is_list_of_examples(_unnamed_arrays(file))


def _is_list_of_examples(layouts: dict[str, BinaryLayout]) -> bool:
    kinds = {(layout.dtype.kind, len(layout.shape)) for layout in layouts.values()}
    return len(layouts) >= _FEWEST_IN_A_LIST and len(kinds) == 1


def _field_of_examples(files: Sequence[Input], lists: Sequence[dict[str, BinaryLayout]]) -> Field:
    """An axis is ragged if the arrays differ in its length."""
    fields: list[Field] = []
    for file, layouts in zip(files, lists, strict=True):
        with about(file.name):
            if not layouts:
                raise DataprepError(
                    "`select: '*'` is for the unnamed arrays arr_0, arr_1 and so on"
                )
            for key, layout in layouts.items():
                fields.append(field := Field(stored_dtype(layout.dtype), layout.shape))
                if (field.dtype, len(field.shape)) != (fields[0].dtype, len(fields[0].shape)):
                    raise DataprepError(
                        f"{key} holds {field}, but the first array holds {fields[0]}. The examples "
                        "of a list need one type and one number of axes."
                    )
    axes = zip(*(field.shape for field in fields), strict=True)
    shape = tuple(lengths[0] if len(set(lengths)) == 1 else None for lengths in axes)
    return Field(fields[0].dtype, shape)


def _example_blocks(file: Input, layouts: dict[str, BinaryLayout], field: Field) -> Iterator[Array]:
    keys = list(layouts)
    rows = max(1, BLOCK_BYTES // max(layout.end for layout in layouts.values()))
    with about(file.name), file.open_raw() as stream:
        index = _index(stream, file)
        for start in range(0, len(keys), rows):
            arrays = (_load(index, f"{key}.npy") for key in keys[start : start + rows])
            yield stack([array if array.ndim else array[()] for array in arrays], field)


def _layout(index: Zip, member: str) -> BinaryLayout:
    with index.open(member) as stream:
        return read_header(stream)


def _load(index: Zip, member: str) -> Array:
    require_small(size := _layout(index, member).end)
    with index.open(member) as stream:
        return parse_npy(stream.read(size + 1))  # Reaching the end checks the CRC.


def _column(file: Input, member: str, work: Workspace) -> Column:
    # Even a member that is not compressed is read as a stream, so that its CRC is checked.
    opener = partial(_member, file, member)
    with opener() as stream:
        layout = read_header(stream)
    named = replace(file, name=f"{file.name}/{member}")
    return read_stream(opener, named, layout, {"": Want()}, work)[""]


@contextmanager
def _member(file: Input, name: str) -> Iterator[IO[bytes]]:
    with file.open_raw() as stream, Zip(stream, file.name).open(name) as member:
        yield member
