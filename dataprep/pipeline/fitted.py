"""The fitted pipeline: a frozen value that says all that was done to each source.

It is stored in the dataset. `append`, `--like` and `preprocessor` read it from there.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dataprep.errors import DataprepError
from dataprep.formats.dates import DateOptions
from dataprep.inputs.text_columns import TextColumns, numbers_in, text_in
from dataprep.pipeline import tasks
from dataprep.recipe.series import Series
from dataprep.recipe.sources import FormatChoice, Reading, parse_step, serialise_step
from dataprep.splits.holdings import Holdings
from dataprep.steps import AnyStep, name_of
from dataprep.steps.file_step import FileStep
from dataprep.steps.final_form import FinalForm
from dataprep.steps.geometry.follow import Kind
from dataprep.steps.registry import IMPLIED, built_in
from dataprep.store import libraries
from dataprep.store.pipeline_facts import PIPELINE
from dataprep.table import Field

ATTACHMENT = PIPELINE

Steps = tuple[AnyStep, ...]


@dataclass(frozen=True)
class FittedSource:
    stored: Field
    """Its field in the dataset."""
    declared: Steps = ()
    """Its steps, as the recipe gave them."""
    steps: Steps = ()
    """Its fitted steps, including the implied one that numbers its classes."""
    before_recipe_steps: int = 0
    """How many of `steps` ran before the recipe's own."""
    split_steps: Mapping[str, Steps] = field(default_factory=dict)
    """For each split of the input, the steps that ran first. The training split comes first."""
    read: Field | None = None
    """Its field as read, before any step. None if that is not known."""
    columns: tuple[str, ...] = ()
    """The table's columns that it was made of. A computed one goes by its expression."""
    expressions: tuple[str, ...] = ()
    expression_inputs: Mapping[str, Field] = field(default_factory=dict)
    file_reading: Reading | None = None
    """How a file became an example, if each did."""
    format: FormatChoice | None = None
    """How its table's cells were read, if it was made of some."""
    shadowed: tuple[str, ...] = ()
    """For a joined source, those of its columns whose names another table has too."""
    dates: DateOptions | None = None
    """How its table wrote dates."""
    written: bool = True
    may_reshape: bool = True
    """False if the recipe gave no `shape`, so that no example was reshaped."""
    kind: Kind | None = None
    """Whether it holds masks, boxes, or the labels of boxes."""
    follows: str | None = None
    ignore: int | None = None
    """`follows` and `ignore` are the recipe's keys."""
    of_release_2: bool = False
    """Whether its expressions were computed by the rules of release 2."""
    spacings: Sequence[Sequence[float]] = ()
    """If its scans differ in the size of their voxels: the least and the greatest on each axis."""
    other_items: tuple["FittedSource", ...] = ()
    """How the items of its `from` were read that select other columns than the first. Their
    `stored` is what all the items were together, before the source's own steps."""
    mixed_into: Field | None = None
    """That field, while it is `reading_as` one of them."""

    @property
    def input_columns(self) -> list[str]:
        """The columns that it needs of a table."""
        plain = (column for column in self.columns if column not in self.expressions)
        return [*plain, *self.expression_inputs]

    def reading_as(self, item: "FittedSource") -> "FittedSource":
        keys = ["split_steps", "read", "columns", "expressions", "expression_inputs", "format"]
        changes = {key: getattr(item, key) for key in (*keys, "dates")}
        return replace(self, **changes, file_reading=None, mixed_into=item.stored)

    @property
    def first_steps(self) -> Steps:
        """The training split's own steps, which are also applied to new examples."""
        return next(iter(self.split_steps.values()), ())

    @property
    def late_steps(self) -> Steps:
        """The steps that ran after the recipe's `steps`, including the one for shape and type."""
        steps, last = tasks.before_and_after_encoding(self.steps[self.before_recipe_steps :])
        field = self.stored.decoded if last else self.stored
        return *steps, FinalForm.giving(field, self.may_reshape), *last

    @property
    def stacked(self) -> bool:
        """Whether it becomes a part of another source."""
        return any(name_of(step) == "stack" for step in self.steps)

    def as_json(self) -> dict[str, Any]:
        reading = self.file_reading
        return vars(self) | {
            "stored": self.stored.as_json(),
            "declared": _serialise(self.declared),
            "steps": _serialise(self.steps),
            "split_steps": {name: _serialise(steps) for name, steps in self.split_steps.items()},
            "read": self.read and self.read.as_json(),
            "expression_inputs": {n: f.as_json() for n, f in self.expression_inputs.items()},
            "format": self.format and self.format.model_dump(mode="json"),
            "dates": self.dates and self.dates.model_dump(),
            "file_reading": reading and reading.model_dump(mode="json", exclude_defaults=True),
            "other_items": [item.as_json() for item in self.other_items],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], files: Mapping[str, bytes]) -> "FittedSource":
        inputs, reading = stored["expression_inputs"], stored["file_reading"]
        parsed = {
            "stored": Field.from_json(stored["stored"]),
            "declared": _parse(stored["declared"], files),
            "steps": _parse(stored["steps"], files),
            "split_steps": {n: _parse(steps, files) for n, steps in stored["split_steps"].items()},
            "read": stored["read"] and Field.from_json(stored["read"]),
            "columns": tuple(stored["columns"]),
            "expressions": tuple(stored["expressions"]),
            "expression_inputs": {name: Field.from_json(each) for name, each in inputs.items()},
            "format": stored.get("format") and FormatChoice.model_validate(stored["format"]),
            "shadowed": tuple(stored.get("shadowed", ())),
            "dates": stored.get("dates") and DateOptions.model_validate(stored["dates"]),
            "file_reading": reading and Reading.model_validate(reading),
            "other_items": tuple(
                cls.from_json(each, files) for each in stored.get("other_items", ())
            ),
        }
        return cls(**{**stored, **parsed})


