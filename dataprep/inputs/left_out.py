"""Counts the files that a pattern leaves out, though it may have been meant to take them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats import ExampleFormat, lookup
from dataprep.formats.detection import suffix_of, with_suffix
from dataprep.patterns import (
    BROKEN_LINK,
    DEEPER,
    OTHER_EXTENSION,
    PassedOver,
    at_any_depth,
    is_glob,
    natural,
    walk,
)

_WORD_END = re.compile(r"[-_. ]|$")


class LeftOut:
    """Reports each file once, unless another path of the recipe takes it."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._accounted_for: set[str] = set()
        for path in taken:
            while path not in self._accounted_for:
                self._accounted_for.add(path)
                path = posixpath.dirname(path)

    def report(self, pattern: str, matched: Collection[str], passed_over: PassedOver) -> None:
        by_reason = defaultdict(list)
        for path, reason in passed_over.items():
            if path not in self._accounted_for:
                by_reason[reason].append(path)
        self._accounted_for.update(path for paths in by_reason.values() for path in paths)
        links = by_reason.pop(BROKEN_LINK, [])
        if folders := [link for link in links if not posixpath.splitext(link)[1]]:
            raise DataprepError(
                f"{pattern} may have files in {shown(folders)}, but {BROKEN_LINK}. "
                "Mend or remove the link, or write a path that leaves it out."
            )
        if others := _of_the_same_kind(by_reason.pop(OTHER_EXTENSION, []), matched):
            suffixes = sorted({suffix_of(path) for path in others})
            every = ",".join(dict.fromkeys([*sorted({*map(suffix_of, matched)}), *suffixes]))
            warn(
                f"{pattern} leaves out {len(others):,} .{' and .'.join(suffixes)} files: "
                f"{shown(others)}. To take them too, end the path in .{{{every}}}"
            )
        if (deeper := by_reason.pop(DEEPER, [])) and _searches_deeper(pattern):
            warn(
                f"{pattern} leaves out {len(deeper):,} files in deeper folders: {shown(deeper)}. "
                f"To take them too, write {at_any_depth(pattern)}"
            )
        for reason, paths in [*by_reason.items(), (BROKEN_LINK, links)]:
            if paths:
                warn(f"{pattern} leaves out {shown(paths)}, since {reason}")


def with_deeper_files(passed_over: PassedOver, pattern: str) -> PassedOver:
    """With examples in place of the folders that may hold them."""
    last = pattern.rpartition("/")[2]
    files = {path: reason for path, reason in passed_over.items() if reason != DEEPER}
    if "/" in pattern and at_any_depth(pattern) != pattern and _searches_deeper(pattern):
        for folder in (path for path in passed_over if passed_over[path] == DEEPER):
            with suppress(OSError):
                files |= dict.fromkeys((file.path for file in walk(f"**/{last}", folder)), DEEPER)
    return files


def _searches_deeper(pattern: str) -> bool:
    """Beside `data/*.csv` may lie anything, such as a million pictures. But the folders of
    `photos/*.jpg` or `data/*/*.csv` are there to hold such files."""
    name = with_suffix(suffix_of(pattern.rstrip("}").replace("{", "").partition(",")[0]))
    if name is None:
        return False
    return issubclass(lookup(name), ExampleFormat) or is_glob(posixpath.dirname(pattern))


def shown(paths: list[str]) -> str:
    return listing(map(posixpath.relpath, sorted(paths, key=natural)), most=3)


def _of_the_same_kind(others: list[str], matched: Collection[str]) -> list[str]:
    """The `others` that look like examples, such as PNGs among JPEGs. `1_mask.png` beside `1.jpg`
    does not."""
    if not others or (name := with_suffix(suffix_of(next(iter(matched))))) is None:
        return []
    if not issubclass(format := lookup(name), ExampleFormat):
        return []
    stems = {posixpath.splitext(path)[0] for path in matched}

    def belongs_to_an_example(path: str) -> bool:
        start = path.rfind("/") + 1
        return any(path[: end.start()] in stems for end in _WORD_END.finditer(path, start))

    alike = (path for path in others if posixpath.splitext(path.lower())[1] in format.suffixes)
    return [path for path in alike if not belongs_to_an_example(path)]
