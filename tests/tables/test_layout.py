"""Whatever surrounds a table and however its cells are parted, it reads as the clean one."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot import InputError
from nbboot.checks import limits

CLEAN = pd.DataFrame(
    {
        "site": ["Málaga", "Köln", "Oslo"] * 4,
        "length": [39.1, 40.25, np.nan, 36.7, 39.3, 38.9, 39.2, 34.1, 42.5, 37.8, 0.5, -41.1],
        "mass": np.arange(12) ** 2 * 25 + 3250,
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEAD, BODY = TEXT.split("\n", 1)
SEMI = TEXT.replace(",", ";").replace(".", ",")


def thousands(text, mark):
    return re.sub(r"(\d)(\d{3})$", rf"\1{mark}\2", text, flags=re.MULTILINE)


SAME = {
    "clean": TEXT,
    "windows": TEXT.replace("\n", "\r\n") + "\x1a",
    "old mac": TEXT.replace("\n", "\r"),
    "doubled line ends": TEXT.replace("\n", "\r\r\n"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "aligned": CLEAN.to_string(index=False),
    "markdown": re.sub("(?m)^(.+)$", r"| \1 |", f"{HEAD}\n---,---,---\n{BODY}".replace(",", " | ")),
    "fence": f"```csv\n{TEXT}```\n",
    "decimal comma": SEMI,
    "decimal comma and tabs": SEMI.replace(";", "\t"),
    "quoted decimal comma": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', TEXT),
    "thousands point": thousands(SEMI, "."),
    "thousands space": thousands(SEMI, "\u202f"),
    "thousands apostrophe": thousands(TEXT, "'"),
    "thousands comma": thousands(TEXT.replace(",", "\t"), ","),
    "whole lines in one cell": re.sub("(?m)^(.+)$", r'"\1"', TEXT),
    "sep line": f"sep=;\n{SEMI}",
    "padded": TEXT.replace(",", " ,\xa0 "),
    "quoted and padded": re.sub("[^,\n]+", r' "\g<0>" ', TEXT),
    "empty rows and columns": re.sub("(?m)^(.+)$", r",\1,,\n,,,,,", TEXT),
    "named empty column": re.sub("(?m)^(.+)$", r"\1,", TEXT).replace("mass,", "mass,notes"),
    "title": f"Birds\n{TEXT}",
    "padded title": f"Birds of 2024,,\n,,\n{TEXT}",
    "title with commas": f"Birds, fish, and others, 2024\n\n{SEMI}",
    "export details": f"By:,Ana\nDate:,2024-01-31\nRows:,12\n{TEXT}",
    "details as wide as the table": f"Made by,Ana,Lab\n\n{TEXT}",
    "long preamble": "".join(f"# remark {i}\n" for i in range(40)) + TEXT,
    "numpy header": f"# {TEXT}",
    "group names": f",Size,Size\n{TEXT}",
    "units": f"{HEAD}\n,mm,(grams)\n{BODY}",
    "repeated header": TEXT.replace("\nOslo", f"\n{HEAD}\nOslo"),
    "summary rows": f"{TEXT}Mean,28.1,4304\nTotal,307.4,51650\n",
    "average": f"{TEXT}Average,27.9,4304\n",
    "footnotes": f"{TEXT}\nSource: our own,,\n* estimated,,\n",
    "footnote with a comma": f"{TEXT}\nSource: Ruiz, Berg and others\n",
    "unlabelled total": f"{TEXT},,{CLEAN.mass.sum()}\n",
    "total first": f"{HEAD}\nAll sites,{CLEAN.length.sum()},{CLEAN.mass.sum()}\n{BODY}",
    "subtotal": TEXT.replace("3350\n", "3350\nNorth total,79.35,9875\n"),
    "pandas index": CLEAN.to_csv(),
    "index saved twice": CLEAN.rename_axis("Unnamed: 0").to_csv(),
    "R row names": CLEAN.to_csv(sep="\t", index_label=False, na_rep="NA"),
    "remark at the side": re.sub("(?m)^(.+)$", r"\1,", TEXT).replace("3275,", "3275,check"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_it_reads_as_the_clean_table(read, text):
    frame = read(text)
    pd.testing.assert_frame_equal(frame, CLEAN, check_exact=True)
    assert not re.search(
        "Oslo|Birds|Ana|39|3275|check", str([(n, n.record) for n in frame.attrs["notes"]])
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(SEMI.encode(encoding))
    frame = nbboot.read_table(tmp_path / "a.txt")
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert ("1252" in frame.attrs["notes"][0]) == (encoding == "cp1252")


def test_notes_say_what_was_assumed(read):
    assert read(TEXT).attrs["notes"] == []
    assert read(f"Birds\n\n{SEMI}Total;307,25;51650\n").attrs["notes"] == [
        "The column names were taken from line 3; what is above was left out.",
        "Left out as totals or footnotes: line 16.",
        "Numbers were read with a decimal comma, and any point as thousands.",
    ]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1,5\n2\n3,25\n", {"x": [1.5, 2, 3.25]}),
        ("x\n1,5\nNA\n3,25\n4,5\n", {"x": [1.5, np.nan, 3.25, 4.5]}),
        ("mass, kg\n1.5\n2\n3\n", {"mass, kg": [1.5, 2, 3]}),
        ("body mass\n1 500\n2 000\n", {"body mass": [1500, 2000]}),
        ("a, kg;b, cm\n1,5;2,5\n3,5;4,5\n", {"a, kg": [1.5, 3.5], "b, cm": [2.5, 4.5]}),
        ("ids,y\n1;2;3,4\n5;6;7,8\n", {"ids": ["1;2;3", "5;6;7"], "y": [4, 8]}),
        ("a,b\nx,y\n\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ('a,"b\nc"\n"x\n""y"", z",1\n5" nail,2\n', {"a": ['x\n"y", z', '5" nail'], "b c": [1, 2]}),
        ("400,410,y\n1,2,3\n4,5,6\n", {"400": [1, 4], "410": [2, 5], "y": [3, 6]}),
        ("a,b,c\n1,2\n4,5,6\n", {"a": [1, 4], "b": [2, 5], "c": [np.nan, 6]}),
        ("a,,c\n1,2,3\n4,5,6\n", {"a": [1, 4], "column 2": [2, 5], "c": [3, 6]}),
        ("a,b\nMean,1\nKind,2\nMean,3\n", {"a": ["Mean", "Kind", "Mean"], "b": [1, 2, 3]}),
        ("who,b\nAna,1\nBo,2\nMax,3\n", {"who": ["Ana", "Bo", "Max"], "b": [1, 2, 3]}),
        ("a,b\nFair,1\nGood,2\nAverage,9\n", {"a": ["Fair", "Good", "Average"], "b": [1, 2, 9]}),
        (
            "a,b\npart,1\npart,2\ntotal,9\npart,4\n",
            {"a": ["part", "part", "total", "part"], "b": [1, 2, 9, 4]},
        ),
        ("a,b\nlow,x\nmin,y\nmax,z\n", {"a": ["low", "min", "max"], "b": ["x", "y", "z"]}),
        ("a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("# a b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("# a b\n1 2 3\n2 4 5\n", {"#": [1, 2], "a": [2, 4], "b": [3, 5]}),
        ('x\n1\n""\n3\n', {"x": [1, np.nan, 3]}),
    ],
)
def test_tables_that_look_like_something_else(read, text, columns):
    pd.testing.assert_frame_equal(read(text), pd.DataFrame(columns))


def test_header_row_settles_two_lines_of_names(read):
    text = f"{HEAD}\nWhere?,How long?,How heavy?\n{BODY}"
    with pytest.raises(InputError, match=r"Both line 1 and line 2.*--header-row 1"):
        read(text)
    pd.testing.assert_frame_equal(read(text, header_row=1), CLEAN)
    assert read(text, header_row=2)["How heavy?"].tolist() == CLEAN.mass.tolist()


def test_header_row_settles_names_that_are_numbers(read):
    text = "Sales\n\nsite,2019,2020\nN,1,2\nS,3,4\nE,5,6\n"
    with pytest.raises(InputError, match=r"line 3 holds data.*header_row=3 \(--header-row 3\)"):
        read(text)
    assert read(text, header_row=3)["2020"].tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n , \n", {}, "is empty|no rows|no values"),
        ("a,b\n", {}, "no rows of data"),
        ("a,b\nNA,NA\n", {}, "no values"),
        (BODY, {}, "no column names: line 1"),
        ("a,b,a \n1,2,3\n", {}, "Two columns are named 'a'"),
        (TEXT.replace("40.25", "40,25"), {}, "Line 3 has 4 cells"),
        ("a,b\n1,2,5\n2,3,5\n3,4,5\n", {}, "Line 2 has 3 cells"),
        (TEXT.replace("Köln,40", '"Köln,40'), {}, "on line 3 is not closed"),
        (TEXT.replace("Köln", '"'), {}, "on line 3 is not closed"),
        (f"{TEXT}\nplace,height,age\nRoma,1,2\n", {}, "'height' on line 15"),
        ("<html><table><tr><td>1", {}, "not a CSV, TSV or Excel file"),
        ('[{"a": 1, "b": 2}]', {}, "not a CSV, TSV or Excel file"),
        ("PAR1\x15\x04\x15\x10\x15\x14", {}, "is damaged"),
        (TEXT, {"columns": ["mas"]}, "Did you mean 'mass'"),
        (SAME["named empty column"], {"columns": ["notes"]}, "'notes' has no values"),
        (TEXT, {"header_row": 99}, "header_row=99"),
        (TEXT, {"header_row": 0}, "header_row=0"),
        (TEXT, {"decimal": ";"}, "decimal=';'"),
        (TEXT, {"date_order": "ymd"}, "date_order='ymd'"),
        (TEXT, {"sheet": 1}, "only applies to a workbook"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_what_is_not_a_file(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, io.StringIO(TEXT), CLEAN, None):
        with pytest.raises(InputError, match="path"):
            nbboot.read_table(source)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILE_BYTES", 50), ("MAX_ROWS", 11), ("MAX_COLUMNS", 2)]
)
def test_limits(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="the limit"):
        read(TEXT)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over 500 MB"):
        nbboot.read_table(tmp_path / "huge.csv")


@pytest.mark.parametrize("name", ["cars", "penguins"])
def test_public_tables_in_three_forms(reference_table, tmp_path, name):
    clean = reference_table(name)
    clean.to_csv(tmp_path / "a.csv", sep=";", decimal=",", na_rep="NA", encoding="utf-16")
    clean.to_csv(tmp_path / "plain.csv", index=False)
    clean.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1, index=False)
    for path in (tmp_path / "plain.csv", tmp_path / "a.csv", tmp_path / "a.xlsx"):
        pd.testing.assert_frame_equal(nbboot.read_table(path), clean)


@pytest.mark.parametrize("name", ["Total", "sum", "mean", "Median", "min", "Max", "SD", "count"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_summary_is_known_by_its_figures_and_not_by_its_name(read, name, gap):
    statistic = {"Total": "sum", "SD": "std"}.get(name, name.lower())
    length, mass = CLEAN[["length", "mass"]].agg(statistic).round(1)
    summed = f"{gap}{name},{length},{mass}\n"
    for text in (TEXT + summed, thousands(SEMI, ".") + summed.replace(",", ";").replace(".", ",")):
        pd.testing.assert_frame_equal(read(text), CLEAN)
    frame = read(f"{TEXT}{gap}{name},33.3,3500\nTotal:,340.55,55150\n")
    assert frame.iloc[12:].to_numpy().tolist() == [[name, 33.3, 3500]]
    assert frame.attrs["notes"][-1].record["code"] == "not_totals"


def test_a_total_that_is_out_of_date_is_still_no_case(read):
    pd.testing.assert_frame_equal(read(f"{TEXT}Total,280,48000\n"), CLEAN)


def test_a_category_called_total_keeps_its_rows(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (200, 3)), columns=["pain", "days", "visits"])
    table["surgery"] = rng.choice(["Total knee", "Partial knee"], 200)
    pd.testing.assert_frame_equal(read(table.to_csv(index=False)), table)
