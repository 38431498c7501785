import statistics
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep.table.moments import Moments

pytestmark = pytest.mark.filterwarnings("error")


@given(st.lists(st.lists(st.floats(), min_size=1, max_size=5), min_size=1, max_size=5))
def test_merged_pieces_of_any_floats_give_the_statistics_of_exact_arithmetic(pieces):
    moments = reduce(Moments.merge, (Moments.of(np.array([piece])) for piece in pieces))
    values = np.concatenate(pieces)
    finite = values[np.isfinite(values)].tolist()
    counts = [len(finite), np.isnan(values).sum(), np.isinf(values).sum()]
    assert [*moments.finite, *moments.nan, *moments.inf] == counts
    if finite:
        slack = max(1e-14 * max(map(abs, finite)), 1e-320)
        assert [*moments.low, *moments.high] == [min(finite), max(finite)]
        assert moments.mean[0] == pytest.approx(statistics.mean(finite), abs=slack)
        assert moments.std[0] == pytest.approx(statistics.pstdev(finite), abs=slack)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("channels", [1, 2, 3, 7])
def test_channels_merge_into_the_statistics_of_all_values(channels, dtype):
    values = np.random.default_rng(0).integers(256, size=(channels, 50))
    moments = Moments.of(values.astype(dtype)).across_channels()
    assert [*moments.mean, *moments.std] == pytest.approx([values.mean(), values.std()])


@pytest.mark.parametrize("count", [1, 255, 256, 257, 300_001])
def test_sums_of_bytes_are_exact_even_for_the_brightest(count):
    values = np.random.default_rng(0).integers(254, 256, size=(2, count), dtype=np.uint8)
    moments = Moments.of(values)
    for channel, row in enumerate(values.tolist()):
        deviations = count * sum(value**2 for value in row) - sum(row) ** 2
        assert moments.scaled_mean[channel] == sum(row) / count
        assert moments.scaled_squares[channel] == deviations / count
