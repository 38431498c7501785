"""Expands `follows` and `kind: mask` into steps."""

from collections.abc import Sequence
from typing import Literal

from dataprep.errors import choices
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.options import key_error
from dataprep.recipe.model import Recipe
from dataprep.recipe.sources import Reading, SourceSpec
from dataprep.recipe.stacks import with_stacks
from dataprep.recipe.tokens import follows_tokens
from dataprep.steps import AnyStep, name_of
from dataprep.steps.geometry.follow import Follow, Kind
from dataprep.steps.geometry.mask import Mask
from dataprep.steps.geometry.objects import FromObjects, Renumber
from dataprep.steps.geometry.step import Geometry

ClassNames = list[str] | Literal["auto"] | None

_KINDS: dict[str, Kind] = {"boxes": "boxes", "labels": "labels", "mask": "mask"}


def kind_of(recipe: Recipe, name: str) -> Kind | None:
    return recipe.sources[name].kind or _selected_annotations(recipe, name)


def with_geometry(recipe: Recipe) -> dict[str, SourceSpec]:
    """Each source with all the steps that it runs, and its `classes` adjusted to them."""
    expanded = {name: _expand(recipe, name) for name in recipe.sources}
    steps = (step for source in expanded.values() for step in source.steps)
    for name in dict.fromkeys(step.leader or "" for step in steps if isinstance(step, Follow)):
        first, rest = split_at_geometry(expanded[name].steps)
        expanded[name] = expanded[name].model_copy(update={"steps": [*first, Follow(), *rest]})
    return with_stacks(recipe, expanded)


def _expand(recipe: Recipe, name: str) -> SourceSpec:
    kind = kind_of(recipe, name)
    source = recipe.sources[name].model_copy(update={"steps": _steps_of(recipe, name)})
    if (kind is None and source.follows is None) or follows_tokens(recipe, name):
        return source
    # With `crop` and then `log_mel` in the leader, the follower's own `log_mel` comes last too.
    late = split_at_geometry(recipe.sources[source.follows].steps)[1] if source.follows else []
    first, later_steps = split_at_geometry(source.steps, [*map(name_of, late)])
    shared = [step.for_follower() for step in geometry_of(recipe, source.follows)]
    follow = [_follow(recipe, name)] if source.follows else []
    classes, renumber = source.classes, []
    if _selected_annotations(recipe, name) in ("labels", "mask") and not is_mixed(recipe, name):
        # The annotations name their classes, so `classes` can only put those in another order.
        listed = classes if isinstance(classes, list) else None
        # The recipe's own steps may drop or renumber labels, so `classes` applies after those too.
        classes_apply_again = bool(listed and recipe.steps and not source.steps)
        classes, renumber = (
            listed if classes_apply_again else None,
            [Renumber(wanted=listed, provisional=classes_apply_again)],
        )
    steps: list[object]
    if kind == "mask":
        colours, classes = labels_of_colours(source, classes)
        first = [step.for_mask(source.ignore, bool(colours)) for step in first]
        later = [step.for_mask(source.ignore, bool(colours)) for step in (*shared, *later_steps)]
        steps = [*follow, *renumber, Mask(colours=colours, ignore=source.ignore), *later]
    elif kind is None:
        steps = [*follow, *shared, *later_steps]
    elif any(kind == "boxes" or step.cuts for step in shared):
        steps = [*follow, *shared, FromObjects(select=kind), *renumber, *later_steps]
    else:
        steps = [*renumber, *later_steps]
    return source.model_copy(update={"classes": classes, "steps": [*first, *steps]})


def _steps_of(recipe: Recipe, name: str) -> list[AnyStep]:
    """The source's steps, with each geometry step told the names of its axes."""
    source = recipe.sources[name]
    followers = (other for other, each in recipe.sources.items() if each.follows == name)
    has_boxes = any(kind_of(recipe, other) in ("boxes", "labels") for other in followers)
    steps = []
    for place, step in enumerate(source.steps):
        if isinstance(step, Geometry):
            # Boxes show that the examples are images, on which one size means a square.
            step = step.squared() if has_boxes and step.may_be_square else step
            axes = _axes_before(source.steps[place:], source.axes)
            step = step.in_source_of(name, axes, _is_beside_image(recipe, name))
        steps.append(step)
    return steps


