"""The messages of a chat, from the cells that hold them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dataprep.errors import DataprepError

Message = dict[str, Any]

NEEDS_MESSAGES = "`template` needs a list of messages, as `select: messages` gives it"
ROLES = ("system", "user", "assistant", "tool")
ANSWER = ""
"""Stands for what the assistant says in the last of several columns. No column has this name."""

_HEADING = "\ufdd1"
"""Unicode reserves it for a program's own use, so no message starts with it."""
_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "function_call": "assistant",
    "observation": "tool",
    "function_response": "tool",
}
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")


class Chat(NamedTuple):
    messages: list[Message]
    tools: list[Any] | None = None
    columns: Sequence[Mapping[str, str]] = ()
    """If it is made of a row: for each message, the columns that it is from, with their cells."""


def role_named(name: str) -> str:
    return _SHAREGPT_ROLES.get(name, name)


def parse_message(given: Any) -> Message:
    """A reader gives each message as JSON text."""
    message = _parsed(given)
    if not isinstance(message, dict):
        raise DataprepError(f"{NEEDS_MESSAGES}, but found {given!r:.60}")
    return message


def standard(message: Message, with_tool_calls: bool = False) -> Message:
    """A message as templates expect one. `with_tool_calls` says that the template writes those."""
    message = {key: value for key, value in message.items() if value is not None}
    if "content" not in message and "value" in message:
        message["content"] = message.pop("value")
    if isinstance(role := message.get("role") or message.pop("from", None), str):
        message["role"] = role_named(role)
    if role == "function_call" and with_tool_calls:
        calls = _parsed(content := message.get("content"))
        calls = calls if isinstance(calls, list) else [calls]
        if not all(isinstance(call, dict) and "name" in call for call in calls):
            raise DataprepError(f"a function call is not JSON with a name: {content!r:.60}")
        functions = [{"type": "function", "function": call} for call in calls]
        message |= {"content": "", "tool_calls": functions}
    for key in _REASONING_KEYS:
        if key in message:  # Templates know it by different names.
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message


def with_heading(columns: Sequence[str] | None, cells: Sequence[str]) -> list[str]:
    """A row of `columns`, or else one JSON text of messages, as a list that says which it is."""
    return [_HEADING + json.dumps(columns), *cells]


def chat_of(cells: Any, columns: Sequence[str] | None, with_tool_calls: bool) -> Chat:
    """From a list of messages, one JSON text of them, or a row of `columns`."""
    if not columns and isinstance(cells, list) and cells and cells[0].startswith(_HEADING):
        columns = json.loads(cells[0].removeprefix(_HEADING))
        cells = cells[1:] if columns else cells[1]
    if columns:
        messages, tools, origins = _from_row(dict(zip(columns, cells, strict=True)))
    else:
        listed = _parsed(cells)
        messages, tools, origins = listed if isinstance(listed, list) else [cells], None, ()
    messages = [standard(parse_message(each), with_tool_calls) for each in messages]
    if not messages:
        raise DataprepError("the chat has no messages")
    for message in messages:
        if "role" not in message:
            raise DataprepError(f"a message has no 'role' or 'from': {json.dumps(message):.60}")
    return Chat(messages, tools, origins)


def _from_row(row: dict[str, str]) -> Chat:
    """Columns add their messages in turn. Plain text is the user's, but in the last of several."""
    special = {
        name.lower(): row.pop(name) for name in [*row] if name.lower() in ("system", "tools")
    }
    system = special.get("system")
    messages = [{"role": "system", "content": system}] if system else []
    origins: list[dict[str, str]] = [{} for _ in messages]
    asking = False
    for number, (name, cell) in enumerate(row.items(), 1):
        is_last = number == len(row)
        if is_last and not cell:
            raise DataprepError(f"its '{name}' is missing")
        if (held := _messages_in(cell)) is not None:
            messages, asking = messages + held, False
        elif is_last and number > 1:
            messages.append({"role": "assistant", "content": cell})
        elif cell and asking:
            messages[-1]["content"] += f"\n{cell}"
            origins[-1][name] = cell
        elif cell:
            messages.append({"role": "user", "content": cell})
            asking = True
        for message in messages[len(origins) :]:
            answers = is_last and number > 1 and standard(message).get("role") == "assistant"
            origins.append({name: cell, ANSWER: cell} if answers else {name: cell})
    if len(row) > 1 and len(messages) < 2 + bool(system):
        raise DataprepError(f"its '{next(iter(row))}' is missing")
    return Chat(messages, _tools_in(special.get("tools") or "[]"), origins)


def _messages_in(cell: str) -> list[Message] | None:
    value = _parsed(cell) if cell.startswith(("[", "{")) else None
    items: list[Any] = [*map(_parsed, value)] if isinstance(value, list) else [value]
    are_messages = (
        isinstance(each, dict)
        and each.keys() & {"role", "from"}
        and each.keys() & {"content", "value", "tool_calls"}
        for each in items
    )
    return items if all(are_messages) else None


def _tools_in(cell: str) -> list[Any] | None:
    listed = _parsed(cell)
    tools = [*map(_parsed, listed)] if isinstance(listed, list) else [None]
    if not all(isinstance(tool, dict) for tool in tools):
        raise DataprepError(f"its 'tools' are not a JSON list of objects: {cell!r:.60}")
    return tools or None


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
