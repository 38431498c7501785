"""The folder that an archive is unpacked into, where every member has to keep its own name."""

import os
import unicodedata
from pathlib import Path
from typing import IO

from dataprep.errors import DataprepError


class ExtractionFolder:
    """A new folder. It refuses names that the file system confuses, such as `A.png` and `a.png`."""

    def __init__(self, folder: Path, archive: str) -> None:
        folder.mkdir()
        self._top, self._archive = folder, archive
        self._folders = {""}
        self._listings: dict[str, set[str]] = {}
        """The names in each folder where a name has clashed. Other folders are never listed."""

    def create(self, name: str) -> IO[bytes]:
        """An empty file. A tar may hold the very same name twice, and then the last one counts."""
        self._make_folders(name)
        try:
            file = open(self._top / name, "xb")  # noqa: SIM115
        except FileExistsError:
            if os.path.isdir(self._top / name):
                raise self._file_and_folder(name) from None
            if (taken := self._spelling_on_disk(name)) != name:
                raise self._two_spellings(taken, name) from None
            return open(self._top / name, "wb")
        self._record(name)
        return file

    def _make_folders(self, member: str) -> None:
        missing, folder = [], member
        while (folder := folder.rpartition("/")[0]) not in self._folders:
            missing.append(folder)
        for folder in reversed(missing):
            try:
                os.mkdir(self._top / folder)
                self._record(folder)
            except FileExistsError:
                if not os.path.isdir(self._top / folder):
                    raise self._file_and_folder(member) from None
                # Two Unicode forms of a folder's name mean one class, but `A` and `a` may be two.
                if _composed(taken := self._spelling_on_disk(folder)) != _composed(folder):
                    raise self._two_spellings(taken, folder) from None
            self._folders.add(folder)

    def _record(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        if folder in self._listings:
            self._listings[folder].add(name)

    def _spelling_on_disk(self, path: str) -> str:
        """The name under which the file or folder that `path` leads to was made."""
        folder, slash, name = path.rpartition("/")
        if folder not in self._listings:
            self._listings[folder] = set(os.listdir(self._top / folder))
        if name in self._listings[folder]:
            return path
        paths = (folder + slash + other for other in os.listdir(self._top / folder))
        return next(each for each in paths if os.path.samefile(self._top / each, self._top / path))

    def _file_and_folder(self, member: str) -> DataprepError:
        return DataprepError(
            f"{self._archive}: the member {member!r} needs one name to be both a file and a "
            "folder, so the archive is refused."
        )

    def _two_spellings(self, first: str, second: str) -> DataprepError:
        return DataprepError(
            f"{self._archive}: {first!r} and {second!r} differ only in letter case or Unicode "
            "form, and this file system takes them for one name. Unpack on one that tells them "
            f"apart, or let a recipe read the archive in place, as in `from: {self._archive}/**`."
        )


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
