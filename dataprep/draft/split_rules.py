"""What in the data says how to split it: published marks, groups and time."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from dataprep.draft.columns import ColumnProfile
from dataprep.draft.names import (
    SPLIT_OF,
    SPLITS,
    source_name,
    split_named,
    split_of_name,
    words,
)
from dataprep.draft.survey import SplitRule
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.table.dates import iso_text, parse_date

PEOPLE = ("patient", "subject", "speaker", "participant", "person", "sub", "subj")
"""Groups that are kept in one split without asking."""
OTHER_GROUPS = ("user", "customer", "client", "session", "video", "case", "study", "author")
_ID_WORDS = {"id", "no", "nr", "num", "number", "code", "name"}
_SPLIT_WORDS = {"split", "fold", "kfold", "subset", "partition", "usage", "holdout"}
_FLAG_WORDS = {"is", "in", "for", "set", "flag"}
_TRUTH_OF = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTH_OF |= {"false": False, "no": False, "0": False, "0.0": False}
FILE_NAME = {"select": {"pattern": "(.+)"}}
"""A source of each row's file name. Its path would not do: a build cuts `/home/me/` from it."""
_PERIOD = re.compile(r"(?:.{0,9}\D)?((?:1[6-9]|20)\d\d)(?:\D.{0,9})?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}")
_TIME_WORDS = {"year", "timestamp", "date", "datetime"}
FEWEST_GROUPS = 5
MOST_CATEGORIES = 50
_MOST_FOLDS = 20
_MOST_PARTS = 5
_FEWEST_ROWS = 30


def holds_splits(column: ColumnProfile) -> bool:
    """Whether it says, or may say, which split each row is in."""
    name = words(column.name)
    is_flag = name[:1] == ["is"] and split_named(column.name) is not None
    is_named = is_flag or name in (["set"], ["train"], ["test"]) or _SPLIT_WORDS & {*name[-1:]}
    few = 2 <= len(column.values) <= _MOST_FOLDS
    return few and bool(is_named or split_names(column.values) or _flagged_split(column))


def _flagged_split(column: ColumnProfile) -> str | None:
    """The split whose rows it marks, if it holds true and false under a name such as `is_test`."""
    name = [word for word in words(column.name) if word not in _FLAG_WORDS]
    if len(name) != 1 or name[0] not in SPLIT_OF:
        return None
    return SPLIT_OF[name[0]] if {*map(_truth, column.values - {""})} == {True, False} else None


def _truth(mark: Any) -> bool | None:
    return _TRUTH_OF.get(str(mark).lower())


def _by_flag(
    column: ColumnProfile, split: str, source: dict[str, Any], is_alone: bool
) -> Iterator[SplitRule]:
    """`is_alone` says that no other column may hold splits."""
    marks = {_truth(mark): mark for mark in sorted(column.values - {""})}
    held_out, rest = marks[split != "train"], marks[split == "train"]
    # A bare `test` may be a test's result, and `is_valid` may say that a row is sound.
    is_plain = split == "train" or (split == "test" and words(column.name) != ["test"])
    if is_plain and is_alone and len(column.values) == 2:
        splits = conditions({"train": rest, "test": held_out}, column.values)
        yield SplitRule("published", column.select, source, splits, is_sure=True)
    else:
        rules = by_marks(column.select, source, column.values)
        yield from sorted(rules, key=lambda rule: rule.detail != f"={held_out}")


def holds_times(column: ColumnProfile) -> bool:
    return _times(column) is not None


def names_a_group(column: ColumnProfile) -> bool:
    return _noun(column) in (*PEOPLE, *OTHER_GROUPS) and len(column.values) >= FEWEST_GROUPS


def is_numbered_group(name: str) -> bool:
    """Whether a name is like `patient07`."""
    noun, number, *_ = *words(name), "", ""
    return noun in (*PEOPLE, *OTHER_GROUPS) and number.isdigit()


