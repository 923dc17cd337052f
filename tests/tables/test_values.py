import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbboot
from nbboot import InputError

NAN = np.nan


def table(cells, separator="\t"):
    """The cells as column `v`, beside a column that reveals nothing."""
    rows = [f'{i % 2}{separator}"{cell}"' for i, cell in enumerate(cells.split("|"))]
    return "\n".join([f"i{separator}v", *rows])


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1,234|5,6", {}, [1.234, 5.6]),
        ("1,234|0,567", {}, [1.234, 0.567]),
        ("1,234|1,234,567", {}, [1234, 1234567]),
        ("1.234|1.234,5", {}, [1234, 1234.5]),
        ("12,34,567.5|1,000", {}, [1234567.5, 1000]),
        ("1,234|987", {"decimal": ","}, [1.234, 987]),
        ("1,234|987", {"decimal": "."}, [1234, 987]),
        ("1.234|987", {"decimal": ","}, [1234, 987]),
        ("1,5E-03|\N{MINUS SIGN}2|+,5", {}, [0.0015, -2, 0.5]),
        (".5|5.|1e3|-inf", {}, [0.5, 5, 1000, -np.inf]),
        ("$1,200.50|-$3|($4.25)", {}, [1200.5, -3, -4.25]),
        ("12,5 %|3%", {}, [12.5, 3]),
        ("1 year|2 years", {}, [1, 2]),
        ("\uff13\uff19\uff0e\uff11|2", {}, [39.1, 2]),
        ("1|NA|n/a|NULL|None|-|.|?|#DIV/0!|#¡VALOR!|#N/A|", {}, [1] + [NAN] * 11),
        ("9007199254740993|9007199254740992", {}, [2**53 + 1, 2**53]),
        (
            "89014103211118510720|89014103211118510721",
            {},
            [89014103211118510720, 89014103211118510721],
        ),
        ("1|2|3+|1|2|3+|1", {}, ["1", "2", "3+", "1", "2", "3+", "1"]),
        ("1st|2nd|Q3", {}, ["1st", "2nd", "Q3"]),
        ("None|Mild|Severe|", {}, ["None", "Mild", "Severe", NAN]),
        ("NA|EU|APAC", {}, ["NA", "EU", "APAC"]),
        ("Na|K|Ca", {}, ["Na", "K", "Ca"]),
        ("male|NA|female|?|n/a", {}, ["male", NAN, "female", NAN, NAN]),
        ("YES|NA|NO", {}, ["YES", NAN, "NO"]),
        ("+|-|+", {}, ["+", "-", "+"]),
        ("AA|Aa|aa|AA|AA|AA|AA", {}, ["AA", "Aa", "aa", "AA", "AA", "AA", "AA"]),
        ("Yes|yes|Yes|No", {}, ["Yes", "Yes", "Yes", "No"]),
        ("Oslo|" * 5 + "oslo.", {}, ["Oslo"] * 6),
        ("caf\xe9|cafe\u0301", {}, ["café"] * 2),
        ("TRUE|false|True", {}, [True, False, True]),
        ("TRUE||False", {}, [True, NAN, False]),
    ],
)
def test_values(read, cells, options, values):
    np.testing.assert_equal(read(table(cells), **options).v.tolist(), values)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("987|1,234", {}, r"'v' has '1,234' on line 3.*decimal=\",\" \(--decimal ,\)"),
        ("1.234|2.500", {}, "decimals or thousands"),
        ("1.5|2.5|3,5", {}, "decimal point, but has '3,5' on line 4"),
        ("1.5|2.5", {"decimal": ","}, r"'1.5' on line 2.*--decimal \."),
        ("1|2|oops|4", {}, "'v' holds numbers, but has 'oops' on line 4"),
        ("oops|2|3|4", {}, "'oops' on line 2"),
        ("0|1|0|1|0|1|O|1", {}, "'O' on line 8"),
        ("1.5|<0.1|<0.1|2.5", {}, r"'<0.1' on line 3 \(and 1 more\)"),
        ("1|2|1.2.3|4", {}, "'1.2.3' on line 4"),
        ("1|2|1_000|4", {}, "'1_000' on line 4"),
        ("1|2|3 4|5", {}, "'3 4' on line 4"),
        ("5 kg|6 kg|300 g", {}, "numbers in kg, but has '300 g' on line 4"),
        ("0.5|0.25|30%", {}, "'30%' on line 4"),
        ("01/02/2024|03/02/2024", {"time": "V"}, r"'v'.*date_order=\"dmy\" \(--date-order dmy\)"),
        ("13/02/2024|14/02/2024|02/15/2024", {}, "day first, but has '02/15/2024' on line 4"),
        ("13/02/2024|14/02/2024", {"date_order": "mdy"}, "month first, but has '13/02/2024'"),
        ("2024-02-28|2024-02-30|2024-03-01", {}, "'2024-02-30' on line 3"),
        ("2024-02-28|soon|2024-03-01", {}, "'soon' on line 3"),
        ("24-01-05|24-01-20|24-02-11", {}, "year may come first"),
        ("spring|summer", {"time": "v"}, "time='v' has 'spring' on line 2"),
    ],
)
def test_what_cannot_be_read_only_stops_a_column_in_use(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read(table(cells), **options)
    frame = read(table(cells), **options | {"time": None, "columns": ["I"]})
    assert frame.v.tolist() == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "options", "moments"),
    [
        ("2024-01-31|2024/2/1|", {}, ["2024-01-31", "2024-02-01", None]),
        ("31/01/2024|1/2/2024", {}, ["2024-01-31", "2024-02-01"]),
        ("1/31/24|2/1/24", {}, ["2024-01-31", "2024-02-01"]),
        ("31-01-24|01-02-24", {}, ["2024-01-31", "2024-02-01"]),
        ("01.02.2024|03.02.2024", {}, ["2024-02-01", "2024-02-03"]),
        ("1/2/2024|3/2/2024", {"date_order": "mdy"}, ["2024-01-02", "2024-03-02"]),
        ("1/1/2020|1/1/2021", {}, ["2020-01-01", "2021-01-01"]),
        ("31 Jan 2024|1-Feb-99|March 3rd, 2024", {}, ["2024-01-31", "1999-02-01", "2024-03-03"]),
        ("3 de abril de 2024|4. März 2024", {}, ["2024-04-03", "2024-03-04"]),
        ("1/31/2024 12:05 AM|1/31/2024 1:05:09 pm", {}, ["2024-01-31 0:05", "2024-01-31 13:05:09"]),
        (
            "2024-03-31T01:30+01:00|2024-03-31T03:00+0200",
            {},
            ["2024-03-31 0:30", "2024-03-31 1:00"],
        ),
        ("Jan 2024|2024-02|2024Q3", {}, ["2024-01-01", "2024-02-01", "2024-07-01"]),
        ("12.2023|01.2024", {"time": "v"}, ["2023-12-01", "2024-01-01"]),
    ],
)
def test_dates(read, cells, options, moments):
    assert read(table(cells), **options).v.tolist() == [pd.Timestamp(text) for text in moments]


