import numpy as np
import pytest

from tests.support.recipes import arrays, build, refusal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_a_column_without_finite_values_has_no_mean():
    arrays(v=[[1, np.inf], [2, np.nan]])
    assert "column 1 has no mean" in refusal("sources: {v: {from: v.npy, steps: fill_missing}}")


def test_a_gap_is_filled_with_the_mean_of_the_finite_values():
    arrays(v=[[1, 1], [2, np.inf], [3, np.nan], [4, 3]])
    found = build("sources: {v: {from: v.npy, steps: fill_missing}}")["all"]["v"]
    assert found[:, 1].tolist() == [1, np.inf, 2, 3]


@pytest.mark.parametrize("row", [1, 3])
def test_an_infinity_is_not_standardised_in_any_split(row):
    arrays(v=np.where(np.arange(4) == row, -np.inf, np.arange(4)))
    message = refusal("""
        sources: {v: {from: v.npy, steps: standardise}}
        splits: {rows: {train: ":3", test: "3:"}}
    """)
    assert f"row {row}: an infinite value cannot be standardised" in message


def test_an_infinity_that_is_mapped_away_is_standardised():
    arrays(v=[0, np.inf])
    found = build("sources: {v: {from: v.npy, steps: [{map: {inf: 2}}, standardise]}}")
    assert found["all"]["v"].tolist() == [-1, 1]
