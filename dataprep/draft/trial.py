"""Tries a draft before it is printed, and follows the advice of any error that stops it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

from dataprep import steps
from dataprep.api.from_recipe import read_and_plan
from dataprep.download import Settings
from dataprep.draft.choices import Choices
from dataprep.draft.columns import values_in
from dataprep.draft.names import SPLITS
from dataprep.draft.overlap import Overlap, overlap_in
from dataprep.draft.text import FEW_BAD, Guess, render, unwrapped
from dataprep.errors import DataprepError, DataprepWarning, listing, printable, warn
from dataprep.inputs.locate import locate
from dataprep.pipeline.plan import Plan
from dataprep.progress import log, note, stage
from dataprep.recipe import Loaded, document, load_recipe
from dataprep.table import Bad, Column, Workspace
from dataprep.table.blocks import fail_or_skip
from dataprep.table.spiller import Spiller

_SMALL_BYTES = 2**26
"""Inputs up to this size are tried whole."""
_SAMPLE_ROWS = 50
_MOST_STOPS = 5
_FEWEST_UNSEEN = 10
_SETTING = re.compile(r"`([a-z_]+): ([\w.-]+|\{[^`]+\})`")
_SOURCE = re.compile(r"source '(\w+)'")
_SKIP = "on_error: skip"

Recipe = dict[str, Any]
Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class _Result:
    error: str | None = None
    summary: Sequence[str] = ()
    skipped: int = 0
    unseen_classes: Sequence[str] = ()
    overlap: Overlap | None = None
    copied_files: int = 0


def tried(recipe: Recipe, choices: Choices, settings: Settings, format: str | None) -> Recipe:
    """The recipe with the settings that it needs to build. Tells what an example will be.

    `format` is that of the files, for a recipe that leaves it to be detected.
    """
    offline = replace(settings, offline=True)
    with quietly(), stage("trying the draft"):
        result = _trial(recipe, offline)
    topics: list[str] = []
    for _ in range(_MOST_STOPS):
        if result.error is None:
            break
        with quietly(), stage("trying the draft"):
            remedies = dict(_remedies(recipe, result.error, offline, format))
        if not remedies:
            break
        setting = next(iter(remedies))
        if setting != _SKIP or remedies[setting][1].skipped > FEW_BAD:
            topics.append(key := setting.partition(":")[0])
            topic = key if topics.count(key) == 1 else f"{key}_{topics.count(key)}"
            final_first = sorted(remedies, key=lambda each: remedies[each][1].error is not None)
            by_option = {_option(each, key): each for each in final_first}
            setting = by_option[choices.choose(topic, result.error, by_option)]
        recipe, result = remedies[setting]
    if result.copied_files > FEW_BAD and _keeps_copies(result.copied_files, choices):
        recipe = recipe | {"copies": Guess("ignore", "training keeps its copies of held-out files")}
        with quietly(), stage("trying the draft"):
            result = _trial(recipe, offline)
    elif result.overlap and "copies" not in recipe and result.overlap.is_unwanted(choices):
        reason = "training loses its copies of held-out rows, and its own repeats"
        recipe = recipe | {"dedupe": Guess(result.overlap.source, reason)}
        with quietly(), stage("trying the draft"):
            result = _trial(recipe, offline)
    if result.error:
        warn(f"the draft does not build as it stands: {result.error}")
    is_settled = any(choices.has_asked(f"labels_{split}") for split in SPLITS)
    if (unseen := result.unseen_classes) and not is_settled:
        question = (
            f"Most classes of a held-out split are in no row of train: {listing(unseen, most=4)}. "
            "Its file may hold other labels. Keep them, or change the draft's files by hand."
        )
        choices.choose("classes", question, ["keep"])
    for line in result.summary:
        note(printable(line))
    return recipe


def _keeps_copies(count: int, choices: Choices) -> bool:
    question = (
        f"{count:,} files of train are copies of held-out ones. Drop them from train, or keep "
        "them? If the held-out folder is only a sample, give `init` the folder for training."
    )
    return choices.choose("overlap", question, ["drop", "keep"]) == "keep"


def _option(setting: str, topic: str) -> str:
    """One word, to be typed after `--pick`."""
    return "add" if "{" in setting else setting.removeprefix(f"{topic}: ").replace(": ", ":")


@contextmanager
def quietly() -> Iterator[None]:
    """Trial readings would repeat their notes and warnings, which the build gives once."""
    was_disabled, log.disabled = log.disabled, True
    try:
        with catch_warnings(action="ignore", category=DataprepWarning):
            yield
    finally:
        log.disabled = was_disabled


def _loaded(recipe: Recipe) -> Loaded:
    return load_recipe(document.without_lines(document.parse(render(recipe, []).encode())))


def _trial(recipe: Recipe, settings: Settings) -> _Result:
    is_small, skips = True, "on_error" in recipe
    try:
        loaded = _loaded(recipe)
        loaded.require_sources()
        located = locate(loaded, settings)
        paths = {file.path for each in located.values() for file in each.files}
        if not (is_small := sum(Path(path).stat().st_size for path in paths) <= _SMALL_BYTES):
            loaded = _loaded(_first_rows_of(recipe))
        with TemporaryDirectory() as folder:
            work = Workspace(Path(folder), Bad if skips and is_small else fail_or_skip)
            plan = read_and_plan(loaded, located, settings, Spiller(work), None)
            return _read(plan, is_small, is_published="splits" not in recipe)
    except DataprepError as error:
        if skips and not is_small:
            cause = str(error).splitlines()[0]
            return _Result(summary=[f"The trial ended at what may be a bad example: {cause}"])
        return _Result(str(error))


def _first_rows_of(recipe: Recipe) -> Recipe:
    """Looking for bad examples or copies would read every file."""
    recipe = {key: value for key, value in recipe.items() if key != "on_error"}
    return recipe | {"copies": "ignore", "output": {"limit": _SAMPLE_ROWS}}


def _read(plan: Plan, is_whole: bool, is_published: bool) -> _Result:
    """`is_published` says that the data came in its splits."""
    lines = [f"  {name}: {_described(column)}" for name, column in plan.columns.items()]
    sizes = {split: max(map(len, rows.values())) for split, rows in plan.splits.items()}
    splits = (f"{split} ({size:,})" if is_whole else split for split, size in sizes.items())
    summary = ["One example will be:", *lines, f"Splits: {listing(splits)}"]
    if not is_whole:
        summary.append("The splits were not compared. `dataprep inspect --stats` finds copies.")
        return _Result(None, summary, len(plan.skipped))
    unseen, overlap = _unseen_classes(plan), overlap_in(plan) if is_published else None
    return _Result(None, summary, len(plan.skipped), unseen, overlap, plan.copied_files)


def _unseen_classes(plan: Plan) -> list[str]:
    """The classes that train lacks, if they are most of another split's."""
    rows = {split: own["targets"] for split, own in plan.splits.items() if "targets" in own}
    if "train" not in rows or not (classes := plan.columns["targets"].field.classes):
        return []
    labels = {split: plan.columns["targets"].pick(each) for split, each in rows.items()}
    if labels["train"].field.shape == (len(classes),):  # A vector of flags.
        return []
    seen = values_in([labels.pop("train")])
    for column in labels.values():
        found = values_in([column])
        new = found - seen
        if column.rows >= _FEWEST_UNSEEN and 2 * len(new) > len(found):
            return [name for at, name in enumerate(classes) if at in new]
    return []


