"""YAML as it was typed: every scalar is text, and every key knows its line."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import yaml

from dataprep.bundled import MOST_RECIPE_BYTES
from dataprep.errors import DataprepError
from dataprep.options import tidy_key

SET_BY_FLAG = -1
"""Stands for the line number of a key that `--set` gave."""

_MOST_DEPTH = 32
_MOST_VALUES = 1_000_000
_NO_BREAK = "\N{NO-BREAK SPACE}"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Section(dict[str, Any]):
    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


class Items(list[Any]):
    def __init__(self) -> None:
        self.lines: list[int] = []


def parse(text: bytes) -> Any:
    if len(text) > MOST_RECIPE_BYTES:
        raise DataprepError(f"a recipe may have {MOST_RECIPE_BYTES:,} bytes. Is this a data file?")
    try:
        return _Builder(yaml.parse(_with_plain_spaces(text), _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        raise DataprepError(_explain(error, text)) from error
    except yaml.YAMLError as error:
        raise DataprepError(
            f"this is not a recipe in UTF-8 text ({str(error).splitlines()[0]})"
        ) from error


def _with_plain_spaces(typed: bytes) -> bytes:
    """Text pasted from a web page has no-break spaces, which YAML does not take for spaces.

    They stay within a value, since a file's name may hold one.
    """
    if _NO_BREAK.encode() not in typed:
        return typed
    text = typed.decode(errors="surrogateescape")
    spaced = list(text.replace(_NO_BREAK, " "))
    for token in yaml.scan("".join(spaced), yaml.SafeLoader):
        start, end = token.start_mark, token.end_mark
        if isinstance(token, yaml.ScalarToken) and start.line == end.line:
            spaced[start.index : end.index] = text[start.index : end.index]
    return "".join(spaced).encode()


def without_lines(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_lines(each) for key, each in value.items()}
    return [*map(without_lines, value)] if isinstance(value, list) else value


def locate(document: Any, keys: Sequence[Any]) -> tuple[int | None, str]:
    """The line and the dotted path of a value. Keys that the text does not have are skipped."""
    line, path = None, ""
    for key in keys:
        if isinstance(document, dict):
            matching_keys = [k for k in document if key in (k, tidy_key(k))]
            if not matching_keys:
                continue
            place = key if key in matching_keys else matching_keys[0]
            path += f".{place}"
        elif isinstance(document, list) and isinstance(key, int):
            place = key
            path += f"[{key}]"
        else:
            continue
        line = document.lines[place] if hasattr(document, "lines") else line
        document = document[place]
    return line, path.removeprefix(".")


def _explain(error: yaml.MarkedYAMLError, text: bytes) -> str:
    mark = error.problem_mark or error.context_mark
    assert mark is not None
    typed = b"".join(text.splitlines()[mark.line : mark.line + 1])
    advice = "Check the indentation, and put quotes around text with `: ` or `#` in it."
    if b"\t" in typed:
        advice = "Indent with spaces: YAML does not allow tabs."
    elif b"*" in typed or b"{" in typed:
        advice = "Put quotes around a pattern that starts with `*` or holds braces."
    since = ""
    if error.context_mark is not None and error.context_mark.line != mark.line:
        since = f" {error.context} that starts on line {error.context_mark.line + 1}"
    return f"line {mark.line + 1}: this is not valid YAML: {error.problem}{since}. {advice}"


class _Builder:
    """Builds from the parser's events, so that limits apply before the work is done."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        result = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if result and value:
                    _refuse(event, "a second document starts here, but a recipe is one")
                result = result or value
        return result

    def _value(self, event: Any, depth: int) -> Any:
        before = self._count
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                _refuse(event, f"*{event.anchor} refers to no anchor. Put quotes around a pattern.")
            value, size = self._anchors[event.anchor]
            self._grow(event, size, depth)
            return value
        self._grow(event, 1, depth)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            _refuse(event, f"a recipe is plain data, so it cannot use the tag {event.tag}")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Items()
            for item in self._children():
                value.lines.append(item.start_mark.line + 1)
                value.append(self._value(item, depth + 1))
        else:
            value = self._section(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - before)
        return value

    def _section(self, depth: int) -> Section:
        section, merged = Section(), []
        for event in self._children():
            key = self._value(event, depth + 1)
            if not isinstance(key, str):
                _refuse(event, "a key must be plain text. Put quotes around it.")
            if key in section:
                _refuse(event, f"the key '{key}' is repeated; see line {section.lines[key]}")
            start = next(self._events)
            value = self._value(start, depth + 1)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, Section) for other in merged):
                    _refuse(event, "`<<` can only merge maps")
                continue
            empty = value in ("", "null", "~") and not getattr(start, "style", None)
            section[key], section.lines[key] = None if empty else value, event.start_mark.line + 1
        for other in merged:
            for key in (key for key in other if key not in section):
                section[key], section.lines[key] = other[key], other.lines[key]
        return section

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _grow(self, event: Any, values: int, depth: int) -> None:
        self._count += values
        if depth > _MOST_DEPTH:
            _refuse(event, f"a recipe may nest {_MOST_DEPTH} levels deep")
        if self._count > _MOST_VALUES:
            _refuse(event, f"a recipe may hold {_MOST_VALUES:,} values, with its aliases expanded")


def _refuse(event: Any, reason: str) -> NoReturn:
    raise DataprepError(f"line {event.start_mark.line + 1}: {reason}")
