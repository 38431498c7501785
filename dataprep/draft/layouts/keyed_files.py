"""Many npz, HDF5 or MATLAB files, each with the arrays of one example."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dataprep.draft.examples import example_sources
from dataprep.draft.names import ROLE_OF, is_part, names_masks, source_name, speaks_of_splits
from dataprep.draft.survey import Sketch, Survey, all_files, are_examples
from dataprep.draft.text import Guess, skipping
from dataprep.errors import DataprepError
from dataprep.formats import Input, lookup
from dataprep.formats.each_file import each_valid
from dataprep.formats.keyed import KeyedFile
from dataprep.progress import progress
from dataprep.table import Field, Workspace

_LARGEST_EXAMPLE = 1 << 30

Arrays = Mapping[str, Field]
"""What one file holds, by key."""


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if (
        survey.format not in ("npz", "hdf5", "matlab")
        or len(next(iter(survey.splits.values()))) < 2
    ):
        return None
    files, name = all_files(survey.splits), f"{survey.format}_file"
    look = partial(_arrays, name, work)
    if any(is_part(file) or file.size > _LARGEST_EXAMPLE for file in files):
        return None
    first = next(each_valid(files[:10], look), None)
    if not first or not _is_one_example(first, are_examples(survey.splits, survey.bases)):
        return None

    problems: list[str] = []
    seen: dict[Input, Arrays] = {}
    with progress("looking at arrays", len(files), "files") as advance:
        for file, arrays in each_valid(files, lambda file: (file, look(file)), problems):
            seen[file] = arrays
            advance(1)
    counts = Counter(key for arrays in seen.values() for key in arrays)
    keys = [key for key in counts if counts[key] == len(seen) and _agree(key, list(seen.values()))]
    if not keys:
        return None
    main = max(keys, key=lambda key: (ROLE_OF.get(key) == "features", _values(first[key])))
    sources: dict[str, Any] = {}
    for key in sorted(keys, key=lambda key: key != main):
        role, keys_of_source = _role(key, main, first)
        lengths = zip(*(arrays[key].shape for arrays in seen.values()), strict=True)
        shape = [axis[0] if len(set(axis)) == 1 else None for axis in lengths]
        keys_of_source |= {"shape": shape} if None in shape else {}
        sources[source_name(role, sources)] = {"select": key, **keys_of_source}
    reading: dict[str, Any] = {
        "format": Guess(name, "each file is one example"),
        **skipping(problems),
    }
    reading["sources"] = sources
    sketched = example_sources(
        survey.with_data(name, files), work, lambda _: reading, of_subjects=True
    )
    return replace(
        sketched,
        left_out=[f"array {key}" for key in counts if key not in keys],
        unplaced=[f"array {key}" for key in counts if speaks_of_splits(key)],
    )


def _arrays(name: str, work: Workspace, file: Input) -> Arrays:
    format = lookup(name)()
    assert isinstance(format, KeyedFile)
    fields = {}
    with format.opened(file, work) as loaders:
        for key, load in loaders.items():
            try:
                array = load()
            except DataprepError:
                continue  # Such as a pickle, which the draft leaves out.
            fields[key] = Field(array.dtype, array.shape)
    return fields


def _is_one_example(arrays: Arrays, by_place: bool) -> bool:
    """A file of many examples has a label for each row. One of a single example may have a lone
    label, or a mask of its image's size."""
    largest = max(arrays.values(), key=_values)
    others = {key: field.shape for key, field in arrays.items() if field is not largest}
    if largest.shape and any(
        s in (largest.shape[:1], (largest.shape[0], 1)) for s in others.values()
    ):
        return False
    has_label = any(ROLE_OF.get(key) == "targets" and s in ((), (1,)) for key, s in others.items())
    return by_place or has_label or any(_is_mask(key, largest, arrays[key]) for key in others)


def _values(field: Field) -> int:
    return math.prod(field.fixed_shape)


def _is_mask(key: str, image: Field, field: Field) -> bool:
    fits = len(field.shape) >= 2 and field.shape == image.shape[: len(field.shape)]
    return names_masks(key) and fits


def _agree(key: str, files: Sequence[Arrays]) -> bool:
    kinds = {
        (arrays[key].dtype.kind in "STU" or arrays[key].dtype, len(arrays[key].shape))
        for arrays in files
    }
    return len(kinds) == 1


def _role(key: str, main: str, arrays: Arrays) -> tuple[str, dict[str, Any]]:
    """The name of a key's source, and what else it needs."""
    field = arrays[key]
    if key == main:
        return "features", {}
    if _is_mask(key, arrays[main], field) and field.dtype.kind in "biu":
        return "masks", {"kind": "mask", "follows": "features"}
    if ROLE_OF.get(key) == "targets":
        return "targets", {
            "classes": "auto"
        } if field.dtype.kind in "STU" and not field.shape else {}
    return key, {}