def in_columns(
    columns: Sequence[ColumnProfile],
    format: dict[str, Any],
    reading: dict[str, Any] | None = None,
    labels: Collection[object] = (),
) -> Iterator[SplitRule]:
    """For a table that is joined to the examples, `reading` has the keys that read and join it.
    `labels` are the table's classes."""
    for column in (c for c in columns if c.field and not c.field.shape):
        source = {**(reading or {}), "select": column.select}
        if split := _flagged_split(column):
            yield from _by_flag(column, split, source, sum(map(holds_splits, columns)) == 1)
        elif holds_splits(column):
            yield from by_marks(column.select, source, column.values)
        elif (timed := _times(column)) is not None:
            times, day_first = timed
            if day_first is not None:
                source["format"] = format | {"dates": [column.select], "day_first": day_first}
            # A spreadsheet that rewrote only some of the dates may have swapped their months.
            if reading is None and len({"/" in str(cell) for cell in column.sample if cell}) > 1:
                yield by_row(column.rows)
            yield from _by_time(column, source, times, in_order=reading is None)
        elif reading is None and _names_periods(column):
            yield by_row(column.rows)
        elif (column.identifier or names_a_group(column)) and _repeats(column):
            is_sure = _noun(column) in PEOPLE and not column.has_missing
            yield SplitRule("group", column.select, source, is_sure=is_sure)
        elif reading is None:
            if _names_many_groups(column):
                yield SplitRule("group", column.select, source)
            yield from by_start(column, labels)


def _names_many_groups(column: ColumnProfile) -> bool:
    """Whether it is text that repeats, with too many values for categories: a post or a premise."""
    texts = [cell for cell in column.sample if isinstance(cell, str) and cell]
    is_filled = 2 * len(texts) > len(column.sample) and not column.list_separator
    return is_filled and MOST_CATEGORIES < len(set(texts)) <= len(texts) / 2


def by_start(column: ColumnProfile, labels: Collection[object]) -> Iterator[SplitRule]:
    """Names such as `ann_take2_07.jpg` may start with their group."""
    names = column.sample
    if len(names) < _FEWEST_ROWS or not all(map(_is_name_in_parts, names)):
        return
    if all(map(_DATE.fullmatch, names)):  # Such as 07/24/05, whose order is unknown.
        yield from (
            by_row(column.rows),
            SplitRule("group", column.select, {"select": column.select}),
        )
        return
    fewest = max(FEWEST_GROUPS, 2 * len(labels))
    for parts in range(1, _MOST_PARTS):
        pattern = f"^([^-_/.]*(?:[-_/][^-_/.]*){{0,{parts - 1}}})"
        starts = [match[1] for name in names if (match := re.match(pattern, name))]
        if fewest <= (count := len(set(starts))) <= len(set(names)) / 2:
            source = {"select": {"expr": f"extract(col({column.select!r}), {pattern!r})"}}
            yield SplitRule("group", column.select, source, detail=f"={starts[0]}...")
            fewest = count + 1


def _is_name_in_parts(cell: object) -> bool:
    return isinstance(cell, str) and " " not in cell and bool(re.search(r".[-_/].|[.].+[.]", cell))


def by_column(option: str, columns: Sequence[ColumnProfile]) -> SplitRule | None:
    """For an answer such as `group:school` or `time:week`, which nothing in the data suggests."""
    kind, _, name = option.partition(":")
    if kind == "test":
        named = (each for each in columns if name.startswith(f"{each.select}="))
        rules = (by_marks(c.select, {"select": c.select}, c.values) for c in named)
        return next((rule for rule in chain(*rules) if rule.option == option), None)
    column = next((each for each in columns if each.select == name), None)
    if column and kind == "group" and len(set(cells_of(column))) < column.rows:
        return SplitRule("group", name, {"select": name})
    if column and kind == "time" and column.numeric:
        return next(_by_time(column, {"select": name}, cells_of(column), in_order=True), None)
    return None


def by_tables(tables: Sequence[Input], reading: dict[str, Any]) -> SplitRule:
    """Each table is named for a split, and lists its files."""

    def splits(column: str) -> dict[str, Any]:
        names = {split_of_name(table): posixpath.basename(table.name) for table in tables}
        return {"where": {split: f"{column} == {name!r}" for split, name in names.items()}}

    return SplitRule("published", "table", reading | FILE_NAME, splits, is_sure=True)


def by_listing(tables: Sequence[Input], held_out: dict[str, list[str]]) -> SplitRule:
    """`held_out` has the names of the files that the tables put in each split but train."""

    def splits(column: str) -> dict[str, Any]:
        where = {split: f"{column} in {paths!r}" for split, paths in held_out.items()}
        return {"where": {"train": "rest"} | where}

    detail = " and ".join(table.name for table in tables)
    return SplitRule("listed", "file", FILE_NAME, splits, is_sure=True, detail=detail)


def _names_periods(column: ColumnProfile) -> bool:
    """Whether it has texts such as `1970 Q1` or `Jan 1970`, in the order of their years."""
    matches = [_PERIOD.fullmatch(cell) if isinstance(cell, str) else None for cell in column.sample]
    years = [match[1] for match in matches if match]
    return len(years) == len(matches) and len(set(years)) > 1 and years == sorted(years)


