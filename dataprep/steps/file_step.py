"""Steps that name a file, such as a tokenizer.

The file is an input like any other: it is fetched, fingerprinted and watched. The dataset also
holds it, as an attachment, so that the step can run again with nothing else.
"""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike, fspath
from typing import Any, Self

import xxhash
from pydantic import PrivateAttr, field_validator

from dataprep.steps.step import Step


@lru_cache(maxsize=4)
def _one_copy(content: bytes | None) -> bytes | None:
    """A worker is sent the file with every task. Caches that go by its content find the very same
    object at once, but would compare all of a copy's bytes at each look."""
    return content


class FileStep(Step):
    shorthand = "file"

    file: str
    """A path relative to the recipe, a key of `files` or a URL."""
    _content: bytes | None = PrivateAttr(None)

    @field_validator("file", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return fspath(given) if isinstance(given, PathLike) else given

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._content = _one_copy(self._content)

    @property
    def content(self) -> bytes:
        assert self._content is not None, "the file is read before any step runs"
        return self._content

    def with_content(self, content: bytes) -> Self:
        """A copy that can run. Its `file` is the name of the attachment, which is made from the
        content, so two steps are equal if their files are, wherever those lay."""
        bound = self.model_copy(update={"file": f"file-{xxhash.xxh3_128_hexdigest(content)}"})
        bound._content = _one_copy(content)
        return bound

    @property
    def files_beside(self) -> Mapping[str, bool]:
        """The names of further files in the same folder, and whether each has to be there."""
        return {}

    def path_beside(self, name: str) -> str:
        folder, slash, _ = self.file.rpartition("/")
        return folder + slash + name

    def with_files_beside(self, contents: Mapping[str, bytes]) -> Self:
        """A copy that holds, among its options, what it needs of those that are there."""
        return self

    def with_attachment(self, attachments: Mapping[str, bytes]) -> Self:
        return self.with_content(attachments[self.file])

    def check(self) -> None:
        """Refuse a file that is of no use, before any data is read."""
