"""The survey of a listing that says which files make each split."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from dataprep.draft.hubs.contract import Listing
from dataprep.draft.hubs.data_files import FOLDER_TABLES, FORMATS, kind_of
from dataprep.draft.hubs.features import columns_in_file
from dataprep.draft.hubs.files import ListedFiles
from dataprep.draft.paths import extensions, in_order
from dataprep.draft.survey import ColumnHint, Hints, Survey, all_files
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.patterns import at_archive, matches
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

SAMPLE_BYTES = 2**30
"""Of each split's tables, `init` looks at the first, and at further ones up to this size."""


def hinted_survey(listing: Listing, files: ListedFiles, work: Workspace) -> Survey:
    names = listing.splits or {WHOLE: list(files.by_name)}
    metadata: dict[str, list[Input]] = {}
    if format := listing.format:
        inputs = splits = {
            split: files.inputs(_sample(names[split], files), work) for split in names
        }
        paths = {split: in_order(names[split], files.by_name) for split in names}
        kind = format["name"]
    else:
        inputs = {
            split: files.inputs([f"{n}/**" if kind_of(n) == "archive" else n for n in listed], work)
            for split, listed in names.items()
        }
        kinds = Counter(kind_of(f.name) for f in all_files(inputs) if not _is_metadata(f))
        kind = next((kind for kind, _ in kinds.most_common() if kind not in (None, "archive")), "")
        splits = {
            split: [f for f in members if kind_of(f.name) == kind and not _is_metadata(f)]
            for split, members in inputs.items()
        }
        paths = {split: _paths(splits[split], inputs[split], files) for split in splits}
        if (format := FORMATS.get(kind)) is None:
            tables = {split: list(filter(_is_metadata, inputs[split])) for split in inputs}
            metadata = {split: tables[split] for split in tables if tables[split]}
            if len(suffixes := {suffix_of(file.name) for file in all_files(metadata)}) > 1:
                raise DataprepError("its metadata files are of several formats")
            format = FORMATS[suffixes.pop()] if suffixes else None
    in_file = columns_in_file(format["name"], all_files(metadata or splits)[0]) if format else []
    is_sample = any(len(inputs[split]) < len(names[split]) for split in names)
    hints = Hints(paths, _merged(in_file, listing.columns), format, metadata, is_sample)
    return Survey(kind, splits, {}, {}, all_files(inputs), hints=hints)


def _merged(in_file: Sequence[ColumnHint], described: Sequence[ColumnHint]) -> list[ColumnHint]:
    """The hub's description replaces the file's, unless the hub gives only a role."""
    known = {column.name: column for column in in_file}
    for column in described:
        only_role = column == ColumnHint(column.name, column.role)
        known[column.name] = (
            replace(known.get(column.name, column), role=column.role) if only_role else column
        )
    return list(known.values())


def _sample(names: Sequence[str], files: ListedFiles) -> Sequence[str]:
    sizes = accumulate(files.by_name[name].size or 0 for name in names)
    return names[: max(1, sum(size <= SAMPLE_BYTES for size in sizes))]


def _is_metadata(file: Input) -> bool:
    return posixpath.basename(file.name) in FOLDER_TABLES


def _paths(chosen: list[Input], everything: Sequence[Input], files: ListedFiles) -> list[str]:
    """The paths for some of a split's files, or for some members of its archives."""
    if not chosen:
        raise DataprepError("one of its splits holds no tables, images or sound like the others'")
    names = [file.name for file in chosen]
    if all(name in files.by_name for name in names):
        return in_order(names, files.by_name)
    archives = dict.fromkeys(at_archive(name)[0] for name in names)
    paths = [f"{archive}/**/*{extensions(chosen)}" for archive in archives]
    matched = [f.name for f in everything if any(matches(f.name, path) for path in paths)]
    return paths if matched == names else names
