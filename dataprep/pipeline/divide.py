"""Turns a recipe's `splits` into segments."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dataprep.errors import DataprepError, choices, listing, warn
from dataprep.pipeline.choose import claimed_segments, dealt_by_key
from dataprep.pipeline.dealing import Dealer, families_of
from dataprep.pipeline.part import Part
from dataprep.progress import note
from dataprep.recipe.model import Recipe
from dataprep.recipe.splits import Splits
from dataprep.splits.assign import TooFewGroupsError, agreed, assign
from dataprep.splits.segments import Segment, by_rows, following, training_among
from dataprep.table import Array, Column, Rows, Table
from dataprep.table.blocks import as_range, indices, narrow
from dataprep.table.equality import codes, numbered

_IGNORE_COPIES = "To deal them like any other rows, add `copies: ignore` to the recipe."


def divide(
    splits: Splits,
    name: str,
    part: Part,
    valid: Rows,
    dealer: Dealer | None = None,
    growing: str | None = None,
) -> list[Segment]:
    """The segments of a part's `valid` rows. Rows that come from one input row stay together.

    `growing` is the split that they are appended to. A few new rows need not fill every split.
    """
    origins = narrow(part.origins, valid)
    if splits.rows is not None:
        count = part.input.rows
        ranges = (following(each, origins, count) for each in by_rows(name, count, splits.rows))
        return [replace(segment, rows=narrow(valid, segment.rows)) for segment in ranges]
    if not splits.random:
        return claimed_segments(splits, name, part, valid, growing)
    rows, dealer = indices(valid), dealer or Dealer()
    if splits.key is not None:
        few = f"none of the {len(rows):,} rows has a '{splits.key}' that falls in its share"
        dealt = dealt_by_key(splits, part, valid)
        if dealer.heeds_copies:
            staying = _with_their_copies(splits, part, rows, dealt, dealer)
            if not staying.all():
                rows, dealt = rows[staying], dealt[staying]
                few += f", but for copies of other splits' rows. {_IGNORE_COPIES}"
        return _segments(splits, name, rows, dealt, None if growing else few)
    return _at_random(splits, name, part, rows, dealer, fill_all=growing is None)


def _with_their_copies(
    splits: Splits, part: Part, rows: Array, dealt: Array, dealer: Dealer
) -> Array:
    """Which rows stay. A key fixes each row's split, so copies that it would put in different
    splits are kept in one and dropped from the others."""
    if (families := families_of(dealer.contents(part, rows))) is None:
        return np.ones(len(rows), bool)
    copies = numbered(families[indices(part.origins)[rows]])
    if splits.fold is not None:
        dealt = (dealt == splits.fold).astype(np.int64)
    staying: Array = agreed(dealt, copies, _training_share(splits)) == dealt
    if count := np.count_nonzero(~staying):
        note(
            f"{count:,} rows are left out, since they are copies of rows whose '{splits.key}' is "
            "in another split. To keep them, add `copies: ignore` to the recipe."
        )
    return staying


def _training_share(splits: Splits) -> int | None:
    training = training_among(splits.fractions or ())
    return [*(splits.fractions or ())].index(training) if training else None


def _at_random(
    splits: Splits, name: str, part: Part, rows: Array, dealer: Dealer, fill_all: bool
) -> list[Segment]:
    origins = narrow(part.origins, as_range(rows))
    firsts, siblings = _siblings(origins)
    classes, groups = (
        None if source is None else _codes_of(part.table, source, rows)
        for source in (splits.stratify, splits.group)
    )
    groups = groups if dealer.groups is None else dealer.groups[rows]
    if groups is not None and siblings is not None and (groups[firsts][siblings] != groups).any():
        raise DataprepError(
            f"examples that were made of one row differ in '{splits.group}', so they cannot both "
            "stay in one split and be grouped by it"
        )
    classes, groups = (None if n is None else _renumber(n[firsts]) for n in (classes, groups))
    examples, inputs = rows[firsts], indices(origins)[firsts]
    contents = dealer.contents(part, rows)
    families = families_of(contents) if dealer.heeds_copies else None
    copies = None if families is None else numbered(families[inputs])
    first_served = _training_share(splits)
    # A history has its rows in the input's order, which a sort may have changed.
    places = (np.cumsum(contents.dealt) - 1)[inputs]

    def in_input_order(kept: Array | None) -> Array:
        kept = None if kept is None else kept[places]
        shares = np.empty(len(places), np.int16)
        shares[places] = assign(
            len(examples),
            splits.shares,
            splits.seed,
            classes,
            groups,
            first_served,
            copies,
            kept,
            fill_all,
        )
        return shares

    few = f"{len(examples)} rows are too few for its share"
    if copies is not None:
        few += f", with copies in one split. {_IGNORE_COPIES}"
    try:
        history = dealer.history
        dealt = (history.deal(contents, in_input_order) if history else in_input_order(None))[
            places
        ]
    except TooFewGroupsError as error:
        if copies is None:
            raise
        raise DataprepError(f"{error}, with copies in one split. {_IGNORE_COPIES}") from error
    of_rows = dealt if siblings is None else dealt[siblings]
    if not fill_all:
        return _segments(splits, name, rows, of_rows, None)
    segments = _segments(splits, name, rows, of_rows, few)
    if classes is not None and splits.stratify is not None:
        labels = part.table[splits.stratify]
        _warn_of_small_classes(labels, examples, classes, dealt, len(splits.shares), first_served)
    sizes = (f"{s.splits[0]} {len(s.rows):,} ({len(s.rows) / len(rows):.1%})" for s in segments)
    if groups is not None:
        by = filter(None, ["copies" * (dealer.groups is not None), splits.group])
        note(f"rows after grouping by {' and '.join(by)}: {listing(sizes)}")
    elif copies is not None:
        count = np.count_nonzero(np.bincount(copies)[copies] > 1)
        note(f"{count:,} rows stay in one split with their copies: {listing(sizes)}")
    return segments


def training_split(recipe: Recipe, segments: Sequence[Segment]) -> str:
    """The split that steps learn from."""
    names = list(dict.fromkeys(name for segment in segments for name in segment.splits))
    if training := names[0] if len(names) == 1 else training_among(names):
        return training
    problem = f"but there are only {listing(names)}"
    if recipe.splits is not None and recipe.splits.folds:
        problem = "and folds have no rows that never validate, unless `fold` chooses one"
    raise DataprepError(
        f"it learns from the split called 'train', {problem}. "
        "Give the step its parameters, or name a split 'train'."
    )


def _segments(
    splits: Splits, part: str, rows: Array, dealt: Array, why: str | None
) -> list[Segment]:
    """`dealt` has the number of each row's share. `why` explains a split that is empty, unless
    that is allowed."""
    names = _names(splits)
    if splits.fold is not None:
        names, dealt = [("train",), ("valid",)], dealt == splits.fold
    segments = [
        Segment(part, rows[dealt == number], holders) for number, holders in enumerate(names)
    ]
    if why and (empty := [segment.splits[0] for segment in segments if not len(segment.rows)]):
        raise DataprepError(f"split '{empty[0]}' is empty: {why}")
    return [segment for segment in segments if len(segment.rows)]


def _siblings(origins: Rows) -> tuple[Array | slice, Array | None]:
    """The first row made of each input row; and which of those each row goes with, if any do."""
    if isinstance(origins, range) or np.bincount(origins).max(initial=0) <= 1:
        return slice(None), None
    _, firsts, family = np.unique(origins, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[family]


def _codes_of(table: Table, source: str, rows: Array) -> Array:
    if source not in table:
        raise DataprepError(f"splits: '{source}' is no source. {choices(source, table)}")
    return np.asarray(codes(table[source], source)[rows])


def _names(splits: Splits) -> list[tuple[str, ...]]:
    """For each share, the splits that hold it. For a fold, its validation split comes first."""
    folds = range(splits.folds or 0)
    return [(name,) for name in splits.fractions or ()] or [
        (f"valid_{fold}", *(f"train_{other}" for other in folds if other != fold)) for fold in folds
    ]


def _renumber(numbers: Array) -> Array:
    """Close the gaps that dropped rows leave."""
    return np.asarray(np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def _warn_of_small_classes(
    labels: Column, rows: Array, classes: Array, dealt: Array, splits: int, training: int | None
) -> None:
    present = np.zeros((classes.max() + 1, splits), bool)
    present[classes, dealt] = True
    if small := np.flatnonzero(~present.all(axis=1)).tolist():
        _, firsts = np.unique(classes, return_index=True)

        def named(numbers: list[int]) -> str:
            shown = [_label(labels, int(rows[firsts[number]])) for number in numbers[:12]]
            return listing([*shown, *numbers[12:]])

        lacking = [] if training is None else np.flatnonzero(~present[:, training]).tolist()
        more = f". The training split lacks {named(lacking)}." if lacking else ""
        warn(f"too small to divide among all {splits} splits: class {named(small)}{more}")


def _label(labels: Column, row: int) -> str:
    value = np.asarray(next(labels.read(range(row, row + 1)))[0]).squeeze()
    if (names := labels.field.classes) is None:
        return str(value) or "(empty)"
    return names[int(value.argmax() if value.ndim else value)]
