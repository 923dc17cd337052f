import datetime
import io

import numpy as np
import pandas as pd
import pytest

from nbboot import InputError, read_table

ROWS = [["x", "y"], *([i, i / 8 + 1.234] for i in range(10))]
CLEAN = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def test_cells_keep_their_types(workbook):
    day = datetime.datetime(2024, 2, 1, 8, 30)
    rows = [
        ["n", "text", "day", "flag", "span", "label", 2024],
        [1.234, "1,5", day, True, datetime.timedelta(hours=30), "a", 1],
        ["#DIV/0!", 2.125, day.date(), False, datetime.time(1, 30), 7, 2],
        [1e-300, " 3 ", None, True, None, "b", 3],
    ]
    expected = {
        "n": [1.234, np.nan, 1e-300],
        "text": [1.5, 2.125, 3],
        "day": pd.to_datetime([day, day.date(), None]).as_unit("us"),
        "flag": [True, False, True],
        "span": pd.to_timedelta(["30h", "90min", None]),
        "label": ["a", "7", "b"],
        "2024": [1, 2, 3],
    }
    pd.testing.assert_frame_equal(read_table(workbook(a=rows)), pd.DataFrame(expected))


def test_the_first_visible_table_is_read_unless_a_sheet_is_named(workbook):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    sheets = {"Notes": [["Read me"], ["Version", 2]], "Old": [["z"]] + [[1]] * 20, "Data": ROWS}
    frame = read_table(workbook(hide, **sheets))
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert frame.attrs["notes"][0].record["sheet"] == "Data"
    for sheet in ("old", 2, "2"):
        assert list(read_table(workbook(hide, **sheets), sheet=sheet)) == ["z"]
    for sheet in ("Dta", 0, 4):
        with pytest.raises(InputError, match=r"is not in the workbook.*'Data'"):
            read_table(workbook(**sheets), sheet=sheet)


def test_a_title_an_offset_and_a_total(workbook):
    rows = [["Trial 7"], [], *([None, *row] for row in ROWS), [], [None, "Total", 17.965]]
    pd.testing.assert_frame_equal(read_table(workbook(a=rows)), CLEAN)


def test_a_merged_cell_belongs_to_each_of_its_rows(workbook):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "A3:A4", "A5:A6"):
            book["a"].merge_cells(cells)

    rows = [
        ["site", "Size"],
        [None, "x", "y"],
        ["N", 1, 2],
        [None, 3, 4],
        ["S", 5, 6],
        [None, 7, 8],
    ]
    frame = read_table(workbook(merge, a=rows))
    assert frame.to_dict("list") == {"site": list("NNSS"), "x": [1, 3, 5, 7], "y": [2, 4, 6, 8]}


def test_a_stray_is_named_by_its_row_in_the_sheet(workbook):
    rows = [[], *ROWS, [10, datetime.date(2024, 5, 1)], [11, 2]]  # Excel's reading of "1.5"
    with pytest.raises(InputError, match="'y' holds numbers, but has '2024-05-01' in row 13"):
        read_table(workbook(a=rows))


def test_a_far_cell_is_refused_but_far_formatting_is_not(workbook):
    def fill(book):
        book["a"]["XFD1048576"] = "x"

    def paint(book):
        book["a"]["XFD1048576"].number_format = "0.00"

    with pytest.raises(InputError, match="cells that lie outside the table"):
        read_table(workbook(fill, a=ROWS))
    pd.testing.assert_frame_equal(read_table(workbook(paint, a=ROWS)), CLEAN)


def test_damaged_and_empty_workbooks(workbook):
    raw = workbook(a=ROWS).read()
    for broken in (
        raw[:2000],
        raw[:2200] + bytes(100) + raw[2300:],
        b"\xd0\xcf\x11\xe0" + bytes(600),
    ):
        with pytest.raises(InputError, match="damaged"):
            read_table(io.BytesIO(broken))
    with pytest.raises(InputError, match="is empty"):
        read_table(workbook(a=[]))
