"""Runs a chat template, which is someone else's program, within limits of time and size.

Jinja's sandbox keeps a template from Python's internals, and with no loader it can reach no file.
It sets no limits, so every loop and call is timed here, and every new value is measured.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from functools import wraps
from typing import Any, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from dataprep.errors import DataprepError, NeverSkippedError

MOST_SECONDS = 5
MOST_CHARACTERS = 20_000_000
_MOST_TEMPLATE_CHARACTERS = 200_000
_MOST_BITS = 4096
_TICKS_PER_READING = 32
_UNTIMED_SECONDS = 0.01
"""Processor time is slow to read, and nearly every chat is written sooner than this."""

# These can make a long text of short arguments, so their result is estimated first.
_REPEATING = {"replace", "join", "indent", "wordwrap", "translate", "expandtabs", "tojson"}
_WIDENING = {"center", "ljust", "rjust", "zfill", "batch", "slice", "round", "to_bytes"}
_FORMATTING = {"format", "format_map"}
_FIELD = re.compile(r"%(?:\([^)]*\))?[^a-zA-Z%{]*|\{(?:[^{}]|\{[^{}]*\})*\}")
_OF_DICTS = frozenset(dir(dict))


class _Clock(threading.local):
    """It counts this thread's processor time, so a busy machine does not stop a sound template."""

    ticks, began = 0, 0.0
    deadline: float | None = None

    def start(self) -> None:
        self.ticks, self.began, self.deadline = 0, time.monotonic(), None

    def tick(self) -> None:
        self.ticks += 1
        if self.ticks % _TICKS_PER_READING or time.monotonic() < self.began + _UNTIMED_SECONDS:
            return
        if self.deadline is None:
            self.deadline = time.thread_time() + MOST_SECONDS
        elif time.thread_time() > self.deadline:
            raise NeverSkippedError(
                f"the chat template was stopped at its limit of {MOST_SECONDS} seconds for one chat"
            )


_CLOCK = _Clock()


class Sandboxed:
    """A template, compiled with the settings and functions that transformers gives one."""

    def __init__(self, source: str) -> None:
        if len(source) > _MOST_TEMPLATE_CHARACTERS:
            limit = f"{_MOST_TEMPLATE_CHARACTERS:,} characters"
            raise DataprepError(f"the chat template is longer than the limit of {limit}")
        environment = _Limited()
        _CLOCK.start()
        try:
            tree = _Metering().visit(environment.parse(source))
            self._template = environment.from_string(tree.set_environment(environment))
        except (TemplateSyntaxError, SyntaxError, RecursionError) as error:
            raise DataprepError(f"the chat template is not valid Jinja: {error}") from error
        self._template.globals = dict(self._template.globals)  # A chain of maps is slow to copy.

    def render(self, variables: Mapping[str, Any]) -> str:
        _CLOCK.start()
        try:
            return self._template.render(variables)
        except (DataprepError, MemoryError):
            raise
        except (SecurityError, RecursionError, OverflowError) as error:
            raise NeverSkippedError(f"the chat template was stopped: {error}") from error
        except Exception as error:  # A template can raise whatever Python's operators do.
            raise DataprepError(f"the chat template cannot write it out: {error}") from error


def _require_size(size: int) -> None:
    if size > MOST_CHARACTERS:
        raise NeverSkippedError(
            f"the chat template was stopped at its limit of {MOST_CHARACTERS:,} characters"
        )


def _size(value: Any) -> int:
    """About how long a value is as text. A list may hold the same long item many times."""
    if isinstance(value, str | bytes | range):
        return len(value)
    if isinstance(value, dict):
        value = value.items()
    total = 1
    for item in value if isinstance(value, list | tuple | MappingView) else ():  # type: ignore[union-attr]
        _require_size(total := total + 1 + _size(item))
    return total


def _measured(value: Any) -> Any:
    _CLOCK.tick()
    _require_size(_size(value))
    return value


def _timed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _CLOCK.tick()
        yield item


def _joined(pieces: Iterable[Any]) -> str:
    texts, total = [], 0
    for piece in pieces:
        texts.append(text := str(piece))
        if (total := total + len(text)) > MOST_CHARACTERS:
            _require_size(total)
    return "".join(texts)


