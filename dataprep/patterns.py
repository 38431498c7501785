"""Path patterns, which mean the same in a folder, in an archive and on every system."""

import fnmatch
import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from dataprep.errors import DataprepError
from dataprep.progress import progress

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz|zst))$", re.IGNORECASE)
_JUNK = re.compile(
    r"[.].*|.*~|~\$.*|#.*#|.*:Zone\.Identifier|__MACOSX|__pycache__|@eaDir|lost\+found|Icon\r"
    r"|_SUCCESS|_(common_)?metadata|_(started|committed)_[0-9]+|_temporary|_spark_metadata"
    r"|(?i:(eh)?thumbs\.db|desktop\.ini)",
    re.DOTALL,
)
ZARR_METADATA = ("zarr.json", ".zgroup", ".zarray", ".zattrs")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_NUMBER = re.compile(r"([0-9]+)")
_MOST_ALTERNATIVES = 1000
_MOST_WAYS_TO_A_FOLDER = 1000

PassedOver = dict[str, str]
"""By path, why a pattern left out something that it may have been meant to take."""
BROKEN_LINK = "it is a link to something that is not there"
OTHER_CASE = "the letter case differs"
OTHER_EXTENSION = "the extension differs"
DEEPER = "it lies in a deeper folder"

_Kind = Literal["file", "folder", "broken link"]


