"""Tables with a row for each file of one example, which may give its label, split or group."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, profile
from dataprep.draft.encoding import encoding_option
from dataprep.draft.first_lines import start_of
from dataprep.draft.label import (
    ask_for_label,
    has_classes,
    listed_classes,
    named_label,
    possible_labels,
    says_label,
    vector_name,
)
from dataprep.draft.names import (
    SPLITS,
    bare_name,
    folder_of,
    grouped,
    other_words,
    split_named,
    split_of_name,
    stem,
)
from dataprep.draft.path_labels import Offers
from dataprep.draft.paths import bare_from
from dataprep.draft.split_rules import by_listing, names_a_group
from dataprep.draft.survey import SplitRule, Survey
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_FORMATS = ("csv", "jsonl", "parquet", "sheet", "text")
_OPTIONS_OF_DELIMITER = {"|": {"delimiter": "|", "quote": "none"}, " ": {"delimiter": "whitespace"}}
_MOST_ROWS = 1_000_000
_MOST_TABLES = 30
_MOST_LISTED = 90_000
"""In characters, since the length of an expression is limited."""


@dataclass(frozen=True)
class LabelTable:
    files: list[Input]
    """Several are named for splits, and share the examples among them."""
    format: dict[str, Any]
    key: str
    columns: list[ColumnProfile]
    """All but the key."""

    @property
    def paths(self) -> Any:
        return bare_from({WHOLE: [file.name for file in self.files]})

    @property
    def reading(self) -> dict[str, Any]:
        return {"from": self.paths, "format": self.format, "join": self.key}


Tables = dict[str, list[LabelTable]]
"""By split."""


def tables_naming(splits: Mapping[str, list[Input]], survey: Survey, work: Workspace) -> Tables:
    """For each split, the tables with a column that names all its files."""
    needed = {split: {bare_name(file.name) for file in files} for split, files in splits.items()}
    needed = {split: names for split, names in needed.items() if len(names) == len(splits[split])}
    tables: Tables = {split: [] for split in splits}
    every_name = set().union(*needed.values())
    for detected, files in _candidates(survey, WHOLE in splits):
        file = files[0]
        format = "csv" if detected == "text" else detected
        with suppress(DataprepError):
            known = known_options(file, every_name, "|\t,; ") if format == "csv" else {}
            if detected == "text" and not known:
                continue
            known |= encoding_option(files, survey.choices) if format == "csv" else {}
            options, columns = profile(format, files, work, _MOST_ROWS, known)
            for key in (column for column in columns if len(column.values) == column.rows):
                names = set(map(bare_name, key.values))
                others = [column for column in columns if column is not key]
                for split in (split for split in needed if needed[split] <= names):
                    if split == WHOLE or _split_of(file) in (split, None):
                        table = LabelTable(files, {"name": format, **options}, key.select, others)
                        tables[split].append(table)
    return tables


def split_by_mentions(
    examples: Sequence[Input], survey: Survey, work: Workspace
) -> SplitRule | None:
    """From a table for each split, which may name a file in several rows, as for its boxes.

    Such tables cannot be joined, so the draft lists the held-out files.
    """
    by_name = {bare_name(file.name): file for file in examples}
    if len(by_name) < len(examples):
        return None
    for format, tables in _candidates(survey, is_undivided=True):
        if len(tables) < 2 or format == "text":
            continue
        with suppress(DataprepError):
            named = {split_of_name(t): _mentioned(t, format, {*by_name}, work) for t in tables}
            is_partition = sorted(chain(*named.values())) == sorted(by_name)
            held_out = {
                str(split): [posixpath.basename(by_name[name].name) for name in sorted(names)]
                for split, names in named.items()
                if split != "train"
            }
            if is_partition and all(named.values()) and len(repr(held_out)) <= _MOST_LISTED:
                survey.choices.declined |= set(tables)
                return by_listing(tables, held_out)
    return None


def _mentioned(table: Input, format: str, names: set[str], work: Workspace) -> set[str]:
    """The names in the table's column of examples. Empty unless it has just one."""
    known = known_options(table, names, "|\t,; ") if format == "csv" else {}
    _, columns = profile(format, [table], work, _MOST_ROWS, known)
    cells = [set(map(bare_name, c.values)) for c in columns if c.field and c.field.text]
    matches = [each for each in cells if each <= names]
    return matches[0] if len(matches) == 1 else set()


