"""NetCDF files and Zarr stores, with an example for each index of one axis."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from dataprep.draft.names import source_name
from dataprep.draft.paths import bare_from
from dataprep.draft.survey import FEWEST_TO_SPLIT, Sketch, Survey, all_files, make_format
from dataprep.draft.text import Guess, as_yaml
from dataprep.errors import DataprepError, about
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.formats.grids.format import GridFormat
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_TIMES = ("time", "valid_time", "t", "date", "day", "month", "year")
_EXAMPLES = ("sample", "samples", "example", "examples", "batch", *_TIMES)


class _Variable(NamedTuple):
    axes: tuple[str, ...]
    shape: tuple[int, ...]


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format not in ("netcdf", "zarr"):
        return None
    inside = {file: _variables(survey.format, file, work) for file in all_files(survey.splits)}
    lead = max(inside, key=lambda file: _size(_largest(inside[file])))
    axes = _largest(inside[lead]).axes
    axis = next((name for known in _EXAMPLES for name in axes if name.lower() == known), None)
    axis = axis or next(iter(axes), None)
    rows = _lengths(inside[lead], axis)
    wanted = {n: rest for n, (count, rest) in rows.items() if count == _rows(inside[lead], axis)}

    def fits(file: Input) -> bool:
        lengths = _lengths(inside[file], axis)
        return all(name in lengths and lengths[name][1] == rest for name, rest in wanted.items())

    splits = {
        s: fitting for s, files in survey.splits.items() if (fitting := list(filter(fits, files)))
    }
    format = {"name": survey.format, **({"axis": axis} if axis else {})}
    sources: dict[str, Any] = {}
    for name in sorted(wanted, key=lambda name: -_size(inside[lead][name])):
        if source := _source(name, format, lead, work):
            sources[source_name(name, sources)] = source
    if not sources:
        raise DataprepError(f"{lead.name} has no array that can be read as examples")
    reason = "the first axis runs over the examples"
    if axis:
        reason = f"of the axes {as_yaml(list(axes))}, this one runs over the examples"
    recipe = {
        "from": bare_from(
            {split: [file.name for file in files] for split, files in splits.items()}
        ),
        "format": Guess(format, reason),
        "sources": sources,
    }
    count = sum(_rows(inside[file], axis) for file in splits.get(WHOLE, ()))
    if axis and axis.lower() in _TIMES and count >= FEWEST_TO_SPLIT:
        edge = count * 4 // 5
        reason = "neighbours in time are alike, so the last fifth is the test set"
        recipe["splits"] = Guess({"rows": {"train": f"0:{edge}", "test": f"{edge}:"}}, reason)
    selected = {source["select"] for source in sources.values()}
    left_out = [f"{lead.name}/{name}" for name in inside[lead] if name not in selected]
    return Sketch(recipe, all_files(splits), count, left_out=left_out)


def _variables(name: str, file: Input, work: Workspace) -> dict[str, _Variable]:
    format = lookup(name)()
    assert isinstance(format, GridFormat)
    with about(file.name), format.opener(file, work)() as variables:
        return {n: _Variable(v.axes or (), tuple(v.values.shape)) for n, v in variables.items()}


def _size(variable: _Variable) -> int:
    return math.prod(variable.shape) if variable.shape else 0


def _largest(variables: dict[str, _Variable]) -> _Variable:
    return max(variables.values(), key=_size, default=_Variable((), ()))


def _lengths(
    variables: dict[str, _Variable], axis: str | None
) -> dict[str, tuple[int, tuple[int, ...]]]:
    """For each variable that has the axis: its number of examples, and the shape of one."""
    lengths = {}
    for name, (axes, shape) in variables.items():
        if shape and (axis is None or axis in axes):
            at = axes.index(axis) if axis else 0
            lengths[name] = shape[at], shape[:at] + shape[at + 1 :]
    return lengths


def _rows(variables: dict[str, _Variable], axis: str | None) -> int:
    lengths = _lengths(variables, axis)
    return lengths[max(lengths, key=lambda name: _size(variables[name]))][0] if lengths else 0


def _source(name: str, format: dict[str, Any], file: Input, work: Workspace) -> dict[str, Any]:
    """Empty if the variable cannot be read."""
    for options in (format, format | {"mask_and_scale": False}):
        with suppress(DataprepError):
            column = read_table(make_format(options), [file], {"": Want(name)}, work)[""]
            next(column.read(range(min(1, column.rows))), None)
            as_stored = Guess(options, "these cannot be decoded, so they stay as they are stored")
            return {"select": name} | ({} if options is format else {"format": as_stored})
    return {}