def _require_small_result(name: str, arguments: list[Any]) -> None:
    numbers = [abs(each) for each in arguments if isinstance(each, int)]
    if name in _FORMATTING:
        _require_size(_formatted_size(str(arguments[0]), arguments[1:]))
    elif name in _WIDENING:
        _require_size(100 * max(numbers, default=0))
    elif name == "replace" and len(texts := [a for a in arguments if isinstance(a, str)]) == 3:
        _require_size(texts[0].count(texts[1]) * len(texts[2]))
    elif name == "join":
        counts = (len(each) for each in arguments if hasattr(each, "__len__"))
        _require_size(next(counts, 1) * next(counts, 1))
    elif name in _REPEATING:
        widest = max([*numbers, *map(_size, arguments[1:]), 1])
        _require_size(max(_size(arguments[0]) // 8, 1) * widest)


def _formatted_size(pattern: str, values: list[Any]) -> int:
    """At most how long `%` or `format` makes a pattern. Any number in a field may be a width."""
    fields = _FIELD.findall(pattern)
    widths = " ".join(fields)
    if any("*" in field or "{" in field[1:] for field in fields):  # A value gives the width.
        widths += str(_measured(values))
    return len(fields) * max([_size(values), *map(int, re.findall(r"\d{1,18}", widths))])


def _listed(value: Any) -> Any:
    """What a filter such as `map` gives item by item, measured as it comes."""
    if not isinstance(value, Iterator):
        return value
    items, total = [], 0
    for item in value:
        _require_size(total := total + 1 + _size(item))
        items.append(item)
    return items


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    skipped = hasattr(function, "jinja_pass_arg")  # Jinja passes its context first.

    @wraps(function)
    def filter(*arguments: Any, **options: Any) -> Any:
        listed = [*map(_listed, arguments)]
        _require_small_result(name, [*listed[skipped:], *options.values()])
        return _measured(function(*listed, **options))

    return filter


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own would escape the characters of HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


class _Generation(Extension):
    """`{% generation %}` surrounds what the assistant says. It writes a variable on each side."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        before, after = (nodes.Output([nodes.Name("generation_mark", "load")]) for _ in range(2))
        return nodes.Scope([before, *body, after]).set_lineno(line)


class _Metering(NodeTransformer):
    """Sends what the sandbox has no hook for through the filters that time and measure."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        def through(name: str, value: nodes.Node) -> nodes.Filter:
            return nodes.Filter(value, name, [], [], None, None, lineno=value.lineno)

        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = through("_timed", node.iter)
        elif isinstance(node, nodes.Concat):
            return through("_joined", nodes.List(node.nodes, lineno=node.lineno))
        elif isinstance(node, nodes.List | nodes.Dict) or (
            isinstance(node, nodes.Tuple) and node.ctx == "load"
        ):
            return through("_measured", node)
        elif isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
            raise DataprepError("the chat template names another file, and may read none")
        return node


class _Limited(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})
    concat = staticmethod(_joined)

    def __init__(self) -> None:
        extensions = [_Generation, loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions)
        filters = {**self.filters, "tojson": _to_json}
        self.filters = {name: _limited(name, each) for name, each in filters.items()}
        self.filters |= {"_timed": _timed, "_joined": _joined, "_measured": _measured}
        self.globals["raise_exception"] = _raise_exception
        del self.globals["lipsum"]

    def getattr(self, obj: Any, attribute: str) -> Any:
        """`message.role` would otherwise go by way of an exception."""
        if type(obj) is dict and attribute in obj and attribute not in _OF_DICTS:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if (name := getattr(function, "__name__", "")) in _REPEATING | _WIDENING | _FORMATTING:
            arguments = tuple(map(_listed, arguments))
            subject = getattr(getattr(function, "__wrapped__", function), "__self__", "")
            given = (value for key, value in options.items() if not key.startswith("_"))
            _require_small_result(name, [subject, *arguments, *given])
        return _measured(super().call(context, function, *arguments, **options))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and type(left) is type(right) is str:  # By far the most common.
            text = left + right
            return text if len(text) <= MOST_CHARACTERS else _measured(text)
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * right if operator == "**" else left.bit_length()
            if max(bits, right.bit_length()) > _MOST_BITS:
                raise SecurityError(f"a number may have up to {_MOST_BITS:,} bits")
        elif operator == "*":
            left_size, right_size = (n if isinstance(n, int) else _size(n) for n in (left, right))
            _require_size(left_size * right_size)
        elif operator == "%" and isinstance(left, str):
            _require_small_result("format", [left, *(right if type(right) is tuple else [right])])
        return _measured(super().call_binop(context, operator, left, right))
