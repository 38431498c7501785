"""Writes a draft as YAML with comments. Whatever comes from the data stays text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from dataprep.errors import listing, printable

FEW_BAD = 5
"""A draft skips so many bad examples without asking. More may be good ones that it misreads."""
_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./*-]*|sha256:[0-9a-f]+")
_HEADING = """\
# A draft by `dataprep init`: check the guesses. Paths are relative to this file.
# Build it with: dataprep to-h5 THIS_FILE.yaml"""
_UNSETTLED = """\
# This does not build while `choose` is here. The draft below takes the first option of each choice.
# If those are right, delete `choose`. For others, run `dataprep init` with --pick CHOICE=OPTION."""


@dataclass(frozen=True)
class Guess:
    value: Any
    reason: str
    advice: str = ""
    """What else the user could write."""


@dataclass(frozen=True)
class Skipping(Guess):
    """A recipe's `on_error: skip`."""

    count: int = 0
    """How many examples it drops."""


def unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, Guess) else value


def bare_format(format: Mapping[str, Any]) -> Any:
    """A recipe's `format`, which is only a name if it has no options."""
    return dict(format) if len(format) > 1 else format["name"]


def skipping(problems: Sequence[str], counted: bool = True) -> dict[str, Any]:
    """The key that lets a recipe build in spite of these bad examples, if there are any."""
    if not problems:
        return {}
    count = f" ({len(problems):,})" if counted else ""
    reason = f"drop the bad examples{count}. The first: {problems[0].rstrip('.')}"
    return {"on_error": Skipping("skip", reason, count=len(problems))}


def skipping_unreadable(count: int) -> dict[str, Any]:
    reason = f"drop the examples whose files cannot be read ({count:,})"
    return {"on_error": Skipping("skip", reason, count=count)} if count else {}


def render(recipe: Mapping[str, Any], left_out: Sequence[str], most: int = 4) -> str:
    omitted = [f"# Left out: {listing(map(as_yaml, left_out), most)}"] if left_out else []
    unsettled = [_UNSETTLED] if "choose" in recipe else []
    return "\n".join([_HEADING, *omitted, *unsettled, *_lines(recipe, "")])


def _lines(section: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in section.items():
        start = f"{indent}{as_yaml(key)}:"
        if isinstance(value, Guess):
            yield f"{indent}# Guess: {printable(value.reason)}."
            if value.advice:
                yield f"{indent}# {printable(value.advice)}."
            value = value.value
        line = f"{start} {as_yaml(value)}"
        spread = _has_guess(value) or key in ("sources", "files", "choose") or len(line) > _WIDTH
        if spread and value and isinstance(value, Mapping):
            yield from (start, *_lines(value, indent + "  "))
        elif spread and (key == "steps" or _lists_paths(value)):
            yield from (start, *(f"{indent}  - {as_yaml(step)}" for step in value))
        else:
            yield line


def _lists_paths(value: Any) -> bool:
    """Whether it is a list of paths, which is easier to edit with one on each line."""
    return isinstance(value, list) and all(isinstance(v, str) and "/" in v for v in value)


def _has_guess(value: Any) -> bool:
    nested = isinstance(value, Mapping) and any(map(_has_guess, value.values()))
    return nested or isinstance(value, Guess)


def as_yaml(value: Any) -> str:
    """As YAML on one line, which also keeps it inside a comment."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(value[key])}" for key in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and value != "null":
        return value
    return yaml.dump(value, default_style='"', width=2**31, allow_unicode=True).strip()
