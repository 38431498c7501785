"""Whether new rows went through the same steps as a dataset's."""

import ast
import json
from collections.abc import Iterator, Mapping
from typing import Any

from dataprep.errors import DataprepError, listing
from dataprep.formats import Format
from dataprep.pipeline.fitted import FittedSource, Pipeline, Steps
from dataprep.steps import name_of
from dataprep.table import Field

ALLOW_DIFFERENCES = "pass --allow-differences (allow_differences=True in Python)"

Chain = list[tuple[str, dict[str, Any]]]
"""Steps as they are compared: the name of each, and its `meaning`."""


def require_same_steps(new: Pipeline, old: Pipeline) -> None:
    """For `append`: the rows of one source have to be made in one way."""
    if difference := next(_differences(new, old, values_only=False), None):
        raise DataprepError(
            f"{difference}. The new rows would not mean what the others do. If they will, "
            f"{ALLOW_DIFFERENCES}."
        )


def require_same_values(new: Pipeline, old: Pipeline) -> None:
    """For `--like`, whose parameters were fitted to the values that the dataset's steps gave."""
    if difference := next(_differences(new, old, values_only=True), None):
        raise DataprepError(
            f"{difference}, so its classes and fitted parameters may not fit. If they do, "
            f"{ALLOW_DIFFERENCES}."
        )


def require_final_values(new: Mapping[str, Field], old: Pipeline) -> None:
    """For `append` of arrays, which go through no step and so must not be like the raw input."""
    for name, field in new.items():
        if field.learned or (source := old.sources.get(name)) is None:
            continue
        steps = [*source.first_steps, *source.declared, *old.steps]
        changing = [name_of(step) for step in steps if step.changes_values]
        if changing and (source.read is None or _could_be(field, source.read)):
            raise DataprepError(
                f"source '{name}' went through the step {listing(changing)}, and arrays are stored "
                "as they are. Append a recipe that has the dataset's steps or, if the values are "
                f"final already, {ALLOW_DIFFERENCES}."
            )


def _could_be(new: Field, read: Field) -> bool:
    # A row of columns of several types would be given as floats.
    kinds = {"f" if each.types else each.dtype.kind.replace("u", "i") for each in (new, read)}
    return len(kinds) == 1 and len(new.shape) == len(read.shape) and read.admits(new.shape)


def _differences(new: Pipeline, old: Pipeline, values_only: bool) -> Iterator[str]:
    if not old.from_recipe:
        return
    if new.series and old.series and new.series != old.series:
        options = (each.model_dump(exclude_defaults=True) for each in (new.series, old.series))
        yield "the recipe has `series: {}`, but the dataset `{}`".format(*options).replace("'", "")
    for name, source in new.sources.items():
        if (known := old.sources.get(name)) is None or not (source.written or new.steps):
            continue
        if _columns_differ(source, known):
            yield (
                f"source '{name}': the recipe selects {listing(source.columns)}, but the dataset "
                f"{listing(known.columns)}"
            )
        orientation, known_orientation = (
            each.read and each.read.orientation for each in (source, known)
        )
        if orientation and known_orientation and orientation != known_orientation:
            yield (
                f"source '{name}': the new scans lie {orientation}, but the dataset's "
                f"{known_orientation} (to turn them, set the format's "
                f"`orientation: {known_orientation}`)"
            )
        scaled, known_scaled = (each.read and each.read.scaling for each in (source, known))
        if scaled and known_scaled and scaled != known_scaled and scaled.startswith("enum "):
            yield f"source '{name}': the new files have the {scaled}, not the {known_scaled}"
        elif scaled and known_scaled and scaled != known_scaled:
            remedy = "format: netcdf" if " since " in scaled else "unscale: true"
            yield (
                f"source '{name}': the new files have the scale and offset {scaled}, but the "
                f"dataset's had {known_scaled} (to apply them, build it with `{remedy}`)"
            )
        units, known_units = (each.read and each.read.units for each in (source, known))
        if units and known_units and units != known_units:
            yield f"source '{name}': the new files have the units '{units}', not '{known_units}'"
        for option, value in _options_lost(source, known):
            yield f"source '{name}': the recipe's format lacks the dataset's `{option}: {value}`"
        old_chains = [
            _chain((*s, *known.declared), old, values_only) for s in _steps_by_split(known)
        ]
        for steps in _steps_by_split(source):
            new_chain = _chain((*steps, *source.declared), new, values_only)
            if all(differences := [_first_difference(new_chain, each) for each in old_chains]):
                yield f"source '{name}': {differences[0]}"
    if difference := _first_difference(*(_chain(p.steps, p, values_only) for p in (new, old))):
        yield f"the recipe's own steps: {difference}"


def _options_lost(new: FittedSource, old: FittedSource) -> Iterator[tuple[str, str]]:
    """The options that gave the dataset's values their meaning, and that the new format lacks.

    One that only the new format sets is about the new files, such as their decimal mark.
    """
    if (new_format := _format_of(new)) is None or (old_format := _format_of(old)) is None:
        return
    for option in (each for each in new_format.value_options if each in old_format.value_options):
        value, wanted = getattr(new_format, option), getattr(old_format, option)
        if isinstance(value, list) and isinstance(wanted, list) and {*wanted} <= {*value}:
            continue
        # Whole files stop the build by themselves if an option that is not set would matter.
        if wanted not in (None, {}, value) and (value is not None or new.file_reading is None):
            yield option, json.dumps(wanted)


def _format_of(source: FittedSource) -> Format | None:
    choice = source.file_reading.format if source.file_reading else source.format
    return choice.make() if choice else None


def _steps_by_split(source: FittedSource) -> list[Steps]:
    return list(source.split_steps.values()) or [()]


def _columns_differ(new: FittedSource, old: FittedSource) -> bool:
    """A formula may differ in its spaces. Arrays and some files have no names to compare."""
    if [*map(_syntax, new.expressions)] != [*map(_syntax, old.expressions)]:
        return True
    ours, theirs = (
        [_syntax(name) if name in source.expressions else name for name in source.columns]
        for source in (new, old)
    )
    return bool(ours and theirs) and ours != theirs


def _syntax(expression: str) -> str:
    return ast.dump(ast.parse(expression))


def _chain(steps: Steps, pipeline: Pipeline, values_only: bool) -> Chain:
    chain = []
    for step in steps:
        if step.changes_values or not values_only:
            options = step.meaning()
            if step.calls is not None:  # A function counts by its code, wherever its file lies.
                label = options["function"]
                hashes = (each[:8] for each in pipeline.code.get(label, "").split("+"))
                options["function"] = label.rpartition(":")[2]
                options |= zip(("code", "imports"), hashes, strict=False)
            chain.append((name_of(step), options))
    return chain


def _first_difference(new: Chain, old: Chain) -> str | None:
    def shown(step: tuple[str, Any]) -> str:
        return f"`{step[0]}: {step[1]!s:.200}`".replace("'", "") if step[1] else f"`{step[0]}`"

    for new_step, old_step in zip(new, old, strict=False):
        # Release 2 did not hash what a function imports.
        unhashed = {"imports": new_step[1]["imports"]} if "imports" in new_step[1] else {}
        if new_step != (old_step[0], unhashed | old_step[1]):
            return (
                f"the recipe has the step {shown(new_step)} where the dataset had {shown(old_step)}"
            )
    if len(new) < len(old):
        return f"the recipe lacks steps that the dataset had, such as {shown(old[len(new)])}"
    if len(new) > len(old):
        return f"the recipe has the step {shown(new[len(old)])}, which the dataset did not have"
    return None
