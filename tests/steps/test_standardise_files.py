"""`standardise` along an axis of arrays that are read file by file."""

import numpy as np

from tests.support.media import npy, write
from tests.support.recipes import build, refusal

RECIPE = "sources: {x: {from: a/*.npy, format: npy_file, steps: {standardise: {axis: 1}}}}"


def test_each_position_has_its_own_statistics():
    values = np.random.default_rng(0).normal([1, 50, 900], 3, (4, 5, 3))
    for number, example in enumerate(values):
        write(f"a/{number}.npy", npy(example))
    expected = (values - values.mean((0, 1))) / values.std((0, 1))
    np.testing.assert_allclose(build(RECIPE)["all"]["x"], expected, atol=1e-6)


def test_an_axis_of_several_lengths_is_refused():
    write("a/1.npy", npy(np.ones((4, 2))))
    write("a/2.npy", npy(np.ones((2, 4))))
    assert "no axis 1 of fixed length" in refusal(RECIPE)


def test_a_column_that_varies_only_by_rounding_is_constant():
    write("x.npy", npy(np.array([0.3, 0.1 + 0.2, 0.3, 0.4])))
    splits = "splits: {rows: {train: ':3', test: '3:'}}"
    built = build(f"sources: {{x: {{from: x.npy, steps: standardise}}}}\n{splits}")
    np.testing.assert_allclose(built["test"]["x"], [0.1])
