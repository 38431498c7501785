"""Drafts for WebDataset archives, in which `7.jpg` and `7.cls` are parts of one example."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dataprep.draft.hubs.data_files import kind_of
from dataprep.draft.hubs.files import ListedFiles
from dataprep.draft.hubs.folders import media_source
from dataprep.draft.survey import origin, source_name
from dataprep.formats import Input
from dataprep.patterns import at_archive, is_glob

_SOURCES: dict[str, dict[str, Any]] = {
    **{ending: {"format": "text_file"} for ending in ("txt", "text", "transcript", "json")},
    **{ending: {"format": "text_file", "dtype": "int64"} for ending in ("cls", "index", "id")},
    "npy": {"format": "npy_file"},
}


def is_webdataset(splits: Mapping[str, Sequence[Input]]) -> bool:
    """Whether all files come from tar archives, and each example has the same several parts."""
    endings = defaultdict(set)
    for file in (file for own in splits.values() for file in own):
        if not at_archive(file.name)[0].endswith(".tar"):
            return False
        endings[file.name.removesuffix(_ending(file))].add(_ending(file))
    kinds = set(map(frozenset, endings.values()))
    return len(kinds) == 1 and len(kinds.pop()) > 1


def webdataset_layout(
    splits: Mapping[str, Sequence[Input]], files: ListedFiles
) -> tuple[dict[str, Any], list[str]]:
    """A source for each ending, and the endings that are left out."""
    parts = defaultdict(list)
    for file in (file for own in splits.values() for file in own):
        parts[_ending(file)].append(file)
    archives = {
        split: files.paths_for(list(dict.fromkeys(at_archive(file.name)[0] for file in own)))
        for split, own in splits.items()
    }
    layout: dict[str, Any] = {"sources": {}}
    left_out = []
    for ending, own in parts.items():
        source = _SOURCES.get(ending.rpartition(".")[2].lower())
        if (kind := kind_of(own[0].name)) in ("image", "audio"):
            source, keys = media_source(kind, own)
            layout |= keys
        # The glob for `png` would also take `mask.png`.
        is_shadowed = any(other.endswith(f".{ending}") for other in parts)
        if source is None or is_shadowed or is_glob(ending):
            left_out.append(f"the files that end in .{ending}")
            continue
        paths = {s: [f"{path}/**/*.{ending}" for path in tars] for s, tars in archives.items()}
        name = source_name(ending, set(layout["sources"]))
        layout["sources"][name] = {"from": origin(paths), **source}
    return layout, left_out


def _ending(file: Input) -> str:
    return posixpath.basename(file.name).partition(".")[2]
