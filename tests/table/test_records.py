"""Rows that are read from a file in any order equal those that numpy picks."""

import numpy as np
import pytest

from dataprep.table.records import Records


@pytest.mark.parametrize("width", [1, 3, 50])
@pytest.mark.parametrize("stretch", [1, 700, 9000])
def test_rows_from_a_few_stretches_of_the_file_come_in_the_order_asked_for(
    tmp_path, width, stretch
):
    count = 1_000_003 // width
    values = np.arange(count * width, dtype=">i4").reshape(count, width)
    (path := tmp_path / "rows").write_bytes(b"header" + values.tobytes())
    starts = np.array([5, count // 3, count - stretch // width - 1])
    rows = (starts[:, np.newaxis] + np.arange(stretch // width + 1)).ravel()
    rows = np.random.default_rng(0).permutation(np.append(rows, rows[:2]))
    taken = Records(str(path), len(b"header"), values.dtype, (width,), count).take(rows)
    assert np.array_equal(taken, values[rows])
