"""A recipe may write a cell as its file does."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.recipes import build


def values(source, more=""):
    Path("t.csv").write_text('id,pay,ok\n1, >50K,TRUE\n2, <=50K,NA\n3," >50K",FALSE\n4,>50K,TRUE\n')
    return build(f"from: t.csv\nsources: {{x: {source}}}\n{more}")["all"]["x"].tolist()


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("pay == ' >50K'", [1, 3, 4]),
        ("' >50K' != pay", [2]),
        ("lower(pay) in [' <=50k']", [2]),
        ("ok", [1, 4]),
        ("ok == false", [3]),
    ],
)
def test_conditions_see_through_trimming_and_placeholders(condition, ids):
    assert values("{select: id}", f'where: "{condition}"') == ids


def test_spaces_count_where_cells_keep_them():
    more = "format: {name: csv, trim: false}\nwhere: pay == ' >50K'"
    assert values("{select: id}", more) == [1, 3]


def test_the_keys_of_a_map_match_trimmed_cells():
    assert values("{select: pay, steps: {map: {' >50K': 1, ' <=50K': 0}}}") == [1, 0, 1, 1]


def test_a_placeholder_among_truth_values_is_a_missing_number():
    np.testing.assert_array_equal(values("{select: {expr: int(ok)}}"), [1, np.nan, 0, 1])
