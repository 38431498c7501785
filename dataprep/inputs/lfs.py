"""Refuses the small text files that stand in for the data in a clone without Git LFS."""

from collections.abc import Iterable

from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.whole import stored_bytes

_POINTER_SIZES = range(110, 320)
"""A pointer has about 130 bytes, and some 90 more for each LFS extension."""
_FIRST_LINES = (b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/")


def refuse_lfs_pointers(files: Iterable[Input]) -> None:
    """Opens only the files of a pointer's size."""
    for file in files:
        if file.size in _POINTER_SIZES and _is_pointer(stored_bytes(file)):
            raise DataprepError(
                f"{file.name} is a Git LFS pointer, not the data that it stands for. Run "
                "`git lfs pull` in a clone of its repository, or download the file itself."
            )


def _is_pointer(data: bytes) -> bool:
    return data.startswith(_FIRST_LINES) and b"\noid sha256:" in data
