"""pytest passes over some folders and files without a word, and their tests then never run."""

import re
import subprocess
import sys

from tests.support.commands import ROOT

DEFINES_A_TEST = re.compile(r"^(async def test|def test|class Test)", re.MULTILINE)


def uncollected(project):
    """The files of tests under `project`/tests that a plain `pytest` there would not run."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--collect-only",
        "-q",
        "-rs",
        "-p",
        "no:cacheprovider",
    ]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    collected = re.findall(r"^(\S+\.py)::", result.stdout, re.MULTILINE)
    # A file that skips itself for want of a package was found, and the summary says so.
    skipped = re.findall(r"^SKIPPED \[\d+\] (\S+\.py):", result.stdout, re.MULTILINE)
    on_disk = {
        path.relative_to(project).as_posix()
        for path in project.glob("tests/**/*.py")
        if path.name.startswith("test_") or DEFINES_A_TEST.search(path.read_text())
    }
    return sorted(on_disk - {*collected, *skipped})


def test_every_file_of_tests_is_collected():
    assert uncollected(ROOT) == []


def test_the_check_finds_folders_and_files_that_pytest_passes_over(tmp_path):
    missed = ["tests/api/save_tests.py", "tests/build/test_shards.py"]
    for name in [*missed, "tests/api/test_load.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("def test_something(): ...\n")
    assert uncollected(tmp_path) == missed
