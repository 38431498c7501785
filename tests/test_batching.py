import pytest

from dataprep import DataprepError
from dataprep.batching import Schedule


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((60000, 128), (469, 468, 96, 0, 0)),
        ((60000, 128, True), (468, 468, 128, 0, 96)),
        ((100, 10), (10, 10, 10, 0, 0)),
        ((101, 5, False, 4), (6, 5, 1, 3, 0)),
        ((101, 5, True, 4), (5, 5, 5, 0, 1)),
        ((3, 10, True), (0, 0, 0, 0, 3)),
        ((1, 10, False, 4), (1, 0, 1, 3, 0)),
        ((0, 10), (0, 0, 0, 0, 0)),
    ],
)
def test_counts(arguments, expected):
    plan = Schedule(*arguments)
    assert (plan.chunks, plan.full_chunks, plan.last_chunk, plan.padded, plan.dropped) == expected


@pytest.mark.parametrize("size", [0, -1, 2.5, True, "8"])
def test_a_batch_size_is_a_positive_whole_number(size):
    with pytest.raises(DataprepError, match="batch size must be a whole number of at least 1"):
        Schedule(10, size)
