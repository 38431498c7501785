"""Finds the files behind a recipe's paths, fetching what is missing, and says what they are."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from dataprep.download import Fetched, Remote, Settings, fetch_all, find, is_url, redact
from dataprep.download.fetching import exists
from dataprep.download.secrets import without_secrets
from dataprep.download.urls import local_path, scheme_of
from dataprep.errors import DataprepError, listing
from dataprep.inputs.left_out import LeftOut, with_deeper_files
from dataprep.inputs.stamps import Stamp, stamp_all
from dataprep.patterns import (
    Match,
    PassedOver,
    at_archive,
    composed,
    glob,
    is_glob,
    matches,
    natural,
    walk,
)
from dataprep.recipe import Loaded
from dataprep.recipe.urls import input_name, remote_at, url_parts

_MOST_FOLDERS = 16
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5", ".nxs")
_SEARCHED_FOR_LINKS = 100


@dataclass(frozen=True)
class Located:
    """What one pattern names. Archives are not opened yet: an up-to-date output is recognised
    without that."""

    name: str
    """The pattern as it is stored: without local folders or secrets."""
    files: list[Match]
    hashes: list[str] | None = None
    """For downloads."""
    pinned: bool = False
    local: tuple[str, str] | None = None
    """For local files, the pattern and its base folder."""
    stamp: Stamp | None = None
    passed_over: PassedOver = field(default_factory=dict)
    linked: list["Located"] = field(default_factory=list)
    """Other files that hold values of these, as for HDF5's links and virtual datasets."""


def locate(loaded: Loaded, settings: Settings) -> dict[str, Located]:
    declared = {remote.name: remote for remote in loaded.files()}
    located: dict[str, Located] = {}
    wanted = {}
    optional = [path for path, needed in loaded.recipe.step_files.items() if not needed]
    for pattern in dict.fromkeys(loaded.recipe.patterns):
        remotes = _remotes(pattern, declared, settings)
        if pattern in optional and (absent := _absent(pattern, remotes, loaded, settings)):
            located[pattern] = absent
        elif remotes:
            wanted[pattern] = remotes
        else:  # Local mistakes are found before any download starts.
            located[pattern] = locate_local(pattern, str(loaded.folder), declared)
    _tell_apart(located)
    _report_left_out(located)
    needed = list(dict.fromkeys(remote for each in wanted.values() for remote, _ in each.values()))
    fetched: dict[Remote, Fetched] = dict(zip(needed, fetch_all(needed, settings), strict=True))
    for pattern, remotes in wanted.items():
        located[pattern] = Located(
            without_secrets(pattern),
            [_match(remote, fetched[remote], inside) for remote, inside in remotes.values()],
            hashes=[fetched[remote].hash for remote, _ in remotes.values()],
            pinned=all(remote.hash for remote, _ in remotes.values()),
        )
    _tell_downloads_apart(located)
    return located


def _absent(
    pattern: str, remotes: Mapping[str, tuple[Remote, str]], loaded: Loaded, settings: Settings
) -> Located | None:
    """An empty result if this optional file is absent, or else None. A local path is still stamped,
    so that the dataset is rebuilt when the file appears."""
    name, local = pattern.rpartition("/")[2], (os.path.expanduser(pattern), str(loaded.folder))
    if remotes:
        there = all(exists(remote, settings) and not inside for remote, inside in remotes.values())
        return None if there else Located(without_secrets(pattern), [], hashes=[])
    if any(not match.inside for match in walk(*local)):
        return None
    return Located(name, [], hashes=[], local=local, stamp=stamp_all(walk(*local)))


def _match(remote: Remote, file: Fetched, inside: str) -> Match:
    name = input_name(remote.urls[0], file) if remote.named_after_url else remote.name
    return Match(name, str(file.path), inside)


def _remotes(
    pattern: str, declared: Mapping[str, Remote], settings: Settings
) -> dict[str, tuple[Remote, str]]:
    """By name or URL, each download that a pattern means, and the path that goes on into it."""
    remotes = {}
    if scheme_of(pattern) == "file":
        return {}
    if is_url(pattern):
        outside, inside = url_parts(pattern)
        if not (urls := find(outside, settings)):
            raise DataprepError(f"{redact(pattern)} matches no file")
        for url in urls:
            remotes[url] = (remote_at(url), inside)
    else:
        outside, inside = at_archive(pattern)
        for remote in [declared[outside]] if outside in declared else declared.values():
            if pattern.startswith(f"{remote.name}/"):
                remotes[remote.name] = (remote, pattern.removeprefix(f"{remote.name}/"))
            elif matches(remote.name, outside):
                remotes[remote.name] = (remote, inside)
    return {name: remotes[name] for name in sorted(remotes, key=natural)}


def _report_left_out(located: Mapping[str, Located]) -> None:
    if any(each.passed_over for each in located.values()):
        left_out = LeftOut(file.path for each in located.values() for file in each.files)
        for pattern, each in located.items():
            left_out.report(pattern, [file.path for file in each.files], each.passed_over)


