"""Drafts for a hub's splits of images or recordings, labelled as the datasets library does it."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from dataprep.draft.hubs.contents import images_of, skipping
from dataprep.draft.hubs.contract import HubColumn
from dataprep.draft.hubs.data_files import FORMATS
from dataprep.draft.hubs.tables import SplitFiles, table_layout
from dataprep.draft.survey import origin, split_named
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.image import headers
from dataprep.patterns import at_archive, composed
from dataprep.table import Workspace

_FILE_COLUMN = "file_name"


def folder_layout(
    kind: str,
    splits: Mapping[str, SplitFiles],
    tables: Mapping[str, list[Input]],
    described: Sequence[HubColumn],
    work: Workspace,
) -> tuple[dict[str, Any], list[str]]:
    """`kind` is `image` or `audio`. Labels come from `tables` of metadata, or else from folders."""
    paths = {split: own.paths for split, own in splits.items()}
    source, keys = media_source(kind, [file for own in splits.values() for file in own.sample])
    layout = {"from": origin(paths), **keys}
    if not tables:
        return layout | {"sources": {kind: source, **_labels(splits, described)}}, []
    joined, left_out = _joined(tables, described, work)
    if kind in joined:
        joined[f"{kind}_"] = joined.pop(kind)
    return layout | {"sources": {kind: source, **joined}}, left_out


def media_source(kind: str, files: Sequence[Input]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys of a source of images or recordings, and those that its recipe then needs."""
    if kind != "image":
        return {"format": kind}, {}
    images = images_of(headers(files), len(files))
    format = {"name": kind, **images.options} if images.options else kind
    return {"format": format, **images.keys}, skipping(images.unreadable)


def _folder_of(file: Input) -> str:
    """Empty for a file at the top of the repository, or of its archive."""
    outside, inside = at_archive(file.name)
    return composed(posixpath.basename(posixpath.dirname(inside or outside)))


def _labels(splits: Mapping[str, SplitFiles], described: Sequence[HubColumn]) -> dict[str, Any]:
    """A split whose files lie in a folder named after it, such as `test`, has no labels."""
    folders = {split: set(map(_folder_of, own.sample)) for split, own in splits.items()}
    known = {name for own in folders.values() if len(own) > 1 for name in own}
    labelled = [
        split
        for split, own in folders.items()
        if "" not in own and (len(own) > 1 or own <= known or not split_named(min(own)))
    ]
    names = sorted({name for split in labelled for name in folders[split]})
    depths = {file.name.count("/") for split in labelled for file in splits[split].sample}
    if len(names) < 2 or len(depths) > 1:
        return {}
    declared = next((c.classes for c in described if c.name == "label"), ())
    label = {
        "select": "folder",
        "classes": list(declared) if set(names) <= set(declared) else names,
    }
    if len(labelled) < len(splits):
        label = {"from": origin({split: splits[split].paths for split in labelled}), **label}
    return {"label": label}


def _joined(
    tables: Mapping[str, list[Input]], described: Sequence[HubColumn], work: Workspace
) -> tuple[dict[str, Any], list[str]]:
    suffixes = {suffix_of(file.name) for files in tables.values() for file in files}
    if len(suffixes) > 1:
        raise DataprepError("its metadata files are of several formats")
    format = FORMATS[suffixes.pop()]
    splits = {split: SplitFiles([f.name for f in files], files) for split, files in tables.items()}
    layout, left_out = table_layout(format, splits, described, None, work)
    sources = dict(layout["sources"])
    if sources.pop(_FILE_COLUMN, None) is None:
        raise DataprepError(f"its metadata has no column '{_FILE_COLUMN}' to name the files")
    shared = {"from": layout["from"], "format": layout["format"], "join": _FILE_COLUMN}
    return {name: shared | source for name, source in sources.items()}, left_out
