"""Arguments of the form NAME=VALUE."""

import os
from collections.abc import Sequence
from typing import Any

import click


def pairs(arguments: Sequence[str], form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for argument in arguments:
        name, _, value = argument.partition("=")
        if not name or not value:
            raise click.UsageError(f"expected {form}, but found '{argument}'.")
        if name in found:
            raise click.UsageError(f"'{name}' is given twice.")
        found[name] = value
    return found


def recipe_of(arguments: Sequence[str]) -> str | dict[str, Any]:
    """One recipe, or the recipe that NAME=PATH arguments stand for."""
    first = arguments[0]
    if len(arguments) == 1 and ("=" not in first or os.path.exists(first)):
        return first
    # An absolute path is stored without its folders, so the bytes do not depend on how it is typed.
    return {
        "sources": {
            name: path if "://" in path else os.path.join(os.getcwd(), os.path.expanduser(path))
            for name, path in pairs(arguments, "one recipe, or NAME=PATH for each source").items()
        }
    }