def _candidates(survey: Survey, is_undivided: bool) -> Iterator[tuple[str, list[Input]]]:
    for format in (name for name in _FORMATS if name != survey.format):
        if len(files := survey.by_format.get(format, [])) > _MOST_TABLES:
            continue
        for alike in grouped(files, lambda file: (folder_of(file), other_words(file))).values():
            by_split = {split_of_name(file): file for file in alike}
            if is_undivided and "train" in by_split and len(by_split.keys() - {None}) > 1:
                yield format, [by_split[split] for split in SPLITS if split in by_split]
        yield from ((format, [file]) for file in files)


def known_options(table: Input, names: set[str], delimiters: str) -> dict[str, Any]:
    """A first line that names a file is no header. Between bars, quotes are text."""
    line = start_of(table).decode(errors="replace").partition("\n")[0].strip()
    for delimiter in delimiters:
        if delimiter in line and bare_name(line.partition(delimiter)[0]) in names:
            return {"header": False, **_OPTIONS_OF_DELIMITER.get(delimiter, {})}
    # Common Voice never quotes its cells, and its sentences may start and end with quotes.
    return {"quote": "none"} if line.startswith("client_id\t") else {}


def _split_of(table: Input) -> str | None:
    return split_named(stem(table)) or split_named(posixpath.basename(folder_of(table)))


def joined_labels(
    tables: Tables, in_paths: Offers, choices: Choices
) -> tuple[dict[str, Any], list[Input], list[str]] | None:
    """The source `targets`, its files and its columns. None if no table gives the labels."""
    offers = sorted(next(iter(tables.values())), key=lambda table: not named_label(table.columns))
    lead = next((table for table in offers if possible_labels(table.columns)), None)
    if lead is None or not (labels := _labels(lead, in_paths, choices)):
        return None
    selects = [column.select for column in labels]
    # Another table has to be named for its split: a sample submission lists the test files too.
    chosen = {
        split: table
        for split, offered in tables.items()
        for table in reversed(offered)
        if (table.format, table.key) == (lead.format, lead.key)
        and {*selects} <= {column.select for column in table.columns if column.values != {""}}
        and (table.files == lead.files or _split_of(table.files[0]) == split)
    }
    chosen[next(iter(tables))] = lead
    source = lead.reading | {"from": bare_from({s: table.paths for s, table in chosen.items()})}
    if len(labels) > 1:
        source["select"] = Guess(selects, "each of these columns marks one class")
    else:
        source["select"] = Guess(selects[0], "this column holds each file's label")
        source |= {"classes": listed_classes(labels[0], choices)} if has_classes(labels[0]) else {}
    return source, [file for table in chosen.values() for file in table.files], selects


def _labels(table: LabelTable, in_paths: Offers, choices: Choices) -> list[ColumnProfile]:
    columns = possible_labels(table.columns)
    assumed = _plain_label(columns, in_paths)
    columns.sort(
        key=lambda column: (not says_label(column), not column.categorical, len(column.values) < 2)
    )
    classes = {name: each.classes for name, each in in_paths.items()}
    return ask_for_label(columns, choices, assumed, classes)


def _plain_label(columns: Sequence[ColumnProfile], in_paths: Offers) -> str | None:
    """The answer to the choice `label`, if the data leaves little doubt of it."""
    if named := named_label(columns):
        return named.select
    if (folder := in_paths.get("folder")) and folder.is_sure:
        # A column with as many values as there are class folders is taken to repeat them.
        few = (c for c in columns if (c.categorical or c.is_flag) and not names_a_group(c))
        are_repeats = all(not c.is_flag and len(c.values) == len(folder.classes) for c in few)
        return "folder" if are_repeats else None
    is_alone = len(columns) == 1 and not any(offer.is_sure for offer in in_paths.values())
    if is_alone or all(column.is_flag for column in columns):
        return columns[0].select if len(columns) == 1 else vector_name(columns)
    return None
