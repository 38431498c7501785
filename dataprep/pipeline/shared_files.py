"""Keeps out of training the files that a held-out split has too, by name or as a copy."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from dataprep.duplicates.chance import of_one_value
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Input, one_example
from dataprep.inputs.hashes import hashes_of_inputs, retagged_copies
from dataprep.inputs.input_table import InputTable
from dataprep.pipeline.dealing import Dealer
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.pipeline.row_keys import FileHashes, by_file_name
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.splits.overlaps import in_other_folds, is_held_out, is_union, trains
from dataprep.table import Array
from dataprep.table.blocks import indices


def leave_out_shared_files(
    recipe: Recipe, fitting: Fitting, file_hashes: Callable[[], FileHashes]
) -> None:
    """The pattern for training is often the wider one: `data_*.csv` beside `data_test.csv`. It may
    also take a copy of that table, or a link to it."""
    for training, other in _kept_apart(fitting.parts):
        inputs = {name: fitting.parts[name].input for name in (training, other)}
        shared, files = _shared_rows(recipe, inputs, {})
        if not shared.all() and recipe.copies != "ignore":
            with_copies = _shared_rows(recipe, inputs, by_file_name(file_hashes()))
            if with_copies[0].all():
                raise DataprepError(
                    f"all the files of '{training}' are copies of files in '{other}': "
                    f"{listing(with_copies[1], 3)}. To keep them, add `copies: ignore` to the "
                    "recipe."
                )
            shared, files = with_copies
        if shared.all():
            raise DataprepError(
                f"`from` gives every file of '{training}' to '{other}' too: {listing(files, 3)}. "
                "Give each its own files; or name them once, and divide them with `splits`."
            )
        if shared.any():
            fitting.leave_out_bad_examples()
            rows = np.flatnonzero(shared[indices(fitting.parts[training].origins)])
            fitting.leave_out(training, rows.tolist(), {})
            note(
                f"left {len(rows):,} rows out of '{training}', since their files are in "
                f"'{other}': {listing(files, 3)}"
            )


def leave_out_copied_files(recipe: Recipe, fitting: Fitting, dealer: Dealer) -> None:
    """For splits that are given, and so could not keep copies together. As in `dedupe`, the
    held-out split stays whole."""
    splits = dict.fromkeys(name for segment in fitting.segments for name in segment.splits)
    dealt = {*recipe.splits.names} if recipe.splits and recipe.splits.random else set()
    for training, other in _kept_apart(splits, dealt):
        ours = _Rows.of(fitting, training, recipe, dealer)
        theirs = ours and _Rows.of(fitting, other, recipe, dealer)
        if not (ours and theirs and (copies := _copies(ours, theirs, dealer))):
            continue
        file, original = next(iter(copies.values()))
        why = (
            f"are copies of files in '{other}', as {file.name} is of {original.name}. "
            "To keep them, add `copies: ignore` to the recipe."
        )
        if len(copies) == len(ours.rows):
            raise DataprepError(f"all the files of '{training}' {why}")
        note(f"left {len(copies):,} rows out of '{training}', since they {why}")
        fitting.leave_out(ours.name, [*copies], {})
        fitting.copied_files += len(copies)


def _kept_apart(names: Collection[str], dealt: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """Each training split, with each held-out split that it may share nothing with. Two that were
    `dealt` at random are left out, since dealing keeps copies together."""
    for training, other in product(filter(trains, names), filter(is_held_out, names)):
        if training in dealt and other in dealt:
            continue
        if not (in_other_folds(training, other, names) or is_union(training, other)):
            yield training, other


class _Rows(NamedTuple):
    """A split's rows in the part that holds them, and the file of each."""

    name: str
    part: Part
    source: str
    rows: Array
    files: list[Input]

    @classmethod
    def of(cls, fitting: Fitting, split: str, recipe: Recipe, dealer: Dealer) -> "_Rows | None":
        """By the first source of files: a later one may be a mask, which several images share.
        None unless each row is a file. Rows that name a file may well share it."""
        segments = [segment for segment in fitting.segments if split in segment.splits]
        part = fitting.parts[name := segments[0].part]
        for source in dealer.roles.examples(part):
            reading = part.input.readings.get(source)
            if not reading or reading.file_numbers is not None or recipe.sources[source].follows:
                continue
            if source in part.table and (files := reading.files):
                rows = np.concatenate([indices(segment.rows) for segment in segments])
                files = [files[row] for row in indices(part.origins)[rows].tolist()]
                return cls(name, part, source, rows, files)
        return None


def _copies(ours: _Rows, theirs: _Rows, dealer: Dealer) -> dict[int, tuple[Input, Input]]:
    """Those of our rows whose file equals one of theirs, each with both files."""
    source = ours.source
    sharing = dealer.sharing.about("copied files", source, theirs.name, theirs.rows, ours.rows)
    originals = retagged_copies([*theirs.files, *ours.files], sharing)
    our_files = [originals.get(file, file) for file in ours.files]
    sizes = {file.size for file in our_files} & {file.size for file in theirs.files}
    files = [file for file in (*theirs.files, *our_files) if file.size in sizes]
    hashes = dict(zip(files, hashes_of_inputs(files, dealer.known_hashes(), sharing), strict=True))
    held_out = {hashes[file]: file for file in theirs.files if file.size in sizes}
    copies = {
        row: (file, held_out[hashes[original]])
        for row, file, original in zip(ours.rows.tolist(), ours.files, our_files, strict=True)
        if hashes.get(original) in held_out
    }
    contents = replace(dealer, sharing=sharing).contents(ours.part, ours.rows)
    if not copies or source not in contents.copied:
        return {}
    with about(f"source '{source}'"):
        blocks = ours.part.table[source].pick(np.array([*copies])).blocks()
        blank = np.concatenate([*map(of_one_value, blocks)])
    return {row: pair for (row, pair), skip in zip(copies.items(), blank, strict=True) if not skip}


def _shared_rows(
    recipe: Recipe, inputs: dict[str, InputTable], hashes: Mapping[str, str]
) -> tuple[Array, list[str]]:
    """Which rows of the first input the second has too, and their files.

    A row is shared only if every source says so: splits may share a file of labels, or read two
    arrays of one file. Files of many rows are also known by their `hashes`.
    """
    (training, training_input), (other, other_input) = inputs.items()
    shared, files = np.ones(training_input.rows, bool), list[str]()
    for source in (name for name in training_input.readings if name in other_input.readings):
        first, second = training_input.readings[source], other_input.readings[source]
        if first.joined:
            continue
        readings = recipe.readings(source)
        alike = (
            readings[training].select == readings[other].select and first.format == second.format
        )
        known = {} if one_example(first.format.make()) else hashes
        names = (name for each in second.column.file_rows() for name in each.names if alike)
        held_out = {known.get(name, name) for name in names}
        in_both = np.zeros(training_input.rows, bool)
        for each in first.column.file_rows():
            is_shared = np.array([known.get(name, name) in held_out for name in each.names], bool)
            if is_shared.any():
                file = np.cumsum(each.sizes).searchsorted(indices(each.positions), "right")
                in_both |= is_shared[file]
                files = files or [*dict.fromkeys(compress(each.names, is_shared))]
        if not (shared := shared & in_both).any():
            break
    return shared & bool(files), files
