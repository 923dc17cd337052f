"""Files that declare their columns, and what any format may hold."""

import datetime
import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from nbboot import InputError, read_table

WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda table, path, **more: pyreadstat.write_sav(table, path, compress=True, **more),
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "csv": lambda table, path: table.to_csv(path, index=False),
}


@pytest.fixture
def saved(tmp_path):
    def save(table, kind, **declared):
        WRITERS[kind](pd.DataFrame(table), str(path := tmp_path / f"table.{kind}"), **declared)
        return io.BytesIO(path.read_bytes())  # as an upload is: without a name

    return save


def codes(table):
    return [note.record["code"] for note in table.attrs["notes"]]


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_table(saved, kind):
    days = [datetime.date(2024, 2, 1), datetime.date.max, datetime.date(1950, 3, 4)]
    table = {"x": [1.234, np.nan, 0], "n": [1, 2, 3], "city": ["Köln", "", "Oslo"], "day": days}
    found = read_table(saved(table, kind))
    days = pd.to_datetime([days[0], None, days[2]]).as_unit("us")
    expected = pd.DataFrame(table | {"city": ["Köln", np.nan, "Oslo"], "day": days})
    pd.testing.assert_frame_equal(found, expected)
    assert "never" in codes(found)
    kinds = [one["kind"] for one in found.attrs["reading"]["columns"].values()]
    assert kinds == ["number", "number", "label", "date"]
    assert "Oslo" not in json.dumps(found.attrs["reading"])


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels(saved, kind):
    table = {"pain": [3, 1, 2, 1, 3], "age": [34, 99, 71, 90, 58], "trust": [1, 2, 3, 4, 5]}
    labels = {
        "pain": {1: "None", 2: "Mild", 3: "Bad", 4: "Worst"},
        "age": {90: "90 or older", 99: "Refused"},
        "trust": {1: "Not at all", 5: "Fully"},
    }
    found = read_table(saved(table, kind, variable_value_labels=labels))
    assert found.pain.tolist() == ["Bad", "None", "Mild", "None", "Bad"]
    assert found.pain.cat.ordered and list(found.pain.cat.categories) == ["None", "Mild", "Bad"]
    np.testing.assert_equal(found.age.tolist(), [34, np.nan, 71, 90, 58])
    assert found.trust.tolist() == table["trust"]


def test_declared_missing_values(saved):
    table = {"score": [1, 8, 2, 3, -4], "sex": [1, 2, 9, 1, 2], "town": list("abxab")}
    file = saved(
        table,
        "sav",
        variable_value_labels={"sex": {1: "m", 2: "f", 9: "other"}},
        missing_ranges={"score": [{"lo": -np.inf, "hi": -1}, 8], "sex": [9], "town": ["x"]},
        variable_measure={"sex": "nominal"},
    )
    found = read_table(file, keep_codes=True)
    assert found.isna().sum().tolist() == [2, 1, 1] and not found.sex.cat.ordered
    assert codes(found).count("declared_missing") == 3
    json.dumps(found.attrs["reading"], allow_nan=False)
    tagged = saved({"x": [1.5, "a", 2.5]}, "dta", missing_user_values={"x": ["a"]})
    np.testing.assert_equal(read_table(tagged).x.tolist(), [1.5, np.nan, 2.5])


def test_parquet_keeps_its_types(saved):
    table = pd.DataFrame(
        {
            "size": pd.Categorical(["S", "L", None], ["S", "L"], ordered=True),
            "wait": pd.to_timedelta(["-90min", "30h", None]),
            "flag": [True, False, True],
            "serial": [2**53 + 1, 2, 3],
        },
        index=pd.Index(["a", "b", "c"], name="key"),
    )
    found = read_table(saved(table, "parquet"))
    pd.testing.assert_frame_equal(found, table.reset_index())


@pytest.mark.parametrize("kind", ["sav", "dta", "xpt", "parquet"])
def test_a_file_that_was_cut_short(saved, kind):
    with pytest.raises(InputError, match="is damaged"):
        read_table(io.BytesIO(saved({"x": [1.0, 2.0]}, kind).read()[:100]))


