"""A recipe's steps as one ordered list."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dataprep.errors import DataprepError
from dataprep.recipe.sources import SourceSpec
from dataprep.steps import AnyStep, TableStep, name_of
from dataprep.steps.classes import Classes, RequireLabel
from dataprep.steps.final_form import FinalForm
from dataprep.steps.step import Stage

RECIPE = ""
"""Stands where a source's name would, for a step on whole examples."""


@dataclass(frozen=True)
class Task:
    """One step. A joint one, such as `window`, has options for each of its sources."""

    steps: Mapping[str, AnyStep]

    @property
    def step(self) -> AnyStep:
        return next(iter(self.steps.values()))


def of_recipe(steps: Iterable[AnyStep]) -> list[Task]:
    return [Task({RECIPE: step}) for step in steps]


def of_sources(chains: Mapping[str, Sequence[AnyStep]]) -> list[Task]:
    """Each source's steps in their order. Sources wait for each other at a joint step."""
    # A source that takes another's fitted parameters goes after it.
    names = sorted(chains, key=lambda name: any(step.learns_as for step in chains[name]))
    waiting, tasks = {name: list(chains[name]) for name in names}, []
    while True:
        for name, steps in waiting.items():
            while steps and not isinstance(steps[0], TableStep):
                tasks.append(Task({name: steps.pop(0)}))
        if not (reached := {name: steps[0] for name, steps in waiting.items() if steps}):
            return tasks
        tasks.append(Task({name: waiting[name].pop(0) for name in _ready(reached, waiting)}))


def _ready(reached: Mapping[str, AnyStep], waiting: Mapping[str, list[AnyStep]]) -> list[str]:
    """The sources of a table step that can run now."""
    for name, step in reached.items():
        if isinstance(step, TableStep) and not step.joint:
            return [name]
    for step in reached.values():
        sharing = [name for name, steps in waiting.items() if type(step) in map(type, steps)]
        if all(type(reached[name]) is type(step) for name in sharing):
            return sharing
    kinds = " and ".join(sorted({name_of(step) for step in reached.values()}))
    raise DataprepError(f"every source has to have {kinds} in the same order")


def steps_of(spec: SourceSpec, skips: bool = False) -> list[AnyStep]:
    """All that is done to a source: its `steps`, its `classes`, and its shape and type.

    `skips` says that bad examples are left out.
    """
    steps, last = before_and_after_encoding(spec.steps)
    at = classes_position(steps)
    if spec.classes == "auto":
        steps[at:at] = [*[RequireLabel()] * skips, Classes(ignore=spec.ignore)]
    elif spec.classes is not None:
        numbered = True if spec.kind == "mask" else None
        steps.insert(at, Classes(names=spec.classes, numbered=numbered, ignore=spec.ignore))
    final = FinalForm(shape=spec.shape, dtype=spec.dtype, axes=spec.axes, stored=spec.stored)
    return [*steps, final, *last]


def before_and_after_encoding(steps: Sequence[AnyStep]) -> tuple[list[AnyStep], list[AnyStep]]:
    """A source's classes, shape and type are those of its values before they are encoded."""
    at = len(steps) - any(step.stage == Stage.STORED for step in steps[-1:])
    return list(steps[:at]), list(steps[at:])


def classes_position(steps: Sequence[AnyStep]) -> int:
    """Classes come after a source's steps, or before the first that takes labels.

    They also come before a step that only regroups rows, so that two windows over one column
    number it alike.
    """
    at = next((at for at, step in enumerate(steps) if step.takes_labels), len(steps))
    while at and _regroups(steps[at - 1]):
        at -= 1
    return at


def _regroups(step: AnyStep) -> bool:
    return isinstance(step, TableStep) and step.needs_splits and not step.changes_values
