"""The step behind a recipe's `sort`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.patterns import composed
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Bad, Column, Field, Mapped, Table
from dataprep.table.blocks import as_range, rows_of
from dataprep.table.dates import LIKE_A_DATE, AmbiguousDateError, parse_date, seconds_of_day
from dataprep.table.equality import whole_numbers
from dataprep.table.keys import KeyBlock, key_blocks, why_absent
from dataprep.table.reorder import Reordering
from dataprep.table.spiller import Spiller

_SAMPLE_ROWS = 1000
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split())
    for spelling in (name, name[:3])
}


class Sort(TableStep):
    """Put the rows in rising order of some keys. Rows that tie keep their order."""

    changes_values = recorded = False
    typed_rows = True

    by: list[str]
    files: list[str] = []
    """The sources with a file for each example, which is as quick to read in any order."""
    counted: str | None = None
    """The split that `rows` ranges divide. They count the input's rows, so those must not move."""

    def run(self, table: Table, context: Context) -> Outcome:
        spiller, bad = context.spiller, {}

        def reject(row: int, reason: str) -> None:
            bad[row] = spiller.work.reject(reason).reason

        keys = {name: context.as_read(name) for name in self.by}
        order = order_by(keys, keys, spiller, reject)
        if not len(order):
            raise DataprepError(f"no row has a key. The first: {next(iter(bad.values()))}")
        if context.name == self.counted and (np.diff(order) < 0).any():
            raise DataprepError(
                "`rows` ranges count the input's rows, which are not in this order yet. "
                "Split by `where` instead."
            )
        rows = as_range(order)
        moved = [name for name in table if name not in self.files]
        reordering = Reordering(rows, spiller)
        columns = {name: reordering.apply(table[name]) for name in moved}
        input_order = partial(self._order_with_dropped, keys, spiller)
        return Outcome(rows, columns, bad=bad, input_order=input_order)

    def _order_with_dropped(self, kept: Table, spiller: Spiller, as_read: Table) -> Array:
        """The rows of `as_read` that have keys, in the order that `run` would give if `where` had
        kept them all. A window needs it, to know between which rows one was dropped."""
        return order_by(
            {name: as_read[name] for name in self.by}, kept, spiller, lambda row, reason: None
        )


def order_by(
    keys: Table,
    kept: Table,
    spiller: Spiller,
    reject: Callable[[int, str], None],
    show_ranks: Callable[[str, Array], None] = lambda name, ranks: None,
) -> Array:
    """The rows that have every key, in order. The others are passed to `reject`.

    `show_ranks` is given each key as numbers: itself, the seconds of a date, or a text's rank.
    """
    order: Array | None = None
    absent = np.zeros(rows_of(keys), bool)

    def checked(column: Column, name: str) -> Iterator[KeyBlock]:
        for block in key_blocks(column, spiller.threads):
            absent[block.rows] |= block.absent
            for row, reason in why_absent(block, column, name):
                reject(row, reason)
            yield block

    for name in reversed(list(keys)):  # A stable sort by each key, the least important first.
        with about(f"'{name}'"):
            column = comparable(spiller.seekable(keys[name]), kept[name], name)
            ranks = _ranks(column, checked(column, name))
        show_ranks(name, ranks)
        if order is None:
            order = _stable_order(ranks)
        else:
            ranks = ranks[order]
            order = order[_stable_order(ranks)]
    assert order is not None
    return order[~absent[order]] if absent.any() else order


def comparable(column: Column, kept: Column, name: str) -> Column:
    """Dates, times of day and months become numbers. The first `kept` rows show what it holds."""
    if not column.field.text:
        return column
    sample = _sample(kept)
    if sample and all(text.lower() in _MONTHS for text in sample):
        return Mapped(column, _month_numbers, Field(np.dtype(float)), Bad)
    if sample and None not in map(seconds_of_day, sample):
        return Mapped(column, _clock_seconds, Field(np.dtype(float)), Bad)
    return as_seconds(column, name) if holds_dates(kept) else column


def holds_dates(column: Column) -> bool:
    """As far as its first rows show."""
    if not column.field.text or column.field.shape not in ((), (1,)):
        return False
    sample = _sample(column)
    return 2 * sum(map(_is_like_a_date, sample)) > len(sample)


def as_seconds(dates: Column, name: str) -> Column:
    """What is no date is a bad example."""
    from dataprep.expressions import Expression, computed

    if dates.field.shape:
        dates = Mapped(dates, np.ravel, dates.field.replace(shape=()))
    return computed(Expression.parse(f"timestamp(col({name!r}))"), {name: dates}, dates.rows, Bad)


def _sample(column: Column) -> list[str]:
    blocks = key_blocks(column.pick(range(min(column.rows, _SAMPLE_ROWS))))
    return [text.strip() for block in blocks for text in block.values[~block.absent].tolist()]


def _is_like_a_date(text: str) -> bool:
    """The pattern also takes dates that need an option, so that those get an error."""
    if LIKE_A_DATE.match(text):
        return True
    if not re.search(r"[A-Za-z]", text):  # Such as 2011-12, which may be a season.
        return False
    try:
        parse_date(text)
    except DataprepError as error:
        return isinstance(error, AmbiguousDateError)
    return True


def _month_numbers(block: Array) -> Array:
    names = [text.strip().lower() for text in block.ravel().tolist()]
    if others := [name for name in names if name and name not in _MONTHS]:
        raise DataprepError(f"'{others[0]}' is not a month, as the key's first values are")
    return np.array([_MONTHS.get(name, np.nan) for name in names], float)


def _clock_seconds(block: Array) -> Array:
    texts = block.ravel().tolist()
    seconds = {text: seconds_of_day(text) if text.strip() else np.nan for text in {*texts}}
    if others := [text for text in texts if seconds[text] is None]:
        raise DataprepError(f"'{others[0]}' is not a time of day, as the key's first values are")
    return np.array([seconds[text] for text in texts], float)


def _ranks(column: Column, blocks: Iterable[KeyBlock]) -> Array:
    """Numbers that are in the same order as the keys."""
    is_text = column.field.dtype.kind in "ST"
    ranks = np.empty(column.rows, np.int64 if is_text else column.field.dtype)
    seen: dict[str, int] = {}
    for block in blocks:
        if is_text:
            ranks[block.rows] = [seen.setdefault(text, len(seen)) for text in block.values.tolist()]
        else:
            ranks[block.rows] = block.values
    if not is_text:
        return ranks
    texts = np.array([*map(composed, seen)], object)
    return np.unique(texts, return_inverse=True)[1].astype(np.min_scalar_type(len(seen)))[ranks]


def _stable_order(ranks: Array) -> Array:
    """As a stable `argsort`. Sorting numbers that end in their rows is many times as fast."""
    if ranks.dtype.kind == "f":
        whole, exact = whole_numbers(ranks)
        ranks = whole if exact.all() else ranks
        del whole
    if (ranks[:-1] <= ranks[1:]).all():  # As the times of a log are.
        return np.arange(len(ranks))
    row_bits = len(ranks).bit_length()
    if ranks.dtype.kind not in "iu" or (int(ranks.max()) - int(ranks.min())) >> (63 - row_bits):
        return np.argsort(ranks, kind="stable")
    packed = np.subtract(ranks, ranks.min(), dtype=np.uint64, casting="unsafe").view(np.int64)
    packed <<= row_bits
    packed |= np.arange(len(ranks), dtype=np.min_scalar_type(-len(ranks)))
    packed.sort()
    packed &= (1 << row_bits) - 1
    return np.asarray(packed)
