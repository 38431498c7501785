"""Which column of a table is the label, and which others give it away."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, hints_at_label, label_like
from dataprep.draft.names import words
from dataprep.draft.path_parts import described
from dataprep.draft.split_rules import holds_splits, holds_times
from dataprep.errors import DataprepError, about
from dataprep.formats.select import as_list, positions
from dataprep.steps.classes import could_be_labels
from dataprep.table.placeholders import PLACEHOLDERS

_PLAIN_NAMES = {"label", "labels", "target", "targets", "outcome"}
_EVENTS = {"survived", "churn", "churned", "fraud", "spam", "died", "attrition", "anomaly"}
_EVENTS |= {"sentiment", "emotion", "polarity", "intent", "stance"}
_AMOUNTS = {"price", "saleprice", "rating", "value", "medv", "quality", "sales", "charges", "fare"}
_AMOUNTS |= {"score"}
_LABEL_WORDS = {"label", "labels", "diagnosis", "annotation"}
_KINDS = {"class", "category"}
_TIMES = {"year", "month", "day", "date", "hour", "weekday", "time"}
MOST_NUMBERED_CLASSES = 20
_MOST_OPTIONS = 30
_MOST_SAMPLED = 8
_FEWEST_FLAGS = 3
_FEW_COLUMNS = 3
_FEWEST_ROWS = 20
_FEWEST_GRADES = 6
_MOST_VERDICTS = 4


def chosen_label(columns: Sequence[ColumnProfile], target: str) -> ColumnProfile:
    """The column that `--target` names."""
    with about("--target"):
        matches = as_list(positions(target, [column.name for column in columns], len(columns)))
        if len(matches) != 1 or columns[matches[0]].field is None:
            raise DataprepError(f"'{target}' is not one column that can be read")
    return columns[matches[0]]


def _candidates(
    columns: Sequence[ColumnProfile], train_only: Sequence[ColumnProfile]
) -> list[ColumnProfile]:
    """The columns that could be the label, the likeliest first."""
    single = possible_labels(columns)[::-1]
    if len(single) < 2 and not (len(columns) > 1 and any(label_like(c.name) for c in single)):
        return []
    withheld = [column for column in single if column in train_only]
    named = [c for c in single if label_like(c.name) and hints_at_label(c.name)]
    # Beside `x` and `z`, `y` is a coordinate.
    in_space = {"x", "z"} <= {column.name.lower() for column in columns}
    by_likelihood = [
        *(column for column in withheld if label_like(column.name)),
        *(column for column in named if column.name.strip().lower() in _PLAIN_NAMES),
        *filter(names_an_event, single),
        *named,
        *withheld,
        *(column for column in single if label_like(column.name) and not in_space),
        *filter(_is_amount, single),
        *(column for column in (single[0], single[-1]) if _could_be_classes(column)),
    ]
    return list({column.position: column for column in by_likelihood}.values())


def possible_labels(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    single = (c for c in columns if c.field and not c.field.shape)
    return [column for column in single if not column.identifier and not holds_splits(column)]


def label_among(
    columns: Sequence[ColumnProfile], train_only: Sequence[ColumnProfile], choices: Choices
) -> list[ColumnProfile]:
    """The column of a table's label, or those of a vector. The user chooses unless it is clear."""
    likely = _candidates(columns, train_only)
    possible = possible_labels(columns)[::-1]
    categories = [column for column in possible if _could_be_classes(column)]
    assumed = None
    if likely and _is_clear(likely, columns, train_only):
        assumed = likely[0].select
    elif not (likely or _may_have_a_label(possible)):
        assumed = "none"
    offers = [*likely, *_plausible(possible), *categories, *possible]
    # Whole numbers in a first column are mostly ids, unless all the others are fractions.
    if len(categories) > 1 and not names_a_label((first := possible[-1]).name) and first.numeric:
        offers.sort(key=lambda column: column is first)
    # An amount at the table's end is likelier than a category, unless that is a yes or no.
    if (
        not likely
        and offers
        and len(offers[0].values) > 2
        and possible[0].numeric
        and possible[0].name
    ):
        offers.insert(int(hints_at_label(offers[0].name)), possible[0])
    offers.sort(key=lambda c: not (says_label(c) or (c in train_only and c in likely)))
    return ask_for_label(offers, choices, assumed) if offers else []


def _may_have_a_label(columns: Sequence[ColumnProfile]) -> bool:
    """Any column may be one that a model is to predict from the others. Dates beside one column
    are a series, and sentences beside sentences are stored as they are."""
    values = [column for column in columns if column.numeric or not holds_times(column)]
    if len(values) < 2 or all(column.holds_prose for column in values):
        return False
    is_hinted = any(hints_at_label(c.name) or (c.categorical and not c.name) for c in values)
    return is_hinted or values[0].rows > _FEWEST_ROWS


def says_label(column: ColumnProfile) -> bool:
    """Whether it is named like `target` or `gold_label`, and so leads the options."""
    name = column.name.strip()
    return name.lower() in _PLAIN_NAMES or not _LABEL_WORDS.isdisjoint(words(name))


