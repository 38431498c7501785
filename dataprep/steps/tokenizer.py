"""A tokenizer.json, made ready by the tokenizers library to encode blocks of text.

The library changed its interface in version 1, and transformers still needs the one before. This
file alone knows the difference.
"""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple

import numpy as np

from dataprep.errors import DataprepError, needs_extra
from dataprep.table import Array

Strategy = Literal["longest_first", "only_first", "only_second"]

_STRATEGIES: dict[str, Strategy] = {
    "LongestFirst": "longest_first",
    "OnlyFirst": "only_first",
    "OnlySecond": "only_second",
}


class Truncation(NamedTuple):
    length: int
    strategy: Strategy = "longest_first"
    direction: Literal["left", "right"] = "right"


class Tokenizer:
    """Encodes texts whole. What its file says of truncation and padding is only reported."""

    def __init__(self, content: bytes, pair_truncation: Truncation | None = None) -> None:
        with needs_extra("tokens", "the tokenise step"):
            import tokenizers
        self._is_version_1 = hasattr(tokenizers, "CompiledTokenizer")
        with _explained("it is no tokenizer.json that can be used"):
            settings = json.loads(content.decode("utf-8-sig"))
            if settings.get("version") == "2.0" and not self._is_version_1:
                raise ValueError(
                    f"it was saved by tokenizers 1, and {tokenizers.__version__} is installed. "
                    "Run: pip install --upgrade tokenizers"
                )
            self.truncation = _truncation_in(settings.get("truncation"))
            self.padding: dict[str, Any] | None = settings.get("padding")
            plain = json.dumps(settings | {"truncation": None, "padding": None})
            self._library = tokenizers.Tokenizer.from_str(plain)
            if pair_truncation and self._is_version_1:
                self._library.truncation = tokenizers.Truncation(*pair_truncation)
            elif pair_truncation:
                length, strategy, direction = pair_truncation
                self._library.enable_truncation(length, strategy=strategy, direction=direction)
            if self._is_version_1:
                self._library = self._library.compile()
            vocabulary = self._library.get_vocab()
            self.added_to_pairs: int = len(self._library.encode_batch([("", "")])[0].ids)
            self.start, self.end = self._added_around(vocabulary)
        # The ids that are put around a text need not be in the vocabulary.
        self.highest_id: int = max(0, *self.start, *self.end, *vocabulary.values())

    def id_of(self, token: str) -> int | None:
        """Of a token as the vocabulary writes it, or of a text that is exactly one token."""
        if (id := self._library.token_to_id(token)) is not None:
            return int(id)
        ids = self._bare(token)
        return ids[0] if len(ids) == 1 and self.decode(ids) == token else None

    def has_id(self, id: int) -> bool:
        known = 0 <= id <= self.highest_id and self._library.id_to_token(id) is not None
        return known or id in self.start + self.end

    def decode(self, ids: list[int]) -> str:
        return str(self._library.decode(ids, skip_special_tokens=False))

    @cached_property
    def added_pattern(self) -> re.Pattern[str]:
        """Finds the tokens, such as <|im_end|>, that are taken from a text before it is split."""
        library = self._library
        added = library.added_tokens if self._is_version_1 else library.get_added_tokens_decoder()
        texts = {token.content for token in added.values()}
        longest_first = sorted(filter(str.strip, texts), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def _added_around(self, vocabulary: dict[str, int]) -> tuple[list[int], list[int]]:
        """The special tokens that go before a text, and those that go after it."""
        added = self._library.encode("").ids
        for word in sorted(vocabulary, reverse=True)[:100] if added else ():
            ids = self._library.encode(word).ids
            if len(ids) > len(added) and not {*added} & {*self._bare(word)}:
                count = len([*takewhile(added.__contains__, ids)])
                return added[:count], added[count:]
        return added, []

    def _bare(self, text: str) -> list[int]:
        return list(self._library.encode(text, add_special_tokens=False).ids)

    def encode(self, texts: list[Any], special_tokens: bool) -> list[Array]:
        """Each of `texts` is a text, or a list of two."""
        library = self._library
        with _explained("the tokenizer cannot encode it"), _ONE_THREAD.held():
            if self._is_version_1:
                encodings = library.encode_batch(texts, add_special_tokens=special_tokens)
                return [np.from_dlpack(each.ids_dlpack) for each in encodings]
            encodings = library.encode_batch_fast(texts, add_special_tokens=special_tokens)
            return [np.array(each.ids, np.int64) for each in encodings]

    def padded(self, ids: Array) -> Array:
        """As the file says, for a text that is encoded alone."""
        assert self.padding is not None
        strategy, multiple = self.padding["strategy"], self.padding.get("pad_to_multiple_of") or 1
        length = strategy["Fixed"] if isinstance(strategy, dict) else len(ids)
        count = max(length + -length % multiple - len(ids), 0)
        sides = (count, 0) if self.padding["direction"] == "Left" else (0, count)
        return np.pad(ids, sides, constant_values=self.padding["pad_id"])


load_tokenizer = lru_cache(maxsize=4)(Tokenizer)
"""A worker is sent the same file with every task, and need compile it only once."""


def _truncation_in(setting: dict[str, Any] | None) -> Truncation | None:
    if not setting:
        return None
    strategy = _STRATEGIES[setting.get("strategy", "LongestFirst")]
    return Truncation(setting["max_length"], strategy, setting.get("direction", "Right").lower())


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Before version 1, the library raises this very class.
        raise DataprepError(f"{problem}: {error}") from error


class _OneThread:
    """Turns the library's own threads off while any of ours encodes, so that `--jobs` decides how
    many cores are used. The setting is the whole process's, so it is then put back."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._turn_off()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()

    def _turn_off(self) -> None:
        import tokenizers

        if hasattr(tokenizers, "set_max_threads"):
            self._undo.callback(tokenizers.set_max_threads, tokenizers.get_max_threads())
            tokenizers.set_max_threads(1)
        elif (variable := "TOKENIZERS_PARALLELISM") not in os.environ:
            self._undo.callback(os.environ.pop, variable)
            os.environ[variable] = "false"


_ONE_THREAD = _OneThread()
