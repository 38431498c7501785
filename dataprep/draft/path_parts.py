"""The parts of files' paths that repeat, as classes, speakers and videos do."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median_high
from typing import NamedTuple

from dataprep.draft.names import bare_name, is_one_to_one
from dataprep.errors import listing
from dataprep.formats import Input
from dataprep.formats.name_pattern import NamePattern

WHOLE_NAME = "(.+?)(?:[.][^.]+)?$"
FOLDER = "([^/]+)/[^/]+$"
_MARKS = "_- ."
_RUN = "[A-Za-z]+|[0-9]+"
_MOST_PIECES = 12
_MOST_DESCRIBED = 8


class PathPart(NamedTuple):
    name: str
    pattern: str
    """For a recipe's `select`."""
    values: list[str]
    """One for each file."""


def path_part(name: str, pattern: str, files: Sequence[Input]) -> PathPart | None:
    """None unless every file has it."""
    values = NamePattern(pattern).extract_all([file.name for file in files])
    return PathPart(name, pattern, [*filter(None, values)]) if all(values) else None


def typed_part(answer: str, files: Sequence[Input]) -> PathPart | None:
    """For an answer that is a regular expression with a group, such as `^s([0-9]+)`."""
    return path_part("name_part", answer, files) if "(" in answer else None


def name_parts(files: Sequence[Input], with_counter: bool = False) -> list[PathPart]:
    """The pieces of names such as `7_george_0.wav` that repeat, and not merely as another does.

    A last number mostly counts the files, and is left out unless `with_counter`.
    """
    names = [bare_name(file.name) for file in files]
    last_numbers = [match[1] if (match := re.search(r"(\d+)\W*$", n)) else None for n in names]
    parts: list[PathPart] = []
    for name, pattern in (*_pieces(names), *_runs(names)):
        if (part := path_part(name, pattern, files)) is None:
            continue
        repeats = 2 <= len(set(part.values)) <= len(files) * (0.9 if name == "name_part_1" else 0.5)
        is_last = [a.strip("()[]") == b for a, b in zip(part.values, last_numbers, strict=True)]
        is_counter = not with_counter and 2 * sum(is_last) > len(files)
        is_new = not any(is_one_to_one(part.values, other.values) for other in parts)
        if repeats and is_new and not is_counter:
            parts.append(part)
    return parts


def _pieces(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A name and a pattern for each piece between marks, counted from the start and the end."""
    marks = [mark for mark in _MARKS if 2 * sum(mark in name for name in names) >= len(names)]
    if not marks:
        return
    counts = [name.count(marks[0]) + 1 for name in names]
    count = min(median_high(counts), _MOST_PIECES)
    mark, other = f"[{marks[0]}]" if marks[0] == "." else marks[0], f"[^{marks[0]}]"
    ending = "(?:[.][^.]+)?$"
    for at in range(count):
        # A name with too few pieces gives its last.
        before = f"(?:{other}*{mark}){{0,{at}}}" * (at > 0)
        yield f"name_part_{at + 1}", f"^{before}({other}*?)(?:{mark}.*)?{ending}"
    for at in range(count - 1) if len(set(counts)) > 1 and marks[0] != "." else ():
        after = f"(?:{mark}{other}*){{{at}}}" * (at > 0)
        yield f"name_part_{at + 1}_from_end", f"({other}*?){after}{ending}"


def _runs(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Likewise for each run of letters or digits, if the names are all built alike, as `03a01F`."""
    forms = {tuple(run.isdigit() for run in re.findall(_RUN, name)) for name in names}
    runs = ["[0-9]+" if is_number else "[A-Za-z]+" for is_number in min(forms)]
    for at in range(len(runs)) if len(forms) == 1 and 1 < len(runs) <= _MOST_PIECES else ():
        yield f"name_run_{at + 1}", "[^A-Za-z0-9]*".join(["^", *runs[:at], f"({runs[at]})"])


def described(values: Mapping[str, Iterable[str]]) -> str:
    """A sentence that gives some values of each option, since its name says little."""
    samples = [
        f"`{option}` has {listing(sorted(set(each)), most=3)}" for option, each in values.items()
    ]
    return f" {'; '.join(samples[:_MOST_DESCRIBED])}." if samples else ""
