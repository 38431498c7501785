"""Arithmetic and comparisons. A result is exact or rounded as a float is; it never wraps."""

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dataprep.expressions.dates import as_times, compare_dates, is_date
from dataprep.expressions.values import (
    FLOAT,
    Faults,
    Unsuitable,
    Value,
    composed,
    numbers,
    require_room,
    require_single,
    truths,
    value_of,
    without_placeholders,
)
from dataprep.table import TEXT, Array
from dataprep.table.dates import LIKE_A_DATE

Operation = Callable[[Any, Any], Any]

_ARITHMETIC: dict[type, Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Operation] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OVERFLOW = "the result overflows 64 bits"


def arithmetic(kind: type, left: Value, right: Value, faults: Faults) -> Value:
    missing = left.missing | right.missing
    if kind is ast.Add and left.kind == right.kind == "text":
        return _joined(left, right)
    first, second = numbers(left, faults), numbers(right, faults)
    if kind in (ast.Div, ast.FloorDiv, ast.Mod):
        faults.add((second == 0) & ~missing, "division by zero")
        missing = missing | (second == 0)
    # As in Python, 2 ** -1 is a fraction. The type cannot wait for the rows to show the sign.
    whole_power = isinstance(right.constant, int) and right.constant >= 0
    if left.whole and right.whole and kind is not ast.Div and (kind is not ast.Pow or whole_power):
        return Value(_whole(_ARITHMETIC[kind], first, second, missing, faults), missing)
    floats = first.astype(FLOAT, copy=False), second.astype(FLOAT, copy=False)
    result = by_arrow("power", *floats) if kind is ast.Pow else _ARITHMETIC[kind](*floats)
    return checked(result, floats, missing, faults)


def _joined(left: Value, right: Value) -> Value:
    """Missing text adds nothing, so that one empty field does not empty a whole prompt."""
    parts = left, right
    sizes = [int(np.strings.str_len(part.data).sum()) for part in parts]
    in_memory = [size for size, part in zip(sizes, parts, strict=True) if part.constant is None]
    require_room(sum(sizes) - max(in_memory, default=0))
    first, second = (np.where(part.missing, "", part.data) for part in parts)
    lacking = [part.incomplete for part in parts if part.incomplete is not None]
    incomplete = np.logical_or.reduce([left.missing, right.missing, *lacking])
    return Value(first + second, left.missing & right.missing, incomplete=incomplete)


def _whole(operation: Operation, a: Array, b: Array, missing: Array, faults: Faults) -> Array:
    """numpy wraps round in silence, so floats show which rows to work out again exactly."""
    rough = np.abs(operation(a.astype(FLOAT), b.astype(FLOAT)))
    overflows = rough > 2.0**64
    for row in np.flatnonzero((rough >= 2.0**62) & ~overflows & ~missing).tolist():
        overflows[row] = not -(2**63) <= operation(int(a[row]), int(b[row])) < 2**63
    faults.add(overflows & ~missing, _OVERFLOW)
    return np.asarray(operation(a, b))


def checked(result: Array, operands: Sequence[Array], missing: Array, faults: Faults) -> Value:
    """Floats, of which none is NaN or infinite but for a missing or infinite operand."""
    if (odd := ~np.isfinite(result) & ~missing).any():
        finite = np.logical_and.reduce([np.isfinite(each) for each in operands])

        def reason(row: int) -> str:
            return f"it has no finite result for {' and '.join(f'{x[row]:g}' for x in operands)}"

        faults.add(odd & (finite | np.isnan(result)), reason)
    return Value(result, missing)


def by_arrow(function: str, *operands: Array) -> Array:
    """numpy's logarithms and powers differ in their last bit with the processor's vector units."""
    import pyarrow as pa
    import pyarrow.compute as pc

    buffers = (pa.py_buffer(np.ascontiguousarray(each, FLOAT)) for each in operands)
    count = len(operands[0])
    arrays = [pa.Array.from_buffers(pa.float64(), count, [None, each]) for each in buffers]
    return np.frombuffer(pc.call_function(function, arrays).buffers()[1] or b"", FLOAT, count)


def compare(kind: type, left: Value, right: Value, faults: Faults) -> Value:
    if "" in (left.constant, right.constant):
        raise Unsuitable("empty text is a missing value. To test for one, write missing(NAME).")
    if left.kind == right.kind == "text":
        for cells, word in ((left, right.constant), (right, left.constant)):
            if kind in (ast.Eq, ast.NotEq) and cells.trimmed and word and word != word.strip():
                return Value(among(cells, [word], faults).data ^ (kind is ast.NotEq), cells.missing)
        return _compare_text(kind, left, right, faults)
    left, right = map(without_placeholders, (left, right))
    return _compare_plainly(kind, left, right, faults)


def _compare_plainly(kind: type, left: Value, right: Value, faults: Faults) -> Value:
    first, second = _comparable(left, right, faults)
    return Value(_COMPARISONS[kind](first, second), left.missing | right.missing)


