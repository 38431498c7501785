"""Path patterns, which mean the same in a folder, in an archive and on every system."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from dataprep.errors import DataprepError

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz|zst))$", re.IGNORECASE)
_JUNK = re.compile(
    r"[.].*|.*~|~\$.*|#.*#|.*:Zone\.Identifier|__MACOSX|__pycache__|@eaDir|Icon\r"
    r"|(?i:(eh)?thumbs\.db|desktop\.ini)",
    re.DOTALL,
)
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 1000


class Match(NamedTuple):
    name: str
    path: str
    inside: str = ""
    """The rest of the pattern, where it goes on into this archive."""


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[") or bool(_BRACES.search(pattern))


def is_junk(name: str) -> bool:
    """Whether an operating system or editor left this file or folder."""
    return bool(_JUNK.fullmatch(name))


def natural(name: str) -> str:
    """A sort key that puts `2` before `10`. One string takes less memory than a list of parts."""

    def number(digits: re.Match[str]) -> str:
        bare = digits[0].lstrip("0")
        return f"0{len(bare):03d}{bare}"

    return re.sub(r"[0-9]+", number, name).replace("/", "\1") + "\0" + name


def at_archive(pattern: str) -> tuple[str, str]:
    """Cut a pattern where it first goes into an archive: `a.zip/b/c` gives `a.zip` and `b/c`."""
    parts = pattern.split("/")
    ends = (end for end, part in enumerate(parts, 1) if _ARCHIVE.search(part))
    end = next(ends, len(parts))
    return "/".join(parts[:end]), "/".join(parts[end:])


def matches(name: str, pattern: str) -> bool:
    """Whether a whole path with `/` matches. Only `**` crosses folders."""
    return _matches(name.split("/"), pattern.split("/"))


def _matches(names: list[str], parts: list[str]) -> bool:
    if not names or not parts:
        return not names and parts in ([], ["**"])
    if parts[0] == "**":
        deeper = not is_junk(names[0]) and _matches(names[1:], parts)
        return deeper or _matches(names, parts[1:])
    return _part_matches(names[0], parts[0]) and _matches(names[1:], parts[1:])


def _part_matches(name: str, part: str) -> bool:
    if name == part:
        return True
    return bool(_compile(part).match(name)) and (not is_junk(name) or part.startswith("."))


@cache
def _compile(part: str) -> re.Pattern[str]:
    """Cameras write `.JPG`, so an extension after a wildcard matches in any letter case."""
    spellings = [part]
    while any(found := [_BRACES.search(text) for text in spellings]):
        spellings = [
            text[: braces.start()] + choice + text[braces.end() :] if braces else text
            for text, braces in zip(spellings, found, strict=True)
            for choice in (braces[1].split(",") if braces else [""])
        ]
        if len(spellings) > _MOST_ALTERNATIVES:
            raise DataprepError(f"'{part}' has more than {_MOST_ALTERNATIVES} alternatives")

    def any_case(extension: re.Match[str]) -> str:
        return "".join(f"[{letter.lower()}{letter.upper()}]" for letter in extension[0])

    if is_glob(part):
        spellings = [re.sub(r"(?<=\.)[A-Za-z0-9]+$", any_case, text) for text in spellings]
    return re.compile("|".join(map(fnmatch.translate, spellings)))


def glob(pattern: str, base: str) -> list[Match]:
    """The files that match under `base`, in natural order."""
    return sorted(walk(pattern, base), key=lambda match: natural(match.name))


def walk(pattern: str, base: str) -> Iterable[Match]:
    """The same in any order, and without holding them all."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    folder = "/" if pattern.startswith("/") else base
    found = _walk(folder, "/" if pattern.startswith("/") else "", parts) if parts else ()
    return set(found) if parts.count("**") > 1 else found  # Two can reach one file in two ways.


def _walk(folder: str, prefix: str, parts: list[str]) -> Iterator[Match]:
    part, *rest = parts
    if part == "**":
        yield from _walk(folder, prefix, rest or ["*"])
        for entry in _entries(folder):
            if entry.is_dir() and not is_junk(entry.name) and not _leads_back(entry):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", parts)
        return
    literal = os.path.lexists(os.path.join(folder, part))
    if literal or not is_glob(part):
        names = [part] if literal else []
    else:
        names = [entry.name for entry in _entries(folder) if _part_matches(entry.name, part)]
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            yield from _walk(path, f"{prefix}{name}/", rest) if rest else ()
        elif not rest or literal or _ARCHIVE.search(part):
            yield Match(prefix + name, path, "/".join(rest))


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        yield from entries


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """Whether this links to a folder that we are already inside."""
    if not entry.is_symlink():
        return False
    target, above = os.path.realpath(entry.path), entry.path
    while (parent := os.path.dirname(above)) != above:
        if (os.path.realpath(above := parent) + "/").startswith(target.rstrip("/") + "/"):
            return True
    return False
