"""`+` on text that has empty fields."""

from pathlib import Path

import numpy as np

from tests.support.recipes import build


def computed(text):
    Path("t.csv").write_text(
        "id,task,input,day,time\n1,add,2 2,2020-01-02,10:30\n2,name,,2020-01-03,\n"
    )
    return build(f'from: t.csv\nsources: {{x: {{select: {{expr: "{text}"}}}}}}')["all"][
        "x"
    ].tolist()


def test_an_empty_field_adds_nothing_to_a_prompt():
    assert computed("'Do ' + task + ' [' + input + ']'") == ["Do add [2 2]", "Do name []"]
    assert computed("len(upper(input + task))") == [6, 4]


def test_text_is_missing_only_if_all_its_parts_are():
    assert computed("coalesce(input + time, 'none')") == ["2 210:30", "none"]


def test_a_date_that_lacks_a_part_is_missing():
    np.testing.assert_array_equal(computed("hour(day + ' ' + time)"), [10, np.nan])
