"""What drafts of files of one example share: labels from their folders, their names or a table."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dataprep.draft.columns import Profile, profile
from dataprep.draft.label import label_of, named_label
from dataprep.draft.paths import extensions, from_of
from dataprep.draft.survey import (
    Sketch,
    Survey,
    common_folder,
    joined,
    origin,
    source_name,
    split_named,
    stem,
)
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError, listing, printable
from dataprep.formats import Input
from dataprep.formats.input import Folder
from dataprep.patterns import composed
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_CLASS_WITH_NUMBER = re.compile(r"(?i)\d|(class|label|grade|stage|type)[ _-]?\d+")
_WORD_BEFORE_NUMBER = "^([A-Za-z][A-Za-z_ -]*?)[._ -]*[0-9]"
_MOST_ROWS_TO_JOIN = 1_000_000
_UNLABELLED = re.compile(r"(?i)(unsup(ervised)?|unlabell?ed|unsorted|no.?labels?)([_ -].*)?|_.+_")
"""The last is as in `_background_noise_`."""
_MOST_FOLDERS_TO_NAME = 1000


@dataclass(frozen=True)
class _LabelTable:
    file: Input
    options: dict[str, Any]
    key: str
    label: Profile

    @property
    def reading(self) -> object:
        return self.options, self.key, self.label.select


def example_sources(
    found: Survey,
    work: Workspace,
    reading: Callable[[list[Input]], dict[str, Any]],
    of_subjects: bool = False,
) -> Sketch:
    """`reading` gives a recipe for the files, to which this adds `from` and any labels.

    With `of_subjects`, folders with numbers in their names are patients or the like, not classes.
    """
    roots = _roots(found)
    splits = {split: _without_strays(files, roots[split]) for split, files in found.splits.items()}
    paths: dict[str, Any] = {}
    for split, root in roots.items():
        splits[split], classes = _without_unlabelled(splits[split], root)
        paths[split] = _pattern(splits[split], root, classes)
        if of_subjects:  # Their masks and other scans may lie among them.
            paths[split] = from_of({WHOLE: splits[split]}, found.files)
    files = joined(splits)
    lone = len(files) == 1 and not isinstance(files[0], Folder)
    recipe: dict[str, Any] = {"from": files[0].name if lone else origin(paths)}
    if WHOLE not in splits:
        recipe["from"] = Guess(recipe["from"], "the folders are splits")
    recipe |= reading(files)

    sources, group = recipe["sources"], None
    by_folder = _by_folder(splits, roots)
    if of_subjects and by_folder and (subjects := _subjects(splits, roots)):
        if subjects < len(files) and WHOLE in splits:
            group = source_name("subject", sources)
            sources[group] = {"select": Guess(by_folder[1].value, "each folder is one subject")}
        by_folder = None
    by_place = by_folder or _by_name(splits)
    tables = {}
    if "targets" not in sources:
        tables = _label_tables(splits, found.tables, work, sure=by_place is not None)
    if tables:
        sources["targets"] = _joined(tables)
    elif by_place and "targets" not in sources:
        labelled, select = by_place
        own = {} if len(labelled) == len(splits) else {"from": {s: paths[s] for s in labelled}}
        sources["targets"] = {**own, "select": select, "classes": "auto"}
    used = [*files, *(table.file for table in tables.values())]
    classified = "classes" in sources.get("targets", ())
    return Sketch(recipe, used, len(splits.get(WHOLE, ())), classified, examples=files, group=group)


def _subjects(splits: dict[str, list[Input]], roots: dict[str, str]) -> int:
    """How many folders there are, or 0 if they look like classes."""
    folders = Counter(_below(file, roots[split])[0] for split in splits for file in splits[split])
    numbered = all(re.search(r"\d", name) for name in folders)
    like_classes = all(map(_CLASS_WITH_NUMBER.fullmatch, folders))
    one_each = max(folders.values()) == 1
    return len(folders) if one_each or (numbered and not like_classes) else 0


def _roots(found: Survey) -> dict[str, str]:
    """For each split, the folder that would hold its class folders, as `train/images/` may."""
    first = next(iter(found.splits))
    inner = common_folder(found.splits[first]).removeprefix(found.bases[first])
    return {
        split: base + inner if common_folder(found.splits[split]).startswith(base + inner) else base
        for split, base in found.bases.items()
    }


def _below(file: Input, root: str) -> list[str]:
    return file.name.removeprefix(root).split("/")


def _without_strays(files: list[Input], root: str) -> list[Input]:
    """A few files beside the class folders, such as a cover picture, are not examples."""
    inside = [file for file in files if len(_below(file, root)) > 1]
    return inside if len(inside) >= len(files) / 2 else files


def _without_unlabelled(files: list[Input], root: str) -> tuple[list[Input], str]:
    """Leaves out a folder such as `unsup` among the classes. Gives a pattern for the others."""
    folders = [_below(file, root)[0] for file in files if len(_below(file, root)) > 1]
    classes = dict.fromkeys(name for name in folders if not _UNLABELLED.fullmatch(name))
    can_be_named = 2 <= len(classes) <= _MOST_FOLDERS_TO_NAME and not any(
        mark in name for name in classes for mark in "{},*?["
    )
    if len(folders) < len(files) or classes.keys() == set(folders) or not can_be_named:
        return files, "*"
    return [f for f in files if _below(f, root)[0] in classes], "{" + ",".join(classes) + "}"


def _pattern(files: Sequence[Input], root: str, classes: str) -> str:
    depths = {len(_below(file, root)) - 1 for file in files}
    folders = [classes, *["*"] * min(depths)][: min(depths)] + ["**"] * (len(depths) > 1)
    return root + "/".join([*folders, "*" + extensions(files)])


def _by_folder(
    splits: dict[str, list[Input]], roots: dict[str, str]
) -> tuple[list[str], Guess] | None:
    """The splits that have labels, and how to select them."""
    paths = {split: [_below(file, roots[split]) for file in splits[split]] for split in splits}
    classes = {
        s: {composed(p[0]) for p in own} for s, own in paths.items() if min(map(len, own)) > 1
    }
    known = classes.get(next(iter(splits)), set())
    if len(known) < 2:
        return None
    labelled = [split for split in classes if classes[split] & known]
    reason = f"each of {len(known):,} folders is a class"
    reason += _lacking({split: classes[split] for split in labelled})
    # The `folder` of a DICOM series is its own.
    are_files = not isinstance(splits[labelled[0]][0], Folder)
    if are_files and all(len(path) == 2 for split in labelled for path in paths[split]):
        return labelled, Guess("folder", reason)
    above = "|".join(sorted({re.escape(posixpath.basename(roots[s][:-1])) for s in labelled}))
    pattern = f"^(?:.*/)?(?:{above})/([^/]+)/" if above else "^([^/]+)/"
    fits = all(
        (match := re.match(pattern, file.name)) and match[1] == path[0]
        for split in labelled
        for file, path in zip(splits[split], paths[split], strict=True)
    )
    return (labelled, Guess({"pattern": pattern}, reason)) if fits else None


def _lacking(classes: dict[str, set[str]]) -> str:
    """Names the folders that only some splits have, which may be no classes at all."""
    every = set().union(*classes.values())
    gaps = [
        f"{split} lacks {printable(listing(sorted(every - own), most=4))}"
        for split, own in classes.items()
        if own != every
    ]
    return f", though {' and '.join(gaps)}" if gaps else ""


def _by_name(splits: dict[str, list[Input]]) -> tuple[list[str], Guess] | None:
    classes = {}
    for split, files in splits.items():
        matches = (re.match(_WORD_BEFORE_NUMBER, posixpath.basename(file.name)) for file in files)
        classes[split] = {match and match[1] for match in matches}
    first, known = next(iter(classes.items()))
    if None in known or not 2 <= len(known) <= len(splits[first]) / 2:
        return None
    if all(split_named(name or "") for name in known):
        return None
    select = Guess({"pattern": _WORD_BEFORE_NUMBER}, "a file's name starts with its class")
    return [split for split in classes if classes[split] <= known], select


def _label_tables(
    splits: dict[str, list[Input]], tables: Sequence[Input], work: Workspace, sure: bool
) -> dict[str, _LabelTable]:
    """For each split, a CSV file with a column that names all its files. The first must have one.

    If `sure`, the files show classes of their own, which only a column named as a label overrules.
    """
    needed = {split: {bare_name(file.name) for file in files} for split, files in splits.items()}
    needed = {split: names for split, names in needed.items() if len(names) == len(splits[split])}
    offers: dict[str, list[_LabelTable]] = {split: [] for split in splits}
    for table in tables:
        with suppress(DataprepError):
            options, columns = profile("csv", [table], work, _MOST_ROWS_TO_JOIN)
            for key in (column for column in columns if len(column.values) == column.rows):
                names = set(map(bare_name, key.values))
                for split in (split for split in needed if needed[split] <= names):
                    others = [column for column in columns if column is not key]
                    if label := named_label(others) if sure else label_of(others, sure=False):
                        offers[split].append(_LabelTable(table, options, key.select, label))
    if (lead := next(iter(offers[next(iter(splits))]), None)) is None:
        return {}
    # A table has to be named for its split: a sample submission lists the test files too.
    return {
        split: offer
        for split, own in offers.items()
        for offer in reversed(own)
        if offer.reading == lead.reading
        and (offer.file == lead.file or split_named(stem(offer.file)) == split)
    }


def _joined(tables: dict[str, _LabelTable]) -> dict[str, Any]:
    lead = next(iter(tables.values()))
    return {
        "from": origin({split: table.file.name for split, table in tables.items()}),
        "format": {"name": "csv", **lead.options},
        "join": lead.key,
        "select": Guess(lead.label.select, "this column holds each file's label"),
        **({"classes": "auto"} if lead.label.categorical else {}),
    }


def bare_name(name: object) -> str:
    return posixpath.splitext(posixpath.basename(composed(str(name))).replace(".nii.gz", ".nii"))[0]
