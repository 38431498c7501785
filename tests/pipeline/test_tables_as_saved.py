"""Tables that could be misread stop the build, and the advice gives the right rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.recipes import build, lists, refusal


def test_a_point_beside_decimal_commas_may_part_thousands():
    Path("t.tsv").write_text("carat\tprice\n0,23\t326\n0,71\t3.737\n")
    text = "from: t.tsv\nsources: {x: {select: price}}\n"
    assert "`thousands`" in refusal(text)
    assert lists(build(text + "format: {name: csv, thousands: .}"), "x")["all"] == [326, 3737]


def test_the_margin_of_a_pivot_table_is_no_example():
    table = pd.DataFrame({"cut": [*"aaabc"], "price": [1, 2, 3, 10, 20]})
    table.pivot_table(index="cut", margins=True).to_csv("t.csv")
    text = "from: t.csv\nsources: {x: {select: price}}\n"
    assert "`skip_footer` to 1" in refusal(text)
    assert lists(build(text + "format: {name: csv, skip_footer: 1}"), "x")["all"] == [2, 10, 20]


def test_windows_stop_at_a_month_that_is_absent():
    steps = np.delete(np.arange(36), 12)
    table = pd.DataFrame({"year": 2000 + steps // 12, "month": steps % 12 + 1, "x": steps})
    table.to_csv("t.csv", index=False)
    text = "from: t.csv\nsources:\n  x: {select: x, steps: {window: 2}}\n"
    assert "If that is a gap" in refusal(text)
    text += "  step: {select: {expr: 12 * year + month}, stored: false}\n"
    windows = lists(build(text + "series: {order: step, every: 1}"), "x")["all"]
    assert windows == [[n, n + 1] for n in range(35) if n not in (11, 12)]


def test_the_validation_split_may_not_hold_the_test_rows():
    pd.DataFrame({"day": range(10)}).to_csv("t.csv", index=False)
    text = "from: t.csv\nsources: {day: {select: day}}\n"
    text += "splits: {where: {train: rest, valid: %s, test: day >= 8}}"
    assert "belongs to both 'valid' and 'test'" in refusal(text % "day >= 6")
    assert lists(build(text % "6 <= day < 8"), "day")["valid"] == [6, 7]


def test_a_label_too_many_is_counted_against_the_images():
    Path("x").mkdir()
    for number in range(3):
        np.save(f"x/{number}.npy", np.full((8, 8), number))
    np.save("y.npy", np.arange(4))
    assert "x has 3 rows, y has 4" in refusal("sources: {x: x/*.npy, y: y.npy}")
