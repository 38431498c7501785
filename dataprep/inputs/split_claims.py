"""Which rows each split claims, by an expression in `where` or by a published list."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, about
from dataprep.formats import Input, Want
from dataprep.formats.text import Text
from dataprep.inputs.input_table import InputTable
from dataprep.inputs.names import Mention, NameIndex
from dataprep.progress import note
from dataprep.recipe.splits import Splits
from dataprep.table import Array, Bad, Column, Field, InMemory, Mapped, Workspace
from dataprep.table.equality import key_texts
from dataprep.table.keys import key_blocks
from dataprep.table.spiller import Spiller

Entries = dict[str, list[str]]
"""Each line of the lists, and the splits that have it."""

_BETWEEN_PATHS = re.compile(r"(\.[A-Za-z]\w{1,3})[\s,;]+(?=.*\.[A-Za-z]\w{1,3}$)")
_DIGITS = re.compile("[0-9]{1,18}")


class MovedError(DataprepError):
    """A list names the files by paths through a folder of another name."""


def claims_on(
    table: InputTable,
    splits: Splits,
    by: Column | None,
    files: Mapping[str, list[Input]],
    spiller: Spiller,
) -> dict[str, Column]:
    """For each split, whether it claims each row. `by` has the values that the lists hold.

    The `rest` claims only the rows that are known to be in no other split. A row that lacks the
    value that would tell is claimed by none.
    """
    if splits.by is not None and by is not None:
        lists = {
            split: [file for pattern in patterns for file in files[pattern]]
            for split, patterns in splits.list_files.items()
        }
        by, must_match = (
            spiller.seekable(by),
            splits.rest is not None and splits.unmatched == "fail",
        )
        with about("splits"):
            listed = listed_rows(lists, by, splits.by, spiller.work, must_match, splits.moved)
        if splits.rest is not None:
            absent = np.concatenate([block.absent for block in key_blocks(by)])
            listed[splits.rest] = _none(absent, *listed.values())
        return {split: InMemory(rows) for split, rows in listed.items()}
    claims, denials = {}, []
    for split, text in splits.conditions.items():
        from dataprep.expressions import Expression, verdicts

        expression = Expression.parse(text)
        columns = {name: spiller.seekable(table.named[name]) for name in expression.inputs}
        claims[split] = verdicts(expression, columns, table.rows, Bad)
        negated = ast.copy_location(ast.UnaryOp(ast.Not(), expression.tree), expression.tree)
        denials.append(verdicts(replace(expression, tree=negated), columns, table.rows, Bad))
    if splits.rest is not None:
        inputs = denials or [InMemory(np.ones(table.rows, bool))]
        claims[splits.rest] = Mapped(inputs, _all, Field(np.dtype(bool)), Bad)
    return claims


def _all(*blocks: Array) -> Array:
    return np.asarray(np.all(blocks, axis=0))


def _none(*blocks: Array) -> Array:
    return np.asarray(~np.any(blocks, axis=0))


def listed_rows(
    lists: Mapping[str, Sequence[Input]],
    by: Column,
    name: str,
    work: Workspace,
    must_match: bool = False,
    moved: bool = False,
) -> dict[str, Array]:
    """For each split, whether its list has each row's value of `by`, the source called `name`."""
    is_text = by.field.dtype.kind in "ST"
    entries: Entries = {}
    for split, files in lists.items():
        lines = formats.read_table(Text(), files, {"": Want()}, work)[""]
        for block in key_blocks(lines):
            for line in key_texts(block.values, as_numbers=not is_text):
                if split not in entries.setdefault(line, []):
                    entries[line].append(split)

    values: dict[str, int] = {"": 0}  # A number for each value; 0 for none.
    numbers = np.empty(by.rows, np.int64)
    for block in key_blocks(by):
        distinct, places = np.unique(block.values, return_inverse=True)
        of_distinct = [
            values.setdefault(v, len(values)) for v in key_texts(distinct, as_numbers=False)
        ]
        numbers[block.rows] = np.where(block.absent, 0, np.array(of_distinct)[places])

    matches = {value: [value] for value in values if value in entries}
    if is_text:
        matches |= _as_files([v for v in values if v and v not in entries], entries, matches, moved)
        matches |= _in_other_case(
            [v for v in values if v and v not in matches], entries, matches, moved
        )
    _report_unmatched(entries, matches, name, [value for value in values if value], must_match)
    claimed = {split: np.zeros(len(values), bool) for split in lists}
    for value, lines_of_value in matches.items():
        for split in (split for line in lines_of_value for split in entries[line]):
            claimed[split][values[value]] = True
    return {split: by_value[numbers] for split, by_value in claimed.items()}


