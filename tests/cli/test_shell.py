import os
import subprocess
import sys

from tests.support.commands import DATAPREP, error_of, run


def test_a_traceback_only_with_debug():
    plain, debugged = (
        subprocess.run([*DATAPREP, "to-h5", "gone.yaml", *flags], capture_output=True, text=True)
        for flags in ([], ["--debug"])
    )
    assert (plain.returncode, plain.stdout, plain.stderr) == (
        1,
        "",
        "Error: gone.yaml: no such file\n",
    )
    assert "Traceback" in debugged.stderr


def test_names_from_files_cannot_steer_the_terminal():
    assert "\\x1b[2J" in error_of("to-h5 x=\x1b[2J.npy -o out.hdf5")


def test_version():
    assert run("--version").stdout.startswith("dataprep, version 3.")


def test_completion_offers_bundled_recipes():
    asking = {
        "_DATAPREP_COMPLETE": "bash_complete",
        "COMP_WORDS": "dataprep to-h5 dig",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output(DATAPREP, env=os.environ | asking) == b"plain,digits\n"


def imports_of(command):
    words = [sys.executable, "-X", "importtime", *DATAPREP[1:], *command.split()]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_and_a_run_with_nothing_to_do_import_nothing_heavy():
    run("to-h5 digits")
    for command in ("--help", "to-h5 digits"):
        assert not imports_of(command) & {"numpy", "h5py", "pydantic", "requests"}
