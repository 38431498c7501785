"""Install the peers and this checkout in an environment of their own, and go on from there."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ROOT / ".venv-bench"
PYTHON = ENVIRONMENT / "bin/python"

if not PYTHON.exists():
    venv.create(ENVIRONMENT, with_pip=True)
os.chdir(ROOT)
install = [PYTHON, "-m", "pip", "install", "--quiet"]
subprocess.run([*install, "--requirement", "benchmarks/requirements.txt"], check=True)
# Not editable: we time what users install, and edits made during a run do not reach it.
subprocess.run([*install, "--no-build-isolation", "."], check=True)
if not (apart := ENVIRONMENT / "transformers").exists():
    venv.create(apart, with_pip=True)
listed = ["--requirement", "benchmarks/requirements-transformers.txt"]
subprocess.run([apart / "bin/python", *install[1:], *listed], check=True)
os.execv(PYTHON, [PYTHON, "-m", "benchmarks.command", *sys.argv[1:]])
