"""A tokenizer.json, made ready by the tokenizers library to encode blocks of text."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from dataprep.errors import DataprepError, needs_extra
from dataprep.table import Array, objects

Truncate = int | Literal[False] | None


class Tokenizer:
    def __init__(
        self, content: bytes, truncate: Truncate, padding: bool, special_tokens: bool
    ) -> None:
        with needs_extra("tokens", "the tokenise step"):
            from tokenizers import Tokenizer as Specification
            from tokenizers import Truncation
        try:
            specification = Specification.from_str(content.decode("utf-8-sig"))
            if truncate is not None:
                side = specification.truncation.direction if specification.truncation else "right"
                specification.truncation = (
                    Truncation(truncate, direction=side) if truncate else None
                )
            if not padding:
                specification.padding = None
            self._compiled = specification.compile()
        except ValueError as error:
            raise DataprepError(f"it is no tokenizer.json that can be used: {error}") from error
        self._special_tokens = special_tokens
        self.max_length = specification.truncation and specification.truncation.max_length
        self.pads = specification.padding is not None

        # The ids that are put around a text, or pad it, need not be in the vocabulary.
        added = self._compiled.encode("", add_special_tokens=special_tokens, padding=None).ids
        if truncate and truncate <= len(added):
            raise DataprepError(
                f"`truncate: {truncate}` leaves no room beside {len(added)} special tokens"
            )
        pad_id = specification.padding.pad_id if specification.padding else 0
        highest = max(pad_id, *added, *self._compiled.get_vocab().values(), 0)
        self.dtype = np.min_scalar_type(highest)

    def encode(self, texts: list[Any]) -> Array:
        """A block of ragged examples. Each of `texts` is a text, or a list of two."""
        compiled, special = self._compiled, self._special_tokens
        try:
            with _ONE_THREAD.held():
                if self.pads:  # A batch would be padded to its longest text.
                    encodings = [compiled.encode(t, add_special_tokens=special) for t in texts]
                else:
                    encodings = compiled.encode_batch(texts, add_special_tokens=special)
        except ValueError as error:
            raise DataprepError(f"the tokenizer cannot encode it: {error}") from error
        return objects([np.from_dlpack(each.ids_dlpack).astype(self.dtype) for each in encodings])


load_tokenizer = lru_cache(maxsize=4)(Tokenizer)
"""A worker is sent the same file with every task, and need compile it only once."""


class _OneThread:
    """Turns the library's own threads off while any of ours encodes, so that `--jobs` decides how
    many cores are used. The setting is the whole process's, so it is then put back."""

    def __init__(self) -> None:
        self._lock, self._holders, self._usual = threading.Lock(), 0, 0

    @contextmanager
    def held(self) -> Iterator[None]:
        from tokenizers import get_max_threads, set_max_threads

        with self._lock:
            if not self._holders:
                self._usual = get_max_threads()
                set_max_threads(1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    set_max_threads(self._usual)


_ONE_THREAD = _OneThread()
