"""Puts the files of different sources in one order, and refuses pairs that would be a guess."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, groupby

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.formats import Input
from dataprep.formats.mask_signs import is_named_as_mask
from dataprep.inputs.file_sets import FileSet
from dataprep.inputs.partners import numbers_in, partners
from dataprep.inputs.plan import Read
from dataprep.inputs.row_order import compare_rows
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_SAMPLED_PAIRS = 32
_TURNED = " (one may be turned, as by its EXIF orientation)"

RowCounts = Mapping[Read, list[int]]
"""How many rows each file gave."""


def pair(file_sets: Sequence[FileSet]) -> None:
    """Reorders each set to follow the earlier ones, and refuses a file without a partner."""
    for first, second in _to_compare(file_sets):
        if first.in_step_with & second.in_step_with:
            second.in_step_with.add(first)
        else:
            _pair_two(first, second)


def _to_compare(file_sets: Sequence[FileSet]) -> Iterator[tuple[FileSet, FileSet]]:
    return combinations([each for each in file_sets if each.pair != "position"], 2)


def _pair_two(first: FileSet, second: FileSet) -> None:
    count, other_count = len(first.files), len(second.files)
    if first.files == second.files:
        second.in_step_with.add(first)
        return
    if count == other_count == 1:
        by_pattern = first.one_example and not (first.listed or second.listed)
        if not by_pattern or numbers_in(first.names[0]) == numbers_in(second.names[0]):
            second.in_step_with.add(first)
        return
    if count != other_count and not (first.one_example and second.one_example):
        # A few label files may cover many examples. But nearly equal counts suggest one each, with
        # some missing.
        similar = 2 * min(count, other_count) > max(count, other_count)
        if not (similar and (first.one_example or second.one_example)):
            return
    places = partners(first.names, second.names)
    order = [at for at in places if at is not None]
    in_place = all(at in (None, place) for place, at in enumerate(places))
    if len(order) == count == other_count:
        may_move = not (second.listed or second.in_step_with)
        if not (in_place or (may_move and second.reorder(order))):
            place = next(place for place, at in enumerate(order) if at != place)
            raise DataprepError(
                f"{first.names[place]} would be paired with {second.names[place]}, though its name "
                f"goes with {second.names[order[place]]}. List both sources' files in one order. "
                + second.advice
            )
        second.in_step_with.add(first)
    elif order and not (in_place and (second.listed or _may_be_synonyms(first, second, places))):
        raise DataprepError(_explain_strays(first, second, places))


def _may_be_synonyms(first: FileSet, second: FileSet, places: list[int | None]) -> bool:
    """Whether unmatched names may still be pairs, like `x_val.npy` and `y_valid.npy`. This is
    allowed only for files of many rows, whose row counts are compared later."""
    pairs = zip(first.names, second.names, places, strict=False)
    same_numbers = all(numbers_in(a) == numbers_in(b) for a, b, at in pairs if at is None)
    return same_numbers and not (first.one_example or second.one_example)


def _explain_strays(first: FileSet, second: FileSet, places: list[int | None]) -> str:
    taken = set(places)
    strays = (
        [name for name, at in zip(first.names, places, strict=True) if at is None],
        [name for at, name in enumerate(second.names) if at not in taken],
    )
    problem = "no partner of the same name for " + ", nor for ".join(
        listing(names, most=3) for names in strays if names
    )
    if len(first.files) != len(second.files):
        counts = " and ".join(f"{len(each.files):,}" for each in (first, second))
        return f"the sources differ in length, with {counts} files: there is {problem}"
    moved = (place for place, at in enumerate(places) if at not in (None, place))
    place = next(moved, places.index(None))
    return (
        f"there is {problem}. By position, {first.names[place]} would be paired with "
        f"{second.names[place]}. Is a file missing? {second.advice}"
    )


def check_pairs(
    part: str, file_sets: Sequence[FileSet], counts: RowCounts, work: Workspace
) -> None:
    """Once one part has been read: refuses rows that may not belong together."""
    place = "" if part == WHOLE else f" in '{part}'"
    rows = {each: _rows_by_file(each, counts) for each in file_sets}
    for first, second in _to_compare(file_sets):
        files_are_pairs = first.one_example == second.one_example or first in second.in_step_with
        if files_are_pairs and len(rows[first]) == len(rows[second]) > 1:
            _require_equal_counts(first, rows[first], second, rows[second])
    if lengths := {name: sum(rows[each]) for each in file_sets for name in each.sources}:
        require_equal_rows(lengths, place)

    families = {each: {each} for each in file_sets}  # Sets whose order is known to be the same.

    def unite(first: FileSet, second: FileSet) -> None:
        family = families[first] | families[second]
        families.update(dict.fromkeys(family, family))

    for first, second in _to_compare(file_sets):
        agree = first.files != second.files and compare_rows(first, second, sum(rows[first]), work)
        if agree or first in second.in_step_with:
            unite(first, second)
    for first, second in _to_compare(file_sets):
        if second not in families[first]:
            _require_evident_order(first, second, rows[first])
            unite(first, second)


def require_equal_rows(rows: Mapping[str, int], place: str = "") -> None:
    if len(set(rows.values())) > 1:
        lengths = listing(f"{name} has {count} rows" for name, count in rows.items())
        raise DataprepError(f"the sources differ in length{place}: {lengths}")
    if not any(rows.values()):
        raise DataprepError(f"the input is empty{place}: it has no rows")


def _rows_by_file(file_set: FileSet, counts: RowCounts) -> list[int]:
    """The row count of each file. It is an error if the arrays of one file differ in length."""
    rows = []
    for input, reads in file_set.inputs.items():
        if any(counts[read] != counts[reads[0]] for read in reads):
            for at, file in enumerate(input.files):
                lengths = {read.source or read.name: counts[read][at] for read in reads}
                if any(lengths.values()):
                    require_equal_rows(lengths, f" in {file.name}")
        rows += counts[reads[0]]
    return rows


def _require_equal_counts(
    first: FileSet, rows: list[int], second: FileSet, other_rows: list[int]
) -> None:
    """Equally many files on each side are pairs, so each pair must have equally many rows."""
    for name, count, other, other_count in zip(
        first.names, rows, second.names, other_rows, strict=True
    ):
        if count == other_count:
            continue
        if first.one_example == second.one_example:
            raise DataprepError(f"{name} has {count} rows, but {other} has {other_count}")
        of_rows = second if first.one_example else first
        if of_rows is first:
            name, other, other_count = other, name, count
        has_twin = of_rows.format_name in ("text", "npy", "npz", "hdf5", "matlab")
        whole = f"{of_rows.format_name}_file"
        advice = f" To take each file whole, give '{of_rows.sources[0]}' `format: {whole}`."
        raise DataprepError(
            f"{name} is one example, but its partner {other} has {other_count} rows."
            + (advice if has_twin else "")
        )


def _require_evident_order(first: FileSet, second: FileSet, rows: list[int]) -> None:
    """Stop if rows are paired by position alone, and nothing shows that their order is right."""
    if len(first.files) == len(second.files):
        told_by_length = not first.one_example and len(set(rows)) == len(rows)
        if second.listed or (first.listed and _is_numbered(second)) or told_by_length:
            return
        pairs = (f"{a} with {b}" for a, b in zip(first.names, second.names, strict=True))
        raise DataprepError(
            f"the files of '{first.sources[0]}' and '{second.sources[0]}' have unrelated names, so "
            f"only their sorted order would pair them: {listing(pairs, most=2)}. {second.advice}"
        )
    for files, other in (first, second), (second, first):
        if not _is_numbered(files):
            join = " If a column names the files, `join` it." * files.one_example
            raise DataprepError(
                f"nothing shows that the rows of {listing(other.names, most=1)} are in the sorted "
                f"order of the files {listing(files.names, most=3)}.{join} {other.advice}"
            )


def _is_numbered(file_set: FileSet) -> bool:
    """Whether the files of each path differ only in their numbers, which give their order."""
    series = groupby(re.sub(r"\d+|\.[^./]*$", "", name) for name in file_set.names)
    return sum(1 for _ in series) <= len(file_set.paths)


def unlike_images(file_sets: Sequence[FileSet]) -> dict[Read, Mapping[Input, str]]:
    """For the later source of paired images or scans, why some of its files are bad examples."""
    unfit: dict[Read, Mapping[Input, str]] = {}
    for first, second in combinations([each for each in file_sets if each.pair is None], 2):
        if first.files == second.files:
            continue
        images = first.of_images and second.of_images
        if (
            odd := _odd_pairs(first.files, second.files)
            if images
            else _misplaced_scans(first, second)
        ):
            advice = (
                f"If one is the mask of the other, give its source `kind: mask` and `follows`. "
                f"To pair them as they are, give '{second.sources[0]}' `pair: name`."
            )
            reasons = {file: f"{why}. {advice}" for file, why in odd.items()}
            for read in second.reads:
                if read.of_content:
                    unfit[read] = {**reasons, **unfit.get(read, {})}
    return unfit


def _odd_pairs(files: list[Input], others: list[Input]) -> dict[Input, str]:
    """A pair that differs in size where most pairs agree is turned, cropped or no pair at all."""
    pairs = list(zip(files, others, strict=False))
    sample = pairs[:: max(1, len(pairs) // _SAMPLED_PAIRS)]
    if all(_difference(*each) for each in sample) and not _any_turned(sample):
        return {}
    odd = {other: text for file, other in pairs if (text := _difference(file, other))}
    if len(odd) <= len(pairs) / 2:
        return {file: f"{text}, unlike other pairs" for file, text in odd.items()}
    return {file: text for file, text in odd.items() if text.endswith(_TURNED)}


def _any_turned(pairs: list[tuple[Input, Input]]) -> bool:
    from dataprep.formats.image import headers

    return any(len({header.orientation for header in headers(each)}) > 1 for each in pairs)


def _misplaced_scans(first: FileSet, second: FileSet) -> dict[Input, str]:
    """Scans that look as if their voxels corresponded, although their headers say otherwise."""
    scans = [each.scans for each in (first, second)]
    masks = any(is_named_as_mask(f"{each.sources[0]} {each.names[0]}") for each in (first, second))
    apart = {}
    for (format, file), (other_format, other) in zip(*scans, strict=False):
        with suppress(DataprepError):  # A bad file is reported when it is read.
            if not ((ours := format.corners(file)) and (theirs := other_format.corners(other))):
                continue
            distance = np.linalg.norm(ours[1] - theirs[1], axis=1).max()
            voxel = np.linalg.norm(ours[1][0] - ours[1][-1]) / np.linalg.norm(ours[0])
            if distance > voxel / 2 if ours[0] == theirs[0] else masks and distance > 2 * voxel:
                apart[other] = (
                    f"by their headers, {file.name} and {other.name} lie up to {distance:.3g} mm "
                    "apart"
                )
    return apart


def _difference(file: Input, other: Input) -> str | None:
    from dataprep.formats.image import headers  # Pillow is slow to import.
    from dataprep.formats.image.metadata import SIDEWAYS

    seen = list(headers([file, other]))
    sizes = [(header.width, header.height) for header in seen]
    if len(set(sizes)) < 2:
        # A photo on its side beside an upright mask of equal size shows that the turn is right.
        turns = {header.orientation for header in seen}
        if len(turns) > 1 and (turns.isdisjoint(SIDEWAYS) or sizes[0] == sizes[0][::-1]):
            return f"{file.name} and {other.name} have different orientations{_TURNED}"
        return None
    size, other_size = (f"{width} x {height}" for width, height in sizes)
    turned = _TURNED if sizes[0] == sizes[1][::-1] else ""
    return f"{file.name} is {size} but {other.name} is {other_size}{turned}"