def test_times_of_day_and_plain_numbers_serve_as_time(read):
    assert read(table("9:30|10:00:30"), time="v").v.dt.total_seconds().tolist() == [34200, 36030]
    assert read(table("2023|2024.5"), time="v").v.tolist() == [2023, 2024.5]


def test_one_column_settles_another(read):
    frame = read("a;b;c;d;e\n1.234;0,5;01/02/2024;31/01/2024;None\n2.000;None;01/02/2024;;x\n")
    assert (frame.a[0], frame.c[0]) == (1234, pd.Timestamp("2024-02-01"))
    assert frame.e.isna().tolist() == [True, False]


def test_between_commas_a_point_is_decimal_and_a_comma_is_asked_about(read):
    assert read(table("1.234|2.500", ",")).v.tolist() == [1.234, 2.5]
    with pytest.raises(InputError, match="--decimal"):
        read(table("1,234|2,500", ","))


def test_a_stray_word_is_placed_past_blank_and_broken_lines(read):
    with pytest.raises(InputError, match="'oops' on line 8"):
        read('Title\n\na,b\n"x\ny",1\n\nz,2\nz,oops\nz,4\n')


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20), st.sampled_from(".,"))
def test_every_float_is_read_to_the_last_digit(values, mark):
    cells = "|".join(map(repr, [0.5, *values])).replace(".", mark)
    frame = nbboot.read_table(io.BytesIO(table(cells).encode()), keep_codes=True)
    assert frame.v.tolist() == [0.5, *values]


PIECES = [
    *',,,;\t\n\n\n"" ',
    "1",
    "2.5",
    "1,234",
    "a",
    "b",
    "NA",
    "-",
    "Total",
    "1/2/24",
    "9:30",
    "$",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode) | st.binary())
def test_any_file_gives_a_table_or_an_input_error(raw):
    with contextlib.suppress(InputError):
        assert not nbboot.read_table(io.BytesIO(raw)).empty
