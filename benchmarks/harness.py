"""Time whole processes in turn, and watch their memory."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

ROOT = Path(__file__).parents[1]
MB, GB = 10**6, 10**9

QUICK_SECONDS = 15
AT = " @ "
"""Joins the name of a side to an earlier commit, as in `dataprep @ df98087`."""

Command = list[Any]

# Nothing is inherited, so no proxy, token or thread setting of the caller's changes a result.
_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "LC_ALL": "C.UTF-8",
    "DATAPREP_CACHE": "cache",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
}


def script(name: str, *args: Any, python: Any = "python") -> Command:
    return [python, Path(__file__).parent / "scripts" / f"{name}.py", *args]


def to_h5(*args: Any) -> Command:
    return ["dataprep", "to-h5", *args, "-o", "out.hdf5"]


@dataclass(frozen=True)
class Measure:
    """One run. Sizes are in bytes."""

    seconds: float
    work_seconds: float | None
    """Without start-up, for a script that times its own work."""
    memory: int
    process_memory: int
    """Of the largest process alone."""
    written: int
    cpu: float = 0
    """Seconds of processor time."""
    workers_cpu: float = 0
    """The same on the workers of a cluster."""


Measures = dict[str, list[Measure]]


@dataclass(frozen=True)
class Baseline:
    """An earlier commit of dataprep, installed in a folder."""

    commit: str
    folder: Path

    @classmethod
    def install(cls, commit: str, folder: Path) -> "Baseline":
        source, installed = folder / "source.tar", folder / "installed"
        subprocess.run(["git", "archive", "--output", source, commit], cwd=ROOT, check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--no-build-isolation", "--target", installed, source], check=True)
        return cls(commit, installed)

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONPATH": f"{self.folder}", "PATH": f"{self.folder}/bin:{_ENVIRONMENT['PATH']}"}


class Bench:
    """One job's folder, and the runs of each of its sides.

    The `baseline` takes its turn after each of the `compared` sides, with the same command.
    """

    def __init__(
        self,
        folder: Path,
        scale: float,
        quick: bool = False,
        baseline: Baseline | None = None,
        compared: Collection[str] = (),
    ) -> None:
        self.folder = folder
        self.kept = folder / "kept"
        """For what one run leaves to the next. The baseline is given another folder for it."""
        self.shared = folder.parent
        """For inputs that later jobs use too."""
        self.measures: Measures = {}
        self._scale, self._quick, self._baseline, self._compared = scale, quick, baseline, compared

    def scaled(self, count: float) -> int:
        return max(1, round(count * self._scale))

    def race(self, sides: Mapping[str, Command], rounds: int, cold: Path | None = None) -> None:
        """Run the sides in turn, `rounds` times over. `cold` leaves the page cache before each."""
        start = time.monotonic()
        for _ in range(rounds if self._scale == 1 else 1):
            for side, command in sides.items():
                _evict(cold)
                self.measures.setdefault(side, []).append(self.run(side, command))
                if self._baseline and side in self._compared:
                    _evict(cold)
                    if measure := self._run_baseline(side, command):
                        name = f"{side}{AT}{self._baseline.commit}"
                        self.measures.setdefault(name, []).append(measure)
            if self._quick and time.monotonic() - start > QUICK_SECONDS:
                break
        for side, runs in self.measures.items():
            if side.partition(AT)[0] in sides:
                click.echo(f"  {side}: {' '.join(f'{run.seconds:.3f}' for run in runs)}")

    def prepare(self, command: Command) -> None:
        """Run a command that writes into `kept`, for this checkout and for the baseline."""
        self.run("preparing", command)
        if self._baseline:
            self._run_baseline("preparing", command)

    def _run_baseline(self, side: str, command: Command) -> Measure | None:
        """None if it fails, as it does for a job that uses a later feature."""
        assert self._baseline is not None
        command = [str(word).replace(f"{self.kept}/", f"{self.kept}-baseline/") for word in command]
        try:
            return self.run("baseline", command, self._baseline.environment)
        except click.ClickException as error:
            click.echo(f"  {side} fails at {self._baseline.commit}: ...{error.message[-300:]}")
            return None
        finally:
            self.discard("baseline")

    def output(self, side: str, name: str = "out.hdf5") -> Path:
        """A file that the side's last run wrote."""
        return self.folder / "runs" / side / "output" / name

    def printed(self, side: str) -> str:
        return (self.folder / "runs" / side / "stdout").read_text()

    def discard(self, side: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / "runs" / side)

    def run(self, side: str, command: Command, variables: dict[str, str] | None = None) -> Measure:
        """Run a command in an empty folder, until all that it wrote there is on the disk."""
        self.discard(side)
        output = self.output(side, "")
        output.mkdir(parents=True)
        home = output.parent
        os.sync()
        # A child of ours would inherit our own peak, so GNU time stands between.
        watched = ["time", "--format=%M %U %S", f"--output={home}/peak", *map(str, command)]
        environment = _ENVIRONMENT | {"HOME": str(home), "TMPDIR": str(self.folder)}
        environment |= variables or {}
        ended = threading.Event()
        with (
            open(home / "stdout", "w") as stdout,
            open(home / "stderr", "w") as stderr,
            ThreadPoolExecutor(1) as watcher,
        ):
            start = time.perf_counter()
            process = subprocess.Popen(
                watched, cwd=output, env=environment, stdout=stdout, stderr=stderr
            )
            tree_peak = watcher.submit(_tree_peak, process.pid, ended)
            try:
                process.wait()
            finally:
                ended.set()
            written = sum(_sync(path) for path in output.rglob("*") if path.is_file())
            seconds = time.perf_counter() - start
        if process.returncode:
            raise click.ClickException(f"{side} failed:\n{(home / 'stderr').read_text()[-3000:]}")
        kilobytes, user, system = (home / "peak").read_text().split()
        peak, cpu = int(kilobytes) * 1024, float(user) + float(system)
        timer = output / "work-seconds.json"
        work = json.loads(timer.read_text()) if timer.exists() else None
        return Measure(seconds, work, max(peak, tree_peak.result()), peak, written, cpu)


def _sync(path: Path) -> int:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    return path.stat().st_size


def _evict(path: Path | None) -> None:
    if path:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _tree_peak(pid: int, ended: threading.Event) -> int:
    """The most that held for two samples: a child that is just starting mirrors its parent."""
    peak = before = 0
    while not ended.wait(0.1):
        now = _memory_below(pid)
        peak, before = max(peak, min(before, now)), now
    return peak


def _memory_below(pid: int) -> int:
    """The resident bytes of all descendants. psutil would read every process on the machine."""
    total = 0
    with suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
                total += pages * os.sysconf("SC_PAGE_SIZE") + _memory_below(int(child))
    return total
