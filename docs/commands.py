"""Prints commands.md from the commands' own help. `make docs` runs it."""

import click

from dataprep.cli import main

HEAD = """\
# Commands

Generated from `--help` by `make docs`. Every command takes `--debug` and `--help`.

Results go to stdout; notes, warnings and progress go to stderr. The exit status is 0 when done,
1 on failure and 2 on wrong usage. For completion, put this in `~/.bashrc` (or, with `zsh_source`,
in `~/.zshrc`):

```sh
eval "$(_DATAPREP_COMPLETE=bash_source dataprep)"
```
"""


def sections(command, shown, name="dataprep", parent=None):
    """An option that several commands share is described once, under the first."""
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    options = {
        option: option.get_help_record(context)
        for option in command.get_params(context)
        if isinstance(option, click.Option)
    }
    repeated = [option for option, record in options.items() if record and record in shown]
    shown.update(options.values())
    for option in repeated:
        option.hidden = True
    text = f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    flags = [
        f"`{each.opts[-1]}`" for each in repeated if each.opts[-1] not in ("--debug", "--help")
    ]
    yield text + (f"\nAlso takes {', '.join(flags)}, as above.\n" if flags else "")
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from sections(command.get_command(context, child), shown, child, context)


if __name__ == "__main__":
    print(HEAD, *sections(main, set()), sep="\n", end="")
