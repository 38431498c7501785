"""A model's own chat template: the text that it makes of a chat, and where each role speaks."""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from dataprep.errors import DataprepError, NeverSkippedError, needs_extra
from dataprep.options import Options
from dataprep.steps.chat.messages import ANSWER, Chat, Message
from dataprep.steps.written import TextSpan, Written

if TYPE_CHECKING:
    from dataprep.steps.chat.sandbox import Sandboxed

CONFIG, JINJA = "tokenizer_config.json", "chat_template.jinja"

_MARK = "\ufdd0"
"""Unicode reserves it for a program's own use, so no text holds it."""


class ModelTemplate(Options):
    """All that the files beside a tokenizer say about chats."""

    source: str
    for_tools: str | None = None
    """Some models have a second template, for chats that come with tools."""
    tokens: tuple[tuple[str, str], ...] = ()
    """The variables such as `eos_token`."""

    @classmethod
    def among(cls, files: Mapping[str, bytes]) -> Self:
        try:
            config = dict(json.loads(files[CONFIG]))
            given = files[JINJA].decode() if JINJA in files else config.get("chat_template")
            named = (
                {each["name"]: each["template"] for each in given}
                if isinstance(given, list)
                else {"default": given}
            )
        except (ValueError, TypeError, KeyError) as error:
            raise DataprepError(f"its {CONFIG} or {JINJA} cannot be read: {error}") from error
        if not isinstance(source := named.get("default"), str):
            raise DataprepError(
                f"the model has no chat template, in {CONFIG} or as {JINJA}. Use the tokenizer of "
                'a chat model, or write a `template` such as "{role}: {content}\\n".'
            )
        for name in re.findall(r"\b[be]os_token\b", source):
            if name not in config:
                raise DataprepError(f"the chat template uses {name}. Add that key to {CONFIG}.")
        values = ((k, v.get("content") if isinstance(v, dict) else v) for k, v in config.items())
        tokens = [(k, v) for k, v in values if k.endswith("_token") and isinstance(v, str)]
        return cls(source=source, for_tools=named.get("tool_use"), tokens=tuple(sorted(tokens)))

    @property
    def writes_tool_calls(self) -> bool:
        return "tool_calls" in (self.for_tools or self.source)

    def check(self) -> None:
        for source in filter(None, [self.source, self.for_tools]):
            _compiled(source)


@lru_cache(maxsize=4)
def _compiled(source: str) -> "Sandboxed":
    with needs_extra("tokens", "`template: model`"):
        from dataprep.steps.chat.sandbox import Sandboxed
    return Sandboxed(source)


