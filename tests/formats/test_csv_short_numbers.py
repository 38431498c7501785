"""The quick way with short numbers gives what Arrow and Python give."""

from itertools import product

import numpy as np
import pytest

from dataprep.formats.csv.numbers import Notation
from dataprep.formats.csv.short_numbers import read_numbers
from dataprep.table.arrow_buffers import strings
from tests.formats.tables import read

ODD = ["NA", "1e5", "+1", "1:2", "1/2", "é", "1é", "123456789", str(2**60 + 1), "7" * 257, "1_0"]
ODD += ["".join(each) for size in range(5) for each in product("-0.,5", repeat=size)]


def numbers(count, mark):
    """Up to nine digits, with a sign or without, and with the mark at any place or at none."""
    random = np.random.default_rng(0)
    for size, at, sign in random.integers([1, 0, 0], [9, 9, 2], (count, 3)).tolist():
        digits = str(random.integers(10 ** (size - 1), 10**size))
        yield "-" * sign + digits[:at] + mark * (at <= size) + digits[at:]


@pytest.mark.parametrize("mark", [".", ""])
def test_short_numbers_are_read_as_python_reads_them(mark):
    cells = list(numbers(30_000, mark))
    found = read("x,y\n" + "".join(f"{cell},0\n" for cell in cells), "x")
    assert found == list(map(float if mark else int, cells))
    assert type(found[0]) is (float if mark else int)


@pytest.mark.parametrize(
    "notation", [Notation(), Notation(","), Notation(",", "."), Notation(missing=("5", "."))]
)
@pytest.mark.parametrize("fractions", [False, True])
def test_odd_cells_among_short_numbers_are_read_as_without_them(notation, fractions):
    usual = list(numbers(4000, notation.decimal * fractions))
    for odd in [ODD, *([cell] for cell in ["-0", "0", "05", "", "2.0", *ODD[:11]])]:
        cells = strings([*odd, *usual, *odd])
        found, plain = read_numbers(cells, np.arange(len(cells)), notation), notation.read(cells)
        np.testing.assert_array_equal(found.kinds, plain.kinds, strict=True)
        np.testing.assert_array_equal(found.values, plain.values, strict=True)
        zeros = plain.values == 0
        assert (np.signbit(found.values[zeros]) == np.signbit(plain.values[zeros])).all()
