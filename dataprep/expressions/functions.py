"""The functions that an expression may call. Each takes the block's faults, then its arguments."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from dataprep.expressions import dates
from dataprep.expressions.operators import arithmetic, by_arrow, checked, choose, compare
from dataprep.expressions.timeline import PAST_STATISTICS
from dataprep.expressions.values import (
    FLOAT,
    WHOLE,
    Faults,
    Unsuitable,
    Value,
    composed,
    numbers,
    require_room,
    require_single,
    text_array,
    texts,
    value_of,
    without_placeholders,
)
from dataprep.table import TEXT, Array

_TRUTH_DIGITS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Function:
    compute: Callable[..., Value]
    usage: str = "x"
    """Its arguments: `[, ...]` stands for any number, and `[, NAME]` for an optional one."""
    parses_text: bool = False
    """Whether it reads a number or a date, which joined text that lacks a part does not hold."""

    def takes(self, count: int) -> bool:
        required, _, optional = self.usage.partition("[")
        least = required.count(",") + 1
        return count >= least and ("..." in optional or count <= least + optional.count(","))


def _of_floats(name: str, faults: Faults, x: Value) -> Value:
    floats = numbers(x, faults).astype(FLOAT, copy=False)
    return checked(by_arrow(name, floats), [floats], x.missing, faults)


def negative(faults: Faults, x: Value) -> Value:
    return arithmetic(ast.Mult, x, Value(np.full(len(x.data), -1), x.missing), faults)


def _abs(faults: Faults, x: Value) -> Value:
    data = numbers(x, faults)
    signs = Value(np.where(np.signbit(data), -1, 1), x.missing)
    return arithmetic(ast.Mult, x, signs, faults)


def _to_whole(rounding: Callable[[Array], Array], faults: Faults, x: Value) -> Value:
    data = numbers(x, faults)
    if not x.whole:
        data = rounding(data)
        faults.add(~(np.abs(data) < 2.0**63) & ~x.missing, "the result overflows 64 bits")
    return Value(data.astype(WHOLE), x.missing)


def _round(faults: Faults, x: Value, digits: Value | None = None) -> Value:
    if digits is None:
        return _to_whole(np.rint, faults, x)
    if not isinstance(places := digits.constant, int) or abs(places) > 18:
        raise Unsuitable("the digits have to be a small whole number, as in round(x, 2)")
    rounded = partial(round, ndigits=places)  # numpy's would round 2.675 up, unlike Python's.
    data = numbers(x, faults)
    return _each(faults, data.tolist(), x.missing, rounded, data.dtype, "is too large to round")


def _each(
    faults: Faults,
    values: list[Any],
    missing: Array,
    convert: Callable[[Any], Any],
    dtype: np.dtype[Any],
    problem: str,
) -> Value:
    """`convert` of each value that is there. Where it fails, the row has a fault."""
    result, failed = np.zeros(len(values), dtype), np.zeros(len(values), bool)
    for row in np.flatnonzero(~missing).tolist():
        try:
            result[row] = convert(values[row])
        except (ValueError, OverflowError):
            failed[row] = True
    faults.add(failed, lambda row: f"{values[row]!r:.40} {problem}")
    return Value(result, missing | failed | value_of(result).missing)


def _digits_for_truths(x: Value) -> list[str]:
    """A CSV file has only words for true and false."""
    return [_TRUTH_DIGITS.get(text.lower(), text) for text in texts(x)]


def _int(faults: Faults, x: Value) -> Value:
    if x.kind == "text":
        x, problem = without_placeholders(x), "is not a whole number of 64 bits"
        return _each(faults, _digits_for_truths(x), x.missing, int, WHOLE, problem)
    return _to_whole(np.trunc, faults, x)


def _float(faults: Faults, x: Value) -> Value:
    if x.kind == "text":
        x = without_placeholders(x)
        return _each(faults, _digits_for_truths(x), x.missing, float, FLOAT, "is not a number")
    return Value(numbers(x, faults).astype(FLOAT), x.missing)


def _str(faults: Faults, x: Value) -> Value:
    """One missing cell makes floats of a column of whole numbers, so 3.0 is written as 3."""
    require_single(x)
    words = x.data.astype(TEXT).tolist()
    floats = x.data.dtype.kind == "f"
    return Value(text_array(w.removesuffix(".0") if floats else w for w in words), x.missing)


def _extreme(kind: type, faults: Faults, *values: Value) -> Value:
    if len(values) == 1:
        return _reduce_rows(np.min if kind is ast.Lt else np.max, faults, values[0])

    def better(first: Value, second: Value) -> Value:
        wins = compare(kind, first, second, faults)
        return Value(choose(wins.data, first, second, faults).data, wins.missing)

    return reduce(better, values)


def _reduce_rows(function: Callable[[Array], Any], faults: Faults, x: Value) -> Value:
    """A statistic of each example's entries: missing if it has none, or if one of them is."""
    if x.only_entry:
        return _float(faults, x)
    if not x.rank:
        raise Unsuitable(
            f"it works on the entries of an array within one row, but this is {x.kind}. To centre "
            "or scale a column by its training rows, give the source the step `standardise`."
        )
    statistics = np.full(len(x.data), np.nan)
    for row in np.flatnonzero(~x.missing).tolist():
        if x.data[row].dtype.kind not in "biuf":
            raise Unsuitable("it needs numbers")
        if x.data[row].size or function is np.sum:
            statistics[row] = function(x.data[row].astype(FLOAT))
    return value_of(statistics)


