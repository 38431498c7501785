from typing import TYPE_CHECKING

import click

from dataprep import bundled

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def complete_recipe(_: click.Context, __: click.Parameter, typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    names = [CompletionItem(name) for name in bundled.names() if typed and name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


@click.command(short_help="List the bundled recipes, or print one.")
@click.argument("name", required=False, shell_complete=complete_recipe)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of recipes, for editors.")
def recipes(name: str | None, schema: bool) -> None:
    """List the bundled recipes, or print one to start your own from.

    \b
    Example:
      dataprep recipes
      dataprep recipes cifar10 > my_cifar.yaml
    """
    if schema:
        import json

        from dataprep.recipe.schema import json_schema

        click.echo(json.dumps(json_schema(), indent=1))
    elif name is not None:
        click.echo(bundled.find(name).read_bytes(), nl=False)
    else:
        from dataprep.recipe import load_recipe

        width = max(map(len, bundled.names()))
        for each in bundled.names():
            recipe = load_recipe(bundled.FOLDER / f"{each}.yaml").recipe
            click.echo(f"{each:{width}}  {recipe.description or ''}".rstrip())
