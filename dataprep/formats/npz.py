"""NumPy's .npz files: a zip of .npy files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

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
        with _archive(file) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): partial(_column, file, name, work) for name in members}


def _column(file: Input, member: str, work: Workspace) -> Column:
    # Even a member that is not compressed is read as a stream, so that its CRC is checked.
    opener = partial(_member, file, member)
    with opener() as stream:
        layout = read_header(stream)
    return read_stream(opener, f"{file.name}/{member}", layout, {"": Want()}, work)[""]


@contextmanager
def _archive(file: Input) -> Iterator[zipfile.ZipFile]:
    try:
        with file.open_raw() as stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DataprepError(
            f"{file.name} is not a whole .npz file ({error}). Download, copy or save it again."
        ) from error


@contextmanager
def _member(file: Input, name: str) -> Iterator[IO[bytes]]:
    with _archive(file) as archive, archive.open(name) as stream:
        yield stream
