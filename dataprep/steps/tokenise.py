"""The `tokenise` step: text to token ids, by the tokenizers library."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from dataprep.errors import DataprepError, choices, warn_about
from dataprep.options import Positive
from dataprep.steps.file_step import FileStep
from dataprep.steps.tokenizer import Tokenizer, load_tokenizer
from dataprep.table import Array, Field

_REPOSITORY = re.compile(r"(?i:hf)://[^/@]+/[^/@]+(@[^/]+)?/?")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NEEDS_MESSAGES = "`template` needs a list of messages, as `select: messages` gives it"


def _false(given: Any) -> Any:
    return False if str(given).lower() in ("false", "no") else given


class Tokenise(FileStep):
    """Turn text into token ids, as `encode` of the tokenizers library does."""

    slow = True

    file: str
    """A tokenizer.json: a path relative to the recipe, a key of `files`, or hf://OWNER/NAME."""
    truncate: Annotated[Positive | Literal[False] | None, BeforeValidator(_false)] = None
    """Keep at most this many ids, special ones included. Default: as the tokenizer's file says."""
    padding: bool = True
    """False leaves out the padding that the tokenizer's file asks for, if it asks for any."""
    special_tokens: bool = True
    """Add the tokenizer's own, such as BERT's [CLS] and [SEP]."""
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

    @property
    def _tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.content, self.truncate, self.padding, self.special_tokens)

    def check(self) -> None:
        tokenizer = self._tokenizer
        if self.truncate is None and tokenizer.max_length is not None:
            warn_about(
                f"this tokenizer cuts every text to {tokenizer.max_length:,} tokens. Give the step "
                "`truncate: false` to keep texts whole, or `truncate: N` to choose the length."
            )
        if tokenizer.pads:
            warn_about(
                "this tokenizer pads, and its padding is stored like any other token. Give the "
                "step `padding: false` to leave it out."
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
        return Field(self._tokenizer.dtype, (None,))

    def apply(self, block: Array) -> Array:
        examples = block.tolist()
        if self.template is not None:
            examples = [
                "".join(_write_message(m, self.template) for m in chat) for chat in examples
            ]
        elif block.ndim > 1 and not self.pair:
            between = "\n" if self.join is None else self.join
            examples = [between.join(texts) for texts in examples]
        return self._tokenizer.encode(examples)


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