def _repeats(column: ColumnProfile) -> bool:
    """Reads every row, since the first rows of a table sorted by visit name each patient once."""
    if len(column.values) < FEWEST_GROUPS:
        return False
    values = [cell for cell in cells_of(column) if cell == cell and cell != ""]
    return len(set(values)) < len(values)


def cells_of(column: ColumnProfile) -> list[Any]:
    blocks = column.column.blocks() if column.column else ()
    return [cell for block in blocks for cell in block.tolist()]


def by_row(rows: int) -> SplitRule:
    """The last fifth of the rows is the test set."""
    return SplitRule("time", "row", None, _from_row(rows * 4 // 5))


def _from_row(row: int) -> Callable[[str], dict[str, Any]]:
    return lambda _: {"rows": {"train": f"0:{row}", "test": f"{row}:"}}


def _noun(column: ColumnProfile) -> str:
    """`patient` for `PatientID`."""
    return " ".join(word for word in words(column.name) if word not in _ID_WORDS)


def split_names(marks: Collection[Any]) -> dict[str, Any]:
    """The mark of each split. Empty unless all are names of splits, and one is for training."""
    kinds = {mark: split_named(mark) if isinstance(mark, str) else None for mark in marks}
    counts = Counter(kinds.values())
    if None in counts or counts["train"] != 1 or len(counts) < 2:
        return {}
    return {
        split if counts[split] == 1 else source_name("_".join(words(mark)), ()): mark
        for split in SPLITS
        for mark in sorted(kinds)
        if kinds[mark] == split
    }


def conditions(by_split: dict[str, Any], marks: Collection[Any]) -> Callable[[str], dict[str, Any]]:
    def splits(column: str) -> dict[str, Any]:
        where = {s: f"{column} == {mark!r}" for s, mark in by_split.items()}
        if "" in marks:
            where = {s: f"not missing({column}) and {text}" for s, text in where.items()}
        return {"where": {"train": "rest"} | where}

    return splits


def by_marks(name: str, source: dict[str, Any], marks: Collection[Any]) -> Iterator[SplitRule]:
    if by_split := split_names(marks):
        yield SplitRule("published", name, source, conditions(by_split, marks), is_sure=True)
        return
    for mark in sorted(set(marks) - {""}, reverse=True):
        yield SplitRule("test", name, source, conditions({"test": mark}, marks), detail=f"={mark}")


def _times(column: ColumnProfile) -> tuple[list[float], bool | None] | None:
    """Each row's time or NaN, and the `day_first` that dates need. None if it holds no times."""
    if len(column.values) < FEWEST_GROUPS:
        return None
    if column.numeric:
        is_named = _TIME_WORDS & {*words(column.name)[-1:]}
        # `trips_last_year` is a count.
        is_count = 0 in column.values and len(column.values) <= _MOST_FOLDS
        return (cells_of(column), None) if is_named and not is_count else None
    for day_first in (None, True, False):
        with suppress(DataprepError):
            for cell in set(column.head[:20]) - {""}:  # Most columns fail at once.
                parse_date(cell, day_first)
            texts, seconds = cells_of(column), {"": float("nan")}
            for cell in set(texts) - {""}:
                moment = parse_date(cell, day_first)
                seconds[cell] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return [seconds[cell] for cell in texts], day_first
    return None


def _by_time(
    column: ColumnProfile, source: dict[str, Any], times: list[float], in_order: bool
) -> Iterator[SplitRule]:
    """The last fifth is the test set. `in_order` says that the rows are the examples."""
    known = sorted(time for time in times if time == time)
    # Rows of one time stay together, so the test set starts before or after them.
    start = len(known) * 4 // 5
    starts = {bisect_left(known, known[start]), bisect_right(known, known[start])} - {0, len(known)}
    if not starts:
        return
    edge = known[min(sorted(starts), key=lambda at: abs(at - start))]
    if in_order and times == known:
        splits_by_row = _from_row(times.index(edge))
        yield SplitRule("time", column.select, None, splits_by_row, is_sure=not column.numeric)
        return

    def splits(name: str) -> dict[str, Any]:
        first: Any = edge
        if not column.numeric:
            first = iso_text(datetime.fromtimestamp(edge, UTC).replace(tzinfo=None), False)
        present = f"not missing({name}) and " * column.has_missing
        return {"where": {"train": "rest", "test": f"{present}{name} >= {first!r}"}}

    is_series = in_order and not column.numeric and times == known[::-1]
    yield SplitRule("time", column.select, source, splits, is_sure=is_series)