def _described(column: Column) -> str:
    """Reads all of the column, since files are only decoded then."""
    firsts = [block[0:1].copy() for block in column.blocks() if len(block)]
    field = column.field
    lengths = ", ".join("any" if length is None else str(length) for length in field.shape)
    text = ("text" if field.text else str(field.dtype)) + (f" [{lengths}]" if lengths else "")
    if field.classes:
        return f"{text}, of {len(field.classes):,} classes: {listing(field.classes, most=6)}"
    if firsts and not field.shape:
        return f"{text}, such as {firsts[0].tolist()[0]!r:.60}"
    names = field.columns or ()
    return text + (f", from {listing(names, most=6)}" if any(names) else "")


def _remedies(
    recipe: Recipe, error: str, settings: Settings, format: str | None
) -> Iterator[tuple[str, tuple[Recipe, _Result]]]:
    """A stop quotes the settings that settle it. These are the ones that get past it."""
    quoted = dict.fromkeys(_SETTING.findall(error))
    for key, value in sorted(quoted, key=lambda setting: setting[0] == "on_error"):
        reason = f"without this, a build stops: {error.splitlines()[0].rstrip('.')}"
        for keys in _places(recipe, key, _SOURCE.findall(error)):
            with suppress(DataprepError):  # The key does not belong there.
                parsed = document.without_lines(document.parse(value.encode()))
                changed = _with_setting(recipe, keys, parsed, format)
                changed[str(keys[0])] = _explained(changed[str(keys[0])], reason)
                _loaded(changed)
                result = _trial(changed, settings)
                # A new error that names the key says that it does not belong there.
                if result.error != error and f"`{key}`" not in (result.error or ""):
                    yield f"{key}: {value}", (changed, result)
                    break


def _explained(value: Any, reason: str) -> Guess:
    if isinstance(value, Guess):
        return replace(value, reason=f"{value.reason}. And {reason}")
    return Guess(value, reason)


def _places(recipe: Recipe, key: str, blamed: Sequence[str]) -> Iterator[Keys]:
    """Wherever a setting could go. If the error blames some sources, no others are changed."""
    yield from [(key,), ("format", key), ("splits", key)]
    for name, source in unwrapped(recipe["sources"]).items():
        if name in blamed or not blamed:
            yield from [("sources", name, "format", key), ("sources", name, key)]
            listed = unwrapped(unwrapped(source).get("steps", []))
            for at, step in enumerate(listed):
                if isinstance(step, Mapping):
                    yield "sources", name, "steps", at, next(iter(step)), key
            yield "sources", name, "steps", len(listed), key


def _with_setting(node: Any, keys: Keys, value: Any, format: str | None = None) -> Any:
    """A copy with one more setting, which keeps the comments."""
    if not keys:
        return value
    if isinstance(node, Guess):
        return replace(node, value=_with_setting(node.value, keys, value, format))
    key, rest = keys[0], keys[1:]
    if isinstance(key, int) and key == len(node):
        return [*node, {rest[0]: value}]
    if isinstance(key, int):
        name, options = next(iter(node[key].items()))
        shorthand = getattr(steps.lookup(name), "shorthand", None)
        step = {name: options if isinstance(options, Mapping) else {shorthand: options}}
        return [*node[:key], _with_setting(step, rest, value), *node[key + 1 :]]
    if not isinstance(node, Mapping):  # A format that is only its name.
        node = {"name": node}
    inner = node.get(key, {"format": format, "steps": []}.get(key, {}))
    return {**node, key: _with_setting(inner, rest, value, format)}
