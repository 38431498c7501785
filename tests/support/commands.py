"""Run the command line as a user does."""

import shlex
import sys
from pathlib import Path

from click.testing import CliRunner

from dataprep.cli import main

ROOT = Path(__file__).parents[2]
DATAPREP = [sys.executable, "-m", "dataprep"]


def run(command, status=0):
    """Run `dataprep COMMAND` in this process, and check its exit status."""
    result = CliRunner().invoke(main, shlex.split(command), "", catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def error_of(command):
    """The message of a command that has to fail in a way that we foresaw."""
    message = run(command, status=1).stderr
    assert "Error: unexpected" not in message
    return message
