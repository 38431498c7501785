"""Prints commands.md from the commands' own help. `make docs` runs it."""

import click

from dataprep.cli import main

HEAD = """\
# Commands

Generated from `--help` by `make docs`.

Results go to stdout; notes, warnings and progress go to stderr. The exit status is 0 when done,
1 on failure and 2 on wrong usage. For completion, put this in `~/.bashrc` (or, with `zsh_source`,
in `~/.zshrc`):

```sh
eval "$(_DATAPREP_COMPLETE=bash_source dataprep)"
```
"""


def sections(command, name="dataprep", parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from sections(command.get_command(context, child), child, context)


if __name__ == "__main__":
    print(HEAD, *sections(main), sep="\n", end="")
