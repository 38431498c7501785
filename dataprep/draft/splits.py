"""The splits of data that comes undivided: as published, by time or group, or else at random."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

from dataprep.draft.choices import Choices
from dataprep.draft.label_tables import split_by_mentions
from dataprep.draft.names import (
    SPLITS,
    common_folder,
    folder_of,
    source_name,
    split_named,
    split_of_name,
    stem,
    words_without_split,
)
from dataprep.draft.path_parts import described
from dataprep.draft.path_splits import by_pattern, in_paths
from dataprep.draft.row_order import by_blocks, in_image_order
from dataprep.draft.split_rules import by_column, by_row
from dataprep.draft.survey import FEWEST_TO_SPLIT, Sketch, SplitRule, Survey
from dataprep.draft.text import FEW_BAD, Guess, unwrapped
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.inputs.split_claims import MovedError, listed_rows
from dataprep.table import Workspace

_MOST_SETS = 12
"""The most sets of lists to try, shortest names first. VOC also has a set for each class."""
_REASONS = {
    "published": "{} says which split each example is in",
    "listed": "{1} name the files of each split, and the held-out ones are copied here",
    "test": "one value of {} marks the test set",
    "time": "neighbours in time are alike, so about the last fifth by {} is the test set",
    "blocks": "neighbouring rows are alike, so the test set is the last fifth of each block",
    "whole": "the name of the data says that it is all for {}",
    "runs": "{} starts anew for each series, and every fifth of those is the test set",
}
_MEANINGS = {
    "test": "`test` holds out the rows with that value.",
    "time": "`time` holds out the last fifth.",
    "blocks": "`blocks` holds out the last fifth of each of several blocks of rows.",
    "whole": "`whole` keeps all the rows in the split that their file is named for.",
    "runs": "`runs` holds out every fifth run of rows in which that column counts up.",
    "group": "`group` keeps the rows that share it in one split.",
}

Lists = dict[str, Input]
"""By split."""


class _Offer(NamedTuple):
    lists: Lists
    unlisted: int
    """How many examples are in no list."""
    absent: int
    """How many lines name no example."""
    moved: bool


def with_splits(sketched: Sketch, survey: Survey, work: Workspace) -> Sketch:
    if not sketched.rows_to_split or "splits" in sketched.recipe:
        return sketched
    if sketched.examples and (best := _best_lists(sketched, survey, work)):
        if "train" in best.lists and best.unlisted > max(FEW_BAD, len(sketched.examples) / 5):
            question = (
                f"{best.unlisted:,} files are in none of the lists, such as "
                f"{best.lists['train'].name}. They may be masks or further examples. "
                "Go on without them?"
            )
            survey.choices.choose("unlisted", question, ["ignore"])
        return _by_lists(sketched, *best)
    split_rules = list(sketched.split_rules)
    if sketched.examples:
        in_names = in_paths(sketched.examples, sketched.labels)
        has_groups = sketched.group or any(each.kind == "group" for each in split_rules)
        split_rules += [each for each in in_names if each.kind != "group" or not has_groups]
    split_rules += _by_name_of_all(sketched)
    published = next((each for each in split_rules if each.kind == "published"), None)
    if published is None and sketched.examples:
        published = split_by_mentions(sketched.examples, survey, work)
    if published is None and sketched.rows_to_split < FEWEST_TO_SPLIT:
        return sketched
    sources = unwrapped(sketched.recipe["sources"])
    if sketched.group:
        split_rules = [each for each in split_rules if each.source != sources[sketched.group]]
        split_rules.append(
            SplitRule("group", sketched.group, sources[sketched.group], is_sure=True)
        )
    if survey.format == "image" and not split_rules and not published:
        split_rules += in_image_order(sketched.examples, work)
    rule = published or _chosen(split_rules, sketched, survey.choices)
    if rule and rule.source and "from" not in {*sketched.recipe, *rule.source}:
        first = unwrapped(next(iter(sources.values())))
        reading = {key: unwrapped(first[key]) for key in ("from", "format") if key in first}
        rule = replace(rule, source=reading | rule.source)
    name = _source_for(rule, sources) if rule else ""
    if rule and rule.splits:
        splits, reason = rule.splits(f"col({name!r})"), _REASONS[rule.kind]
        reason = reason.format(rule.name, rule.detail)
    else:
        splits = {"fractions": {"train": 0.8, "test": 0.2}}
        splits |= {"stratify": "targets"} if sketched.classified else {}
        splits |= {"group": name} if rule else {}
        reason = "a random split" + (f", with no {name} in both" if rule else "")
    recipe = sketched.recipe | {"splits": Guess(splits, reason)}
    return replace(sketched, recipe=recipe, has_new_splits=published is None)


def _by_name_of_all(sketched: Sketch) -> Iterator[SplitRule]:
    """Data that is all in `test.csv`, or in the folder `test`, is not meant for training."""
    folder = posixpath.basename(common_folder(sketched.examples or sketched.used)[:-1])
    splits = {split_named(folder)} if sketched.examples else {*map(split_of_name, sketched.used)}
    if len(splits) == 1 and (split := splits.pop()) in ("valid", "test"):
        yield SplitRule("whole", split, None, lambda _: {"rows": {split: "0:"}})


def _chosen(split_rules: list[SplitRule], sketched: Sketch, choices: Choices) -> SplitRule | None:
    """None for a split at random."""
    # Columns of dates that rise together all give the same rows.
    outcomes = {
        repr(e.splits("")) if e.splits and not e.source else e.option: e for e in split_rules
    }
    split_rules = list(outcomes.values())
    sure = [each for each in split_rules if each.is_sure]
    is_clear = len(sure) == 1 and all(each.kind == sure[0].kind for each in split_rules)
    assumed = sure[0].option if is_clear else None if split_rules else "random"
    ranked = sorted(
        split_rules, key=lambda each: (each.kind != "whole", each.kind != "test", not each.is_sure)
    )
    by_option = {each.option: each for each in ranked}
    meanings = " ".join(dict.fromkeys(_MEANINGS[each.kind] for each in ranked)) or _MEANINGS["time"]
    question = f"How are the rows to be split? {meanings}"
    question += described({each.option: each.values for each in ranked if each.values})
    if sketched.columns:
        question += " Any column may follow `group:`, and one of numbers `time:`."
    elif sketched.examples:
        question += " To group by a part of the paths, write `group:` and a pattern such as ^(..)."
        question += " Every file has to match it."
    question += " `test:NAME=VALUE` holds out a column's or pattern's value."
    rows = sketched.rows_to_split
    by_order = {
        rule.option: rule for rule in (by_row(rows), by_blocks(rows, len({*sketched.labels})))
    }

    def named_rule(answer: str) -> SplitRule | None:
        files = sketched.examples or sketched.used
        return (
            by_order.get(answer) or by_column(answer, sketched.columns) or by_pattern(answer, files)
        )

    has_times = not by_option or any(each.kind == "time" and each.source for each in ranked)
    options = [*by_option, "random", *["time:row"] * has_times]
    answer = choices.choose("splits", question, options, named_rule, assumed)
    return by_option.get(answer) or named_rule(answer)


def _source_for(rule: SplitRule, sources: dict[str, Any]) -> str:
    """The name of the source that it goes by, which is added if the draft has none."""
    if rule.source is None:
        return ""
    for name, source in sources.items():
        if "from" not in source.keys() - rule.source.keys() and all(
            unwrapped(source.get(key)) == value for key, value in rule.source.items()
        ):
            return name
    name = source_name(rule.name, {*sources, "folder", "filename"})
    sources[name] = rule.source | {"stored": False}
    return name


def _by_lists(sketched: Sketch, lists: Lists, unlisted: int, absent: int, moved: bool) -> Sketch:
    recipe = dict(sketched.recipe)
    sources = unwrapped(recipe["sources"])
    name = source_name("file", sources)
    sources[name] = {"select": {"origin": "file"}, "stored": False}
    paths = {split: file.name for split, file in lists.items()}
    reason = "these files list the examples of each split"
    if "train" not in lists:
        paths = {"train": "rest"} | paths
    elif unlisted:
        reason += f". Those in no list are left out ({unlisted:,})"
    splits: dict[str, Any] = {"lists": paths, "by": name}
    if absent and "train" not in lists:
        splits["unmatched"] = "ignore"
        reason += f". Check that the lines which name no file ({absent:,}) are not in the rest"
    if moved:
        splits["moved"] = True
        reason += ". Check that they mean these files: they name another folder"
    recipe["splits"] = Guess(splits, reason)
    return replace(sketched, recipe=recipe, used=[*sketched.used, *lists.values()])


def _best_lists(sketched: Sketch, survey: Survey, work: Workspace) -> _Offer | None:
    """The set of lists that names the most examples and the fewest others."""
    names = read_table(lookup("bytes")(), sketched.examples, {"": Want(origin="file")}, work)[""]
    offers = []
    used = set(sketched.used)
    texts = (file for file in survey.by_format.get("text", ()) if file not in used)
    for lists in _sets([file for file in texts if file.size]):
        with suppress(DataprepError):
            files = {split: [file] for split, file in lists.items()}
            try:
                rows, moved = listed_rows(files, names, "file", work), False
            except MovedError:
                rows, moved = listed_rows(files, names, "file", work, moved=True), True
            listed = int(sum(marked.sum() for marked in rows.values()))
            overlap = any((a & b).any() for a, b in combinations(rows.values(), 2))
            lines = read_table(lookup("text")(), list(lists.values()), {"": Want()}, work)[""].rows
            if not overlap and (listed < names.rows if "train" not in lists else len(lists) > 1):
                offers.append(_Offer(lists, names.rows - listed, lines - listed, moved))
    return min(offers, key=lambda offer: offer.unlisted + offer.absent, default=None)


def _sets(files: Sequence[Input]) -> list[Lists]:
    """Files in one folder whose names differ only in the split, as `train1.txt` and `val1.txt`."""
    sets: dict[tuple[str, ...], Lists] = defaultdict(dict)
    for file in files:
        rest = words_without_split(stem(file))
        if split := split_named(stem(file)):
            sets[folder_of(file), *rest].setdefault(split, file)
    for file in files:  # `trainval.txt` serves as `train` if there is no list of either part.
        if stem(file).lower() == "trainval" and "valid" not in (lists := sets[(folder_of(file),)]):
            lists.setdefault("train", file)
    chosen = [sets[key] for key in sorted(sets, key=len)[:_MOST_SETS] if sets[key]]
    return [{split: lists[split] for split in SPLITS if split in lists} for lists in chosen]