class ChatWriter:
    def __init__(self, template: ModelTemplate, today: date | None, prompts: bool) -> None:
        self._template, self._today = template, today
        self._marks_generation = bool(re.search(r"\{%[-+]?\s*generation\b", template.source))
        self._variables = dict(template.tokens) | {
            "documents": None,
            "add_generation_prompt": prompts,
            "strftime_now": self._formatted_date,
        }
        self._stopped: tuple[Chat, NeverSkippedError] | None = None

    def write(self, chat: Chat, names: Collection[str]) -> Written:
        """With a span for each message of these roles or columns."""
        if self._stopped and self._stopped[0] == chat:
            raise self._stopped[1]  # The search for the row would wait out the limit many times.
        try:
            text = self._render(chat)
        except NeverSkippedError as error:
            self._stopped = chat, error
            raise
        return Written(text, self._spans(chat, names, text) if names else [])

    def _spans(self, chat: Chat, names: Collection[str], text: str) -> list[TextSpan]:
        generated = self._generated(chat, text)
        spans = [*generated] if "assistant" in names else []
        roles = {*names} - {span.name for span in spans}
        of_roles = [at for at, message in enumerate(chat.messages) if message["role"] in roles]
        of_columns = [at for at, cells in enumerate(chat.columns) if cells.keys() & names]
        answers = [at for at, message in enumerate(chat.messages) if message["role"] == "assistant"]
        one_each = len(answers) == len(generated)
        by_place = dict(zip(answers, generated, strict=True)) if one_each else {}
        if places := sorted({*of_roles, *of_columns} - by_place.keys()):
            located = self._verbatim(chat, places, text) or [
                self._difference(chat, at, text) for at in places
            ]
            by_place.update(zip(places, located, strict=True))
        spans += [by_place[at] for at in of_roles]
        for at in of_columns:
            spans += (
                s for s in _by_column(by_place[at], chat.columns[at], text) if s.name in names
            )
        return spans

    def _render(self, chat: Chat, around: str = "") -> str:
        source = (chat.tools and self._template.for_tools) or self._template.source
        given = {"messages": chat.messages, "tools": chat.tools, "generation_mark": around}
        return _compiled(source).render(self._variables | given)

    def _formatted_date(self, format: str) -> str:
        if self._today is None:
            raise NeverSkippedError(
                "the chat template writes today's date, so each day would give other ids. Give "
                f"the step the date to write, as in `today: {date.today()}`."
            )
        return self._today.strftime(format[:1000])

    def _generated(self, chat: Chat, text: str) -> list[TextSpan]:
        """What the template itself marks as the assistant's, if it does."""
        pieces = self._render(chat, _MARK).split(_MARK) if self._marks_generation else []
        spans = _every_second(pieces, ["assistant"] * (len(pieces) // 2), text)
        return [span._replace(turn_end=span.end) for span in spans]

    def _verbatim(self, chat: Chat, places: list[int], text: str) -> list[TextSpan]:
        """All the spans at once, if the template copies each message's content and no more."""
        contents = [chat.messages[at].get("content") for at in places]
        between = self._render(_with_marks(chat, places)).split(_MARK)
        if len(between) != len(places) + 1 or not all(isinstance(c, str) for c in contents):
            return []
        pieces: list[Any] = [None] * (2 * len(places) + 1)
        pieces[::2], pieces[1::2] = between, contents
        return _every_second(pieces, [chat.messages[at]["role"] for at in places], text)

    def _difference(self, chat: Chat, place: int, text: str) -> TextSpan:
        """The part of the text that changes when one message says something else."""
        other = self._render(_with_marks(chat, [place]))
        start = _alike(text, other)
        after = _alike(text[start:][::-1], other[start:][::-1])
        return TextSpan(chat.messages[place]["role"], start, len(text) - after)


def _by_column(message: TextSpan, cells: Mapping[str, str], text: str) -> Iterator[TextSpan]:
    """A message's span under its column's name, or divided among the columns joined into it."""
    if len(cells.keys() - {ANSWER}) == 1:
        yield from (message._replace(name=name) for name in cells)
        return
    end = message.start
    for name, cell in cells.items():
        # A template may trim the message. If it rewrites the text, that column has no span.
        if 0 <= (start := text.find(cell.strip(), end)) < message.end:
            yield TextSpan(name, start, end := start + len(cell.strip()))


def _alike(first: str, second: str) -> int:
    """How many characters both start with."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])


def _with_marks(chat: Chat, places: Collection[int]) -> Chat:
    def marked(message: Message) -> Message:
        kept = {key: message[key] for key in ("role", "name", "tool_call_id") if key in message}
        as_parts = isinstance(message.get("content"), list)
        return kept | {"content": [{"type": "text", "text": _MARK}] if as_parts else _MARK}

    messages = [marked(each) if at in places else each for at, each in enumerate(chat.messages)]
    return Chat(messages, chat.tools)


def _every_second(pieces: list[str], roles: list[str], text: str) -> list[TextSpan]:
    """A span for each piece at an odd place, if the pieces make up the text."""
    if "".join(pieces) != text:
        return []
    spans, end = [], 0
    for role, before, piece in zip(roles, pieces[::2], pieces[1::2], strict=False):
        spans.append(TextSpan(role, start := end + len(before), end := start + len(piece)))
    return spans
