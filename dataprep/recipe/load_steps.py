"""Checks the `steps` of `batches`, and adds the steps that following sources must run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from dataprep.errors import DataprepError, about, choices, listing
from dataprep.options import Many, Options
from dataprep.recipe.geometry import split_at_geometry
from dataprep.recipe.loading import check
from dataprep.recipe.sources import parse_step
from dataprep.steps import AnyStep, Step, name_of
from dataprep.steps.file_step import FileStep
from dataprep.steps.final_form import FinalForm
from dataprep.steps.geometry.axes import is_channel, names_of, plane_of
from dataprep.steps.geometry.follow import Follow, Kind
from dataprep.steps.geometry.objects import FromObjects
from dataprep.steps.geometry.random import RandomGeometry
from dataprep.steps.geometry.step import Geometry
from dataprep.steps.step import Stage
from dataprep.store.pipeline_facts import are_still_objects
from dataprep.table import Field

_Step = Annotated[AnyStep, PlainValidator(lambda given: parse_step(given, at_load=True))]
_OBJECTS = ("boxes", "labels")


class _GivenSteps(Options):
    steps: dict[str, Many[_Step]]


@dataclass(frozen=True)
class LoadedSource:
    """What a dataset says of one of its sources."""

    field: Field
    kind: Kind | None = None
    follows: str | None = None
    ignore: int | None = None
    boxes: str | None = None
    """For labels, the source that holds their boxes."""
    built_with: Sequence[str] = ()
    """The names of the steps that it ran in the build."""

    def suited(self, step: AnyStep) -> AnyStep:
        """A mask, or the labels of tokens, is never blended and is padded with `ignore`."""
        holds_labels = self.kind == "mask" or self.ignore is not None
        return step.for_mask(self.ignore, False) if holds_labels else step


def chains_of(given: Any, sources: Mapping[str, LoadedSource]) -> dict[str, list[AnyStep]]:
    """The steps of each source, with those that it gets from the source that it follows."""
    if not isinstance(given, Mapping):
        raise DataprepError(
            f'steps is a list of steps for each source, as in {{"{next(iter(sources))}": [...]}}'
        )
    chains = check(_GivenSteps, {"steps": dict(given)}, "").steps
    with about("steps"):
        for name, steps in chains.items():
            if name not in sources:
                raise DataprepError(f"no source '{name}' is loaded. {choices(name, sources)}")
            with about(f"source '{name}'"):
                chains[name] = _checked_steps(name, steps, sources)
        geometry = {name: _geometry(steps) for name, steps in chains.items()}
        _require_aligned(geometry, sources)
        for leader in [name for name, steps in geometry.items() if steps]:
            chains |= _with_followers(leader, chains, sources)
    return {
        name: [*steps, FinalForm(may_vary=True, stored=False)]
        for name, steps in chains.items()
        if steps
    }


def _geometry(steps: Sequence[AnyStep]) -> list[Geometry]:
    return [step for step in steps if isinstance(step, Geometry)]


def _checked_steps(
    name: str, steps: Sequence[AnyStep], sources: Mapping[str, LoadedSource]
) -> list[AnyStep]:
    source, counts, prepared = sources[name], Counter[str](), list[AnyStep]()
    has_boxes = any(each.follows == name and each.kind == "boxes" for each in sources.values())
    for step in steps:
        if not isinstance(step, Step) or isinstance(step, FileStep) or step.stage == Stage.STORED:
            raise DataprepError(
                f"{name_of(step)} runs only in a build, so put it in the recipe. "
                "For a function of your own, `batches` has `transform`."
            )
        if isinstance(step, Geometry):
            if source.kind == "mask" and (harm := step.harm_to_mask(source.ignore)):
                raise DataprepError(harm)
            as_stored = all(earlier.keeps_axes for earlier in prepared)
            step = step.squared() if has_boxes and step.may_be_square else step
            step = step.in_source_of(name, source.field.axes if as_stored else None)
        if isinstance(step, RandomGeometry):
            # The name leaves out the source, so that sources with the same steps stay aligned.
            counts[name_of(step)] += 1
            step = step.drawing_from(f"{name_of(step)}/{counts[name_of(step)]}")
        prepared.append(source.suited(step))
    return prepared


def _require_aligned(
    geometry: Mapping[str, list[Geometry]], sources: Mapping[str, LoadedSource]
) -> None:
    def framing(name: str) -> list[object]:
        steps = [step.for_follower().for_mask(None, False) for step in geometry.get(name, ())]
        while steps and steps[-1].keeps_extent:
            steps.pop()
        return [(type(step), step.meaning()) for step in steps]

    images = [name for name in geometry if not (sources[name].kind or sources[name].follows)]
    moved = [name for name in images if framing(name)]
    for name, source in sources.items():
        is_random = any(isinstance(step, RandomGeometry) for step in geometry.get(name, ()))
        if (source.kind == "boxes" and geometry.get(name)) or (
            is_random and source.follows in sources
        ):
            raise DataprepError(
                f"'{name}' moves with the source that it follows, so give its geometry to "
                f"'{source.follows or 'the images'}' alone"
            )
        is_alone = source.kind in ("mask", "boxes") and not source.follows
        if is_alone and moved and framing(name) not in map(framing, moved):
            same = "Give it the same steps, or build" if source.kind == "mask" else "Build"
            raise DataprepError(
                f"'{name}' follows no source, so it would no longer line up with '{moved[0]}'. "
                f"{same} it with `follows: {moved[0]}`."
            )


def _with_followers(
    leader: str, chains: Mapping[str, list[AnyStep]], sources: Mapping[str, LoadedSource]
) -> dict[str, list[AnyStep]]:
    first, rest = split_at_geometry(chains[leader])
    shared = [step.for_follower() for step in _geometry(rest)]
    rank, followers = max(step.rank for step in shared), dict[str, list[AnyStep]]()
    names = names_of(sources[leader].field)
    height = int(len(names) == 3 and is_channel(names[0]))
    for name, source in sources.items():
        if source.follows == leader and _moves(source, rank, shared, sources):
            with about(f"'{name}' follows '{leader}'"):
                _require_followable(rest, source, sources)
            kind, boxes = source.kind, source.boxes if source.kind == "labels" else None
            follow = Follow(leader=leader, kind=kind, rank=rank, boxes=boxes, height_axis=height)
            steps: list[AnyStep] = [follow]
            for step in shared:
                assert isinstance(step, Step)
                steps.append(source.suited(step))
            if kind == "boxes" or kind == "labels":
                steps += [FromObjects(select=kind), FinalForm(dtype=source.field.type_name)]
            followers[name] = [*steps, *chains.get(name, ())]
    return {leader: [*first, Follow(), *rest], **followers} if followers else {}


def _moves(
    source: LoadedSource, rank: int, shared: list[Geometry], sources: Mapping[str, LoadedSource]
) -> bool:
    """Whether geometry applies. A caption may follow an image only to be paired with it."""
    if source.kind == "labels":
        return source.boxes in sources or any(step.cuts for step in shared)
    field = source.field
    return bool(source.kind) or (not field.text and len(field.shape) >= rank)


def _require_followable(
    steps: Sequence[AnyStep], source: LoadedSource, sources: Mapping[str, LoadedSource]
) -> None:
    leader, obstacle = sources[source.follows or ""].field, None
    height, width = plane_of(names_of(leader)) or (0, 1)
    for step in steps:
        if isinstance(step, Geometry) and obstacle:
            raise DataprepError(f"put the {name_of(step)} before the {obstacle}")
        if isinstance(step, Geometry) and step.axes and height and source.kind in _OBJECTS:
            raise DataprepError("leave out `axes`: the names of the image's axes settle them")
        if why := step.unfollowable():
            raise DataprepError(why)
        obstacle = name_of(step) if step.makes_array or not step.keeps_axes else obstacle
        # Where each axis has been moved to.
        places = step.axes_before(["batch", *map(str, range(len(leader.shape)))])
        if source.kind == "boxes" and places and places[1 + height] > places[1 + width]:
            raise DataprepError("boxes cannot follow a swap of the height and the width")
    follower_axes, leader_axes = (
        [name for name in names_of(field) if not is_channel(name)]
        for field in (source.field, leader)
    )
    if follower_axes != leader_axes and sorted(follower_axes) == sorted(leader_axes):
        raise DataprepError(
            f"it was stored with the axes {listing(follower_axes)}, and that source with "
            f"{listing(leader_axes)}. Move the transpose from the recipe to `batches`."
        )
    if source.kind == "labels" and source.boxes not in sources:
        raise DataprepError(
            "the boxes decide which labels are left when the image is cut, so `sources` needs "
            f"{repr(source.boxes) if source.boxes else 'them'} too"
        )
    later = [name for name in source.built_with if not are_still_objects([name])]
    if source.kind in _OBJECTS and later:
        raise DataprepError(
            f"it cannot move after its {later[0]} step. Take that out of the recipe, and give it "
            "to `batches` with the other steps."
        )
