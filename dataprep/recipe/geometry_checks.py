"""Refuses the uses of `follows`, `kind: mask` and annotations that have no clear meaning."""

from typing import NoReturn

from dataprep.errors import choices
from dataprep.options import key_error
from dataprep.recipe.geometry import (
    boxes_of,
    first_reading,
    geometry_of,
    is_annotation,
    is_mixed,
    kind_of,
    labels_of_colours,
    split_at_geometry,
)
from dataprep.recipe.model import Recipe
from dataprep.recipe.stacks import check_stacks
from dataprep.recipe.tokens import follows_tokens
from dataprep.steps import AnyStep, TableStep, name_of
from dataprep.steps.geometry.step import Geometry


def check_geometry(recipe: Recipe) -> None:
    check_stacks(recipe)
    for name, source in recipe.sources.items():
        if source.follows is not None:
            _check_leader(recipe, name, source.follows)
            if follows_tokens(recipe, name):
                continue
        elif source.upright is not None:
            _refuse(name, "upright", "`upright` is for a source that `follows` another")
        _check_spacing(recipe, name)
        _check_mask(recipe, name)
        _check_annotations(recipe, name)
        if source.follows or kind_of(recipe, name) == "mask":
            _check_steps_of_splits(recipe, name)


def _refuse(name: str, key: str | tuple[str, int], problem: str) -> NoReturn:
    raise key_error(("sources", name, *((key,) if isinstance(key, str) else key)), problem)


def _check_leader(recipe: Recipe, name: str, leader: str) -> None:
    others = [other for other in recipe.sources if other != name]
    if leader not in others:
        _refuse(name, "follows", f"'{leader}' is no other source. {choices(leader, others)}")
    if further := recipe.sources[leader].follows:
        _refuse(name, "follows", f"'{leader}' itself follows '{further}', so follow that")
    if lacking := recipe.readings(name).keys() - recipe.readings(leader).keys():
        _refuse(name, "follows", f"the split '{min(lacking)}' has no source '{leader}' to follow")
    if follows_tokens(recipe, name):
        return
    _check_steps_of_splits(recipe, leader)
    steps = recipe.sources[leader].steps
    if "cut" in {*map(name_of, steps)} - {*map(name_of, recipe.sources[name].steps)}:
        _refuse(name, "steps", f"'{leader}' is cut, so to line up this needs the same `cut` step")
    start, obstacle = len(split_at_geometry(steps)[0]), None
    for place, step in enumerate(steps):
        if isinstance(step, Geometry) and obstacle:
            problem = (
                f"'{name}' follows this source, but cannot follow a {name_of(step)} that comes "
                f"after a {obstacle} step. Put the {name_of(step)} first."
            )
            _refuse(leader, ("steps", place), problem)
        if place >= start if step.makes_array else not step.keeps_axes:
            obstacle = name_of(step)
    for place, step in enumerate(steps):
        if place >= start and (why := step.unfollowable()):
            _refuse(leader, ("steps", place), f"'{name}' follows this source, but {why}")
        if kind_of(recipe, name) == "boxes" and _swaps_height_and_width(step):
            problem = f"the boxes of '{name}' cannot follow a swap of the height and the width"
            _refuse(leader, ("steps", place), problem)
    joint = [step for step in geometry_of(recipe, leader) if isinstance(step, TableStep)]
    for step in joint:
        if type(step) in map(type, recipe.sources[name].steps):
            _refuse(name, "steps", f"it already has the {name_of(step)} of '{leader}'")


def _check_spacing(recipe: Recipe, name: str) -> None:
    """`spacing` uses the headers, which no longer apply once a step has moved the voxels."""
    source = recipe.sources[name]
    item_steps = [step for items in recipe.items(name).values() for i in items for step in i.steps]
    for place, step in enumerate(source.steps):
        if not getattr(step, "spacing", None) or not isinstance(step, Geometry):
            continue
        if source.follows:
            problem = f"it follows '{source.follows}', so give `spacing` to that source alone"
            _refuse(name, ("steps", place), problem)
        for earlier in (*item_steps, *source.steps[:place]):
            rescales = isinstance(earlier, Geometry) and earlier.keeps_extent
            if rescales or not (earlier.keeps_axes or isinstance(earlier, TableStep)):
                problem = f"`spacing` goes by the headers, so put it before the {name_of(earlier)}"
                _refuse(name, ("steps", place), problem)


def _swaps_height_and_width(step: AnyStep) -> bool:
    """Whether the step puts an image's width, axis 1, before its height, axis 0."""
    places = step.axes_before(["batch", "0", "1", "2"]) or step.axes_before(["batch", "0", "1"])
    return places is not None and places[1] > places[2]


def _check_steps_of_splits(recipe: Recipe, name: str) -> None:
    for part, items in recipe.items(name).items():
        for step in (step for item in items for step in item.steps):
            if isinstance(step, Geometry) or not step.keeps_axes:
                problem = (
                    f"the {name_of(step)} step of the split '{part}' would move values before "
                    "`follows` or `kind: mask` applies. Put it in the source's own `steps`."
                )
                _refuse(name, "from", problem)


def _check_mask(recipe: Recipe, name: str) -> None:
    source = recipe.sources[name]
    if kind_of(recipe, name) != "mask":
        for key in ("colours", "ignore"):
            if getattr(source, key) is not None:
                _refuse(name, key, f"`{key}` is for a source with `kind: mask`")
        return
    if source.classes == "auto" and source.ignore is not None:
        _refuse(name, "classes", "`auto` would make a class of `ignore`. List the classes.")
    labels_of_colours(source, source.classes)
    if source.follows is None:
        _check_mask_without_follows(recipe, name)
    for place, step in enumerate(source.steps):
        if isinstance(step, Geometry) and (harm := step.harm_to_mask(source.ignore)):
            _refuse(name, ("steps", place), harm)


def _check_mask_without_follows(recipe: Recipe, mask: str) -> None:
    """A mask that follows nothing still has to show the region that the image beside it does."""
    images = [
        name
        for name, source in recipe.sources.items()
        if source.stored and source.follows is None and kind_of(recipe, name) is None
        if any(step.rank > 1 or step.cuts for step in geometry_of(recipe, name))
    ]
    if images and all(_framing(recipe, name) != _framing(recipe, mask) for name in images):
        problem = (
            f"it is not cut, padded and resized as '{images[0]}' is, so the two would not line "
            f"up. Give it `follows: {images[0]}`, which does that in place of its own steps."
        )
        _refuse(mask, "kind", problem)


def _framing(recipe: Recipe, name: str) -> list[tuple[type, object]]:
    """The geometry that decides which region of an example a source shows."""
    steps = geometry_of(recipe, name)
    while steps and steps[-1].keeps_extent:
        steps.pop()
    return [(type(s), s.for_follower().for_mask(None, False).meaning()) for s in steps]


def _check_annotations(recipe: Recipe, name: str) -> None:
    source, reading = recipe.sources[name], first_reading(recipe, name)
    mixed = is_mixed(recipe, name)
    if mixed and source.upright is False:
        _refuse(name, "upright", "`false` would turn the annotations twice. Turn the files first.")
    if not is_annotation(reading):
        return
    if source.upright is not None and not mixed:
        _refuse(name, "upright", "for annotations, `upright` is an option of the `format`")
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
