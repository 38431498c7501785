"""What "equal" means, for `dedupe`, `inspect`, joins, groups and splits.

- Numbers are equal by value. NaN equals NaN, and -0.0 equals 0.0.
- Texts are equal if they differ only in the space around them, in how accents are encoded, or in
  how a format writes a truth value or an ISO time.
- Arrays are equal if their shapes and values are.

`hashes` compares examples of one type. Keys may come in several, since one table holds as the
number 7 what another holds as 7.0 or "007", so they are compared by their `key_texts`.
"""

import math
import re
from collections.abc import Iterable
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from dataprep.errors import about
from dataprep.patterns import composed
from dataprep.randomness import scramble
from dataprep.table.blocks import Array, Bad, apart_from_bad
from dataprep.table.column import Column
from dataprep.table.field import TEXT
from dataprep.table.typed_rows import Categorical, TypedRow, TypedRows, Values

Hashes = NDArray[np.uint64]
UNPAIRED = -1

_WHOLE = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?")
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|\+00:?00|[+-][\d:]+)?")
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


def hashes(block: Array, verbatim: bool = False) -> Hashes:
    """A number for each example, which equal examples share. All bad examples have 0.

    With `verbatim`, texts have to be the same character for character.
    """
    count = len(block)
    if isinstance(block, TypedRows):
        return combined(_hashes_of_column(run, verbatim) for run in _columns_of(block))
    if block.dtype == object:
        each = (
            0 if isinstance(example, Bad) else hashes(_alone(example), verbatim)[0]
            for example in block
        )
        return np.fromiter(each, np.uint64, count)
    values = block.reshape(count, math.prod(block.shape[1:]))
    if block.dtype.kind in "TU":
        texts = values.ravel().tolist() if verbatim else map(canonical, values.ravel().tolist())
        values = hash_texts(texts).reshape(values.shape)
    elif block.dtype.kind in "fc":  # NaN has many bit patterns, and zero has two.
        values = values + values.dtype.type(0)
        values[np.isnan(values)] = np.nan
    raw = np.ascontiguousarray(values).view(np.uint8)
    if raw.shape[1] > 8:
        numbers = np.fromiter(map(xxh3_64_intdigest, raw), np.uint64, count)
    elif raw.shape[1] == 8:
        numbers = raw.view("<u8").ravel()
    else:  # A small example is its own hash.
        padded = np.zeros((count, 8), np.uint8)
        padded[:, : raw.shape[1]] = raw
        numbers = padded.view("<u8").ravel()
    return numbers ^ _hash_of_shape(block.shape[1:])


def _alone(example: Any) -> Any:
    """A block of one example."""
    if isinstance(example, TypedRow):
        return example.block[example.row : example.row + 1]
    return np.asarray(example)[None]


def _columns_of(rows: TypedRows) -> Iterable[Values]:
    return map(rows.column, range(rows.shape[-1]))


def _hashes_of_column(values: Values, verbatim: bool) -> Hashes:
    if isinstance(values, Categorical):
        values = values.translated(partial(hashes, verbatim=verbatim))
    return hashes(np.asarray(values), verbatim)


def cell_hashes(block: Any, weights: Hashes) -> Hashes:
    """For each row of a table, the sum of its cells' hashes, each times its column's weight.

    A cell has one hash in any type, since a gap makes floats of a column of whole numbers, and a
    word in the row makes text of them.
    """
    total, start = np.zeros(len(block), np.uint64), 0
    for run in block.runs if isinstance(block, TypedRows) else [block.reshape(len(block), -1)]:
        run_weights = weights[start : (start := start + run.shape[-1])]
        if not run_weights.any():
            continue
        if isinstance(run, Categorical) or run.dtype.kind == "T":
            cells = np.asarray(Categorical.of(run).translated(_hashes_of_text_cells))
        elif run.dtype.kind == "S":
            cells = hashes(run.ravel()).reshape(run.shape)
        elif run.dtype.kind == "f":
            cells = _hashes_of_float_cells(run)
        else:
            cells = run.astype(np.uint64)
        total += cells @ run_weights
    return total


def _hashes_of_float_cells(values: Array) -> Hashes:
    whole, exact = whole_numbers(values)
    cells = hashes(values.astype(np.float64, copy=False).ravel()).reshape(values.shape)
    cells ^= cells >> 32  # Multiplying moves a difference only towards the high bits.
    np.copyto(cells, whole.view(np.uint64), where=exact)
    return cells


def _hashes_of_text_cells(cells: Array) -> Hashes:
    texts = [*map(canonical, cells.tolist())]
    result, floats = hash_texts(texts), {}
    for at, text in enumerate(texts):
        if text in ("", "nan", "true", "false"):
            floats[at] = {"true": 1.0, "false": 0.0}.get(text, math.nan)
        elif number := _PLAIN_NUMBER.fullmatch(text):
            if number[2] or number[3]:
                floats[at] = float(text)
            else:
                result[at] = int(text) % 2**64
    result[[*floats]] = _hashes_of_float_cells(np.array([*floats.values()]))
    return result


def hash_texts(texts: Iterable[str]) -> Hashes:
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64)


@cache
def _hash_of_shape(shape: tuple[int, ...]) -> np.uint64:
    return np.uint64(xxh3_64_intdigest(str(shape).encode()) if shape not in ((), (1,)) else 0)


def _tidy(text: str) -> str:
    return composed(text.strip())


