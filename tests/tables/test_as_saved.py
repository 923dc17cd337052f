"""Files that spreadsheets, instruments and laboratories really write."""

import numpy as np
import pandas as pd
import pytest

from nbboot import InputError


def lines(*rows):
    return "\n".join(rows) + "\n"


def beside_numbers(name, cells):
    return lines(f"{name},y", *(f"{cell},{i}.5" for i, cell in enumerate(cells)))


@pytest.mark.parametrize("rows", [3, 300])
@pytest.mark.parametrize(
    ("after_names", "after_data"),
    [(",,,,", ";;"), (",,,", ""), (",,,,", ","), (";;,,,,", ";;"), ("", ";;"), (";;;", "")],
)
def test_padding_after_semicolons(read, after_names, after_data, rows):
    data = [f"{13 + i % 9}/03/2020;0,5;{i};0,1;0,3{after_data}" for i in range(rows)]
    frame = read(lines(f"day;a;b;c;d{after_names}", *data))
    assert list(frame) == ["day", "a", "b", "c", "d"]
    assert frame.iloc[0].tolist() == [pd.Timestamp("2020-03-13"), 0.5, 0, 0.1, 0.3]
    assert len(frame) == rows


@pytest.mark.parametrize(
    "text",
    [
        "a,b;;;\n1.5,2\n3,4\n",
        "a,b;;\n1.5,2;;\n;;\n3,4;;\n",
        "a\tb,,\n1,5\t2\n3\t4\n",
        "a|b;\n1.5|2;\n3|4;\n",
    ],
)
def test_padding_after_other_separators(read, text):
    assert read(text).to_dict("list") == {"a": [1.5, 3], "b": [2, 4]}


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        ([f"{hour:02}.00.00" for hour in range(24)], list(range(0, 86400, 3600))),
        (["08.15.00", "09.30.00", "10.10.00"], [29700, 34200, 36600]),
        (["9.45.10", "10.05.30", "23.59.59"], [35110, 36330, 86399]),
    ],
)
def test_clock_times_with_dots(read, cells, seconds):
    assert read(beside_numbers("at", cells))["at"].dt.total_seconds().tolist() == seconds


def test_dots_in_dates_and_in_the_times_after_them(read):
    def first(*cells):
        return str(read(beside_numbers("at", cells))["at"][0])

    assert first("13/03/2004 18.30.05", "14/03/2004 00.00.00") == "2004-03-13 18:30:05"
    assert first("13.03.2004 18.30", "14.03.2004 9.00") == "2004-03-13 18:30:00"
    assert first("10.11.12", "11.11.12") == "2012-11-10 00:00:00"
    with pytest.raises(InputError, match=r"'12\.00\.24'"):
        first(*(f"{day}.01.24" for day in range(13, 23)), "12.00.24")


CARS = [
    '18.0   8   307.0   3504.  1\t"chevrolet chevelle malibu"',
    '15.0   8   ?       3693.  1\t"buick skylark 320"',
    '24.0   4   113.0   2372.  3\t"toyota"',
] * 3


@pytest.mark.parametrize(
    "rows",
    [
        CARS,
        [row.replace('"', "") for row in CARS],
        [row.replace("\t", " ") for row in CARS],
        [" ".join(row.split()).replace('"', "") for row in CARS],
        ["1 2 3\ta", "4 5 6\tb", "7 8 9\tc"],
        ["a\t1  2.5", "b\t3  4.5", "c\t5  6.5"],
        [" 1  2\t3", " 4  5\t6", " 7  8\t9"],
    ],
)
def test_a_missing_header_is_named(read, rows):
    with pytest.raises(InputError, match=r"header is missing.*line 1 holds data"):
        read(lines(*rows))


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_spaces_then_a_tab_under_a_header(read, gap):
    frame = read(lines(f"mpg cyl size mass origin{gap}name", *CARS))
    assert list(frame) == ["mpg", "cyl", "size", "mass", "origin", "name"]
    np.testing.assert_equal(frame.iloc[1].tolist(), [15, 8, np.nan, 3693, 1, "buick skylark 320"])


