"""The `tokenise` step: text to token ids, by the tokenizers library."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, field_validator, model_validator

from dataprep.errors import DataprepError, choices
from dataprep.options import Positive
from dataprep.steps.file_step import FileStep
from dataprep.steps.tokenizer import Strategy, Tokenizer, Truncation, load_tokenizer
from dataprep.table import Array, Column, Field, Mapped, Reject, objects
from dataprep.table.counted import Changed, Counted

_REPOSITORY = re.compile(r"(?i:hf)://[^/@]+/[^/@]+(@[^/]+)?/?")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NEEDS_MESSAGES = "`template` needs a list of messages, as `select: messages` gives it"


def _false(given: Any) -> Any:
    return False if str(given).lower() in ("false", "no") else given


class Tokenise(FileStep):
    """Turn text into token ids, as `encode` of the tokenizers library does."""

    # `with_content` fills in the options that a recipe leaves out. They are None only in a step
    # that release 2 stored: it obeyed the file's truncation and padding, and always added tokens.

    slow = True

    file: str
    """A tokenizer.json: a path relative to the recipe, a key of `files`, or hf://OWNER/NAME."""
    truncate: Annotated[Positive | Literal[False] | None, BeforeValidator(_false)] = None
    """Keep at most this many ids, special ones included. Default: keep texts whole."""
    strategy: Strategy | None = None
    """Which text of a pair `truncate` cuts. Default: as the file says, or the longer one."""
    padding: bool | None = None
    """True stores the padding that the tokenizer's file asks for."""
    special_tokens: bool | Literal["auto"] | None = None
    """Add the tokenizer's own, such as [CLS] and [SEP]. Default: those that the text lacks."""
    pair: bool = False
    """Encode an example's two texts as a pair, as in [CLS] A [SEP] B [SEP]."""
    join: str | None = None
    """What goes between the texts of a list. Default: a line break."""
    template: str | None = None
    """How each message of a chat is written out, such as "<|{role}|>{content}\\n"."""

    @field_validator("file")
    @classmethod
    def _in_repository(cls, file: str) -> str:
        return f"{file.rstrip('/')}/tokenizer.json" if _REPOSITORY.fullmatch(file) else file

    @model_validator(mode="after")
    def _one_way_to_combine(self) -> Self:
        if self.pair + (self.join is not None) + (self.template is not None) > 1:
            raise ValueError("give only one of `pair`, `join` and `template`")
        if self.template is not None and not _PLACEHOLDER.search(self.template):
            raise ValueError("the template names no key of a message, such as {content}")
        return self

    def unfollowable(self, same_files: bool) -> str | None:
        problem = "nothing can be aligned with its tokens. To store it as it is, remove `follows`."
        return problem if same_files else None

    def with_content(self, content: bytes) -> Self:
        """A file's truncation and padding are left over from whoever saved it, so they apply only
        if the recipe asks. transformers ignores them too."""
        in_file = load_tokenizer(content).truncation
        defaults = {"truncate": False, "padding": False, "special_tokens": "auto"}
        if self.pair and in_file:
            defaults["strategy"] = in_file.strategy
        unset = {key: value for key, value in defaults.items() if getattr(self, key) is None}
        return super().with_content(content).model_copy(update=unset)

    def with_attachment(self, attachments: Mapping[str, bytes]) -> Self:
        return super().with_content(attachments[self.file])

    @property
    def parse_as(self) -> Literal["text"] | None:
        """Each message of a chat then comes whole, as JSON text."""
        return None if self.template is None else "text"

    @property
    def _tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.content)

    @property
    def _truncation(self) -> Truncation | None:
        in_file = self._tokenizer.truncation
        if not self.truncate:
            return in_file if self.truncate is None else None
        direction = in_file.direction if in_file else "right"
        return Truncation(self.truncate, self.strategy or "longest_first", direction)

    @property
    def _pads(self) -> bool:
        return self.padding is not False and self._tokenizer.padding is not None

    @property
    def _adds_tokens(self) -> bool:
        return self.special_tokens is not False

    def meaning(self) -> dict[str, Any]:
        cut = self._truncation
        return super().meaning() | {
            "truncate": cut.length if cut else False,
            "strategy": cut.strategy if cut and self.pair else None,
            "padding": self._pads,
            "special_tokens": self._adds_tokens,
        }

    def check(self) -> None:
        tokenizer = self._tokenizer
        added = tokenizer.added_to_pairs if self.pair else len(tokenizer.start + tokenizer.end)
        if self.truncate and self._adds_tokens and self.truncate <= added:
            raise DataprepError(
                f"`truncate: {self.truncate}` leaves no room beside {added} special tokens"
            )

    def output(self, field: Field) -> Field:
        if not field.text:
            raise DataprepError(
                f"it needs text, but the examples are {field}. Select a column of text."
            )
        if len(field.shape) > 1:
            raise DataprepError(f"it takes a text or a list of texts, but the examples are {field}")
        if self.pair and field.shape != (2,):
            raise DataprepError(f"`pair` needs two texts, but the examples are {field}")
        if self.template is not None and not field.shape:
            raise DataprepError(_NEEDS_MESSAGES)
        if len(field.columns or ()) == 2 and not self.pair and self.join is None:
            raise DataprepError(
                "two columns could be a pair or one text. Give the step `pair: true`, or `join` "
                "with what goes between them."
            )
        return Field(self._dtype, (None,))

    @property
    def _dtype(self) -> np.dtype[Any]:
        tokenizer = self._tokenizer
        pad_id = tokenizer.padding["pad_id"] if tokenizer.padding and self._pads else 0
        return np.min_scalar_type(max(tokenizer.highest_id, pad_id))

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if (truncation := self._truncation) is None:
            return super().on(column, reject)
        ids = Mapped(column, self._encode, self.output(column.field), reject)
        texts = f"{column.rows:,} texts to {truncation.length:,} tokens"
        return Counted(ids, "tokenise cut {} of " + texts)

    def apply(self, block: Array) -> Array:
        return objects([np.asarray(ids) for ids in self._encode(block)])

    def _encode(self, block: Array) -> Array:
        """The ids of each example. Those that were cut are marked as `Changed`."""
        tokenizer, truncation, texts = self._tokenizer, self._truncation, self._texts(block)
        dtype, pads, rows = self._dtype, self._pads, []
        for text, ids in zip(texts, tokenizer.encode(texts, self._adds_tokens), strict=True):
            if self.special_tokens == "auto" and not self.pair:
                ids = _without_doubles(ids, tokenizer.start, tokenizer.end)
            if is_cut := truncation and len(ids) > truncation.length:
                ids = self._cut(text, ids, truncation)
            ids = (tokenizer.padded(ids) if pads else ids).astype(dtype)
            rows.append(ids.view(Changed) if is_cut else ids)
        return objects(rows)

    def _cut(self, text: Any, ids: Array, truncation: Truncation) -> Array:
        if self.pair:
            return load_tokenizer(self.content, truncation).encode([text], self._adds_tokens)[0]
        excess, tokenizer = len(ids) - truncation.length, self._tokenizer
        if truncation.direction == "left":
            first = len(tokenizer.start) * self._adds_tokens
        else:
            first = truncation.length - len(tokenizer.end) * self._adds_tokens
        return np.concatenate([ids[:first], ids[first + excess :]])

    def _texts(self, block: Array) -> list[Any]:
        examples = block.tolist()
        if self.template is not None:
            examples = [
                "".join(_write_message(m, self.template) for m in chat) for chat in examples
            ]
        elif block.ndim > 1 and not self.pair:
            between = "\n" if self.join is None else self.join
            examples = [between.join(texts) for texts in examples]
        return list(examples)


def _without_doubles(ids: Array, start: list[int], end: list[int]) -> Array:
    """A text may hold its special tokens already, as a chat that was written out does."""
    if start and ids[len(start) : 2 * len(start)].tolist() == start and len(ids) > len(start + end):
        ids = ids[len(start) :]
    if end and ids[len(start) : -len(end)][-len(end) :].tolist() == end:
        ids = ids[: -len(end)]
    return ids


def _write_message(as_json: str, template: str) -> str:
    try:
        message = json.loads(as_json)
    except ValueError:
        message = None
    if not isinstance(message, dict):
        raise DataprepError(f"{_NEEDS_MESSAGES}, but found {as_json!r:.60}")

    def value(placeholder: re.Match[str]) -> str:
        key = placeholder[1]
        if key not in message:
            raise DataprepError(f"a message has no '{key}'. {choices(key, message)}")
        if not isinstance(text := message[key], str):
            raise DataprepError(f"a message's '{key}' is not text, but {json.dumps(text):.60}")
        return text

    return _PLACEHOLDER.sub(value, template)
