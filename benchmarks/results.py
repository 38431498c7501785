"""Every run of every job, kept in results.json so that one job can be measured again."""

import json
import platform
import re
import subprocess
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import GB, Measure, Measures

FILE = Path(__file__).with_name("results.json")


def load() -> dict[str, Any]:
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def measures(result: dict[str, Any]) -> Measures:
    return {side: [Measure(**run) for run in runs] for side, runs in result["runs"].items()}


def keep(name: str, measures: Measures, folder: Path, quick: bool) -> None:
    runs = {side: [asdict(run) for run in runs] for side, runs in measures.items()}
    result = {"date": str(date.today()), "machine": _machine(folder), "quick": quick, "runs": runs}
    draft = FILE.with_suffix(".draft")
    draft.write_text(json.dumps(load() | {name: result}, indent=1) + "\n")
    draft.replace(FILE)


def _machine(folder: Path) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    file_system = subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]
    return (
        f"{len(psutil.Process().cpu_affinity())} cores of "
        f"{model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / GB:.0f} GB of memory, {file_system}, "
        f"Python {platform.python_version()}"
    )
