import numpy as np
import pytest

from tests.support.recipes import arrays, refusal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_a_column_without_finite_values_has_no_mean():
    arrays(v=[[1, np.inf], [2, np.nan]])
    assert "column 1 has no mean" in refusal("sources: {v: {from: v.npy, steps: fill_missing}}")


def test_an_infinity_is_not_standardised():
    arrays(v=[[1, 1], [2, -np.inf], [3, 5]])
    assert "infinite" in refusal("sources: {v: {from: v.npy, steps: standardise}}")