@dataclass(frozen=True)
class Pipeline:
    sources: Mapping[str, FittedSource]
    steps: Steps = ()
    """The recipe's top-level steps, fitted."""
    code: Mapping[str, str] = field(default_factory=dict)
    """The hash of each of the user's functions, by FILE.py:NAME."""
    from_recipe: bool = True
    """False for a dataset whose values were saved as they are, so that no steps are known."""
    declared: Steps = ()
    """The recipe's own steps, as it gave them."""
    late_steps: int = 0
    """How many of them waited for the splits, and so ran after the sources' last steps."""
    series: Series | None = None
    """What functions such as `lag` went by, if any did. `sources` has each of its keys."""

    @cached_property
    def tasks(self) -> list[tasks.Task]:
        """Every step, in the order that it ran in."""
        early = {n: s.steps[: s.before_recipe_steps] for n, s in self.sources.items()}
        late = {name: s.late_steps for name, s in self.sources.items() if s.written or s.stacked}
        at = len(self.steps) - self.late_steps
        before = [*tasks.of_sources(early), *tasks.of_recipe(self.steps[:at])]
        return [*before, *tasks.of_sources(late), *tasks.of_recipe(self.steps[at:])]

    def to_bytes(self) -> bytes:
        sources = {name: source.as_json() for name, source in self.sources.items()}
        stored: dict[str, Any] = {
            "sources": sources,
            "steps": _serialise(self.steps),
            "code": self.code,
        }
        stored |= {"declared": _serialise(self.declared), "late_steps": self.late_steps}
        if self.series is not None:
            stored["series"] = self.series.model_dump()
        return json.dumps(stored).encode()

    def attachments(self) -> dict[str, bytes]:
        """The files that a dataset stores: the pipeline, its steps' files and library versions."""
        sources = [each for s in self.sources.values() for each in (s, *s.other_items)]
        chains = [c for s in sources for c in (s.steps, *s.split_steps.values())]
        files = {s.file: s.content for chain in chains for s in chain if isinstance(s, FileStep)}
        formats = [s.file_reading.format if s.file_reading else s.format for s in sources]
        steps = (step for chain in (*chains, self.steps) for step in chain)
        used = [library for each in formats if each for library in each.make().libraries]
        used += [library for step in steps for library in step.libraries]
        return {
            ATTACHMENT: self.to_bytes(),
            libraries.ATTACHMENT: libraries.versions_for(used),
            **files,
        }

    @classmethod
    def from_attachments(cls, files: Mapping[str, bytes]) -> "Pipeline":
        stored = json.loads(files[ATTACHMENT])
        sources = {n: FittedSource.from_json(each, files) for n, each in stored["sources"].items()}
        steps, declared = stored["steps"], stored.get("declared", stored["steps"])
        of_recipe = _parse(steps, files), stored["code"], True, _parse(declared, files)
        series = stored.get("series") and Series.model_validate(stored["series"])
        return cls(sources, *of_recipe, stored.get("late_steps", 0), series)


