"""Writing hashes into a recipe's text, and changing nothing else in it."""

import re
import shutil
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from dataprep.download import Fetched, Settings, fetch_all
from dataprep.download.fetching import fetch_quietly
from dataprep.errors import DataprepError, about, listing
from dataprep.files import drafting
from dataprep.progress import note
from dataprep.recipe import document
from dataprep.recipe.loading import Loaded

_QUERY = re.compile(r"(?<=[^\s{,])\?")

Edit = tuple[int, int, str]
"""The start and stop of some text, and what takes its place."""


def fetch_and_pin(loaded: Loaded, settings: Settings) -> list[Fetched]:
    """Fetch a recipe's files, and write the hashes that `files` lacks into the recipe."""
    assert loaded.path is not None
    remotes = loaded.files()
    if loaded.bundled and not all(remote.hash for remote in remotes):
        raise DataprepError(
            "a bundled recipe cannot be changed. Pin a copy of your own: "
            f"dataprep recipes {loaded.path.stem} > {loaded.path.name}"
        )
    files = fetch_quietly(remotes, settings)
    pairs = zip(remotes, files, strict=True)
    if hashes := {remote.name: file.hash for remote, file in pairs if not remote.hash}:
        path = loaded.path.resolve()
        with about(loaded.path), drafting(path) as draft:
            draft.write_bytes(pinned(path.read_bytes().decode(), hashes).encode())
            shutil.copymode(path, draft)
        note(f"pinned in {loaded.path}: {listing(hashes)}")
    if direct := loaded.remotes()[len(remotes) :]:
        note(f"only what is listed under `files` can be pinned, so move there: {listing(direct)}")
    return files + fetch_all(direct, settings)


def pinned(text: str, hashes: dict[str, str]) -> str:
    """`text`, with `hashes` added to those entries of `files` that have none."""
    result = text
    with suppress(yaml.YAMLError):
        # Only PyYAML's own scanner gives exact positions, and it takes a URL's `?` for a key.
        for start, stop, new in sorted(_edits(_QUERY.sub("_", text), hashes), reverse=True):
            result = result[:start] + new + result[stop:]
    if not _only_hashes_differ(text, result, hashes):
        lines = "".join(f"\n  {name}: {hash}" for name, hash in hashes.items())
        raise DataprepError(
            f"cannot add hashes to `files` as it is written (with aliases?). Add by hand:{lines}"
        )
    return result


def _edits(text: str, hashes: dict[str, str]) -> Iterator[Edit]:
    files = _child(yaml.compose(text, yaml.BaseLoader), "files")
    spans = ((token.start_mark.index, token.end_mark.index) for token in yaml.scan(text))
    ends = [stop for start, stop in spans if stop > start]
    for key, entry in files.value if isinstance(files, yaml.MappingNode) else ():
        if (hash := hashes.get(key.value)) is None:
            continue
        if isinstance(entry, yaml.ScalarNode):
            yield _fill(text, entry, hash, files.flow_style)
        elif blank := _child(entry, "hash"):
            yield _fill(text, blank, hash, entry.flow_style)
        else:
            yield _append(text, entry, hash, ends)


def _child(mapping: Any, name: str) -> Any:
    return next((value for key, value in mapping.value if key.value.lower() == name), None)


def _fill(text: str, blank: Any, hash: str, flow: bool) -> Edit:
    start, stop = blank.start_mark.index, blank.end_mark.index
    before = "" if blank.value else " " if text[start - 1] == ":" else ": "
    return start, stop, before + (f'"{hash}"' if flow else hash)


def _append(text: str, entry: Any, hash: str, ends: list[int]) -> Edit:
    """Add a last key. A node's own end may lie past comments, so look for its last token."""
    limit = entry.end_mark.index - (1 if entry.flow_style else 0)
    end = len(text[: ends[bisect_right(ends, limit) - 1]].rstrip())
    if entry.flow_style:
        return end, end, {"{": "", ",": " "}.get(text[end - 1], ", ") + f'hash: "{hash}"'
    end += len(text[end:].partition("\n")[0].removesuffix("\r"))
    newline = "\r\n" if "\r\n" in text else "\n"
    return end, end, f"{newline}{' ' * entry.value[0][0].start_mark.column}hash: {hash}"


def _only_hashes_differ(before: str, after: str, hashes: dict[str, str]) -> bool:
    expected = document.parse(before.encode())
    section = next(key for key in expected if key.lower() == "files")
    if not isinstance(expected[section], dict):
        return False
    files = dict(expected[section])
    for name, hash in hashes.items():
        entry = files.get(name)
        if isinstance(entry, dict):
            files[name] = entry | {"hash": entry.get("hash") or hash}
        else:
            files[name] = entry or hash
    try:
        return bool(document.parse(after.encode()) == expected | {section: files})
    except DataprepError:
        return False
