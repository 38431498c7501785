"""What the paths of files say about splits: published marks, groups and frames."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dataprep.draft.names import (
    SPLIT_OF,
    SPLITS,
    are_one_series,
    bare_name,
    common_folder,
    is_one_to_one,
    is_part,
)
from dataprep.draft.path_parts import FOLDER, PathPart, name_parts, path_part, typed_part
from dataprep.draft.split_rules import (
    FEWEST_GROUPS,
    FILE_NAME,
    OTHER_GROUPS,
    PEOPLE,
    by_marks,
    by_row,
    conditions,
    split_names,
)
from dataprep.draft.survey import SplitRule
from dataprep.formats import Input

_BEFORE_LAST_PART = "([^/]+)[-_][^/_-]+$"
_BEFORE_COUNTER = "([^/]+?)(?:(?:[-_ (]+|(?<=[A-Za-z]))[0-9]+[-_ )]*)?[.][^./]+$"
"""`take` for `take_001_.wav` and `take2.wav`. A name without a counter is taken whole."""
_BEFORE_FIRST_DOT = "^([^.]+)"
"""What copies share, such as Roboflow's `a_jpg.rf.85.jpg` and `a_jpg.rf.f7.jpg`."""
_FRAME = re.compile(r"(?i)^[^\d]*(frame|video)[^/\d]*\d+\.\w+$")
"""A frame of the only video."""


def in_paths(files: Sequence[Input], labels: Sequence[str] = ()) -> Iterator[SplitRule]:
    """For files that are one example each. `labels` has their classes, if the paths give those."""
    root, classes = common_folder(files), len(set(labels))

    def below_root(name: str, pattern: str) -> PathPart:
        """It has no values unless every file has one."""
        matches = [re.search(pattern, file.name.removeprefix(root)) for file in files]
        return PathPart(name, pattern, [m[1] for m in matches if m] if all(matches) else [])

    split = "(?i:" + "|".join(sorted(SPLIT_OF, key=len, reverse=True)) + ")"
    in_folders = [f"(?:^|/)([^/]+){'/[^/]+' * depth}$" for depth in (1, 2, 3)]
    in_folder_name = f"(?:^|/|[-_ ])({split})(?:[-_ ][^/]*)?/[^/]+$"
    for pattern in [
        *in_folders,
        f"^(?:.*/)?({split})/",
        in_folder_name,
        f"(?:^|/|[-_ ])({split})[-_ .0-9][^/]*$",
    ]:
        if split_names(set((part := below_root("split", pattern)).values)):
            yield from _by_value(part)
            return

    def are_groups(part: PathPart, fewest: int = FEWEST_GROUPS) -> bool:
        repeats = fewest <= len(set(part.values)) <= 0.9 * len(files)
        # A part that is the same throughout each class only spells the classes in another way.
        return repeats and (not labels or len({*zip(part.values, labels, strict=True)}) > classes)

    by_top = f"(?:^|/){re.escape(posixpath.basename(root[:-1]))}/([^/]+)/" if root else "^([^/]+)/"
    top = below_root("top_folder", "^([^/]+)/")._replace(pattern=by_top)
    # Two or three folders that are no classes may be splits, whatever they are called.
    unexplained = set(top.values) - {label.partition("/")[0] for label in set(labels)}
    kinds = {re.sub(r"\d+", "", name) for name in unexplained}
    if 1 < len(kinds) == len(set(top.values)) <= len(SPLITS):
        yield from _by_value(top)
    if not labels and are_one_series(files) and _FRAME.search(files[0].name.removeprefix(root)):
        yield by_row(len(files))
    for noun in (*PEOPLE, *OTHER_GROUPS):
        if are_groups(part := below_root(noun, f"^(?:.*[-_ /])?((?i:{noun})[-_ ]?[0-9]+)")):
            yield _by_group(part, is_sure=noun in PEOPLE)
            return
    folder, inner = below_root("folder", FOLDER), below_root("folder", "([^/]+/[^/]+)/[^/]+$")
    if are_groups(inner):
        # Folders such as `left` and `right`, which every class has, are no videos or patients.
        shared = max(Counter(map(posixpath.basename, set(inner.values))).values()) > 1
        yield _by_group(inner, is_sure=not shared)
        if not shared:
            return
    offers = [inner] * are_groups(inner)
    if offers:  # As with a folder for each speaker in every class.
        folder = folder._replace(name="folder_name")
    patterns = (_BEFORE_LAST_PART, _BEFORE_COUNTER, _BEFORE_FIRST_DOT)
    starts = [start for each in patterns if (start := path_part("name_start", each, files))]
    # Whole names such as `1.png` repeat among folders by chance.
    names = len({bare_name(file.name) for file in files})
    starts = [s for s in starts if s.pattern == patterns[0] or len(set(s.values)) <= 0.9 * names]
    # The start that makes the fewest groups keeps the most files together.
    starts = sorted(filter(are_groups, starts), key=lambda part: len(set(part.values)))[:1]
    for part in (folder, top, *starts, *name_parts(files)):
        is_new = not any(is_one_to_one(part.values, o.values) for o in offers if part.values)
        if is_new and are_groups(part, fewest=2):
            offers.append(part)
            yield _by_group(part)
    # Where each class has just the takes 1 and 2, one is often meant for testing.
    for part in name_parts(files, with_counter=True) if not offers else ():
        if are_groups(part, fewest=2) and len(set(part.values)) <= len(SPLITS):
            yield from _by_value(part)


def by_pattern(option: str, files: Sequence[Input]) -> SplitRule | None:
    """For an answer such as `group:^(..)` or `test:_(.)=2`, which nothing in the paths suggests."""
    kind, _, pattern = option.partition(":")
    if kind == "test":
        pattern, _, value = pattern.rpartition("=")
        part = typed_part(pattern, files)
        rules = _by_value(part) if part and value in part.values else ()
        return next((rule for rule in rules if rule.detail in (f"={value}", "")), None)
    return _by_group(part) if kind == "group" and (part := typed_part(pattern, files)) else None


def _by_value(part: PathPart) -> Iterator[SplitRule]:
    return by_marks(part.name, {"select": {"pattern": part.pattern}}, set(part.values))


def _by_group(part: PathPart, is_sure: bool = False) -> SplitRule:
    source = {"select": {"pattern": part.pattern}}
    return SplitRule("group", part.name, source, is_sure=is_sure, values=part.values)


def in_files(files: Sequence[Input]) -> Iterator[SplitRule]:
    """Many tables may each be one recording or subject, whose rows are alike. Of a few, one may
    be held out."""
    names = [posixpath.basename(file.name) for file in sorted(files, key=lambda file: file.size)]
    if len(files) >= FEWEST_GROUPS and not is_part(files[0]):
        yield SplitRule("group", "file", {"select": {"origin": "file"}})
        yield from (replace(r, is_sure=False) for r in in_paths(files) if r.kind == "group")
    elif not are_one_series(files) and len(set(names)) == len(names):
        for name in names:
            splits = conditions({"test": name}, ())
            yield SplitRule("test", "file", FILE_NAME, splits, detail=f"={name}")
