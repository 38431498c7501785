"""Expands `follows` and `pack` on a tokenised source into steps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from dataprep.errors import about
from dataprep.options import key_error
from dataprep.recipe.model import Recipe
from dataprep.recipe.sources import Derived, SourceSpec
from dataprep.steps import AnyStep, Step, name_of
from dataprep.steps.geometry.step import Geometry

if TYPE_CHECKING:
    from dataprep.steps.follow_tokens import Aligned

_MOST_PARTS = 30


def follows_tokens(recipe: Recipe, name: str) -> bool:
    """Whether a source is aligned with another's tokens, rather than only paired with its files."""
    source = recipe.sources[name]
    leader = recipe.sources.get(source.follows or "")
    if leader is None or _place_of("tokenise", leader.steps) is None:
        return False
    reading, leader_reading = (
        next(iter(recipe.readings(each).values())) for each in (name, source.follows or "")
    )
    return (
        source.of_tokens
        or reading.from_ == leader_reading.from_
        or leader_reading.select not in (None, "text")
    )


def _place_of(kind: str, steps: Sequence[AnyStep]) -> int | None:
    """Finds a step by name, so that a recipe without text does not import these steps."""
    return next((at for at, step in enumerate(steps) if name_of(step) == kind), None)


def check_tokens(recipe: Recipe) -> None:
    for name, source in recipe.sources.items():
        if follows_tokens(recipe, name):
            _check_follower(recipe, name)
        elif source.of_tokens:
            _refuse(name, "select", "it needs `follows`, naming a source with a `tokenise` step")
        elif any(item.of_tokens for items in recipe.items(name).values() for item in items):
            _refuse(name, "from", "tokens are selected by the source's own `select`")


def _refuse(name: str, key: str, problem: str) -> NoReturn:
    raise key_error(("sources", name, key), problem)


def _check_follower(recipe: Recipe, name: str) -> None:
    source = recipe.sources[name]
    leader = source.follows or ""
    steps = recipe.sources[leader].steps
    at = _place_of("tokenise", steps) or 0
    options = steps[at].model_dump(include={"pair", "padding"})
    if options["padding"] or (options["pair"] and _kind_of(source) != "positions"):
        advice = "a `pad` step" if options["padding"] else "a `template`"
        option = "padding" if options["padding"] else "pair"
        _refuse(leader, "steps", f"'{name}' cannot follow `{option}: true`. Use {advice} instead.")
    for step in steps[at + 1 :]:
        if isinstance(step, Geometry) and step.cuts:
            problem = f"its {name_of(step)} step could cut off all that '{name}' learns from"
            _refuse(leader, "steps", f"{problem}. Cut with the `truncate` of `tokenise` instead.")
        if name_of(step) in ("pad", "pack"):
            if _place_of(name_of(step), source.steps) is not None:
                _refuse(name, "steps", f"it already has the {name_of(step)} of '{leader}'")
        elif not (step.keeps_axes or getattr(step, "aligned", False)) or isinstance(step, Geometry):
            why = step.unfollowable() or f"cannot follow its {name_of(step)} step"
            _refuse(leader, "steps", f"'{name}' follows this source, but {why}")
    for key in ("kind", "upright", "colours", "ignore"):
        if getattr(source, key) is not None:
            _refuse(name, key, f"`{key}` is not for a source that follows tokens")
    if source.of_tokens and (source.from_ or source.classes):
        _refuse(name, "select", f"it is made from '{leader}', so it takes no `from` or `classes`")
    for step in source.steps if _kind_of(source) == "tags" else ():
        if step.must_learn or isinstance(step, Geometry) or not isinstance(step, Step):
            problem = f"tags cannot go through {name_of(step)}. Use `classes` or `map`."
            _refuse(name, "steps", problem)
    if sum(each.follows == leader for each in recipe.sources.values()) > _MOST_PARTS:
        _refuse(name, "follows", f"up to {_MOST_PARTS} sources may follow '{leader}'")


def _kind_of(source: SourceSpec) -> "Aligned":
    if isinstance(source.select, Derived) and source.of_tokens:
        return "tokens" if source.select.tokens else "positions"
    return "tags"


def with_tokens(recipe: Recipe, specs: Mapping[str, SourceSpec]) -> dict[str, SourceSpec]:
    """Call this once the tokenizers are loaded, since `pack` needs their vocabularies."""
    expanded = {}
    for name, spec in specs.items():
        with about(f"source '{name}'"):
            expanded[name] = _with_checked_pack(spec)
    followers = [name for name in recipe.sources if follows_tokens(recipe, name)]
    for leader in dict.fromkeys(recipe.sources[name].follows or "" for name in followers):
        following = {name: expanded[name] for name in followers if expanded[name].follows == leader}
        with about(f"source '{leader}'"):
            expanded |= _aligned(leader, expanded[leader], following)
    return expanded


def _with_checked_pack(spec: SourceSpec) -> SourceSpec:
    if (at := _place_of("pack", spec.steps)) is None:
        return spec
    from dataprep.steps.pack import Pack, RequireFit
    from dataprep.steps.tokenise import Tokenise

    before, pack, after = spec.steps[:at], spec.steps[at], spec.steps[at + 1 :]
    assert isinstance(pack, Pack)
    last_change = next((step for step in reversed(before) if step.changes_values), None)
    with about("pack"):
        pack = pack.in_vocabulary(
            last_change.tokenizer if isinstance(last_change, Tokenise) else None
        )
    fit = [RequireFit(size=pack.size, separated=pack.separator is not None)] * pack.whole
    return spec.model_copy(update={"steps": [*before, *fit, pack, *after]})


def _aligned(
    name: str, leader: SourceSpec, followers: Mapping[str, SourceSpec]
) -> dict[str, SourceSpec]:
    from dataprep.steps.follow_tokens import IGNORED, Follower, FollowTokens
    from dataprep.steps.pack import Pack
    from dataprep.steps.token_parts import TokeniseParts
    from dataprep.steps.tokenise import Tokenise

    at = _place_of("tokenise", leader.steps) or 0
    tokenise, later = leader.steps[at], leader.steps[at + 1 :]
    assert isinstance(tokenise, Tokenise)
    parts, described, expanded = list[str](), [], {}
    for follower, spec in followers.items():
        kind, part = _kind_of(spec), getattr(spec.select, "tokens", None)
        parts += [part] if part and part not in parts else []
        bit = 1 << parts.index(part) if part else 0
        described.append((follower, Follower(kind=kind, part=part, bit=bit)))
        filler = 0 if kind == "positions" else IGNORED
        shared = [
            step.for_follower_of(kind) if isinstance(step, Pack) else step.for_mask(filler, False)
            for step in later
            if isinstance(step, Pack | Geometry)
        ]
        follower_steps = (
            [*spec.steps, FollowTokens()] if kind == "tags" else [FollowTokens(), *spec.steps]
        )
        ignore = None if kind == "positions" else IGNORED
        expanded[follower] = spec.model_copy(
            update={"steps": [*follower_steps, *shared], "ignore": ignore}
        )
    words = any(each.kind == "tags" for _, each in described)
    marking = TokeniseParts.like(tokenise, parts, words)
    follow = FollowTokens(followers=described, dtype=tokenise.id_type.name, builds=True)
    steps = [*leader.steps[:at], marking, follow, *later]
    return expanded | {name: leader.model_copy(update={"steps": steps})}
