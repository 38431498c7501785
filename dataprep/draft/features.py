"""The sources that a table's columns other than its label become."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, count, groupby
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, hints_at_label
from dataprep.draft.label import columns_named
from dataprep.draft.label_leaks import gives_away, likeness, other_outcomes
from dataprep.draft.names import source_name
from dataprep.draft.paths import bare_from
from dataprep.draft.split_rules import MOST_CATEGORIES, holds_splits, holds_times, names_a_group
from dataprep.draft.text import Guess, as_yaml
from dataprep.errors import listing
from dataprep.formats.select import fold
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import as_number, two_spellings

_MOST_NAMES = 20
_FEWEST_TO_LEARN = 10
_MOST_RATINGS = 5
_FEWEST_SPACES = 4
_CLOSE = 0.95


def feature_sources(
    columns: Sequence[ColumnProfile],
    label: ColumnProfile | None,
    names: Mapping[str, list[str]],
    paths: Mapping[str, Any],
    decoded: Mapping[str, dict[str, Any]],
    choices: Choices,
    are_inputs: bool,
    held_out: Sequence[ColumnProfile],
) -> dict[str, Any]:
    """`features`, and a source for each column that a model cannot take as it is.

    `names` holds each split's columns, and `paths` its `from`. `decoded` has the keys for the
    columns that hold images or sound. `are_inputs` says that a test set has them all, without the
    label, so that none is an outcome. `held_out` has the columns of the other splits.
    """
    leaks = {
        c.position for c in columns if (gives_away(c, label) if label else hints_at_label(c.name))
    }
    features = [c for c in columns if c.position not in leaks and _is_feature(c)]
    features = [column for column in features if not _divides_splits(column, held_out)]
    can_learn = not {"train", WHOLE}.isdisjoint(paths)
    features = [column for column in features if can_learn or column.numeric]
    texts = [column for column in columns if column.holds_prose]
    is_labelled_text = label is not None and label.categorical and len(texts) == 1
    if label and not decoded and not are_inputs:
        # A few numbers beside a rated text may be its other ratings.
        has_texts = any(c.holds_prose or _holds_phrases(c) for c in columns)
        is_rated_text = has_texts and not is_labelled_text and len(features) <= _MOST_RATINGS
        suspects = features if is_rated_text else other_outcomes(features, label, not leaks)
        leaks |= _kept_apart(suspects, features, columns, label, choices)
    else:
        leaks |= _kept_apart([], [] if decoded or label else features, columns, label, choices)
    features = [column for column in features if column.position not in leaks]
    sources = {}
    # An image or a recording is the example, and any numbers beside it only describe it.
    if main := next((column for column in columns if column.select in decoded), None):
        sources["features"] = {"select": main.select} | decoded[main.select]
        features = [main]
    elif len(columns) == 1 and not features and columns[0].select.isdigit():
        return {"features": _single_source(columns[0])}
    elif features:
        words = [column for column in features if not column.numeric]
        reason = f"the columns of numbers{' and categories' if words else ''} are the features"
        if close := [c.select for c in features if label and likeness(c, label) > _CLOSE]:
            reason += (
                f". {as_yaml(close)} follow the label closely: remove any that is made from it"
            )
        name = "features"
        if is_labelled_text:
            # The numbers beside a labelled text are often the votes that gave it its label.
            name, reason = "details", "these columns only describe each text"
            sources["features"] = {"select": Guess(texts[0].select, "this text is the example")}
        sources[name] = _selection(features, names, paths, reason)
        sources[name] |= _steps(features, choices) if can_learn else {}
        features += texts * (name != "features")
    taken = {column.position for column in features}
    for column in columns:
        if column.position not in taken:
            name = source_name(column.name or f"column_{column.position}", {"targets", *sources})
            leak = Guess(column.select, "this may give the label away, so it is no feature")
            sources[name] = {"select": leak} if column.position in leaks else _single_source(column)
            sources[name] |= decoded.get(column.select, {})
    return sources


def _kept_apart(
    suspects: Sequence[ColumnProfile],
    features: Sequence[ColumnProfile],
    columns: Sequence[ColumnProfile],
    label: ColumnProfile | None,
    choices: Choices,
) -> set[int]:
    """The positions of the columns that the user says are no features."""
    if not (suspects or len(features) > 1 or "outcomes" in choices.picked):
        return set()
    options = {"apart": suspects, "features": []} if suspects else {"features": []}
    question = (
        f"{listing(column.select for column in suspects)} may be further labels, or give "
        f"{label.select} away. Store those columns apart, or among the features?"
        if label and suspects
        else f"Are all of {listing(c.select for c in features)} features, known before the label?"
    )
    named = partial(columns_named, columns=columns)
    if suspects and (rest := [c.select for c in features if not any(c is s for s in suspects)]):
        question += f" The other features are {listing(rest)}."
    question += " To choose the columns that are stored apart, write A,B."
    assumed = None if suspects else "features"
    answer = choices.choose("outcomes", question, options, named, assumed)
    return {column.position for column in options.get(answer, named(answer))}


def _is_feature(column: ColumnProfile) -> bool:
    if column.identifier or names_a_group(column) or holds_splits(column):
        return False
    if column.values == {""} and column.rows >= _FEWEST_TO_LEARN:
        return False
    few = column.few_words and len(column.values) <= MOST_CATEGORIES
    is_category = few and column.rows >= _FEWEST_TO_LEARN and not column.list_separator
    return column.numeric or (is_category and not holds_times(column))


def _holds_phrases(column: ColumnProfile) -> bool:
    """Unlike prose, they may be short or repeat, as the two sides of sentence pairs do."""
    phrases = {
        cell for cell in column.head if isinstance(cell, str) and cell.count(" ") >= _FEWEST_SPACES
    }
    return len(phrases) > max(MOST_CATEGORIES, len(set(column.head)) / 2)


def _divides_splits(column: ColumnProfile, held_out: Sequence[ColumnProfile]) -> bool:
    """Whether most rows of a held-out split are of categories that training lacks, as groups are.
    As features they would be all zeros."""
    samples = [other.sample for other in held_out if other.select == column.select]
    return not column.numeric and any(
        2 * sum(cell not in column.values for cell in sample) > len(sample) for sample in samples
    )


def _single_source(column: ColumnProfile) -> dict[str, Any]:
    source: dict[str, Any] = {"select": column.select}
    whole = column.field is not None and column.field.dtype.kind in "iu"
    if column.identifier and whole and len(set(column.head)) < 0.9 * len(column.head):
        source["classes"] = Guess("auto", "ids that repeat become indices from 0, for an embedding")
    elif column.list_separator:
        source["steps"] = multi_hot(column)
    return source


def multi_hot(column: ColumnProfile) -> Guess:
    step = {"multi_hot": {"separator": column.list_separator, "unknown": "zeros"}}
    return Guess([step], "each cell is a list of categories")


def _steps(features: Sequence[ColumnProfile], choices: Choices) -> dict[str, Any]:
    """What makes a row of finite numbers. Numbers that are all there stay as they are."""
    words = [column for column in features if not column.numeric]
    numbers = [column.select for column in features if column.numeric]
    if features[0].rows < _FEWEST_TO_LEARN or not (words or any(c.has_missing for c in features)):
        return {}
    steps: list[Any] = [{"fill_missing": "median"}, "standardise"]
    one_hot: dict[str, Any] = {"unknown": "zeros"}
    # The steps tell categories from numbers by their words, which ARFF's {0, 1} does not have.
    if not all(any(as_number(value) is None for value in c.values - {""}) for c in words):
        steps = [
            {"fill_missing": {"value": "median", "columns": numbers}},
            {"standardise": {"columns": numbers}},
        ]
        one_hot["columns"] = [column.select for column in words]
    steps = [*(steps if numbers else []), *([{"one_hot": one_hot}] if words else [])]
    steps = [*_merging_spellings(words, choices), *steps]
    return {"steps": Guess(steps, "the model takes a row of numbers, with none missing")}


def _merging_spellings(columns: Sequence[ColumnProfile], choices: Choices) -> Iterator[Any]:
    """`one_hot` stops at categories that differ only in case or spacing."""
    for column in columns:
        names = sorted(map(str, column.values))
        merged = {b: a for a, b in reversed([*combinations(names, 2)]) if two_spellings([a, b])}
        if merged:
            other, first = next(iter(merged.items()))
            question = f"{column.select} has both {first} and {other}. Merge such categories?"
            choices.choose("spellings", question, ["merge"])
            yield {"map": {"values": merged, "columns": column.select}}


def _selection(
    columns: Sequence[ColumnProfile],
    names: Mapping[str, list[str]],
    paths: Mapping[str, Any],
    reason: str,
) -> dict[str, Any]:
    if (columns[0].name and len(columns) <= _MOST_NAMES) or not all(c.numeric for c in columns):
        return {"select": Guess([column.select for column in columns], reason)}
    by_name = [column.select for column in columns if column.in_folders]
    columns = [column for column in columns if not column.in_folders]
    if not columns or not columns[0].name or len(set(map(tuple, names.values()))) == 1:
        return {"select": Guess(_ranges([column.position for column in columns]) + by_name, reason)}
    readings = {}
    # In a split that lacks a column, the others have other positions.
    keys = _with_occurrence(next(iter(names.values())))
    for split, split_names in names.items():
        places = {key: position for position, key in enumerate(_with_occurrence(split_names))}
        select = _ranges([places[keys[column.position]] for column in columns]) + by_name
        item = bare_from(paths)[split]
        readings[split] = (item if isinstance(item, dict) else {"from": item}) | {"select": select}
    return {"from": Guess(readings, reason)}


def _with_occurrence(names: Sequence[str]) -> list[tuple[str, int]]:
    """Each name, and how often it has come before."""
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [(name, next(counters[name])) for name in map(fold, names)]


def _ranges(positions: Sequence[int]) -> list[str]:
    runs = (list(run) for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]))
    return [f"{run[0][1]}:{run[-1][1] + 1}" for run in runs]