def _plausible(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Columns named like a label, categories or lists of them, and a lone number beside text."""
    filled = [c for c in columns if c.values != {""} and _last_word(c) not in _TIMES]
    filled = [column for column in filled if column.numeric or not holds_times(column)]
    categories = [c for c in filled if c.categorical or c.few_words or c.is_flag]
    categories = [column for column in categories if not column.list_separator]
    numbers = [column for column in filled if column.numeric]
    return [
        *(column for column in filled if hints_at_label(column.name)),
        *sorted(
            (column for column in categories if _is_few_among_many(column)),
            key=lambda column: (column.has_missing, len(column.values)),
        ),
        *(column for column in filled if column.list_separator and len(filled) <= _FEW_COLUMNS),
        *(numbers if len(numbers) == 1 < len(filled) and not categories else []),
    ]


def _is_few_among_many(column: ColumnProfile) -> bool:
    """Any column of a short table has few values."""
    return len(column.values) <= MOST_NUMBERED_CLASSES < column.rows


def ask_for_label(
    columns: Sequence[ColumnProfile],
    choices: Choices,
    assumed: str | None = None,
    in_paths: Mapping[str, Collection[str]] | None = None,
) -> list[ColumnProfile]:
    """`columns` has the likeliest first. The answer is one column, a vector of them, or none.

    `in_paths` has further options with their classes, which give no column either.
    """
    singles = {column.select: [column] for column in columns}
    vectors = _vectors([column for (column,) in singles.values()])
    # Beside sentences, flags mark classes. Among other numbers they are mostly features.
    is_likeliest = any(c.holds_prose for c in columns) and any(
        columns[0] is flag for flags in vectors.values() for flag in flags
    )
    by_option = vectors | singles if is_likeliest else singles | vectors
    options = [s for at, s in enumerate(by_option) if at < _MOST_OPTIONS or s in vectors]
    question = "Which column is the label?"
    if vectors:
        question += f" {next(iter(vectors))} takes those columns of 0 and 1 as one vector."
    unnamed = (column for column in columns if column.select != column.name)
    question += samples_of({f"{c.select} {c.name}".strip(): c.sample for c in unnamed})
    question += " For several columns of numbers, write A,B." * (len(singles) > 2)
    if in_paths:
        question += f" Or is it in the files' paths?{described(in_paths)}"

    def named(answer: str) -> list[ColumnProfile]:
        several = columns_named(answer, columns)
        return by_option.get(answer) or (several if all(c.numeric for c in several) else [])

    options += [*(in_paths or ()), "none"]
    answer = choices.choose("label", question, options, named, assumed)
    return [] if answer == "none" else named(answer)


def columns_named(answer: str, columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """The columns of an answer such as `fare,tip`. Empty unless it names only columns."""
    by_select = {column.select: column for column in columns}
    selects = [answer] if answer in by_select else [*filter(None, answer.split(","))]
    return [by_select[select] for select in selects] if {*selects} <= by_select.keys() else []


def _vectors(columns: Sequence[ColumnProfile]) -> dict[str, list[ColumnProfile]]:
    """Each run of adjacent columns of 0 and 1, under a name such as `toxic..insult`."""
    flags = sorted((c for c in columns if c.is_flag), key=lambda column: column.position)
    adjacent = groupby(enumerate(flags), lambda pair: pair[1].position - pair[0])
    runs = ([column for _, column in run] for _, run in adjacent)
    if len(flags) == len(columns) > 1:
        return {vector_name(flags): flags}
    return {vector_name(run): run for run in runs if len(run) >= _FEWEST_FLAGS}


def vector_name(flags: Sequence[ColumnProfile]) -> str:
    return f"{flags[0].select}..{flags[-1].select}"


def samples_of(columns: Mapping[str, Sequence[Any]]) -> str:
    """Sentences that give each column's commonest values, since a position says nothing."""
    sentences = []
    for select, values in [each for each in columns.items() if each[1]][:_MOST_SAMPLED]:
        shares = (
            f"{str(value)[:20] or 'nothing'} ({100 * count / len(values):.3g}%)"
            for value, count in Counter(values).most_common(3)
        )
        sentences.append(f" Column {select} has {', '.join(shares)}.")
    return "".join(sentences)


def _is_clear(
    likely: Sequence[ColumnProfile],
    columns: Sequence[ColumnProfile],
    train_only: Sequence[ColumnProfile],
) -> bool:
    label, *others = likely
    if [c for c in likely if c.name.strip().lower() in _PLAIN_NAMES] == [label]:
        # Beside `gold_label`, a `target` may be what a text is about.
        rivals = [c for c in possible_labels(columns) if "label" in words(c.name)]
        return "label" in label.name.lower() or all(
            len(c.values) == len(label.values) for c in rivals
        )
    if re.fullmatch(
        r"column_\d+", label.name
    ):  # The name says nothing, and hides that it has none.
        return False
    if list(train_only) == [label]:
        return True
    if any(is_finer_label(column, label) for column in possible_labels(columns)):
        return False
    names = {column.name.lower() for column in columns}
    if label.name.lower() == "y" and names > {"x", "y"} and not label.categorical:
        return False  # It may be a coordinate.
    if _is_amount(label) and not hints_at_label(label.name):
        single = possible_labels(columns)
        ends = (c for c in (single[0], single[-1]) if c is not label and _is_few_among_many(c))
        has_verdict = any(2 <= len(column.values) <= _MOST_VERDICTS for column in ends)
        # Among other amounts, a rating or a value may well be a feature.
        if label is not single[0] and label is not single[-1] and "price" not in _last_word(label):
            return False
        return not has_verdict and all(c.numeric and not names_a_label(c.name) for c in others)
    # Passengers and products have a class too.
    if _last_word(label) in _KINDS and any(
        c.position > label.position and c.is_flag for c in others
    ):
        return False
    if label_like(label.name) or names_a_label(label.name):
        return not any(names_a_label(column.name) for column in others)
    # Only its place at one end of the table speaks for it.
    if any(hints_at_label(column.name) for column in possible_labels(columns)):
        return False
    if not label.name and not label.numeric:
        return all(column.numeric for column in possible_labels(columns) if column is not label)
    # A first column under another name is as likely to be a group or a feature.
    is_first = bool(label.name) and label.position < len(columns) - 1
    if len(label.values) > MOST_NUMBERED_CLASSES or is_first:
        return False
    # The many columns of a wide table without names are pixels or samples.
    is_wide = not label.name and len(columns) > _MOST_OPTIONS
    rivals = list(likely) if is_wide else possible_labels(columns)
    return all(column is label for column in rivals if _could_be_classes(column))


def is_finer_label(column: ColumnProfile, label: ColumnProfile) -> bool:
    """Whether it is a finer label, as a species is for a genus."""
    values, labels = set(column.sample), set(label.sample)
    if not (column.few_words and 2 <= len(labels) < len(values) <= len(label.sample) / 20):
        return False
    return len(set(zip(column.sample, label.sample, strict=False))) == len(values)


def _could_be_classes(column: ColumnProfile) -> bool:
    return column.categorical and not column.list_separator and _last_word(column) not in _TIMES


def names_a_label(name: str) -> bool:
    return hints_at_label(name) or "".join(words(name)[-1:]) in _EVENTS | _AMOUNTS


def has_classes(label: ColumnProfile) -> bool:
    """Prices and counts are whole numbers too, but a model predicts them as amounts."""
    if not label.numeric:
        return label.categorical or label.few_words
    if not label.categorical or _is_amount(label):
        return False
    # Classes are numbered without gaps. Grades and ages have some.
    count = len(label.values)
    has_gaps = count >= _FEWEST_GRADES and max(label.values) - min(label.values) >= count
    return label_like(label.name) or not (
        has_gaps or (label.name and count > MOST_NUMBERED_CLASSES)
    )


def listed_classes(label: ColumnProfile, choices: Choices) -> Any:
    """A source's `classes`. With `auto`, a build stops at names that differ only in case, and at
    marks such as -1 and `?`."""
    values = sorted(label.values - {""})
    if len({str(value).lower() for value in values}) < len(values):
        question = "Some classes differ only in case. Keep them apart, or merge them?"
        return values if choices.choose("case", question, ["keep", "merge"]) == "keep" else "auto"
    marks = [-1] if {-1, 0} <= label.values else [v for v in values if v in PLACEHOLDERS]
    if marks and not all(len(str(value)) == 2 and str(value).isalpha() for value in values):
        confirm_no_label(marks[0], choices)
        return values
    return "auto"


def confirm_no_label(mark: object, choices: Choices) -> None:
    question = f"{mark} may mean no label. Keep it, or drop those rows with `where`."
    choices.choose("no_label", question, ["keep"])


def names_an_event(column: ColumnProfile) -> bool:
    return _last_word(column) in _EVENTS


def _is_amount(column: ColumnProfile) -> bool:
    return column.numeric and _last_word(column) in _AMOUNTS


def _last_word(column: ColumnProfile) -> str:
    return "".join(words(column.name)[-1:])


def named_label(columns: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """The last column with a label's name. A `y` may be a coordinate, so it is the last resort."""
    named = [c for c in columns if c.field and not c.field.shape and label_like(c.name)]
    return max(reversed(named), key=lambda column: hints_at_label(column.name), default=None)


def positions_among(classes: Sequence[str]) -> dict[str, Any]:
    """The keys of a source whose numbers are known to be positions among these classes."""
    # `classes` alone could take 1 for the class named 1, and reads cells as text to keep `NA`.
    unclear = could_be_labels(classes) or any(name in PLACEHOLDERS for name in classes)
    steps = {"steps": [{"restore": {"classes": list(classes)}}]} if unclear else {}
    return {**steps, "classes": list(classes)}
