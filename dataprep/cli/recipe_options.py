"""The options and NAME=VALUE arguments of the commands that build a recipe."""

import os
from collections.abc import Sequence
from typing import Any

import click

from dataprep.plain import Typed


def _changes(_: click.Context, __: click.Parameter, typed: tuple[str, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for each in typed:
        key, equals, value = each.partition("=")
        if not key.strip() or not equals:
            raise click.UsageError(f"expected --set KEY=VALUE, but found '{each}'.")
        changes.pop(key.strip(), None)  # A repeated key takes its last value and position.
        changes[key.strip()] = Typed(value)
    return changes


set_option = click.option(
    "--set",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_changes,
    help="Override a key of the recipe, as in splits.seed=3. No value removes it.",
)
allow_code_option = click.option(
    "--allow-code", is_flag=True, help="Let the recipe's python steps run the files that they name."
)
many_shards_option = click.option(
    "--many-shards", is_flag=True, help="Allow over 500 shards, which h5py may misread."
)
allow_differences_option = click.option(
    "--allow-differences",
    is_flag=True,
    help="Go on even if the other dataset had other steps or columns.",
)


def pairs(arguments: Sequence[str], form: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for argument in arguments:
        name, _, value = argument.partition("=")
        if not name or not value:
            raise click.UsageError(f"expected {form}, but found '{argument}'.")
        if name in values:
            raise click.UsageError(f"'{name}' is given twice.")
        values[name] = value
    return values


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