@pytest.mark.parametrize("remark", ["\nfine\n", "\r\nwet, cold\r\n", "\n\na\nb\n", "\nso,", ",\n"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("rows", [2, 120])
def test_line_breaks_in_quoted_cells(read, remark, place, rows):
    table = pd.DataFrame({"x": range(rows), "y": 0.5})
    table.insert(place, "remark", remark)
    expected = table.assign(remark=remark.strip())
    pd.testing.assert_frame_equal(read(table.to_csv(index=False)), expected)


@pytest.mark.parametrize("rows", [['1,",2', '3,",4'], ['1,2,"', '3,4,"'], ['",1,2', '",3,4']])
def test_ditto_marks_still_swallow_no_row(read, rows):
    with pytest.raises(InputError, match="line 3 is not closed"):
        read(lines("a,b,c", "5,6,7", *rows, "7,8,9"))


@pytest.mark.parametrize("name", ["subject", "Patient ID", "plot_no", "ZipCode", "Sample #"])
@pytest.mark.parametrize("odd", ["12a", "12g", "12-2", "X7"])
def test_a_column_that_names_things_holds_labels(read, name, odd):
    cells = [odd if number == 12 else str(number) for number in range(1, 21)] * 2
    frame = read(beside_numbers(name, cells))
    assert frame[name].tolist() == cells
    assert frame.attrs["notes"][0].record["code"] in ("names_things", "mixed")


@pytest.mark.parametrize("name", ["dose", "subject age", "cost per patient", "No. of children"])
def test_a_slip_among_measurements_is_still_refused(read, name):
    cells = [*map(str, range(1, 20)), "12a"]
    with pytest.raises(InputError, match="'12a' on line 21"):
        read(beside_numbers(name, cells))
    assert read(beside_numbers(name, cells), text=name.upper())[name].tolist() == cells


@pytest.mark.parametrize("cells", [[f"1.{i}" for i in range(1, 13)], ["01", "1", "2"]])
def test_codes_that_are_equal_as_numbers_stay_apart(read, cells):
    assert read(beside_numbers("g", cells), text=["g"]).g.tolist() == cells
    assert read(beside_numbers("group", cells)).group.tolist() == cells
    assert read(beside_numbers("depth", cells)).depth.tolist() == list(map(float, cells))


def test_text_keeps_its_gaps_and_says_nothing_of_the_decimal_mark(read):
    frame = read("g;mass;y\n1.1;1.250;0,5\n;2.500;1\n999;3.000;2\n", text=["g"])
    np.testing.assert_equal(frame.g.tolist(), ["1.1", np.nan, "999"])
    assert frame.mass.tolist() == [1250, 2500, 3000]


@pytest.mark.parametrize(
    "units",
    [",-,-", "-,-,-", ",-,", ",\N{EN DASH},--", ",[-],kg", ",µS/cm,-", "unit,-,-", "Units,NTU,pH"],
)
def test_a_row_of_units(read, units):
    frame = read(lines("site,a,b", units, "N,1,2", "S,3,4", "N,5,6"))
    assert frame.to_dict("list") == {"site": ["N", "S", "N"], "a": [1, 3, 5], "b": [2, 4, 6]}
    assert [note.record["code"] for note in frame.attrs["notes"]] == ["units_row"]


def test_a_first_row_of_data_with_gaps_is_no_row_of_units(read):
    assert len(read(lines("site,a,b", "E,-,-", "N,1,2", "S,3,4"))) == 3
    assert len(read(lines("a,b", "-,-", "+,-", "+,+"))) == 3


@pytest.mark.parametrize("limit", ["<0.5", ">100", "< LOD", "≤ 0.05", "<=1 mg/L", "BDL", "ND"])
@pytest.mark.parametrize("times", [1, 12])
def test_a_detection_limit_is_explained(read, limit, times):
    text = lines("lead,sample", *[f"{limit},{limit}"] * times, "0.7,1.5", "1.2,2.5", "3.4,0.9")
    for name in ("lead", "sample"):
        with pytest.raises(InputError, match=r"line 2.*detection limit.*bias.*half") as error:
            read(text, columns=[name])
        assert "empty" not in str(error.value)


def test_bands_are_labels(read):
    for cells in (["<30", "30-40", ">40"] * 3, ["1", "2", ">2"] * 3):
        assert read(beside_numbers("band", cells)).band.tolist() == cells


def test_a_name_alone_turns_no_measurement_into_labels(read):
    for name, cells in {"case": "0 1 1 O 0", "line": "1.5 2.25 3.1 oops 0.7"}.items():
        with pytest.raises(InputError, match="on line 5"):
            read(beside_numbers(name, cells.split()))


def test_a_name_may_start_with_numbers(read):
    assert list(read(beside_numbers("2019 2020 change", "123"))) == ["2019 2020 change", "y"]


@pytest.mark.parametrize("cell", ["<d.l.", "TNTC", "1000+"])
def test_other_spellings_of_a_limit(read, cell):
    with pytest.raises(InputError, match="detection limit"):
        read(beside_numbers("lead", ["0.7", cell, "1.2", "3.4"]))


def test_whole_numbers_mostly_below_their_limit_are_no_labels(read):
    with pytest.raises(InputError, match="detection limit"):
        read(beside_numbers("lead", ["<5"] * 20 + ["6", "8", "11", "15", "40"]))


def test_n_d_gets_a_note(read):
    table = read(beside_numbers("lead", ["0.7", "n.d.", "1.2", "3.4"]))
    assert table.lead.isna().sum() == 1 and table.attrs["notes"][0].record["code"] == "not_detected"


@pytest.mark.parametrize("units", [",-,Celsius", "yyyy-mm-dd,-,-", ",knots,metres", ",-,/"])
def test_units_may_be_spelt_out(read, units):
    table = read(lines("day,a,b", units, *(f"2020-01-1{i},{i}.5,{i}" for i in range(9))))
    assert table.b.tolist() == list(range(9))
    assert [note.record["code"] for note in table.attrs["notes"]] == ["units_row"]


@pytest.mark.parametrize("name", ["trial", "Subjects", "pair", "Teilnehmer"])
def test_more_names_of_things(read, name):
    cells = [*map(str, range(1, 12)), "12a"]
    assert read(beside_numbers(name, cells))[name].tolist() == cells


def test_dotted_times_with_am_and_pm(read):
    table = read(beside_numbers("at", ["11.10.00 AM", "12.10.00 PM", "01.10.00 PM"]))
    assert (table["at"] / pd.Timedelta(minutes=1)).tolist() == [670, 730, 790]


def test_two_aligned_numbers_are_no_name(read):
    with pytest.raises(InputError, match="header is missing"):
        read(lines(*(f"18.{i}   {i};car {i}" for i in range(9))))
