"""Refuses the uses of `follows`, `kind: mask` and annotations that have no clear meaning."""

from typing import TYPE_CHECKING, NoReturn

from dataprep.errors import choices
from dataprep.options import key_error
from dataprep.recipe.geometry import (
    MAKE_THE_ARRAY,
    boxes_of,
    first_reading,
    geometry_of,
    is_annotation,
    kind_of,
    labels_of_colours,
    parted,
)
from dataprep.steps import name_of
from dataprep.steps.geometry.step import Geometry
from dataprep.steps.resize import Resize
from dataprep.steps.shapes import Pad

if TYPE_CHECKING:
    from dataprep.recipe.model import Recipe


def check_geometry(recipe: "Recipe") -> None:
    for name, source in recipe.sources.items():
        if source.follows is not None:
            _check_leader(recipe, name, source.follows)
        _check_mask(recipe, name)
        _check_annotations(recipe, name)
        if source.follows or kind_of(recipe, name) == "mask":
            _check_steps_of_splits(recipe, name)


def _refuse(name: str, key: str | tuple[str, int], problem: str) -> NoReturn:
    raise key_error(("sources", name, *((key,) if isinstance(key, str) else key)), problem)


def _check_leader(recipe: "Recipe", name: str, leader: str) -> None:
    others = [other for other in recipe.sources if other != name]
    if leader not in others:
        _refuse(name, "follows", f"'{leader}' is no other source. {choices(leader, others)}")
    if further := recipe.sources[leader].follows:
        _refuse(name, "follows", f"'{leader}' itself follows '{further}', so follow that")
    if lacking := recipe.readings(name).keys() - recipe.readings(leader).keys():
        _refuse(name, "follows", f"the split '{min(lacking)}' has no source '{leader}' to follow")
    _check_steps_of_splits(recipe, leader)
    steps = recipe.sources[leader].steps
    start, obstacle = len(parted(steps)[0]), None
    for place, step in enumerate(steps):
        if isinstance(step, Geometry) and obstacle:
            problem = (
                f"'{name}' follows this source, but cannot follow a {name_of(step)} that comes "
                f"after a {obstacle} step. Put the {name_of(step)} first."
            )
            _refuse(leader, ("steps", place), problem)
        making = name_of(step) in MAKE_THE_ARRAY
        if place >= start if making else not step.keeps_axes:
            obstacle = name_of(step)
    own = {name_of(step) for step in recipe.sources[name].steps}
    if "patches" in own and "patches" in map(name_of, steps):
        _refuse(name, "steps", f"it is already cut into the patches of '{leader}'")


def _check_steps_of_splits(recipe: "Recipe", name: str) -> None:
    for part, reading in recipe.readings(name).items():
        for step in reading.steps:
            if isinstance(step, Geometry) or not step.keeps_axes:
                problem = (
                    f"the {name_of(step)} step of the split '{part}' would move values before "
                    "`follows` or `kind: mask` applies. Put it in the source's own `steps`."
                )
                _refuse(name, "from", problem)


def _check_mask(recipe: "Recipe", name: str) -> None:
    source = recipe.sources[name]
    if kind_of(recipe, name) != "mask":
        for key in ("colours", "ignore"):
            if getattr(source, key) is not None:
                _refuse(name, key, f"`{key}` is for a source with `kind: mask`")
        return
    if source.classes == "auto" and source.ignore is not None:
        _refuse(name, "classes", "`auto` would make a class of `ignore`. List the classes.")
    labels_of_colours(source, source.classes)
    for place, step in enumerate(source.steps):
        chosen = isinstance(step, Resize) and "filter" in step.model_fields_set and step.filter
        if chosen and chosen != "nearest":
            _refuse(name, ("steps", place), f"the filter {chosen} would blend a mask's labels")
        padded = step.value if isinstance(step, Pad) and "value" in step.model_fields_set else None
        if None not in (padded, source.ignore) and padded != source.ignore:
            _refuse(name, ("steps", place), "a mask is padded with `ignore`, so leave out `value`")


def _check_annotations(recipe: "Recipe", name: str) -> None:
    source, reading = recipe.sources[name], first_reading(recipe, name)
    if not is_annotation(reading):
        return
    others = {other: first_reading(recipe, other) for other in recipe.sources}
    beside = [other for other, each in others.items() if not is_annotation(each)]
    if source.follows is None and beside:
        problem = f"annotations are paired with images by name, so add `follows: {beside[0]}`"
        raise key_error(("sources", name), problem)
    if kind_of(recipe, name) != "labels" or boxes_of(recipe, name):
        return
    for other, each in others.items():
        same_files = (each.from_ or [])[:1] == (reading.from_ or [])[:1]
        # With other options, such as `crowds`, a label would not be its box's.
        if kind_of(recipe, other) == "boxes" and same_files and each.format != reading.format:
            _refuse(name, "format", f"give it the same `format` as its boxes, '{other}'")
    if any(step.cuts for step in geometry_of(recipe, source.follows)):
        problem = (
            "its boxes decide which labels are left when the image is cut. Add a source "
            "like this one with `select: boxes`, and with `stored: false` if it is not wanted."
        )
        raise key_error(("sources", name), problem)
