"""A JSON document that holds the rows of each split under a key of its name."""

import json
from contextlib import suppress
from typing import NamedTuple

from dataprep.draft.names import SPLIT_OF, SPLITS, speaks_of_splits
from dataprep.draft.survey import Survey
from dataprep.formats.jsonl.parsing import MAX_DOCUMENT_BYTES
from dataprep.formats.whole import contents
from dataprep.recipe.model import WHOLE


class SplitKeys(NamedTuple):
    by_split: dict[str, str]
    others: list[str]
    """Keys such as `extra_test`, which may be further splits."""


def split_keys(survey: Survey) -> SplitKeys:
    """Empty unless the data is one such document, with rows for training and some held out."""
    files = survey.splits.get(WHOLE, [])
    if survey.format == "jsonl" and len(files) == 1 and files[0].size <= MAX_DOCUMENT_BYTES:
        # JSON Lines are not one document. Reading the file will report any other fault.
        with suppress(ValueError, RecursionError):
            if isinstance(document := json.loads(contents(files[0])), dict):
                keys = [key for key, rows in document.items() if isinstance(rows, list) and rows]
                named = {SPLIT_OF.get(key.lower()): key for key in keys}
                by_split = {split: named[split] for split in SPLITS if split in named}
                if {"train"} < by_split.keys():
                    others = [key for key in document if key not in by_split.values()]
                    return SplitKeys(by_split, list(filter(speaks_of_splits, others)))
    return SplitKeys({}, [])
