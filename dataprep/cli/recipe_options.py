"""The options of the commands that build a recipe."""

from typing import Any

import click

from dataprep.plain import Typed


def _changes(_: click.Context, __: click.Parameter, typed: tuple[str, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for each in typed:
        key, equals, value = each.partition("=")
        if not key.strip() or not equals:
            raise click.UsageError(f"expected --set KEY=VALUE, but found '{each}'.")
        changes.pop(key.strip(), None)  # The last one counts, and in its own place.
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
