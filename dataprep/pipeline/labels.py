"""Finds placeholders that would become classes, and classes that training lacks."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from dataprep.duplicates.chance import named_like_label
from dataprep.errors import DataprepError, about, listing, subjects, warn_about
from dataprep.pipeline.run import Columns
from dataprep.progress import note
from dataprep.recipe.sources import SourceSpec
from dataprep.splits.segments import Segment, training_among
from dataprep.steps.values import NO_VALUE, RESERVED, as_number
from dataprep.table import Column, Field

_NO_LABEL = {*NO_VALUE, "unlabelled", "unlabeled", "unsup", "unsupervised"}
_MOST_TARGET_CLASSES = 1000
"""A source with more classes holds ids, and a held-out split usually has some new ones."""
_MOST_OTHER_CLASSES = 20
"""The same for a source whose name is not a label's."""
_MAY_BE_A_CLASS = {"-", "--", "na", "none", "null", "unknown"}
"""Such as North America, or the answer to a survey."""


def check_labels(
    specs: Mapping[str, SourceSpec], sources: Mapping[str, Columns], segments: Sequence[Segment]
) -> None:
    names = list(dict.fromkeys(split for segment in segments for split in segment.splits))
    training = training_among(names) if len(names) > 1 else None
    for source, columns in sources.items():
        field, learnt = next(iter(columns.values())).field, specs[source].classes == "auto"
        with about(f"source '{source}'"):
            has_unknown = (field.classes or ())[: len(RESERVED)] == RESERVED
            if field.classes and training and _is_one_label(field) and not has_unknown:
                most = _MOST_TARGET_CLASSES if named_like_label(source) else _MOST_OTHER_CLASSES
                _compare_with_training(_classes_by_split(columns, segments), training, learnt, most)
            if field.classes and learnt:
                _refuse_placeholders(field.classes)


def _is_one_label(field: Field) -> bool:
    return math.prod(field.fixed_shape) == 1 or field.shape == (len(field.classes or ()),)


def _classes_by_split(columns: Columns, segments: Sequence[Segment]) -> dict[str, set[str]]:
    classes: dict[str, set[str]] = defaultdict(set)
    for segment in segments:
        if segment.part in columns:
            of_segment = _classes_in(columns[segment.part].pick(segment.rows))
            for split in segment.splits:
                classes[split] |= of_segment
    return classes


def _classes_in(column: Column) -> set[str]:
    names = column.field.classes or ()
    seen = np.zeros(len(names), bool)
    for block in column.blocks():
        rows = block.reshape(len(block), -1)
        if rows.shape[1] > 1 and rows.max() <= 1:  # One-hot vectors.
            seen |= rows.any(axis=0)
        else:
            seen |= np.isin(np.arange(len(names)), rows)
    return {name for name, present in zip(names, seen, strict=True) if present}


def _compare_with_training(
    by_split: Mapping[str, set[str]], training: str, learnt: bool, most: int
) -> None:
    if training not in by_split:
        return
    for split, classes in by_split.items():
        lacking = sorted(classes - by_split[training])
        if learnt and len(classes) == len(lacking) == 1 and _is_placeholder(lacking[0], split):
            raise DataprepError(
                f"every label of the split '{split}' is {lacking[0]}, which '{training}' never "
                "has, so it looks like a placeholder. To leave that split without labels, give "
                f"this source a `from` of its own that does not name '{split}'. If it really is "
                "a class, list the classes in `classes`."
            )
        if lacking and len(by_split[training]) > most:
            counts = f"{len(lacking):,} of the {len(classes):,} ids"
            note(": ".join((*subjects(), f"{counts} in '{split}' are not in '{training}'")))
        elif lacking:
            warn_about(
                f"'{split}' has class {listing(lacking)}, which '{training}' lacks, "
                "so a model cannot learn it"
            )


def _is_placeholder(name: str, split: str) -> bool:
    return name.strip().lower() in (*_NO_LABEL, split.lower()) or (as_number(name) or 0) < 0


def _refuse_placeholders(classes: Sequence[str]) -> None:
    """Such a class would also shift the labels of the others. -1 beside 1 alone is a class."""
    numbers = [as_number(name) for name in classes]
    negative = [name for name, n in zip(classes, numbers, strict=True) if n is not None and n < 0]
    suspects = [name for name in classes if name.strip().lower() in _NO_LABEL - _MAY_BE_A_CLASS]
    if any(len(name) != 2 for name in classes):  # Otherwise NA may be a continent or a country.
        suspects += [name for name in classes if name in ("NA", "NULL")]
    if len(negative) == 1 and 0 in numbers:
        suspects += negative
    if suspects:
        raise DataprepError(
            f"{listing(suspects)} would become a class, but may mean that there is no label. If "
            "so, drop those rows with `where`. If not, list the classes in `classes`."
        )
