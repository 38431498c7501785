"""What every command shares: lazy loading, `--debug`, and how failures and warnings look."""

import atexit
import gc
import os
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from dataprep.errors import DataprepError, DataprepWarning, printable

# Each command is the function `NAME` in the module `dataprep.cli.NAME`.
_COMMANDS = (
    "fetch",
    "to-h5",
    "inspect",
    "head",
    "verify",
    "append",
    "export",
    "init",
    "recipes",
    "cache",
)


def print_result(text: object) -> None:
    """Print the last line of a command whose work is committed, and so must exit with status 0.

    A script that saw a failure would do the work again, and `append` would add its rows twice.
    """
    with suppress(OSError):
        click.echo(text)
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None:
                stream.flush()
        except OSError:  # Python would try again as it ends, and then exit with status 120.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def _remember_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        context.meta["debug"] = True


def _allow_debug(command: click.Command) -> click.Command:
    if not any(parameter.name == "debug" for parameter in command.params):
        click.option(
            "--debug",
            is_flag=True,
            expose_value=False,
            callback=_remember_debug,
            help="Show a traceback on failure.",
        )(command)
    for child in command.commands.values() if isinstance(command, click.Group) else ():
        _allow_debug(child)
    return command


class Shell(click.Group):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _allow_debug(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        return _allow_debug(getattr(import_module(f"dataprep.cli.{name}"), name))

    def invoke(self, ctx: click.Context) -> Any:
        from dataprep.cli.interrupts import stopping_on_signals

        _show_notes(ctx)
        # Imports make many objects but no garbage, and collecting takes a tenth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            with stopping_on_signals():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            raise click.ClickException(_printable_lines(_explain(error))) from error


def _printable_lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def _explain(error: Exception) -> str:
    if isinstance(error, DataprepError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {error}".strip()
    return f"unexpected {type(error).__name__}: {error}. Run again with --debug to see where."


def _show_notes(context: click.Context) -> None:
    import logging

    from dataprep.progress import between_bars, log

    class Handler(logging.StreamHandler):  # type: ignore[type-arg]
        def format(self, record: logging.LogRecord) -> str:
            return _printable_lines(record.getMessage())

        def emit(self, record: logging.LogRecord) -> None:
            with between_bars():
                super().emit(record)

    handler = Handler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    context.call_on_close(lambda: log.removeHandler(handler))
    context.with_resource(warnings.catch_warnings())
    warnings.simplefilter("default", DataprepWarning)
    warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
