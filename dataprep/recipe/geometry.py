"""Spells `follows` and `kind: mask` out as steps, and refuses those that have no clear meaning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from dataprep.errors import choices, warn
from dataprep.options import key_error
from dataprep.recipe.sources import Reading, SourceSpec
from dataprep.steps import AnyStep, name_of
from dataprep.steps.decode import Decode
from dataprep.steps.geometry.follow import Follow, Kind
from dataprep.steps.geometry.mask import Mask
from dataprep.steps.geometry.objects import FromObjects, Renumber
from dataprep.steps.geometry.step import Geometry
from dataprep.steps.python import Python
from dataprep.steps.resize import Resize

if TYPE_CHECKING:
    from dataprep.recipe.model import Recipe

ANNOTATION_FORMATS = ("coco", "voc", "yolo")

_MAKE_THE_ARRAY = ("decode", "resample", "mono", "log_mel")
"""Geometry is about what these steps give, so each source runs its own first."""

_KINDS: dict[str, Kind] = {"boxes": "boxes", "labels": "labels", "mask": "mask"}


def kind_of(recipe: "Recipe", name: str) -> Kind | None:
    return recipe.sources[name].kind or _selected_annotations(recipe, name)


def with_geometry(recipe: "Recipe") -> dict[str, SourceSpec]:
    """Each source with all the steps that it runs, and with the classes that they leave it."""
    spelt = {name: _spelt_out(recipe, name) for name in recipe.sources}
    steps = (step for source in spelt.values() for step in source.steps)
    for name in dict.fromkeys(step.leader or "" for step in steps if isinstance(step, Follow)):
        first, rest = _parted(spelt[name].steps)
        spelt[name] = spelt[name].model_copy(update={"steps": [*first, Follow(), *rest]})
    for name, source in recipe.sources.items():
        followed = recipe.sources[source.follows].steps if source.follows else []
        if any(isinstance(step, Python) for step in followed):
            warn(
                f"'{name}' follows '{source.follows}', but not through its python step. If that "
                "flips, turns or cuts the example, put it in the recipe's own `steps`, where it "
                "can do the same to both."
            )
    return spelt


def _spelt_out(recipe: "Recipe", name: str) -> SourceSpec:
    source, kind = recipe.sources[name], kind_of(recipe, name)
    if kind is None and source.follows is None:
        return source
    first, own = _parted(source.steps)
    shared = [step.for_follower() for step in _geometry(recipe, source.follows)]
    follow = [_follow(recipe, name)] if source.follows else []
    changes: dict[str, object] = {}
    # The annotations name their classes, so `classes` can only put those in another order.
    renumber = [Renumber()] if _selected_annotations(recipe, name) in ("labels", "mask") else []
    if renumber:
        wanted = source.classes if isinstance(source.classes, list) else None
        renumber, changes["classes"] = [Renumber(wanted=wanted)], None
    steps: list[object]
    if kind == "mask":
        colours, changes["classes"] = _labels_of_colours(
            source, changes.get("classes", source.classes)
        )
        first = [_decoding_mask(step, source) for step in first]
        later = [s.for_mask(source.ignore) if isinstance(s, Geometry) else s for s in shared + own]
        steps = [*follow, *renumber, Mask(colours=colours, ignore=source.ignore), *later]
    elif kind is None:
        steps = [*follow, *shared, *own]
    elif any(kind == "boxes" or step.cuts for step in shared):
        steps = [*follow, *shared, FromObjects(select=kind), *renumber, *own]
    else:
        steps = [*renumber, *own]
    return source.model_copy(update=changes | {"steps": [*first, *steps]})


def _decoding_mask(step: AnyStep, source: SourceSpec) -> AnyStep:
    if isinstance(step, Decode) and step.format == "image" and step.mode == "auto":
        return step.model_copy(update={"mode": source.image_mode})
    return step


def _follow(recipe: "Recipe", name: str) -> Follow:
    follows, kind = recipe.sources[name].follows or "", kind_of(recipe, name)
    leader, geometry = recipe.sources[follows], _geometry(recipe, follows)
    names_hold = all(step.keeps_axes for step in _parted(leader.steps)[1])
    return Follow(
        leader=follows,
        kind=kind,
        rank=max((step.rank for step in geometry), default=0),
        axes=leader.axes if names_hold else None,
        boxes=_boxes_of(recipe, name) if kind == "labels" else None,
    )


def _parted(steps: Sequence[AnyStep]) -> tuple[list[AnyStep], list[AnyStep]]:
    """The steps that make the array which geometry is about, and the rest."""
    count = 0
    for place, step in enumerate(steps):
        if isinstance(step, Geometry):
            break
        count = place + 1 if name_of(step) in _MAKE_THE_ARRAY else count
    return list(steps[:count]), list(steps[count:])


def _geometry(recipe: "Recipe", name: str | None) -> list[Geometry]:
    return [s for s in recipe.sources[name].steps if isinstance(s, Geometry)] if name else []


def _reading(recipe: "Recipe", name: str) -> Reading:
    return next(iter(recipe.readings(name).values()))


def _is_annotation(reading: Reading) -> bool:
    return reading.format is not None and reading.format.name.lower() in ANNOTATION_FORMATS


def _selected_annotations(recipe: "Recipe", name: str) -> Kind | None:
    reading = _reading(recipe, name)
    return _KINDS.get(str(reading.select or "boxes")) if _is_annotation(reading) else None


def _boxes_of(recipe: "Recipe", labels: str) -> str | None:
    """The source that takes boxes from the same annotations as this one takes labels."""

    def origin(name: str) -> object:
        readings = recipe.readings(name).items()
        return recipe.sources[name].follows, {p: (r.from_, r.format) for p, r in readings}

    boxes = (name for name in recipe.sources if kind_of(recipe, name) == "boxes")
    return next((name for name in boxes if origin(name) == origin(labels)), None)


def _labels_of_colours(source: SourceSpec, classes: object) -> tuple[dict[str, int] | None, object]:
    """The label of each colour, and the classes: colours may go by the names of those."""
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
    start, obstacle = len(_parted(steps)[0]), None
    for place, step in enumerate(steps):
        if isinstance(step, Geometry) and obstacle:
            problem = (
                f"'{name}' follows this source, but cannot follow a {name_of(step)} that comes "
                f"after a {obstacle} step. Put the {name_of(step)} first."
            )
            _refuse(leader, ("steps", place), problem)
        making = name_of(step) in _MAKE_THE_ARRAY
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
    _labels_of_colours(source, source.classes)
    for place, step in enumerate(source.steps):
        chosen = isinstance(step, Resize) and "filter" in step.model_fields_set and step.filter
        if chosen and chosen != "nearest":
            _refuse(name, ("steps", place), f"the filter {chosen} would blend a mask's labels")


def _check_annotations(recipe: "Recipe", name: str) -> None:
    source, reading = recipe.sources[name], _reading(recipe, name)
    if not _is_annotation(reading):
        return
    others = {other: _reading(recipe, other) for other in recipe.sources}
    beside = [other for other, each in others.items() if not _is_annotation(each)]
    if source.follows is None and beside:
        problem = f"annotations are paired with images by name, so add `follows: {beside[0]}`"
        raise key_error(("sources", name), problem)
    if kind_of(recipe, name) != "labels" or _boxes_of(recipe, name):
        return
    for other, each in others.items():
        same_files = (each.from_ or [])[:1] == (reading.from_ or [])[:1]
        # With other options, such as `crowds`, a label would not be its box's.
        if kind_of(recipe, other) == "boxes" and same_files and each.format != reading.format:
            _refuse(name, "format", f"give it the same `format` as its boxes, '{other}'")
    if any(step.cuts for step in _geometry(recipe, source.follows)):
        problem = (
            "its boxes decide which labels are left when the image is cut. Add a source "
            "like this one with `select: boxes`, and with `stored: false` if it is not wanted."
        )
        raise key_error(("sources", name), problem)
