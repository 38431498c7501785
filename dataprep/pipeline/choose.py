"""Splits that each row's own values decide: by `where`, `lists` or `key`.

They go by the rows as they were read, since a step or `classes` could change a value.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dataprep.errors import DataprepError, about, warn
from dataprep.pipeline.part import Part
from dataprep.recipe.splits import Splits
from dataprep.splits.assign import assign_by_key
from dataprep.splits.claims import by_claims, require_disjoint
from dataprep.splits.segments import Segment
from dataprep.table import Array, Column, Rows
from dataprep.table.blocks import as_range, fail_or_skip, indices, narrow
from dataprep.table.column import Picked
from dataprep.table.equality import first_equal, hashes
from dataprep.table.keys import key_at, key_blocks, why_absent


def claimed_segments(
    splits: Splits, name: str, part: Part, valid: Rows, growing: str | None
) -> list[Segment]:
    """By `where` or `lists`. The rows that no split claims are left out, with a warning.

    When appending to the split `growing`, the other splits may be empty.
    """
    claims = claims_of(splits, part, valid)
    places = Picked(_places(splits, part), narrow(part.origins, valid))
    unclaimed = ~np.logical_or.reduce([*claims.values()])
    with about("splits"):
        require_disjoint(claims, places)
        if splits.rest is not None and unclaimed.any():
            fail_or_skip(_undecided(splits, places.origin(int(unclaimed.argmax()))))
    for split, claimed in claims.items():
        if not claimed.any() and (split == growing or growing not in claims):
            why = "its list names none of them" if splits.lists else "its `where` is true for none"
            if split == splits.rest:
                why = "the other splits claim them all"
            raise DataprepError(f"split '{split}' is empty: of {len(valid):,} rows, {why}")
    if count := np.count_nonzero(unclaimed):
        warn(
            f"{count:,} of {len(valid):,} rows fall in no split and are left out, first "
            f"{places.origin(int(unclaimed.argmax()))}. A split given as `rest` would take them."
        )
    return by_claims(name, indices(valid), splits.names, claims)


def claims_of(splits: Splits, part: Part, valid: Rows) -> dict[str, Array]:
    """For each split of `where` or `lists`, whether it claims each of the `valid` rows."""
    claims = {}
    for split in sorted(splits.names, key=lambda name: name == splits.rest):
        with about(f"split '{split}'"):
            claims[split] = _each_row(part, valid, part.input.claims[split], "", np.asarray) > 0
    return {split: claims[split] for split in splits.names}


def dealt_by_key(splits: Splits, part: Part, valid: Rows) -> Array:
    """The number of each valid row's share."""
    assert part.input.split_key is not None
    assign = partial(assign_by_key, fractions=splits.shares, seed=splits.seed)
    with about("splits"):
        shares = _each_row(part, valid, part.input.split_key, splits.key or "", assign)
        if part.input.split_key.field.text:
            keys = Picked(part.input.split_key, narrow(part.origins, valid))
            equal = _each_row(part, valid, part.input.split_key, "", hashes, np.uint64)
            _require_one_spelling(splits.key or "", keys, first_equal(equal), shares)
    return shares


def _require_one_spelling(name: str, keys: Column, firsts: Array, shares: Array) -> None:
    """A key's split goes by its text as written, so one time in two forms would be in two."""
    if len(parted := np.flatnonzero(shares != shares[firsts])):
        one, other = (key_at(keys, int(row)) for row in (firsts[parted[0]], parted[0]))
        column = (keys.field.columns or ["COLUMN"])[0]
        raise DataprepError(
            f"the key '{name}' is written both as '{one}' and as '{other}', which would go to "
            f"different splits. Add the source `moment: {{select: {{expr: 'timestamp({column})'}}, "
            "stored: false}`, and make that the `key`."
        )


def unsplittable(splits: Splits, part: Part) -> dict[int, str]:
    """The rows without a key, or for which a split's expression has no answer, and why."""
    bad: dict[int, str] = {}
    key = part.input.split_key
    for column in part.input.claims.values() if key is None else [key]:
        for _, _, reasons in _blocks(part, range(part.rows), column, splits.key or ""):
            bad |= reasons
    origins = indices(part.origins)
    if splits.rest is not None:
        rows = np.flatnonzero(~np.isin(origins, [*bad]))
        claimed = np.logical_or.reduce([*claims_of(splits, part, rows).values()])
        for origin in origins[rows[~claimed]].tolist():
            bad[origin] = _undecided(splits, _places(splits, part).origin(origin))
    return {row: bad[origins[row]] for row in np.flatnonzero(np.isin(origins, [*bad])).tolist()}


def _places(splits: Splits, part: Part) -> Column:
    """The column that names the input's rows in messages."""
    return part.input.sources[splits.by or next(iter(part.input.sources))]


def _undecided(splits: Splits, place: str) -> str:
    if splits.by is not None:
        return f"{place}: its '{splits.by}' is missing, so it could be in any split"
    from dataprep.expressions import Expression

    names = (name for text in splits.conditions.values() for name in Expression.parse(text).names)
    first, *others = dict.fromkeys(names) or ["NAME"]
    return (
        f"{place}: its {' or '.join(map(repr, [first, *others]))} is missing, so it could be in "
        "any split. If such rows are the `rest`, start each condition with "
        f"`not missing({first}) and`."
    )


def _each_row(
    part: Part,
    rows: Rows,
    column: Column,
    key: str,
    number: Callable[[Array], Array],
    dtype: type = np.int32,
) -> Array:
    """A `number` for each of the rows, from its value in a column as read."""
    numbers: Array = np.zeros(part.input.rows, dtype)
    for origins, values, reasons in _blocks(part, rows, column, key):
        if reasons:
            fail_or_skip(next(iter(reasons.values())))
        numbers[origins] = number(values)
    return np.asarray(numbers[indices(narrow(part.origins, rows))])


def _blocks(
    part: Part, rows: Rows, column: Column, key: str
) -> Iterator[tuple[Array, Array, dict[int, str]]]:
    """The input rows behind `rows`, their values in a column, and why any of them has none.

    They are read in the input's order, which is quick even after a sort.
    """
    wanted = np.zeros(part.input.rows, bool)
    wanted[indices(narrow(part.origins, rows))] = True
    rising = as_range(np.flatnonzero(wanted))
    column = column.pick(rising)
    for block in key_blocks(column):
        reasons = {int(rising[row]): why for row, why in why_absent(block, column, key)}
        yield indices(rising[block.rows]), block.values, reasons
