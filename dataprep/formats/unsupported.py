"""Well-known kinds of file that no format reads, so that the error can name them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dataprep.errors import DataprepError
from dataprep.formats.input import Input


class _Kind(NamedTuple):
    name: str
    suffixes: str
    first_bytes: bytes
    advice: str


# Sound comes before video, whose containers it shares.
_KINDS = (
    _Kind(
        "sound in AAC or WMA",
        "m4a|m4b|aac|wma",
        rb"....ftypM4[AB] |\xff[\xf0\xf1\xf8\xf9]",
        "Convert it to FLAC, as with `ffmpeg -i IN OUT.flac`",
    ),
    _Kind(
        "a video",
        "mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|flv|ogv|3gp",
        rb"....ftyp(iso|mp4|qt  |M4V|3gp|avc1)|\x1aE\xdf\xa3|RIFF....AVI |FLV\x01|\0\0\x01\xba",
        "Save its frames as images or its sound as FLAC, as with ffmpeg",
    ),
    _Kind(
        "a recording of signals in EDF or BDF",
        "edf|bdf",
        rb"0 {7}.{160}\d\d\.\d\d\.\d\d|\xffBIOSEMI",
        "Save its signals as .npy files, as read by MNE or pyEDFlib",
    ),
    _Kind(
        "a point cloud or mesh",
        "ply|pcd|las|laz|e57|stl|off",
        rb"ply\r?\nformat |LASF|# \.PCD|ASTM-E57",
        "Save its points as .npy files, as read by Open3D or laspy",
    ),
)


def refuse_unsupported(files: Sequence[Input]) -> None:
    for file in files[:100]:
        with file.open() as stream:
            refuse_unsupported_bytes(stream.read(256), file.name)


def refuse_unsupported_bytes(head: bytes, name: str = "it") -> None:
    for kind in _KINDS:
        by_suffix = re.search(rf"\.({kind.suffixes})$", name, re.IGNORECASE)
        if by_suffix or re.match(kind.first_bytes, head, re.DOTALL):
            raise DataprepError(
                f"{name} is {kind.name}, which dataprep does not decode. {kind.advice}. To store "
                "the files undecoded, set `format: bytes`."
            )
