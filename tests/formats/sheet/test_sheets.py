from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dataprep.errors import DataprepError
from dataprep.formats import Want
from tests.formats import tables
from tests.support.media import columns, inputs, saved, write
from tests.support.table_files import xlsx

TABLE = [["site", "depth", "count"], ["a, north", 1.5, 10], ['b "2"', 2.25, 31], ["c\nd", 0.1, 7]]


def read(data, *arguments, **options):
    return tables.read(data, *arguments, format="sheet", **options)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
@pytest.mark.parametrize("select", ["site", "count", "code", ("depth", "count"), None])
def test_a_sheet_gives_the_rows_of_the_same_table_as_csv(engine, select):
    frame = pd.DataFrame(
        {"site": ["a, b", "é"], "depth": [0.1, None], "count": [3, 4], "code": ["007", "12"]}
    )
    data = saved(lambda file: frame.to_excel(file, index=False, engine=engine))
    sheet = tables.column(data, select, format="sheet")
    text = tables.column(frame.to_csv(index=False), select)
    assert (sheet.field, sheet.field.columns) == (text.field, text.field.columns)
    np.testing.assert_equal(tables.rows(sheet), tables.rows(text))


def test_titles_margins_and_empty_rows_are_left_out():
    rows = [[], ["Survey\n2024"], [], *TABLE[:2], [], *TABLE[2:]]
    data = xlsx([[None, *row] for row in rows], merged=["B2:D3"])
    assert read(data, "site") == [row[0] for row in TABLE[1:]]
    assert read(data, "1:3") == read(data, "1:3", skip_rows=3) == [row[1:] for row in TABLE[1:]]


def test_a_row_of_totals_is_named_by_its_row():
    data = xlsx([*TABLE, ["Total", 3.85, 48]])
    with pytest.raises(DataprepError, match="row 5: 'Total' looks like a row of totals"):
        read(data, "count")
    assert read(data, "count", skip_footer=1) == [10, 31, 7]


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_merged_cell_holds_for_each_of_its_rows(engine):
    frame = pd.DataFrame({"group": list("aaabb"), "n": [1, 2, 3, 1, 2], "x": [0.5] * 5})
    data = saved(lambda file: frame.set_index(["group", "n"]).to_excel(file, engine=engine))
    assert read(data, "group") == list("aaabb")


def test_dates_times_and_booleans_are_text():
    rows = [
        ["day", "moment", "clock", "took", "ok"],
        [date(2024, 1, 2), datetime(2024, 1, 2), time(9, 5), timedelta(hours=26.5), True],
        [date(1999, 3, 4), datetime(2024, 1, 2, 3, 4, 5), time(17), timedelta(seconds=5), False],
    ]
    assert read(xlsx(rows), tuple(rows[0])) == [
        ["2024-01-02", "2024-01-02 00:00:00", "09:05:00", "26:30:00", "TRUE"],
        ["1999-03-04", "2024-01-02 03:04:05", "17:00:00", "0:00:05", "FALSE"],
    ]
    assert read(xlsx(rows), "ok", "bool") == [True, False]


def test_errors_and_formulas_without_a_result_are_missing():
    data = xlsx([["n", "ratio"], [1, "#DIV/0!"], [2, 0.5], [3, "=A4/2"]])
    np.testing.assert_equal(read(data, "ratio"), [np.nan, 0.5, np.nan])
    assert read(data, "ratio", skip=True, allow_missing=False) == [None, 0.5, None]


def test_one_of_several_sheets_has_to_be_chosen():
    data = xlsx(TABLE, Empty=[], **{"2024": [["count"], [5]]})
    with pytest.raises(DataprepError, match=r"sheets Sheet, 2024\. Set the format's `sheet`"):
        read(data, "count")
    assert read(data, "count", sheet=2024) == read(data, "count", sheet=2) == [5]
    assert read(data, "count", sheet="2") == [5]  # As a recipe gives it.
    with pytest.raises(DataprepError, match="no sheet 'Shet'"):
        read(data, "count", sheet="Shet")
    assert read(xlsx([], Data=TABLE), "count") == [10, 31, 7]


def test_a_read_me_is_passed_over_by_its_name_or_for_lacking_the_selected_columns():
    dictionary = [["column", "meaning"], ["depth", "in metres"], ["count", "of fish"]]
    assert read(xlsx(dictionary, Fish=TABLE), ("depth", "count"))[0] == [1.5, 10]
    frames = {"Read me": pd.DataFrame(dictionary), "Fish": pd.DataFrame(TABLE)}
    with pd.ExcelWriter("a.xlsx") as book:
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name, index=False, header=False)
    data = Path("a.xlsx").read_bytes()
    assert read(data, "count") == read(data, "2") == [10, 31, 7]


def test_a_unit_that_was_typed_into_the_cells_is_dropped():
    assert read(xlsx([["price"], ["$5"], [7]]), "price", unit="$") == [5, 7]


def test_a_row_is_numbered_by_its_own_file_when_one_name_ends_with_another():
    totals = xlsx([*TABLE[:3], ["c", 0.1, 7], ["Total", 3.85, 48]])
    files = inputs(write("a.xlsx", xlsx(TABLE)), write("data.xlsx", totals))
    with pytest.raises(DataprepError, match=r"data\.xlsx, row 5: 'Total'"):
        columns(files, {"x": Want("count")}, "sheet")
