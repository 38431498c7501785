"""Text files that pair up line by line keep their line numbers, whatever lines are blank."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from dataprep.errors import warn
from dataprep.formats import Input
from dataprep.formats.text import AlignedText, Text
from dataprep.inputs.file_sets import FileSet
from dataprep.inputs.plan import NamedInput

AlignedFormats = dict[tuple[NamedInput, Input, Text], Text]
"""How to read a file of an input, in place of the format that the recipe gives it."""


@dataclass(frozen=True)
class _Lines:
    count: int
    blank: set[int]
    end: int
    """The count without the blank lines at the end."""


def align_lines(file_sets: Sequence[FileSet]) -> AlignedFormats:
    """Has an entry for each text file that is paired with another."""
    parallel: dict[object, list[tuple[NamedInput, Input, Text]]] = defaultdict(list)
    for file_set in file_sets:
        count, start = len(file_set.files), 0
        for input, reads in file_set.inputs.items():
            formats = (read.format for read in reads)
            for text in dict.fromkeys(format for format in formats if type(format) is Text):
                for place, file in enumerate(input.files, start):
                    parallel[count, place].append((input, file, text))
            start += len(input.files)
    aligned: AlignedFormats = {}
    for sides in parallel.values():
        _, files, texts = zip(*sides, strict=True)
        if len(set(files)) > 1:
            aligned |= zip(sides, _aligned(list(texts), files), strict=True)
    return aligned


def _aligned(texts: list[Text], files: Sequence[Input]) -> Sequence[Text]:
    """The formats that keep these files' lines paired, or `texts` if the lines cannot be paired."""
    # A lone carriage return is part of its line, unless the files only agree if it ends the line.
    for keep_returns in (True, False):
        counts = list(map(partial(_count_lines, keep_returns), texts, files))
        shortest, longest = min(f.count for f in counts), max(f.count for f in counts)
        if max(lines.end for lines in counts) <= shortest:
            dropped = _blank_lines(texts, files, counts).union(range(shortest, longest))
            return [
                AlignedText(**text.model_dump(), keep_returns=keep_returns, dropped=dropped)
                for text in texts
            ]
    return texts


def _count_lines(keep_returns: bool, text: Text, file: Input) -> _Lines:
    count, blank = 0, set()
    for lines in text.lines(file, keep_returns):
        if not all(map(str.strip, lines)):
            blank |= {at for at, line in enumerate(lines, count) if not line.strip()}
        count += len(lines)
    end = count
    while end - 1 in blank:
        end -= 1
    return _Lines(count, blank, end)


def _blank_lines(texts: list[Text], files: Sequence[Input], counts: list[_Lines]) -> frozenset[int]:
    """The lines that every file leaves out, since one of them is blank there."""
    sides = [side for side in zip(texts, files, counts, strict=True) if not side[0].keep_empty]
    blank = frozenset(at for _, _, lines in sides for at in lines.blank)
    end = max(lines.end for lines in counts)
    if inside := [at for at in blank if at < end]:
        first = min(inside)
        text, file, _ = next(side for side in sides if first in side[2].blank)
        warn(
            f"{' and '.join(each.name for each in files)} are paired by line number, and "
            f"{len(inside):,} pairs with a blank line are left out, first at line "
            f"{first + text.skip_rows + 1} of {file.name}. `keep_empty: true` keeps them."
        )
    return blank
