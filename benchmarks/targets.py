"""What a job is, and the targets by which its measures are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.harness import MB, Bench, Measures

Run = Callable[[Bench], None]

OURS = "dataprep"
START_UP = "start-up"
SLACK = 1.2
"""How far time for each byte, or memory, may rise at ten times the data and count as level."""


def seconds(measures: Measures, side: str, work: bool = False) -> float:
    return min((run.work_seconds or 0) if work else run.seconds for run in measures[side])


def memory(measures: Measures, side: str) -> int:
    return max(run.memory for run in measures[side])


@dataclass(frozen=True)
class Speed:
    """A comparison, with or without a target: `times` as fast, or `within` times as slow."""

    peer: str
    times: float | None = None
    within: float | None = None
    ours: str = OURS
    work: bool = False
    """Leave start-up out, on both sides."""

    @property
    def label(self) -> str:
        return f"{self.peer}, without start-up" if self.work else self.peer

    @property
    def least(self) -> float | None:
        return 1 / self.within if self.within else self.times

    def ratio(self, measures: Measures) -> float:
        return seconds(measures, self.peer, self.work) / seconds(measures, self.ours, self.work)

    def ratio_text(self, measures: Measures) -> str:
        ratio = self.ratio(measures)
        return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"

    def met(self, measures: Measures) -> bool | None:
        return None if self.least is None else self.ratio(measures) >= self.least


@dataclass(frozen=True)
class Memory:
    """Under so many MB, or under a peer's peak."""

    under: float | str
    ours: str = OURS
    each_process: bool = False

    def found(self, measures: Measures) -> int:
        if self.each_process:
            return max(run.process_memory for run in measures[self.ours])
        return memory(measures, self.ours)

    def most(self, measures: Measures) -> float:
        return memory(measures, self.under) if isinstance(self.under, str) else self.under * MB


@dataclass(frozen=True)
class Size:
    """An output at most `within` times the size of a peer's."""

    peer: str
    within: float


@dataclass(frozen=True)
class Growth:
    """From one side to another with ten times the data, time keeps pace and memory stays level."""

    sizes: str
    small: str = OURS
    large: str = OURS


@dataclass(frozen=True)
class Share:
    """The part of a side's processor time that the machine which starts the build spends, less
    what the same recipe takes to start up. It bounds what any number of workers can gain."""

    side: str
    under: float

    def found(self, measures: Measures) -> float:
        run, idle = measures[self.side][0], measures[f"{self.side}, {START_UP}"][0]
        driver = max(run.cpu - idle.cpu, 0)
        return driver / (driver + max(run.workers_cpu - idle.workers_cpu, 0.01))

    def most_gained(self, measures: Measures, workers: int) -> float:
        """Amdahl's law."""
        return 1 / ((share := self.found(measures)) + (1 - share) / workers)


Target = Speed | Memory | Size | Growth | Share


@dataclass(frozen=True)
class Job:
    title: str
    run: Run
    targets: Sequence[Target]
    limit: str | None = None
    """The side that does only what no tool could leave out."""

    @property
    def our_sides(self) -> set[str]:
        """Those that the job is about, and so that are held against a baseline."""
        return {OURS, *(target.ours for target in self.targets if isinstance(target, Speed))}


def job(title: str, *targets: Target, limit: str | None = None) -> Callable[[Run], Job]:
    return lambda run: Job(title, run, targets, limit)
