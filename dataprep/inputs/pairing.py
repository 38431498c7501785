"""Puts the files of different sources in one order, by their names, and checks each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats import Input
from dataprep.inputs.partners import numbers_in, partners

_SAMPLED_PAIRS = 32
_TURNED = " (one may be turned, as by its EXIF orientation)"


@dataclass(eq=False)
class FileSet:
    """The files that one `from` gives in one split."""

    sources: list[str]
    files: list[Input]
    listed: bool
    """Whether the recipe names each file, and so chooses their order."""
    one_example: bool
    """Whether each file is one example."""
    images: bool
    in_step_with: set["FileSet"] = field(default_factory=set)
    """The earlier sets whose names agree with these, file by file."""

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]


def pair(file_sets: Sequence[FileSet]) -> None:
    """Reorders each set to follow the earlier ones, and refuses a file without a partner."""
    for first, second in combinations(file_sets, 2):
        if first.in_step_with & second.in_step_with or first.files == second.files:
            second.in_step_with.add(first)
        else:
            _pair_two(first, second)


def _pair_two(first: FileSet, second: FileSet) -> None:
    count, other_count = len(first.files), len(second.files)
    if count != other_count and not (first.one_example and second.one_example):
        return  # Their rows may still correspond, as when labels for many files lie in one.
    if count == other_count == 1:
        by_pattern = first.one_example and not (first.listed or second.listed)
        if not by_pattern or numbers_in(first.names[0]) == numbers_in(second.names[0]):
            second.in_step_with.add(first)
        return
    found = partners(first.names, second.names)
    order = [at for at in found if at is not None]
    in_place = all(at in (None, place) for place, at in enumerate(found))
    if len(order) == count == other_count:
        if in_place or not (second.listed or second.in_step_with):
            second.files = [second.files[at] for at in order]
            second.in_step_with.add(first)
    elif order and not second.listed and not (in_place and _may_be_synonyms(first, second, found)):
        raise DataprepError(_explain_strays(first, second, found))


def _may_be_synonyms(first: FileSet, second: FileSet, found: list[int | None]) -> bool:
    """As `x_val.npy` and `y_valid.npy` are. Such files' rows are counted, which checks the pair."""
    pairs = zip(first.names, second.names, found, strict=False)
    same_numbers = all(numbers_in(a) == numbers_in(b) for a, b, at in pairs if at is None)
    return same_numbers and not (first.one_example or second.one_example)


def _explain_strays(first: FileSet, second: FileSet, found: list[int | None]) -> str:
    taken = set(found)
    strays = (
        [name for name, at in zip(first.names, found, strict=True) if at is None],
        [name for at, name in enumerate(second.names) if at not in taken],
    )
    problem = "no partner of the same name for " + ", nor for ".join(
        listing(names, most=3) for names in strays if names
    )
    if len(first.files) != len(second.files):
        counts = " and ".join(f"{len(each.files):,}" for each in (first, second))
        return f"the sources differ in length, with {counts} files: there is {problem}"
    moved = (place for place, at in enumerate(found) if at not in (None, place))
    place = next(moved, found.index(None))
    return (
        f"there is {problem}. By position, {first.names[place]} would be paired with "
        f"{second.names[place]}. Is a file missing? If this pairing is meant, list the files."
    )


def require_equal_counts(
    first: Sequence[tuple[Input, int]], others: Sequence[tuple[Input, int]]
) -> None:
    """Equally many files on each side are pairs, so each pair must have equally many rows."""
    for (lead, expected), (file, found) in zip(first, others, strict=True):
        if len(first) > 1 and found != expected:
            raise DataprepError(f"{lead.name} has {expected} rows, but {file.name} has {found}")


def warn_of_loose_pairs(file_sets: Sequence[FileSet]) -> None:
    """Says which files only their position pairs, and which paired images differ in size."""
    leaders = [each for each in file_sets if not each.in_step_with]
    for other in leaders[1:]:
        _warn_of_position(leaders[0], other)
    images = {tuple(each.files): each.files for each in file_sets if each.images}
    for files, others in combinations(images.values(), 2):
        _warn_of_odd_sizes(files, others)


def _warn_of_position(first: FileSet, second: FileSet) -> None:
    if first.one_example != second.one_example:
        files, table = (first, second) if first.one_example else (second, first)
        warn(
            f"the rows of {listing(table.names, most=1)} are paired by position with the files "
            f"{listing(files.names, most=3)}, in that order. "
            "If a column names the files, `join` it."
        )
    elif len(first.files) != len(second.files):
        warn(
            f"the rows of {listing(first.names, most=3)} are paired by position with those of "
            f"{listing(second.names, most=3)}, in that order"
        )
    else:
        pairs = (f"{a} with {b}" for a, b in zip(first.names, second.names, strict=True))
        warn(f"files are paired by position, as their names do not agree: {listing(pairs, most=2)}")


def _warn_of_odd_sizes(files: list[Input], others: list[Input]) -> None:
    """A pair that differs in size where most pairs agree is turned, cropped or no pair at all."""
    pairs = list(zip(files, others, strict=False))
    sample = pairs[:: max(1, len(pairs) // _SAMPLED_PAIRS)]
    if all(_difference(*each) for each in sample):
        return
    odd = [text for each in pairs if (text := _difference(*each))]
    if odd and (len(odd) <= len(pairs) / 2 or all(text.endswith(_TURNED) for text in odd)):
        warn(
            f"{len(odd):,} of {len(pairs):,} pairs of images differ in size or orientation, though "
            f"the others agree. Check that they belong together: {listing(odd, most=3)}"
        )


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
