"""Finds the rows that published lists name, for splits by `lists`."""

import posixpath
from collections.abc import Mapping, Sequence

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, warn
from dataprep.formats import Input, Want
from dataprep.formats.text import Text
from dataprep.inputs.names import NameIndex
from dataprep.table import Array, Column, Workspace
from dataprep.table.equality import spellings
from dataprep.table.keys import key_blocks

Entries = dict[str, list[str]]
"""Each line of the lists, and the splits that have it."""


def listed_rows(
    lists: Mapping[str, Sequence[Input]], by: Column, name: str, work: Workspace
) -> dict[str, Array]:
    """For each split, whether its list has each row's value of `by`, the source called `name`."""
    is_text = by.field.dtype.kind in "ST"
    entries: Entries = {}
    for split, files in lists.items():
        lines = formats.read_table(Text(), files, {"": Want()}, work)[""]
        for block in key_blocks(lines):
            for line in spellings(block.values, as_numbers=not is_text):
                if split not in entries.setdefault(line, []):
                    entries[line].append(split)

    values: dict[str, int] = {"": 0}  # Numbered. A row without a value has the first.
    numbers = np.empty(by.rows, np.int64)
    for block in key_blocks(by):
        distinct, places = np.unique(block.values, return_inverse=True)
        own = [values.setdefault(v, len(values)) for v in spellings(distinct, as_numbers=False)]
        numbers[block.rows] = np.where(block.absent, 0, np.array(own)[places])

    matches = {value: [value] for value in values if value in entries}
    if is_text:
        matches |= _as_files([v for v in values if v and v not in entries], entries, matches)
    _report_unmatched(entries, matches, name, next((value for value in values if value), ""))
    claimed = {split: np.zeros(len(values), bool) for split in lists}
    for value, lines_of_value in matches.items():
        for split in (split for line in lines_of_value for split in entries[line]):
            claimed[split][values[value]] = True
    return {split: own[numbers] for split, own in claimed.items()}


def _as_files(
    values: list[str], entries: Entries, exact: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """The lines that name each value with more or fewer folders, or with or without an extension.

    A line that is exactly some value names no other.
    """
    owners: dict[str, str] = {}
    matches: dict[str, list[str]] = {}
    for split in dict.fromkeys(split for own in entries.values() for split in own):
        lines = [line for line, own in entries.items() if split in own and line not in exact]
        whole = NameIndex(enumerate(lines))
        stems = NameIndex(enumerate(posixpath.splitext(line)[0] for line in lines))
        for value in values if lines else ():
            path = value.replace("\\", "/")
            mention = whole.find_file(path)
            if mention is None and not posixpath.splitext(path)[1]:
                mention = stems.find_file(path)
            if mention is None:
                continue
            line = lines[mention.row]
            if owners.setdefault(line, value) != value:
                raise DataprepError(
                    f"'{line}' in the list of '{split}' could mean {owners[line]} or {value}. "
                    "Put the folders and extensions in the list."
                )
            matches.setdefault(value, []).append(line)
    return matches


def _report_unmatched(
    entries: Entries, matches: Mapping[str, list[str]], name: str, example: str
) -> None:
    matched = {line for lines in matches.values() for line in lines}
    for split in dict.fromkeys(split for own in entries.values() for split in own):
        lines = [line for line, own in entries.items() if split in own]
        unmatched = [line for line in lines if line not in matched]
        if len(unmatched) == len(lines):
            raise DataprepError(
                f"split '{split}' is empty: its list has lines such as '{lines[0]}', but '{name}' "
                f"has values such as '{example}'"
            )
        if unmatched:
            warn(
                f"{len(unmatched):,} of the {len(lines):,} lines in the list of '{split}' are no "
                f"value of '{name}', first '{unmatched[0]}'"
            )
