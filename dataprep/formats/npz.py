"""NumPy's .npz files: a zip of .npy files."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

from dataprep.archives.zips import Zip, is_zip
from dataprep.errors import DataprepError
from dataprep.formats.binary import read_stream
from dataprep.formats.contract import Want, Wants
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed
from dataprep.formats.keyed_file import KeyedFile, Loaders, labelled_by_folder
from dataprep.formats.npy import parse_npy, read_header
from dataprep.formats.whole import contents, require_small
from dataprep.table import Array, Column, Workspace


class Npz(Keyed):
    """Named arrays, each with an example for each index of its first axis."""

    suffixes = (".npz",)
    first_bytes = rb"PK\x03\x04.{26}[ -~]*\.npy"

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        return "npz_file" if labelled_by_folder(files, wants) else None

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


def _load(index: Zip, member: str) -> Array:
    with index.open(member) as stream:
        layout = read_header(stream)
    require_small(size := layout.offset + math.prod(layout.shape) * layout.dtype.itemsize)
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
