"""JSON does not say which of two values a repeated key has."""

import pytest

from tests.support.media import write
from tests.support.recipes import build, refusal

ROWS = ['{"x": 1}', '{"x": 2, "x": 3}', '{"x": 4, "x": 4}']


@pytest.mark.parametrize("text", ["\n".join(ROWS), f"[\n{','.join(ROWS)}]"])
def test_two_values_for_one_key_stop_the_build(text):
    write("t.json", text)
    assert "two values for the key 'x'" in refusal("from: t.json\nsources: {x: {select: x}}")


def test_such_a_line_is_one_bad_example():
    write("t.jsonl", "\n".join(ROWS))
    rows = build("from: t.jsonl\nsources: {x: {select: x}}\non_error: skip")["all"]
    assert rows["x"].tolist() == [1, 4]