def _as_files(
    values: list[str], entries: Entries, exact: Mapping[str, list[str]], moved: bool
) -> dict[str, list[str]]:
    """The lines that name each value with more or fewer folders, or with or without an extension.

    A line that is exactly some value names no other.
    """
    owners: dict[str, str] = {}
    matches: dict[str, list[str]] = {}
    for split in dict.fromkeys(split for splits in entries.values() for split in splits):
        lines = [line for line, splits in entries.items() if split in splits and line not in exact]
        mentions = _mentions_in_list(values, lines, split) if lines else {}
        in_place = {mention.row for mention in mentions.values() if mention.likeness != "moved"}
        for value, mention in mentions.items():
            line = lines[mention.row]
            if mention.likeness == "moved" and mention.row in in_place:
                continue
            if mention.likeness == "moved" and not moved:
                raise MovedError(
                    f"the list of '{split}' has '{line}', which is in another folder than {value}, "
                    "so it may be the list of other files. If the folder was only renamed, put "
                    "`moved: true` in `splits`."
                )
            if owners.setdefault(line, value) != value:
                raise DataprepError(
                    f"'{line}' in the list of '{split}' could mean {owners[line]} or {value}. "
                    "Put the folders and extensions in the list."
                )
            matches.setdefault(value, []).append(line)
    return matches


def _mentions_in_list(values: list[str], lines: list[str], split: str) -> dict[str, Mention]:
    """Where the lines name each value.

    Lines may hold several paths, as `IMAGE MASK`. The column that is most like the values counts.
    """
    odd_names = {name for name in map(posixpath.basename, values) if _BETWEEN_PATHS.search(name)}
    paths = [
        _BETWEEN_PATHS.sub("\\1\n", line).split("\n")
        if posixpath.basename(line) not in odd_names
        else [line]
        for line in lines
    ]
    columns = [
        _mentions(values, [each[min(at, len(each) - 1)] for each in paths])
        for at in range(max(map(len, paths)))
    ]
    for likeness in ("exact", "respelt", "moved"):
        if best := [c for c in columns if any(m.likeness == likeness for m in c.values())]:
            if any(column.keys() != best[0].keys() for column in best):
                line = lines[max(range(len(lines)), key=lambda at: len(paths[at]))]
                raise DataprepError(
                    f"the list of '{split}' has lines such as '{line}', whose paths name "
                    "different rows. Put one path on each line."
                )
            return best[0]
    return {}


def _mentions(values: list[str], names: list[str]) -> dict[str, Mention]:
    whole = NameIndex(enumerate(names))
    stems = NameIndex(enumerate(posixpath.splitext(name)[0] for name in names))
    mentions = {}
    for value in values:
        path = value.replace("\\", "/")
        mention = whole.find_file(path)
        if mention is None and not posixpath.splitext(path)[1]:
            mention = stems.find_file(path)
        if mention is not None:
            mentions[value] = mention
    return mentions


def _in_other_case(
    values: list[str], entries: Entries, matches: Mapping[str, list[str]], moved: bool
) -> dict[str, list[str]]:
    """Among the values and lines that are left, those that differ only in letter case."""
    matched = {line for lines in matches.values() for line in lines}
    lines = {line.casefold(): line for line in entries if line not in matched}
    if not lines:
        return {}
    counts = Counter(value.casefold() for value in values)
    folded = {value.casefold(): value for value in values if counts[value.casefold()] == 1}
    left = {key: entries[line] for key, line in lines.items()}
    pairs = {key: [key] for key in folded if key in left}
    pairs |= _as_files([key for key in folded if key not in left], left, pairs, moved)
    return {folded[key]: [lines[line] for line in each] for key, each in pairs.items()}


def _report_unmatched(
    entries: Entries,
    matches: Mapping[str, list[str]],
    name: str,
    values: list[str],
    must_match: bool,
) -> None:
    matched = {line for lines in matches.values() for line in lines}
    for split in dict.fromkeys(split for splits in entries.values() for split in splits):
        lines = [line for line, splits in entries.items() if split in splits]
        unmatched = [line for line in lines if line not in matched]
        if not unmatched:
            continue
        as_numbers = _advice_on_zeros(unmatched, values)
        if len(unmatched) == len(lines):
            advice = as_numbers or ". Correct the list, or name another source in `by`."
            raise DataprepError(
                f"split '{split}' is empty: its list has lines such as '{lines[0]}', but '{name}' "
                f"has values such as '{next(iter(values), '')}'{advice}"
            )
        problem = (
            f"{len(unmatched):,} of the {len(lines):,} lines in the list of '{split}' are no "
            f"value of '{name}', first '{unmatched[0]}'"
        )
        if must_match:
            raise DataprepError(
                f"{problem}{as_numbers or '.'} If those rows are here under other names, they "
                "would fall into the `rest`, so correct the list. If they are not here, put "
                "`unmatched: ignore` in `splits`."
            )
        note(problem + as_numbers)


def _advice_on_zeros(lines: list[str], values: list[str]) -> str:
    """For ids that are text, such as 002, of which a list has 2. Otherwise empty."""
    if all(map(_DIGITS.fullmatch, values)):
        by_number = {int(value): value for value in values}
        for line in filter(_DIGITS.fullmatch, lines):
            if value := by_number.get(int(line)):
                return (
                    f". If '{line}' means '{value}', write it so in the list. Or, to compare a "
                    "column as numbers, make `by` a source with `select: {expr: int(COLUMN)}`."
                )
    return ""