def _is_beside_image(recipe: Recipe, name: str) -> bool:
    """Whether another source, which is not known to be a mask, holds pictures or volumes."""
    return any(
        isinstance(step, Geometry) and step.rank > 1
        for other, source in recipe.sources.items()
        if other != name and not (source.follows or kind_of(recipe, other))
        if _content(first_reading(recipe, other)) != _content(first_reading(recipe, name))
        for step in source.steps
    )


def _content(reading: Reading) -> object:
    return reading.from_, reading.select


def _axes_before(steps: Sequence[AnyStep], axes: Sequence[str] | None) -> list[str] | None:
    """The names of the axes before `steps`, given their names after them."""
    for step in reversed(steps):
        axes = axes and step.axes_before(axes)
    return list(axes) if axes else None


def _follow(recipe: Recipe, name: str) -> Follow:
    follows, kind = recipe.sources[name].follows or "", kind_of(recipe, name)
    leader, geometry = recipe.sources[follows], geometry_of(recipe, follows)
    drawn = _selected_annotations(recipe, name) and not is_mixed(recipe, name)
    return Follow(
        leader=follows,
        kind=kind,
        rank=max((step.rank for step in geometry), default=0),
        axes=_axes_before(split_at_geometry(leader.steps)[1], leader.axes),
        boxes=boxes_of(recipe, name) if kind == "labels" else None,
        # A mask that is drawn from annotations has been turned with their boxes.
        upright=True if drawn else recipe.sources[name].upright,
        strict=True,
    )


def split_at_geometry(
    steps: Sequence[AnyStep], late: Sequence[str] = ()
) -> tuple[list[AnyStep], list[AnyStep]]:
    """The leading steps that make the array for geometry, such as `decode`, and the rest.

    A step that is named in `late` always goes with the rest.
    """
    count = 0
    for place, step in enumerate(steps):
        if isinstance(step, Geometry) or (step.makes_array and name_of(step) in late):
            break
        count = place + 1 if step.makes_array else count
    return list(steps[:count]), list(steps[count:])


def geometry_of(recipe: Recipe, name: str | None) -> list[Geometry]:
    return [s for s in _steps_of(recipe, name) if isinstance(s, Geometry)] if name else []


def first_reading(recipe: Recipe, name: str) -> Reading:
    return next(iter(recipe.readings(name).values()))


def is_annotation(reading: Reading) -> bool:
    return reading.format is not None and isinstance(reading.format.make(), AnnotationFormat)


def is_mixed(recipe: Recipe, name: str) -> bool:
    """Whether the source reads both annotations and other files, such as masks."""
    return len({is_annotation(i) for items in recipe.items(name).values() for i in items}) > 1


def _selected_annotations(recipe: Recipe, name: str) -> Kind | None:
    reading = first_reading(recipe, name)
    return _KINDS.get(str(reading.select or "boxes")) if is_annotation(reading) else None


def boxes_of(recipe: Recipe, labels: str) -> str | None:
    """The source that takes boxes from the same annotations as this one takes labels."""

    def files_of(name: str) -> object:
        readings = recipe.readings(name).items()
        return recipe.sources[name].follows, {p: (r.from_, r.format) for p, r in readings}

    boxes = (name for name in recipe.sources if kind_of(recipe, name) == "boxes")
    return next((name for name in boxes if files_of(name) == files_of(labels)), None)


def labels_of_colours(
    source: SourceSpec, classes: ClassNames
) -> tuple[dict[str, int] | None, ClassNames]:
    """The label of each colour, and the classes: `colours` may give class names."""
    if source.colours is None:
        return None, classes
    named = [label for label in source.colours.values() if not label.lstrip("-").isdecimal()]
    if named and not isinstance(classes, list):
        classes = list(dict.fromkeys(named))
    names = classes if isinstance(classes, list) else []
    if unknown := [label for label in named if label not in names]:
        raise key_error("colours", f"'{unknown[0]}' is no class. {choices(unknown[0], names)}")
    labels = source.colours.items()
    return {c: names.index(each) if each in named else int(each) for c, each in labels}, classes
