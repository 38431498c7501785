"""Drafts for a listing that says which files make each split, but not what they hold."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from dataprep.draft.hubs.contract import Listing
from dataprep.draft.hubs.data_files import FOLDER_TABLES, FORMATS, kind_of
from dataprep.draft.hubs.files import ListedFiles
from dataprep.draft.hubs.folders import folder_layout
from dataprep.draft.hubs.tables import SplitFiles, table_layout
from dataprep.draft.hubs.webdataset import is_webdataset, webdataset_layout
from dataprep.draft.paths import extensions
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.patterns import at_archive, matches
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

SAMPLE_BYTES = 2**30
"""Of each split's tables, `init` looks at the first, and at further ones up to this size."""


def split_layout(
    listing: Listing, files: ListedFiles, target: str | None, work: Workspace
) -> tuple[dict[str, Any], list[str]]:
    """The recipe's `from`, `format` and `sources`, and what they leave out."""
    splits = listing.splits or {WHOLE: list(files.by_name)}
    if listing.format:
        samples = {split: _sampled(names, files, work) for split, names in splits.items()}
        return table_layout(listing.format, samples, listing.columns, target, work)
    found = {
        split: files.inputs([f"{n}/**" if kind_of(n) == "archive" else n for n in names], work)
        for split, names in splits.items()
    }
    if target is None and is_webdataset(found):
        return webdataset_layout(found, files)
    tables = {split: list(filter(_is_folder_table, own)) for split, own in found.items()}
    data = {split: [f for f in own if not _is_folder_table(f)] for split, own in found.items()}
    kinds = Counter(kind_of(file.name) for own in data.values() for file in own)
    kind = next((kind for kind, _ in kinds.most_common() if kind not in (None, "archive")), None)
    chosen = {
        split: _whole([file for file in own if kind and kind_of(file.name) == kind], own, files)
        for split, own in data.items()
    }
    others = [file.name for own in data.values() for file in own if kind_of(file.name) != kind]
    assert kind is not None
    if kind in FORMATS:
        layout, left_out = table_layout(FORMATS[kind], chosen, listing.columns, target, work)
    elif target is not None:
        raise DataprepError("--target is for tables, and this dataset is a folder of files")
    else:
        tables = {split: own for split, own in tables.items() if own}
        layout, left_out = folder_layout(kind, chosen, tables, listing.columns, work)
    return layout, [*left_out, *others]


def _sampled(names: Sequence[str], files: ListedFiles, work: Workspace) -> SplitFiles:
    sizes = accumulate(files.by_name[name].size or 0 for name in names)
    count = max(1, sum(size <= SAMPLE_BYTES for size in sizes))
    sample = files.inputs(names[:count], work)
    return SplitFiles(files.paths_for(names), sample, is_whole=count == len(names))


def _is_folder_table(file: Input) -> bool:
    return posixpath.basename(file.name) in FOLDER_TABLES


def _whole(chosen: list[Input], everything: Sequence[Input], files: ListedFiles) -> SplitFiles:
    """The paths for some of a split's files, or for some members of its archives."""
    if not chosen:
        raise DataprepError("one of its splits holds no tables, images or sound like the others'")
    names = [file.name for file in chosen]
    if all(name in files.by_name for name in names):
        return SplitFiles(files.paths_for(names), chosen)
    archives = dict.fromkeys(at_archive(name)[0] for name in names)
    paths = [f"{archive}/**/*{extensions(chosen)}" for archive in archives]
    matched = [f.name for f in everything if any(matches(f.name, path) for path in paths)]
    return SplitFiles(paths if matched == names else names, chosen)