def _compare_text(kind: type, left: Value, right: Value, faults: Faults) -> Value:
    """As text, '3 Mar 2019' would come after '2019-03-25', so dates are compared as dates."""
    about_order = kind not in (ast.Eq, ast.NotEq)
    with_a_date = is_date(left.constant) or is_date(right.constant)
    two_columns = left.constant is None and right.constant is None
    if about_order and not with_a_date and (times := as_times(left, right)):
        return _compare_plainly(kind, *times, faults)
    if not (with_a_date or (about_order and two_columns)):
        return _compare_plainly(kind, left, right, faults)
    by_time, reasons = compare_dates(_COMPARISONS[kind], left, right)
    if not reasons:
        return by_time
    no_date = np.isin(np.arange(len(by_time.data)), list(reasons))
    if with_a_date and about_order:
        faults.add(no_date, reasons.__getitem__)
        return by_time
    if about_order:  # Such as `02-Sep-17`, whose order as text means nothing.
        texts = np.broadcast_to(left.data, len(no_date))
        unread = [row for row in reasons if LIKE_A_DATE.match(texts[row])]
        faults.add(np.isin(np.arange(len(no_date)), unread), reasons.__getitem__)
    return choose(no_date, _compare_plainly(kind, left, right, faults), by_time, faults)


def among(value: Value, items: Sequence[Any], faults: Faults) -> Value:
    """`value in [1, 2]`."""
    is_listed = np.zeros(len(value.data), bool)
    for kind in dict.fromkeys(map(type, items)):
        alike = [item for item in items if type(item) is kind]
        listed = value_of(np.array(alike, TEXT if kind is str else None))
        cells, wanted = _comparable(value, Value(listed.data, listed.missing, alike[0]), faults)
        if kind is str:  # Several times as fast as sorting text.
            words = set(wanted.tolist())
            words |= {word.strip() for word in words if value.trimmed}
            is_listed |= np.fromiter((word in words for word in cells.tolist()), bool, len(cells))
            for date in filter(is_date, alike) if value.kind == "text" else ():
                same = compare_dates(operator.eq, value, replace(value, constant=date))[0]
                is_listed |= same.data & ~same.missing
        else:
            is_listed |= np.isin(cells, wanted)
    return Value(is_listed, value.missing)


def contains(whole: Value, part: Value, faults: Faults) -> Value:
    """`'cat' in caption`, or `3 in labels`."""
    missing = whole.missing | part.missing
    if not whole.rank:
        if whole.kind != "text":
            raise Unsuitable("`in` needs a list, as in x in [1, 2], or else text or an array")
        return Value(np.strings.find(composed(whole), composed(part)) >= 0, missing)
    require_single(part)
    has_part = np.zeros(len(missing), bool)
    for row in np.flatnonzero(~missing).tolist():
        entries = value_of(whole.data[row].ravel())
        has_part[row] = among(entries, [part.data[row : row + 1].tolist()[0]], Faults()).data.any()
    return Value(has_part, missing)


def _comparable(left: Value, right: Value, faults: Faults) -> tuple[Array, Array]:
    require_single(left)
    require_single(right)
    kinds = {left.kind, right.kind}
    if kinds == {"text"}:
        if any(str(side.constant).lower() in ("true", "false") for side in (left, right)):
            return _with_plain_truths(left), _with_plain_truths(right)
        return composed(left), composed(right)
    if kinds == {"text", "true or false"}:
        return truths(left, faults), truths(right, faults)
    if "text" in kinds:
        raise Unsuitable(
            "it compares text with a number. Mind the quotes, or read a number from text with "
            "float(x). A column of numbers is text if any of its cells holds a word."
        )
    first, second = left.data, right.data
    # float32 has no 0.1, only a number near it, and that is the number that `x == 0.1` means.
    if isinstance(right.constant, float) and not left.whole:
        second = second.astype(first.dtype)
    elif isinstance(left.constant, float) and not right.whole:
        first = first.astype(second.dtype)
    elif left.whole != right.whole and (np.abs(first if left.whole else second) > 2**53).any():
        return first.astype(np.longdouble), second.astype(np.longdouble)
    return first, second


def _with_plain_truths(value: Value) -> Array:
    """pandas writes `True`, R `TRUE` and JSON `true`, and one table may come from all three."""
    words = composed(value)
    lower = np.strings.lower(words)
    return np.where((lower == "true") | (lower == "false"), lower, words)


def choose(first_if: Array, first: Value, second: Value, faults: Faults) -> Value:
    """Each row's entry from one of two values of one kind."""
    require_single(first)
    require_single(second)
    missing = np.where(first_if, first.missing, second.missing)
    if first.kind == second.kind != "a number":
        return Value(np.where(first_if, first.data, second.data), missing)
    if "text" in (first.kind, second.kind):
        raise Unsuitable("it gives text for some rows and numbers for others")
    sides = numbers(first, faults), numbers(second, faults)
    if first.whole != second.whole:
        whole, used = (sides[0], first_if) if first.whole else (sides[1], ~first_if)
        rounded = whole.astype(FLOAT).astype(np.longdouble) != whole
        faults.add(rounded & used & ~missing, "a whole number is too large to stay exact")
    return Value(np.where(first_if, *sides), missing)
