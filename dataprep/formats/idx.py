"""IDX files, in which MNIST and its kin come."""

import struct

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.binary import BinaryLayout, read_file
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.table import Table, Workspace

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class Idx(Format):
    """An array with an example for each index of its first axis."""

    first_bytes = rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]"

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        with file.open() as stream:
            start = stream.read(4)
            if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in _TYPES:
                raise DataprepError(f"it is not an IDX file: it starts with {start!r}")
            lengths = stream.read(4 * start[3])
        if len(lengths) < 4 * start[3]:
            raise DataprepError("the IDX header is truncated")
        shape = struct.unpack(f">{start[3]}I", lengths)
        layout = BinaryLayout(4 + len(lengths), np.dtype(_TYPES[start[2]]), shape)
        return read_file(file, layout, wants, work)