def _length(axis: int, faults: Faults, x: Value) -> Value:
    if x.rank <= axis:
        raise Unsuitable(f"it needs an array with {'an axis' if axis == 0 else 'two axes'}")
    pairs = zip(x.data, x.missing.tolist(), strict=True)
    return Value(
        np.array([0 if gone else each.shape[axis] for each, gone in pairs], WHOLE), x.missing
    )


def _len(faults: Faults, x: Value) -> Value:
    """Empty text has a length like any other, although it counts as missing."""
    if x.rank:
        return _length(0, faults, x)
    if x.kind != "text":
        raise Unsuitable(f"it needs text or an array, but this is {x.kind}")
    return Value(np.where(x.missing, 0, np.strings.str_len(x.data)), np.zeros_like(x.missing))


def _missing(faults: Faults, x: Value) -> Value:
    """Of an array: whether any of its entries is."""
    missing = x.missing.copy()
    for row in np.flatnonzero(~x.missing).tolist() if x.rank else ():
        missing[row] = value_of(x.data[row].ravel()).missing.any()
    return Value(missing, np.zeros_like(missing))


def _coalesce(faults: Faults, *values: Value) -> Value:
    return reduce(lambda first, second: choose(~first.missing, first, second, faults), values)


def _of_text(change: Callable[[str], str], faults: Faults, x: Value) -> Value:
    changed = value_of(text_array(map(change, texts(x))))
    return Value(changed.data, changed.missing | x.missing, trimmed=x.trimmed)


def _replace(faults: Faults, x: Value, old: Value, new: Value) -> Value:
    before, after = _literal_text(old), _literal_text(new)
    if (growth := len(after) - len(before)) > 0:
        require_room(growth * sum(text.count(before) for text in texts(x)))
    return _of_text(lambda text: text.replace(before, after), faults, x)


def _at_end(test: Callable[[Array, Array], Array], faults: Faults, x: Value, end: Value) -> Value:
    return Value(test(composed(x), composed(end)), x.missing | end.missing)


def _matches(faults: Faults, x: Value, pattern: Value) -> Value:
    """By Arrow's RE2, whose time is linear in the text whatever the pattern."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from dataprep.table.arrow_buffers import mask, strings

    try:  # Arrow does not look at the pattern for no rows, hence the extra one.
        matches = pc.match_substring_regex(
            strings([*composed(x).tolist(), ""]), _literal_text(pattern)
        )
    except pa.ArrowInvalid as error:
        raise Unsuitable(str(error)) from error
    return Value(mask(matches)[:-1], x.missing)


def _extract(faults: Faults, x: Value, pattern: Value) -> Value:
    import pyarrow as pa
    import pyarrow.compute as pc

    from dataprep.table.arrow_buffers import strings

    has_match = _matches(faults, x, pattern).data
    whole_text = f"^(?s:.*?)(?:{_literal_text(pattern)})(?s:.*)$"
    try:
        groups = pc.replace_substring_regex(strings([*composed(x).tolist(), ""]), whole_text, r"\1")
    except pa.ArrowInvalid as error:
        raise Unsuitable("its pattern needs a group in brackets, as in '^([a-z]+)_'") from error
    parts = zip(groups.to_pylist(), has_match, strict=False)
    extracted = value_of(text_array(group if is_match else "" for group, is_match in parts))
    return Value(extracted.data, extracted.missing | x.missing)


def _literal_text(value: Value) -> str:
    if not isinstance(value.constant, str):
        raise Unsuitable("all but its first argument have to be text in quotes")
    return value.constant


FUNCTIONS = {
    "missing": Function(_missing),
    "coalesce": Function(_coalesce, "x, y[, ...]"),
    "int": Function(_int, parses_text=True),
    "float": Function(_float, parses_text=True),
    "str": Function(_str),
    # Numbers
    "abs": Function(_abs),
    "round": Function(_round, "x[, digits]"),
    "floor": Function(partial(_to_whole, np.floor)),
    "ceil": Function(partial(_to_whole, np.ceil)),
    "min": Function(partial(_extreme, ast.Lt), "x[, ...]"),
    "max": Function(partial(_extreme, ast.Gt), "x[, ...]"),
    "log": Function(partial(_of_floats, "ln")),
    **{
        name: Function(partial(_of_floats, name))
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "sin", "cos")
    },
    # Text
    "lower": Function(partial(_of_text, str.lower)),
    "upper": Function(partial(_of_text, str.upper)),
    "strip": Function(partial(_of_text, str.strip)),
    "replace": Function(_replace, "x, old, new"),
    "startswith": Function(partial(_at_end, np.strings.startswith), "x, start"),
    "endswith": Function(partial(_at_end, np.strings.endswith), "x, end"),
    "matches": Function(_matches, "x, pattern"),
    "extract": Function(_extract, "x, pattern"),
    # Dates
    **{part: Function(partial(dates.part_of_date, part), parses_text=True) for part in dates.PARTS},
    "month": Function(dates.month, parses_text=True),
    "timestamp": Function(dates.timestamp, parses_text=True),
    # Sizes and arrays
    "len": Function(_len),
    "height": Function(partial(_length, 0)),
    "width": Function(partial(_length, 1)),
    "sum": Function(partial(_reduce_rows, np.sum)),
    "mean": Function(partial(_reduce_rows, np.mean)),
}


ACROSS_ROWS = {
    **dict.fromkeys(["lag", "lead", *PAST_STATISTICS], "x, n"),
    "position": "",
    "remaining": "",
    "count": "x",
}
"""The arguments of the functions that look at other rows. across_rows.py computes those."""
