"""The `tokenise` step: text to token ids, by the tokenizers library."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from dataprep.errors import DataprepError, choices
from dataprep.options import Positive
from dataprep.steps import written
from dataprep.steps.chat.messages import NEEDS_MESSAGES, chat_of
from dataprep.steps.chat.template import CONFIG, JINJA, ChatWriter, ModelTemplate
from dataprep.steps.file_step import FileStep
from dataprep.steps.tokenizer import Strategy, Tokenizer, Truncation, load_tokenizer
from dataprep.steps.written import PLACEHOLDER, Written
from dataprep.table import Array, Column, Field, Mapped, Reject, objects
from dataprep.table.counted import Changed, Counted

_REPOSITORY = re.compile(r"(?i:hf)://[^/@]+/[^/@]+(@[^/]+)?/?")
_MODEL = "model"
_writer = lru_cache(maxsize=4)(ChatWriter)


def _false(given: Any) -> Any:
    return False if str(given).lower() in ("false", "no") else given


class Tokenise(FileStep):
    """Turn text into token ids, as `encode` of the tokenizers library does."""

    # `with_content` fills in the options that a recipe leaves out. They are None only in a step
    # that release 2 stored: it obeyed the file's truncation and padding, and always added tokens.

    slow = True
    libraries = ("jinja2", "tokenizers")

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
    """`model` for the model's own chat template. Or how to write out each message, such as
    "<|{role}|>{content}\\n", or a row of columns, such as "{question}\\n{answer}"."""
    add_generation_prompt: bool = False
    """With `template: model`, end with what starts the assistant's next turn."""
    today: Annotated[date, PlainSerializer(date.isoformat)] | None = None
    """With `template: model`, the date for a template that writes today's."""
    chat: SkipJsonSchema[ModelTemplate | None] = None
    """What `template: model` stands for. A build fills it in, and so the dataset stores it."""

    @field_validator("file")
    @classmethod
    def _in_repository(cls, file: str) -> str:
        return f"{file.rstrip('/')}/tokenizer.json" if _REPOSITORY.fullmatch(file) else file

    @model_validator(mode="after")
    def _one_way_to_combine(self) -> Self:
        if self.pair + (self.join is not None) + (self.template is not None) > 1:
            raise ValueError("give only one of `pair`, `join` and `template`")
        if self.template not in (None, _MODEL) and not PLACEHOLDER.search(self.template or ""):
            raise ValueError("write `model`, or name a column or a message's key, as in {content}")
        if (self.add_generation_prompt or self.today) and self.template != _MODEL:
            raise ValueError("`add_generation_prompt` and `today` are for `template: model`")
        return self

    @property
    def files_beside(self) -> Mapping[str, bool]:
        return {CONFIG: True, JINJA: False} if self.template == _MODEL else {}

    def with_files_beside(self, contents: Mapping[str, bytes]) -> Self:
        return self.model_copy(update={"chat": ModelTemplate.among(contents)}) if contents else self

    def with_content(self, content: bytes) -> Self:
        """A file's truncation and padding are left over from whoever saved it, so they apply only
        if the recipe asks. transformers ignores them too."""
        in_file = load_tokenizer(content).truncation
        defaults = {"truncate": False, "padding": False, "special_tokens": "auto"}
        if self.template == _MODEL:  # It writes the special tokens that it wants.
            defaults["special_tokens"] = False
        if self.pair and in_file:
            defaults["strategy"] = in_file.strategy
        unset = {key: value for key, value in defaults.items() if getattr(self, key) is None}
        return super().with_content(content).model_copy(update=unset)

    def with_attachment(self, attachments: Mapping[str, bytes]) -> Self:
        return super().with_content(attachments[self.file])

    @property
    def parse_as(self) -> Literal["text", "json"] | None:
        """Each message of a chat then comes whole, as JSON text."""
        return None if self.template is None else "json" if self.template == _MODEL else "text"

    @property
    def handles_missing(self) -> bool:
        """A chat need not have tools or a system prompt. One without messages is bad."""
        return self.template == _MODEL

    @property
    def tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.content)

    @property
    def _truncation(self) -> Truncation | None:
        in_file = self.tokenizer.truncation
        if not self.truncate:
            return in_file if self.truncate is None else None
        direction = in_file.direction if in_file else "right"
        return Truncation(self.truncate, self.strategy or "longest_first", direction)

    @property
    def _pads(self) -> bool:
        return self.padding is not False and self.tokenizer.padding is not None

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
        if self.chat:
            self.chat.check()
        tokenizer = self.tokenizer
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
        if self.template not in (None, _MODEL):
            self._check_template(field)
        combined = self.pair or self.join is not None or self.template is not None
        if len(field.columns or ()) == 2 and not combined:
            raise DataprepError(
                "two columns could be a pair or one text. Give the step `pair: true`, or `join` "
                "with what goes between them."
            )
        return Field(self.id_type, (None,))

    def _check_template(self, field: Field) -> None:
        if columns := self._columns(field):
            for name in PLACEHOLDER.findall(self.template or ""):
                if name not in columns:
                    problem = f"the template's {{{name}}} is no selected column"
                    raise DataprepError(f"{problem}. {choices(name, columns)}")
        elif not field.shape:
            raise DataprepError(f"{NEEDS_MESSAGES}, or the names of the selected columns")

    def _columns(self, field: Field) -> Sequence[str] | None:
        """The names of an example's texts, if those are columns rather than a list."""
        columns = field.columns or ()
        named = columns and f"{{{columns[0]}}}" in (self.template or "") and not field.shape
        return columns if len(columns) > 1 or named else None

    def _is_chat(self, columns: Sequence[str] | None) -> bool:
        return self.template == _MODEL or (self.template is not None and not columns)

    @property
    def id_type(self) -> np.dtype[Any]:
        tokenizer = self.tokenizer
        pad_id = tokenizer.padding["pad_id"] if tokenizer.padding and self._pads else 0
        return np.min_scalar_type(max(tokenizer.highest_id, pad_id))

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        encode = partial(self._encode, self._columns(column.field))
        ids = Mapped(column, encode, self.output(column.field), reject, takes_ragged=True)
        ids.python_bound |= self.template is not None
        if (truncation := self._truncation) is None:
            return ids
        return Counted(ids, f"tokenise cut {{}} of {{of}} texts to {truncation.length:,} tokens")

    def apply(self, block: Array) -> Array:
        return objects([np.asarray(ids) for ids in self._encode(None, block)])

    def _encode(self, columns: Sequence[str] | None, block: Array) -> Array:
        """The ids of each example. Those that were cut are marked as `Changed`."""
        tokenizer, truncation = self.tokenizer, self._truncation
        if self.pair or (self.template is None and block.dtype != object and block.ndim == 1):
            texts = _as_lists(block)
        else:
            texts = [example.text for example in self._written(columns, block)]
        dtype, pads, rows = self.id_type, self._pads, []
        is_auto = self.special_tokens == "auto" and not self.pair
        may_double = is_auto and bool(tokenizer.start or tokenizer.end)
        for text, ids in zip(texts, tokenizer.encode(texts, self._adds_tokens), strict=True):
            if may_double:
                ids = _without_doubles(ids, tokenizer.start, tokenizer.end)
            if is_cut := truncation and len(ids) > truncation.length:
                ids = self._cut(text, ids, truncation)
            ids = (tokenizer.padded(ids) if pads else ids).astype(dtype)
            rows.append(ids.view(Changed) if is_cut else ids)
        return objects(rows)

    def _cut(self, text: Any, ids: Array, truncation: Truncation) -> Array:
        if self.pair:
            return load_tokenizer(self.content, truncation).encode([text], self._adds_tokens)[0]
        excess, tokenizer = len(ids) - truncation.length, self.tokenizer
        if truncation.direction == "left":
            first = len(tokenizer.start) * self._adds_tokens
        else:
            first = truncation.length - len(tokenizer.end) * self._adds_tokens
        return np.concatenate([ids[:first], ids[first + excess :]])

    def _written(
        self, columns: Sequence[str] | None, block: Array, names: Collection[str] = ()
    ) -> list[Written]:
        examples = _as_lists(block)
        if self.chat is not None:
            chats = (chat_of(each, columns, self.chat.writes_tool_calls) for each in examples)
            writer = _writer(self.chat, self.today, self.add_generation_prompt)
            return [writer.write(chat, names) for chat in chats]
        rows = [[each] if isinstance(each, str) else each for each in examples]
        if self.template is None:
            between = "\n" if self.join is None else self.join
            return [written.joined(row, between, columns or [""] * len(row)) for row in rows]
        if columns:
            return [written.filled(self.template, columns, row) for row in rows]
        return [written.message_by_message(self.template, chat) for chat in rows]


def _as_lists(block: Array) -> list[Any]:
    return [each.tolist() for each in block] if block.dtype == object else list(block.tolist())


def _without_doubles(ids: Array, start: list[int], end: list[int]) -> Array:
    """A text may hold its special tokens already, as a chat that was written out does."""
    if start and ids[len(start) : 2 * len(start)].tolist() == start and len(ids) > len(start + end):
        ids = ids[len(start) :]
    if end and ids[len(start) : -len(end)][-len(end) :].tolist() == end:
        ids = ids[: -len(end)]
    return ids
