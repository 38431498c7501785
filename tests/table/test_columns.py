import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

from dataprep import DataprepError
from dataprep.table import (
    TEXT,
    Bad,
    Field,
    InMemory,
    Workspace,
    cast,
    concatenate_columns,
    objects,
    stack,
)

NUMBERS = st.sampled_from([*map(np.dtype, "?BbHiIqQefd")])


def holds(dtype, value):
    """Whether a type holds a number, by Python's exact comparisons."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            stored = float(dtype.type(value))
        rounds = isinstance(value, float) and math.isinf(stored) == math.isinf(value)
        return rounds or stored == value
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low <= value <= high and value == int(value)


@settings(max_examples=2000)
@given(NUMBERS.flatmap(from_dtype), NUMBERS)
def test_a_cast_succeeds_exactly_when_nothing_is_lost(value, dtype):
    values = np.array([value])
    if not holds(dtype, values.item()):
        with pytest.raises(DataprepError, match="cannot be stored"):
            cast(values, dtype)
    elif dtype.kind != "f":
        assert cast(values, dtype).item() == values.item()


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**53 + 1, "f8"),
        (2**63 - 1, "f8"),
        (2.0**63, "i8"),
        (2**63, "i8"),
        (1e300, "f4"),
        ("abc", "S2"),
    ],
)
def test_casts_at_the_edges(value, dtype):
    with pytest.raises(DataprepError):
        cast(np.array([value]), np.dtype(dtype))


KINDS = {
    "fixed": (Field(np.dtype("i8"), (3000,)), lambda n: np.full(3000, n)),
    "ragged": (Field(np.dtype("i8"), (None, 2)), lambda n: np.full((n % 4, 2), n)),
    "text": (Field(TEXT), lambda n: "é" * n),
    "no texts": (Field(TEXT, (0,)), lambda n: np.array([], TEXT)),
    "texts": (Field(TEXT, (2,)), lambda n: np.array([str(n), ""], TEXT)),
}


@given(
    st.sampled_from(sorted(KINDS)), st.lists(st.integers(1, 9), min_size=1, max_size=4), st.data()
)
def test_spilled_joined_and_picked_columns_act_as_lists(kind, sizes, data):
    field, example = KINDS[kind]
    bad = data.draw(st.sets(st.integers(0, 36), max_size=2))
    expected = [Bad(str(n)) if n in bad else example(n) for n in range(sum(sizes))]
    rest, parts = expected, []
    for size in sizes:
        blocks = [stack(rest[: size // 2], field), stack(rest[size // 2 : size], field)]
        parts.append(Workspace(Path()).spill_column(field, blocks))
        rest = rest[size:]
    column = concatenate_columns(parts)
    for _ in range(2):
        rows = data.draw(st.lists(st.integers(0, len(expected) - 1), min_size=1))
        rows = data.draw(st.sampled_from([np.array(rows), range(min(rows), max(rows) + 1)]))
        column, expected = (
            pickle.loads(pickle.dumps(column.pick(rows))),
            [expected[r] for r in rows],
        )
    found = [row for block in column.blocks(threads=2) for row in block]
    assert [np.asarray(row).tolist() for row in found] == [np.asarray(e).tolist() for e in expected]


def test_a_spill_learns_that_unmeasured_rows_are_all_alike():
    field = Field(np.dtype("i8"), (None,), measured=False)
    column = Workspace(Path()).spill_column(field, [objects([np.arange(3)] * 2)])
    assert column.take(range(2)).tolist() == [[0, 1, 2]] * 2


def test_joining_never_rounds():
    column = concatenate_columns([InMemory(np.array([2**53 + 1])), InMemory(np.array([0.5]))])
    with pytest.raises(DataprepError, match="9007199254740993"):
        list(column.blocks())
