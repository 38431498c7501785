"""NumPy's .npz files: a zip of .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

from dataprep.archives.zips import Zip, is_zip
from dataprep.errors import DataprepError
from dataprep.formats.binary import read_stream
from dataprep.formats.contract import Want
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed
from dataprep.formats.npy import read_header
from dataprep.table import Column, Workspace


class Npz(Keyed):
    """Named arrays, each with an example for each index of its first axis."""

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        file = file.unpacked(work)
        with file.open_raw() as stream:
            if not is_zip(stream):
                raise DataprepError("it is not a .npz file, which is a zip of .npy files")
            members = [name for name in Zip(stream, file.name).names() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): partial(_column, file, name, work) for name in members}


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
