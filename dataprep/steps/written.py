"""An example written out as one text, and where each column, message or word lies in it."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dataprep.errors import DataprepError, choices
from dataprep.steps.chat.messages import parse_message, role_named, standard

PLACEHOLDER = re.compile(r"\{(\w+(?:\.\w+)*)\}")
_MESSAGE_KEY = re.compile(r"\{(\w+)\}")


class TextSpan(NamedTuple):
    name: str
    """A column or a role."""
    start: int
    end: int
    turn_end: int | None = None
    """How far its turn can go, if that is known."""


class Written(NamedTuple):
    text: str
    spans: list[TextSpan]


def joined(texts: Sequence[str], between: str, names: Iterable[str]) -> Written:
    spans, end = [], -len(between)
    for name, text in zip(names, texts, strict=False):
        spans.append(TextSpan(name, start := end + len(between), end := start + len(text)))
    return Written(between.join(texts), spans)


def filled(template: str, columns: Sequence[str], row: Sequence[str]) -> Written:
    cells = dict(zip(columns, row, strict=True))
    text, *pieces = re.split(rf"\{{({'|'.join(map(re.escape, columns))})\}}", template)
    spans = []
    for name, after in zip(pieces[::2], pieces[1::2], strict=True):
        spans.append(TextSpan(name, len(text), len(text) + len(cells[name])))
        text += cells[name] + after
    return Written(text, spans)


def message_by_message(template: str, chat: Sequence[str]) -> Written:
    keys = list(dict.fromkeys(_MESSAGE_KEY.findall(template)))
    text, spans = "", []
    for given in map(parse_message, chat):
        message = standard(given) | given
        for key in keys:
            if key not in message:
                raise DataprepError(f"a message has no '{key}'. {choices(key, given)}")
            if not isinstance(message[key], str):
                as_json = json.dumps(message[key])
                raise DataprepError(f"a message's '{key}' is not text, but {as_json:.60}")
        turn = filled(template, keys, [message[key] for key in keys])
        if contents := [span for span in turn.spans if span.name not in ("role", "from", "name")]:
            places = contents[0].start, contents[-1].end, len(turn.text)
            spans.append(
                TextSpan(role_named(str(message.get("role"))), *(len(text) + n for n in places))
            )
        text += turn.text
    return Written(text, spans)