class Match(NamedTuple):
    name: str
    path: str
    inside: str = ""
    """The rest of the pattern, where it goes on into this archive."""
    size: int | None = None
    """In bytes, if it has been looked up."""


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[") or bool(_BRACES.search(pattern))


def is_junk(name: str) -> bool:
    """Whether an operating system or editor left this file or folder."""
    return bool(_JUNK.fullmatch(name))


def composed(name: str) -> str:
    """The name with each accented letter as one character. macOS often stores it as two."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def natural(name: str) -> str:
    """A sort key that puts `2` before `10`. One string takes less memory than a list of parts."""
    parts = _NUMBER.split(name)
    for at in range(1, len(parts), 2):
        bare = parts[at].lstrip("0")
        parts[at] = str(len(bare)).zfill(4) + bare
    return "".join(parts).replace("/", "\1") + "\0" + name


def at_archive(pattern: str) -> tuple[str, str]:
    """Cut a pattern where it first goes into an archive: `a.zip/b/c` gives `a.zip` and `b/c`."""
    parts = pattern.split("/")
    ends = (end for end, part in enumerate(parts, 1) if _ARCHIVE.search(part))
    end = next(ends, len(parts))
    return "/".join(parts[:end]), "/".join(parts[end:])


def matches(name: str, pattern: str) -> bool:
    """Whether a whole path with `/` matches. Only `**` crosses folders."""
    names, parts = name.split("/"), pattern.split("/")
    if "**" not in parts:
        return len(names) == len(parts) and all(map(_part_matches, names, parts))
    # Every part that the next name may match is tried at once, so many `**` cost no more than one.
    places = _past_double_stars(parts, [0])
    for step in names:
        ahead = [
            at if parts[at] == "**" else at + 1
            for at in places
            if at < len(parts)
            and (not is_junk(step) if parts[at] == "**" else _part_matches(step, parts[at]))
        ]
        if not (places := _past_double_stars(parts, ahead)):
            return False
    return len(parts) in places


def near_miss(name: str, pattern: str) -> str | None:
    """For a path that does not match: why, if it nearly does."""
    if any(map(is_junk, name.split("/"))):
        return None
    lower = name.lower(), pattern.lower()
    if lower != (name, pattern) and "[" not in pattern and matches(*lower):
        return OTHER_CASE
    if "/" in pattern and matches(name, at_any_depth(pattern)):
        return DEEPER
    any_extension = _with_any_extension(pattern)
    return OTHER_EXTENSION if any_extension and matches(name, any_extension) else None


def at_any_depth(pattern: str) -> str:
    """`*/*.png` gives `*/**/*.png`. A pattern that names its file stays as it is."""
    folders, slash, last = pattern.rpartition("/")
    return f"{folders}{slash}**/{last}" if is_glob(last) and "**" not in pattern else pattern


@cache
def _with_any_extension(pattern: str) -> str | None:
    start, dot, extension = pattern.rpartition(".")
    if dot and "/" not in extension and is_glob(start.rpartition("/")[2]):
        return f"{start}.*"
    return None


def _past_double_stars(parts: list[str], places: Iterable[int]) -> set[int]:
    """These places in a pattern, and those that follow when `**` matches no folder."""
    reached = set()
    for at in places:
        while at not in reached:
            reached.add(at)
            if at < len(parts) and parts[at] == "**":
                at += 1
    return reached


def _part_matches(name: str, part: str) -> bool:
    if name == part:
        return True
    match = _compile(part).match(name)
    if not match and not (name.isascii() and part.isascii()):
        name, part = composed(name), composed(part)
        match = _compile(part).match(name)
    return (bool(match) or name == part) and (not is_junk(name) or part.startswith("."))


@cache
def _compile(part: str) -> re.Pattern[str]:
    """Cameras write `.JPG`, so an extension after a wildcard matches in any letter case."""
    alternatives = [part]
    while any(next_braces := [_BRACES.search(text) for text in alternatives]):
        alternatives = [
            text[: braces.start()] + choice + text[braces.end() :] if braces else text
            for text, braces in zip(alternatives, next_braces, strict=True)
            for choice in (braces[1].split(",") if braces else [""])
        ]
        if len(alternatives) > _MOST_ALTERNATIVES:
            raise DataprepError(f"'{part}' has more than {_MOST_ALTERNATIVES} alternatives")

    def any_case(extension: re.Match[str]) -> str:
        return "".join(f"[{letter.lower()}{letter.upper()}]" for letter in extension[0])

    if is_glob(part):
        alternatives = [re.sub(r"(?<=\.)[A-Za-z0-9]+$", any_case, text) for text in alternatives]
    return re.compile("|".join(map(fnmatch.translate, alternatives)))


def glob(pattern: str, base: str, passed_over: PassedOver | None = None) -> list[Match]:
    """The files that match under `base`, in natural order."""
    try:
        with progress(f"listing {pattern}", None, "files") as advance:
            files = []
            for match in walk(pattern, base, passed_over):
                files.append(match)
                advance(1)
            return sorted(files, key=lambda match: natural(match.name))
    except PermissionError as error:
        raise DataprepError(
            f"cannot reach {os.path.relpath(error.filename)}, where {pattern} may have files: "
            "permission denied. Get access to it, or write a path that leaves it out."
        ) from error


def walk(pattern: str, base: str, passed_over: PassedOver | None = None) -> Iterator[Match]:
    """The same in any order, and without holding them all. An unreadable folder is an OSError."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if not parts:
        return
    parts += ["*"] if parts[-1] == "**" else []
    passed_over = {} if passed_over is None else passed_over
    linked: Counter[str] = Counter()
    root = ("/", "/") if pattern.startswith("/") else (base, "")
    folders = [(*root, {0})]  # Each with its name, and the places in the pattern that it is at.
    while folders:
        folder, prefix, places = folders.pop()
        deeper: dict[str, set[int]] = {}
        within = os.path.join(folder, "")
        for at in _past_double_stars(parts, places):
            part, rest = parts[at], "/".join(parts[at + 1 :])
            for name, kind in _candidates(folder, part, not rest, passed_over):
                path = within + name
                if kind == "folder" and part == "**":
                    if not _leads_back(path):
                        deeper.setdefault(name, set()).add(at)
                elif kind == "folder":
                    if rest:
                        deeper.setdefault(name, set()).add(at + 1)
                    elif _is_zarr(path, part):
                        yield from _zarr_files(path, prefix + name)
                elif not rest or _ARCHIVE.search(part) or composed(name) == composed(part):
                    yield Match(prefix + name, path, rest)
                elif kind == "broken link":
                    passed_over[path] = BROKEN_LINK
        for name, ahead in deeper.items():
            path = os.path.join(folder, name)
            if "**" in parts and os.path.islink(path):
                linked[target := os.path.realpath(path)] += 1
                if linked[target] > _MOST_WAYS_TO_A_FOLDER:
                    raise DataprepError(
                        f"{pattern}: links lead to {target} in more than "
                        f"{_MOST_WAYS_TO_A_FOLDER:,} ways. Write the path without **."
                    )
            folders.append((path, f"{prefix}{name}/", ahead))


def _is_zarr(folder: str, part: str) -> bool:
    """Whether the last part of a pattern means this folder as a Zarr store."""
    meant = part.lower().endswith(".zarr") or not is_glob(part)
    return meant and any(os.path.isfile(os.path.join(folder, name)) for name in ZARR_METADATA)


def _zarr_files(folder: str, name: str) -> Iterator[Match]:
    """With the hidden files in which version 2 keeps its metadata."""
    for pattern in ("**", "**/.z{group,array,attrs}"):
        yield from (Match(f"{name}/{file.name}", file.path) for file in walk(pattern, folder))


def _candidates(
    folder: str, part: str, last: bool, passed_over: PassedOver
) -> Iterator[tuple[str, _Kind]]:
    """What one part of a pattern matches in a folder."""
    # A name means itself, even `x[1].npy`. A folder with accents may be there in two spellings.
    exact = None if part == "**" else _kind(os.path.join(folder, part))
    if exact and (last or part.isascii() or exact != "folder"):
        yield part, exact
        return
    if not is_glob(part) and not os.access(folder, os.R_OK):
        yield from [(part, exact)] if exact else []
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if composed(name) == composed(part) if exact else _part_matches(name, part):
                plain: _Kind = "folder" if entry.is_dir(follow_symlinks=False) else "file"
                yield name, (entry.is_symlink() and _kind(entry.path)) or plain
            elif reason := near_miss(name, part):
                passed_over[entry.path] = reason
            elif last and entry.is_dir(follow_symlinks=False) and not is_junk(name):
                passed_over[entry.path] = DEEPER  # It may hold such files.


def _kind(path: str) -> _Kind | None:
    """What is at a path. Unlike `os.path.isdir`, this does not take forbidden for absent."""
    try:
        return "folder" if stat.S_ISDIR(os.stat(path).st_mode) else "file"
    except PermissionError:
        raise
    except (OSError, ValueError):
        return "broken link" if os.path.islink(path) else None


def _leads_back(path: str) -> bool:
    """Whether this links to a folder that we are already inside."""
    if not os.path.islink(path):
        return False
    target, above = os.path.realpath(path), path
    while (parent := os.path.dirname(above)) != above:
        if (os.path.realpath(above := parent) + "/").startswith(target.rstrip("/") + "/"):
            return True
    return False
