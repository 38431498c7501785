"""A file to read, whether it lies on its own or inside an archive."""

import io
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from dataprep.compression import codec_of, decompressed
from dataprep.table import BLOCK_BYTES, Workspace


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    """The path as the recipe sees it, with `/`, such as `photos.zip/cat/1.jpg`."""
    path: str
    """The local file that holds the bytes: `size` of them, from `offset`."""
    size: int
    offset: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Several times faster than the default. Workers are sent an `Input` for each file."""
        return Input, (self.name, self.path, self.size, self.offset)

    @property
    def files(self) -> tuple["Input", ...]:
        """The files that make up this input: several only for a `Folder`."""
        return (self,)

    def open_raw(self) -> IO[bytes]:
        """The bytes as they are stored, seekable."""
        return io.BufferedReader(_Window(self))

    def open(self) -> IO[bytes]:
        """The bytes, decompressed if need be. A decompressed stream cannot seek."""
        return decompressed(self.open_raw(), self.name)

    @property
    def compressed(self) -> bool:
        with self.open_raw() as stream:
            return codec_of(stream) is not None

    def unpacked(self, work: Workspace) -> "Input":
        """A seekable input: this one, or a decompressed copy if it is compressed."""
        return self._copied(work) if self.compressed else self

    def standalone_path(self, work: Workspace) -> str:
        """For libraries that need a path. An archive member or compressed file is copied first."""
        whole = not self.compressed and self.size == os.path.getsize(self.path)
        return (self if whole else self._copied(work)).path

    def _copied(self, work: Workspace) -> "Input":
        path = work.new_file(self.size)
        with self.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy, BLOCK_BYTES)
        return Input(self.name, str(path), path.stat().st_size)

    def blame(self, problem: object) -> str:
        """The problem's message, prefixed with this file's name unless it starts with that."""
        return str(problem) if str(problem).startswith(self.name) else f"{self.name}: {problem}"


@dataclass(frozen=True, slots=True)
class Folder(Input):
    """Files that are read as one, such as a DICOM series. Opening it opens the first of them."""

    members: tuple[Input, ...] = ()

    @classmethod
    def of(cls, name: str, files: Sequence[Input]) -> "Folder":
        return cls(name, files[0].path, files[0].size, files[0].offset, tuple(files))

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder.of, (self.name, self.members)

    @property
    def files(self) -> tuple[Input, ...]:
        return self.members


class _Window(io.RawIOBase):
    def __init__(self, input: Input) -> None:
        self._input, self._position = input, 0
        self._file = io.FileIO(input.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._input.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._input.offset + self._position)
        left = max(0, self._input.size - self._position)
        count = self._file.readinto(memoryview(buffer).cast("B")[:left]) or 0
        self._position += count
        return count

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
