"""The splits of data that comes undivided: by its published lists, or else at random."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

from dataprep.draft.paths import folder_of
from dataprep.draft.survey import (
    FEWEST_TO_SPLIT,
    SPLIT_OF,
    SPLITS,
    Sketch,
    Survey,
    source_name,
    split_named,
    stem,
    words,
)
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.inputs.split_claims import listed_rows
from dataprep.table import Workspace

_MOST_SETS = 12
"""VOC has a set of lists for each class too, under longer names."""

Lists = dict[str, Input]
"""By split."""


def with_splits(drafted: Sketch, found: Survey, work: Workspace) -> Sketch:
    if not drafted.undivided or "splits" in drafted.recipe:
        return drafted
    if drafted.examples and (best := _best_lists(drafted, found, work)):
        return _by_lists(drafted, *best)
    if drafted.undivided < FEWEST_TO_SPLIT:
        return drafted
    splits: dict[str, Any] = {"fractions": {"train": 0.8, "test": 0.2}}
    splits |= {"stratify": "targets"} if drafted.classified else {}
    splits |= {"group": drafted.group} if drafted.group else {}
    reason = "a random split" + (f", with no {drafted.group} in both" if drafted.group else "")
    return replace(drafted, recipe=drafted.recipe | {"splits": Guess(splits, reason)})


def _by_lists(drafted: Sketch, lists: Lists, unlisted: int) -> Sketch:
    recipe = dict(drafted.recipe)
    sources = recipe["sources"].value if isinstance(recipe["sources"], Guess) else recipe["sources"]
    name = source_name("file", sources)
    sources[name] = {"select": {"origin": "file"}, "stored": False}
    paths = {split: file.name for split, file in lists.items()}
    reason = "these files list the examples of each split"
    if "train" not in lists:
        paths = {"train": "rest"} | paths
    elif unlisted:
        reason += f". Those in no list are left out ({unlisted:,})"
    recipe["splits"] = Guess({"lists": paths, "by": name}, reason)
    return replace(drafted, recipe=recipe, used=[*drafted.used, *lists.values()])


def _best_lists(drafted: Sketch, found: Survey, work: Workspace) -> tuple[Lists, int] | None:
    """The set of lists that names the most examples and the fewest others, and how many examples
    it leaves."""
    names = read_table(lookup("bytes")(), drafted.examples, {"": Want(origin="file")}, work)[""]
    offers = []
    used = set(drafted.used)
    for lists in _sets([file for file in found.by_format.get("text", ()) if file not in used]):
        with suppress(DataprepError):
            rows = listed_rows({s: [file] for s, file in lists.items()}, names, "file", work)
            listed = int(sum(own.sum() for own in rows.values()))
            overlap = any((a & b).any() for a, b in combinations(rows.values(), 2))
            lines = read_table(lookup("text")(), list(lists.values()), {"": Want()}, work)[""].rows
            if not overlap and (listed < names.rows if "train" not in lists else len(lists) > 1):
                offers.append((2 * listed - lines, lists, names.rows - listed))
    return max(offers, key=lambda offer: offer[0])[1:] if offers else None


def _sets(files: Sequence[Input]) -> list[Lists]:
    """Files in one folder whose names differ only in the split, as `train1.txt` and `val1.txt`."""
    sets: dict[tuple[str, ...], Lists] = defaultdict(dict)
    for file in files:
        rest = [word for word in words(stem(file)) if word not in SPLIT_OF]
        if split := split_named(stem(file)):
            sets[folder_of(file), *rest].setdefault(split, file)
    for file in files:  # It stands for `train` only where there is none.
        if stem(file).lower() == "trainval" and "valid" not in (own := sets[(folder_of(file),)]):
            own.setdefault("train", file)
    chosen = [sets[key] for key in sorted(sets, key=len)[:_MOST_SETS] if sets[key]]
    return [{split: own[split] for split in SPLITS if split in own} for own in chosen]
