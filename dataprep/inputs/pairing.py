"""Sources from different files are paired by position. This checks that their files agree."""

import re
from collections.abc import Sequence
from itertools import takewhile

from dataprep.errors import DataprepError
from dataprep.formats import Input


def paired(first: Sequence[Input], files: list[Input]) -> list[Input]:
    """`files` in the order of `first`, where names such as `7.jpg` and `7_mask.png` pair them."""
    if len(first) != len(files) or len(files) < 2:
        return files
    leading, own = _keys(first), _keys(files)
    by_key = dict(zip(own, files, strict=True))
    if len(by_key) < len(files) or len(set(leading)) < len(first):
        return files
    if by_key.keys() == set(leading):
        return [by_key[key] for key in leading]
    for lead, file, key, found in zip(first, files, leading, own, strict=True):
        if key != found and key in by_key:
            raise DataprepError(
                f"{lead.name} would be paired with {file.name}, although there is a "
                f"{by_key[key].name}. Is a file missing? If this pairing is meant, list the files."
            )
    return files


def require_equal_counts(
    first: Sequence[tuple[Input, int]], others: Sequence[tuple[Input, int]]
) -> None:
    """Equally many files on each side are pairs, so each pair must have equally many rows."""
    for (lead, expected), (file, found) in zip(first, others, strict=False):
        if len(first) == len(others) > 1 and found != expected:
            raise DataprepError(f"{lead.name} has {expected} rows, but {file.name} has {found}")


def _keys(files: Sequence[Input]) -> list[str]:
    """What sets each name apart from the others, in whole words and numbers."""
    stems = [re.sub(r"\.[^./]*$", "", file.name) for file in files]
    start = _shared(stems)
    end = _shared([stem[::-1] for stem in stems])
    return [stem[start : len(stem) - end].strip("_-. ") for stem in stems]


def _shared(names: Sequence[str]) -> int:
    ends = (re.findall(r"[^\W\d_]+|\d+|.", name, re.DOTALL) for name in (min(names), max(names)))
    same = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    return sum(len(word) for word, _ in same)