def test_the_extra_is_named(saved, monkeypatch):
    file = saved({"x": [1.0, 2.0]}, "parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"nbboot\[parquet\]"):
        read_table(file)


def test_percent_cells_are_read_as_they_show(workbook):
    def dress(book):
        for row in list(book["a"].rows)[1:]:
            for cell, style in zip(row, ["0%", "0.000%", '0"%"', "0.00"], strict=True):
                cell.number_format = style

    rows = [list("abcd"), [0.07, 0.01234, 30, 0.3], [1, 0.29, 40, 0.4]]
    found = read_table(workbook(dress, a=rows), decimal=",")
    assert found.to_numpy().tolist() == [[7, 1.234, 30, 0.3], [100, 29, 40, 0.4]]


def test_percent_cells_of_an_open_document():
    def cell(kind, value, times=1):
        held = f"><text:p>{value}</text:p>" if kind == "string" else f' office:value="{value}">'
        start = f'table:number-columns-repeated="{times}" office:value-type="{kind}"'
        return f"<table:table-cell {start}{held}</table:table-cell>"

    rows = ["".join(cell("string", name) for name in "abc")]
    rows += [cell("float", share, 2) + cell("percentage", share) for share in (0.3, 0.07)]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="a">{body}</table:table>'
            "</office:document-content>",
        )
    found = read_table(io.BytesIO(file.getvalue()))
    assert found.to_numpy().tolist() == [[0.3, 0.3, 30], [0.07, 0.07, 7]]


def test_a_negative_duration(workbook, read):
    spans = [datetime.timedelta(minutes=minutes) for minutes in (-90, -20, 45, -1800)]
    rows = [["late", "n"], *([span, 1] for span in spans)]
    assert read_table(workbook(a=rows)).late.tolist() == spans
    assert read("late,n\n-1:30,1\n-0:20,1\n0:45,1\n-30:00,1\n").late.tolist() == spans


@pytest.mark.parametrize("never", ["31/12/9999", "9999-12-31 23:59:59", "31 Dec 9999"])
def test_the_last_date_is_missing_however_it_is_written(read, never):
    assert read(f"end,n\n13/01/2024,1\n{never},2\n").end.isna().tolist() == [False, True]


def test_leading_zeros_make_a_code(read):
    found = read("area,dose,n\n07035,0.5,0\n10001,0.25,10\n,1,0\n")
    np.testing.assert_equal(found.area.tolist(), ["07035", "10001", np.nan])
    assert codes(found) == ["leading_zeros"] and found.n.tolist() == [0, 10, 0]


def test_labels_that_look_alike_are_one(read):
    cities = ["New York", "New  York", "New\xa0York", " New York", "\uff2eew York", "A B", "A  B"]
    found = read("city,n\n" + "".join(f"{city},1\n" for city in cities))
    assert found.city.tolist() == ["New York"] * 5 + ["A B"] * 2


def test_two_columns_of_one_name_only_matter_in_use(read):
    text = "x,note,y,note\n1,a,2,b\n3,c,4,d\n"
    for columns in (None, ["x", "note"]):
        with pytest.raises(InputError, match=r"named 'note': numbers 2 and 4.*--inputs"):
            read(text, columns=columns)
    found = read(text, columns=["x", "y"])
    assert list(found) == ["x", "y"] and codes(found) == ["repeated_names"]


def test_a_workbook_with_odd_styles_is_still_read(workbook):
    def dress(book):
        book["a"]["A2"].number_format = "0%"

    source = zipfile.ZipFile(workbook(dress, a=[["a", "b"], [0.3, 1]]))
    with source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b'"gray125"', b'"tartan"'))
    assert read_table(io.BytesIO(file.getvalue())).a.tolist() == [0.3]


def test_single_precision_is_read_as_it_was_typed(saved):
    table = pd.DataFrame({"x": np.float32([5.1, np.nan, 0.3]), "n": [1, 2, 3]})
    table.to_stata(stata := io.BytesIO(), write_index=False)
    for file in io.BytesIO(stata.getvalue()), saved(table, "parquet"):
        np.testing.assert_array_equal(read_table(file)["x"], [5.1, np.nan, 0.3])


def test_nominal_codes_of_0_and_1_keep_their_order(saved):
    declared = {"variable_value_labels": {"y": {0: "stayed", 1: "left"}}}
    file = saved({"y": [1, 0, 1]}, "sav", variable_measure={"y": "nominal"}, **declared)
    assert read_table(file)["y"].max() == "left"
