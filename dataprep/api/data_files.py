"""The files that `python` steps open, as inputs.

Only running the steps shows which they are. Until then, those of the last build stand in for them.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from dataprep.inputs.hashes import hash_file
from dataprep.inputs.stamps import Stamps, digest_of, stamp_all
from dataprep.opened_files import are_unchanged
from dataprep.output.provenance import Provenance, with_input
from dataprep.patterns import Match
from dataprep.steps.user_code import UserFunction


class DataFiles:
    def __init__(self, code: Sequence[UserFunction], output: Path, stamps: Stamps) -> None:
        self._code, self._stamps, self._key = code, stamps, ["data files", str(output)]
        self._note: dict[str, Any] = (stamps.recall(self._key) if code else None) or {}
        on_import = [path for function in code for path in function.opened]
        self._identify([*self.paths, *on_import])

    @property
    def paths(self) -> list[str]:
        return list(self._note.get("paths", ()))

    def added_to(self, provenance: Provenance) -> Provenance:
        return with_input(provenance, "files opened by python steps", self._note["hash"])

    def settle(self) -> None:
        """Take the files that the steps did open, now that they have run."""
        opened = {path: stamp for each in self._code for path, stamp in each.opened.items()}
        self._identify(opened)
        if not are_unchanged(opened):  # No hash stands for these rows, so take one that is new.
            self._note |= {"stamp": None, "hash": os.urandom(16).hex()}

    def remember(self) -> None:
        if self._code:
            self._stamps.remember(self._key, self._note)

    def _identify(self, paths: Iterable[str]) -> None:
        paths = sorted(set(paths))
        files = [Match(path, path) for path in paths if os.path.isfile(path)]
        stamp = stamp_all(files)
        if stamp.digest == self._note.get("stamp"):
            hash = self._note["hash"]
        else:
            readable = [file.path for file in files if os.access(file.path, os.R_OK)]
            contents = [(os.path.basename(path), hash_file(path).hex()) for path in readable]
            hash = digest_of(contents) if contents else None
        self._note = {"paths": paths, "stamp": stamp.settled and stamp.digest, "hash": hash}
