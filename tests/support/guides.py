"""Follows a guide as its reader would, from top to bottom, in the working folder.

A `yaml`, `py` or `make` block is saved under the name in its first comment. A `console` block has
commands after `$`, and a `pycon` block has Python after `>>>`, each followed by what it prints. In
that output, `...` stands for any text.
"""

import doctest
import io
import re
import shlex
import subprocess
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

from click.testing import CliRunner

from dataprep.cli import main

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def followed(guide):
    """The guide's text, with the real output in place of any that it shows wrongly."""
    variables = {}

    def follow(block):
        language, text = block.groups()
        if language == "console":
            text = _COMMAND.sub(_follow_command, text)
        elif language == "pycon":
            parts = doctest.DocTestParser().parse(text)
            text = "".join(_follow_python(part, variables) for part in parts)
        else:
            name = re.match(r"# (\w+\.(yaml|py)|Makefile)\n", text)
            assert name, f"nothing would run this block:\n{text}"
            Path(name[1]).write_text(text)
        return f"```{language}\n{text}```"

    return _BLOCK.sub(follow, guide)


def _follow_command(match):
    command, shown = match.groups()
    status, printed = _run(command)
    assert status == 0 or re.search("^Error: ", shown, re.MULTILINE), f"$ {command}\n{printed}"
    return f"$ {command}\n{_corrected(shown, printed)}"


def _run(command):
    """Our own commands run in this process, which is many times as fast."""
    if not command.startswith("dataprep "):
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        return done.returncode, done.stderr + done.stdout
    arguments, _, target = command.partition(" > ")
    result = CliRunner().invoke(main, shlex.split(arguments)[1:], catch_exceptions=False)
    if target:
        Path(target).write_text(result.stdout)
    return result.exit_code, result.stderr if target else result.output


def _follow_python(example, variables):
    if isinstance(example, str):
        return example
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(example.source, "<guide>", "single"), variables)
    source = ">>>" + textwrap.indent(example.source, "... ").removeprefix("...")
    return source + _corrected(example.want, printed.getvalue())


def _corrected(shown, printed):
    printed = re.sub(r" +$", "", printed, flags=re.MULTILINE)
    agree = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
    return shown if agree else printed