def canonical(text: str) -> str:
    """The one spelling of the texts that equal this one."""
    text = composed(text.strip())
    if text[13:14] != ":" or not (time := _ISO_TIME.fullmatch(text)):
        return _TRUTHS.get(text, text) if len(text) < 6 else text
    day, minutes, seconds, fraction, zone = time.groups("")
    clock = f" {minutes}{seconds or ':00'}{fraction.rstrip('0').rstrip('.')}"
    return day + clock.removesuffix(" 00:00:00") + ("Z" if zone in ("+00:00", "+0000") else zone)


def column_hashes(column: Column, threads: int = 1, verbatim: bool = False) -> Hashes:
    numbers, start = np.empty(column.rows, np.uint64), 0
    for block in column.blocks(threads):
        numbers[start : (start := start + len(block))] = hashes(block, verbatim)
    return numbers


def combined(sources: Iterable[Hashes]) -> Hashes:
    """Hashes that are equal where those of every source are."""
    return reduce(lambda earlier, later: scramble(earlier.copy(), "combined") + later, sources)


def first_equal(numbers: Array) -> Array:
    """For each row, the first row that has the same number."""
    count = len(numbers)
    if count and numbers.dtype.kind in "iu" and numbers.min() >= 0 and numbers.max() < 2 * count:
        places = numbers.astype(np.int64)  # Labels and row numbers need no sorting.
    elif numbers.dtype.kind in "iu" and np.diff(np.sort(numbers)).all():
        return np.arange(count)  # Sorting values is several times as fast as sorting their places.
    else:
        places = np.unique(numbers, return_inverse=True)[1]
    firsts = np.full(int(places.max(initial=0)) + 1, count)
    np.minimum.at(firsts, places, np.arange(count))
    return np.asarray(firsts[places])


def numbered(numbers: Array) -> Array:
    """The same distinctions by numbers from 0, in order of first appearance."""
    firsts = first_equal(numbers)
    return np.asarray((np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts])


def codes(column: Column, name: str) -> Array:
    """A source's examples, `numbered`. A bad example has -1."""
    numbers, valid = np.empty(column.rows, np.uint64), np.ones(column.rows, bool)
    start = 0
    with about(f"source '{name}'"):
        for block in column.blocks():
            block, bad = apart_from_bad(block, column.field)
            valid[[start + row for row in bad]] = False
            numbers[start : (start := start + len(block))] = hashes(block)
    result = np.full(column.rows, -1)
    result[valid] = numbered(numbers[valid])
    return result


def pair_up(first: Hashes, second: Hashes) -> Array:
    """For each of the `first`, the place of an equal one among the `second`, or `UNPAIRED`.

    No place is given twice: where a hash is repeated, its occurrences are paired in turn.
    """
    partners = np.full(len(first), UNPAIRED)
    if len(first) and len(second):
        first_order, second_order = (np.argsort(each, kind="stable") for each in (first, second))
        first, second = first[first_order], second[second_order]
        occurrence = np.arange(len(first)) - first.searchsorted(first)
        places = second.searchsorted(first) + occurrence
        paired = (places < len(second)) & (second.take(places, mode="clip") == first)
        partners[first_order[paired]] = second_order[places[paired]]
    return partners


def pair_the_rest(partners: Array, first: Hashes, second: Hashes) -> None:
    """Add to `partners` the pairs that these hashes make among the rows that have none yet."""
    waiting = np.flatnonzero(partners == UNPAIRED)
    free = np.delete(np.arange(len(second)), partners[partners != UNPAIRED])
    places = pair_up(first[waiting], second[free])
    partners[waiting[places != UNPAIRED]] = free[places[places != UNPAIRED]]


def key_texts(values: Array, as_numbers: bool) -> list[str]:
    """The canonical text of each key. With `as_numbers`, "007" and "7.0" both give "7"."""
    if values.dtype.kind == "b":
        return ["true" if value else "false" for value in values.tolist()]
    if values.dtype.kind != "T":
        return [_format_number(text) for text in values.astype(TEXT).tolist()]
    texts = [*map(_tidy, values.tolist())]
    return [*map(_format_number, texts)] if as_numbers else texts


def key_hashes(keys: Array) -> Hashes:
    """A number for each key, whatever its type. Splits by `key` rely on these never changing."""
    whole, exact = np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    if keys.dtype.kind in "iuf":
        whole, exact = whole_numbers(keys)
    numbers = whole.astype(np.uint64)
    numbers[~exact] = np.fromiter(map(_key_hash, key_texts(keys[~exact], True)), np.uint64)
    return numbers


def _key_hash(key: str) -> int:
    digits = key.removeprefix("-")
    if digits.isascii() and digits.isdigit() and len(key) <= 20 and -(2**63) <= int(key) < 2**63:
        return int(key) % 2**64
    return xxh3_64_intdigest(key.encode())


def whole_numbers(values: Array) -> tuple[Array, Array]:
    """The numbers as int64, and whether each is exactly that."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64, copy=False)
    exact = whole == values
    if values.dtype.kind == "f":  # What a larger number becomes depends on the processor.
        exact &= values < np.float64(2**63)
    return whole, exact


def _format_number(text: str) -> str:
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    if not _NUMBER.fullmatch(text):
        return text.lower() if text.lower() in ("true", "false") else text
    number = float(text)
    return str(int(number)) if number.is_integer() else repr(number)