@dataclass(frozen=True)
class Like:
    """The dataset that `append` or `--like` takes classes and fitted parameters from."""

    pipeline: Pipeline
    trains: bool | None = None
    """Whether new rows that come in one split are for training. None goes by that split's name."""
    split: str | None = None
    """For `append`, the split that grows."""
    exact: bool = False
    """For `append`, whether the rows have to be those that a build would give."""
    kept_apart: bool = False
    """For `append`, whether the dataset has other splits, whose rows must stay out of this one."""
    forced: bool = False
    """For `append`, whether every row is added, whatever the dataset has."""
    series_rows: Holdings | None = None
    """For `append`, the dataset's record of the rows of its series. None if it has none."""

    @property
    def formats(self) -> dict[str, FormatChoice]:
        return {name: each.format for name, each in self.pipeline.sources.items() if each.format}

    @property
    def text_columns(self) -> TextColumns:
        sources = self.pipeline.sources
        of_expressions = (
            f for source in sources.values() for f in source.expression_inputs.values()
        )
        text: dict[str | None, frozenset[str]] = {None: text_in(of_expressions)}
        return text | {name: text_in([each.read]) for name, each in sources.items() if each.read}

    @property
    def number_columns(self) -> TextColumns:
        sources = self.pipeline.sources.items()
        return {name: numbers_in(each.read) for name, each in sources if each.read}


def learnt(declared: Steps, fitted: Steps) -> list[tuple[AnyStep, AnyStep]]:
    """Each step that had to learn, as a pair: (as declared, as fitted)."""
    pairs = zip(declared, (step for step in fitted if not step.implied), strict=True)
    return [pair for pair in pairs if pair[0].must_learn]


def with_fitted_parameters(
    step: AnyStep, others: Sequence[tuple[AnyStep, AnyStep]], at: int
) -> AnyStep:
    """`step`, with the parameters that `others[at]` learnt. Its other options are kept."""
    for declared, fitted in others[at : at + 1]:
        if isinstance(fitted, type(step)):
            learnt_keys = {
                k for k in type(fitted).model_fields if getattr(fitted, k) != getattr(declared, k)
            }
            options = {key: getattr(step, key) for key in step.model_fields_set - learnt_keys}
            return fitted.model_copy(update=options)
    raise DataprepError("the dataset was built without this step, so it has no parameters for it")


def _serialise(steps: Steps) -> list[dict[str, Any]]:
    return [serialise_step(step) for step in steps]


def _parse(serialised: list[dict[str, Any]], files: Mapping[str, bytes]) -> Steps:
    steps = map(_parse_one, serialised)
    return tuple(s.with_attachment(files) if isinstance(s, FileStep) else s for s in steps)


def _parse_one(serialised: dict[str, Any]) -> AnyStep:
    ((name, options),) = serialised.items()
    implied = built_in(name) if name in IMPLIED else None
    return implied.model_validate(options) if implied else parse_step(serialised)


def require_storable(step: AnyStep) -> None:
    """Fitted parameters are stored as JSON, whose keys are text. A stored step that looked up a
    number in them would find nothing."""
    for option, value in step:
        if isinstance(value, Mapping) and not all(isinstance(key, str) for key in value):
            stored = getattr(step.model_validate_json(step.model_dump_json(warnings=False)), option)
            if stored.keys() != value.keys():
                raise DataprepError(
                    f"the keys of `{option}` would be text once the step is stored. Have the step "
                    "use text as keys, or declare their type, as in dict[int, float]."
                )