def _tell_apart(located: dict[str, Located]) -> None:
    """Where stripping their folders gave two paths one name, put folders back until they differ.

    Messages, origins, pairing and rebuilds all know a file by its name.
    """
    for folders in range(1, _MOST_FOLDERS):
        homes = defaultdict(set)
        for each in located.values():
            homes[each.name].add(each.local)
        alike = {p for p, each in located.items() if len(homes[each.name]) > 1}
        if not (alike := alike | _with_namesakes(located)):
            return
        for pattern in alike:
            if (local := located[pattern].local) and located[pattern].files:
                located[pattern] = locate_local(*local, folders=folders)


def _tell_downloads_apart(located: dict[str, Located]) -> None:
    """Where a download has another file's name, prefix it with its host, or else with a number."""
    for by_host in (True, False):
        alike = _with_namesakes(located)
        for number, pattern in enumerate((p for p in located if p in alike and is_url(p)), 1):
            folder = urlsplit(pattern).hostname if by_host else number
            files = [file._replace(name=f"{folder}/{file.name}") for file in located[pattern].files]
            located[pattern] = replace(located[pattern], files=files)


def _with_namesakes(located: Mapping[str, Located]) -> set[str]:
    """The patterns that give a file the name of another pattern's file."""
    first_of: dict[str, tuple[str, str]] = {}
    alike = set()
    for pattern, each in located.items() if len(located) > 1 else ():
        for file in each.files:
            other, path = first_of.setdefault(file.name, (pattern, file.path))
            if path != file.path and not os.path.samefile(path, file.path):
                alike |= {pattern, other}
    return alike


def locate_local(
    pattern: str, base: str, declared: Iterable[str] = (), folders: int = 0
) -> Located:
    if scheme_of(pattern) == "file":
        pattern = local_path(pattern) or pattern
    pattern = re.sub(r"^(\./+)+|(?<=/)(\.?/)+", "", os.path.expanduser(pattern))
    if os.path.isfile(os.path.join(base, pattern, "dataset_info.json")):
        pattern = f"{pattern.rstrip('/')}/data-*.arrow"  # As `datasets.save_to_disk` leaves it.
    passed_over: PassedOver = {}
    files = glob(pattern, base, passed_over)
    passed_over = with_deeper_files(passed_over, pattern)
    if not files:
        problem = _explain_absence(pattern, base, list(declared))
        for path, reason in list(passed_over.items())[:1]:
            problem += f"\nIt leaves out {os.path.relpath(path)}, since {reason}."
        raise DataprepError(problem)
    stamp = _stamp_plain(files)
    private = max(_private_folders(pattern, files[0]) - folders, 0)
    named = [
        Match(file.name.split("/", private)[-1], file.path, file.inside, size)
        for file, size in zip(files, stamp.sizes, strict=True)
    ]
    name = pattern.split("/", private)[-1]
    linked = [locate_local(path, "/") for path in _linked_from(files)]
    return Located(name, named, None, False, (pattern, base), stamp, passed_over, linked)


def _linked_from(files: list[Match]) -> list[str]:
    paths = [f.path for f in files if not f.inside and f.name.lower().endswith(_HDF5_SUFFIXES)]
    if not paths:
        return []
    from dataprep.store.foreign import linked_files

    # Many files are made alike, and opening them all would double the time to read them.
    return linked_files(paths) if linked_files(paths[:_SEARCHED_FOR_LINKS]) else []


def _stamp_plain(files: list[Match]) -> Stamp:
    try:
        stamp = stamp_all(files)
    except OSError:
        if not (odd := [file for file in files if not os.path.isfile(file.path)]):
            raise
    else:
        if not (odd := [file for file, size in zip(files, stamp.sizes, strict=True) if size < 0]):
            return stamp
    raise DataprepError(f"{odd[0].name} is a pipe, a device or a broken link, not a plain file")


def _private_folders(pattern: str, first: Match) -> int:
    """How many leading parts of a path say where on this machine it is, and so are not stored.

    The folder just above a wildcard stays, since it may be a label.
    """
    if not pattern.startswith(("/", "../")):
        return 0
    typed, actual = composed(pattern).split("/"), composed(first.name).split("/")
    actual = actual[: len(typed)]  # The files of a Zarr store lie deeper than its pattern.
    wild = (depth for depth, part in enumerate(actual) if part != typed[depth])
    return next(wild, len(actual)) - 1


def _explain_absence(pattern: str, base: str, declared: list[str]) -> str:
    path = os.path.relpath(os.path.join(base, pattern)) if pattern[:1] != "/" else pattern
    if os.path.isdir(path):
        return f"{path} is a folder. Name the files in it, as in {pattern.rstrip('/')}/*/*.jpg"
    problem = f"{path} matches no file" if is_glob(pattern) else f"{path}: no such file"
    if "\\" in pattern:
        return f"{problem}. Separate folders with /."
    if declared:
        return f"{problem}, and it is none of the recipe's `files`: {listing(declared)}"
    return problem + ("" if base == os.getcwd() else ". Paths are relative to the recipe.")


def require_unchanged(*inputs: Located) -> None:
    for each in inputs:
        require_unchanged(*each.linked)
        if each.local and each.stamp and stamp_all(walk(*each.local)).digest != each.stamp.digest:
            raise DataprepError(f"{each.name} changed while it was being read. Run this again.")
