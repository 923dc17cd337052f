"""Codes for missing are found, and real values that resemble them are not."""

import numpy as np
import pytest

import nbboot
from nbboot.checks.columns import missing_codes
from nbboot.words.notes import note

RNG = np.random.default_rng(0)
EVEN = np.linspace(0, 30, 100)
TAIL = np.exp(np.sort(RNG.normal(size=200))).round(1)


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        *[(EVEN, [code]) for code in (-999, 9999, -8888, -99, 99, 999.9, -999.9, 99999, -200)],
        (EVEN, [-9999, -8888]),
        (EVEN, [-999, 9999]),
        (EVEN, [997, 998, 999]),
        (EVEN, [9.96921e36]),
        (EVEN, [float(np.float32(-99.9))]),
        (EVEN - 10, [-99]),
        (EVEN - 10, [-1000]),
        (EVEN - 10, [-999.25]),
        (EVEN, [5555]),
        (EVEN * 5000, [-999]),
        (TAIL, [9999]),
        ([0, 1] * 20, [99]),
        ([1, 2, 3, 4, 5] * 9, [-9, 77, 88]),
        (np.arange(1990, 2020), [9999]),
    ],
)
@pytest.mark.parametrize("times", [5, 200])
def test_codes_are_found(rest, codes, times):
    assert missing_codes(np.r_[rest, codes * times, np.nan, np.inf]) == codes


def test_a_code_must_be_repeated_or_stand_beside_one_that_is():
    assert missing_codes(np.r_[EVEN, -999]) == []
    assert missing_codes(np.r_[EVEN, -999, -999]) == [-999]
    assert missing_codes(np.r_[EVEN, -999, -999, 9999]) == [-999, 9999]


def test_a_code_that_one_column_shows_counts_in_the_others(read):
    rows = [f"{i / 4},{900 + 30 * i},{i - 5},{-10 * i}\n" for i in range(40)]
    table = read("gas,sensor,heat,balance\n" + "".join(rows) + "-200,-200,-200,-200\n" * 5)
    assert table.isna().sum().tolist() == [5, 5, 5, 0]


REAL = {
    "a price among prices": [*range(500, 1500, 25), 999, 999, 999],
    "the top price": [*range(500, 700, 5), *[999] * 9],
    "the lowest price": [*range(5000, 6000, 50), *[999] * 9],
    "price tiers": [9, 19, 49, 199, 999] * 9,
    "prices in cents": [4.99, 9.99, 19.99, 99.99] * 9,
    "zeros": [*EVEN + 1000, *[0] * 30],
    "a tail to 99": [*TAIL * 40 / TAIL.max(), 99, 99],
    "a tail to 999": [*TAIL * 300 / TAIL.max(), 999, 999],
    "the oldest": [*range(18, 80), 99, 99],
    "a high dose": [0, 1, 10, 1000] * 9,
    "powers of ten": [10.0**power for power in range(25)] * 2,
    "two values": [0, 99] * 9,
    "signal strengths": [*range(-80, -50), -99, -99],
    "balances": [*range(-3000, 3000, 100), -999, -999],
    "a constant": [-999] * 9,
    "only gaps": [np.nan] * 3,
    "nothing": [],
}


@pytest.mark.parametrize("values", REAL.values(), ids=REAL)
def test_real_values_survive(values):
    assert missing_codes(np.array(values, dtype=float)) == []


@pytest.mark.parametrize("code", ["-999", "9999", "-8888", "-99", "999,9", "-9999,0", "99999"])
def test_a_file_has_gaps_where_it_has_codes(read, code):
    text = "x;y\n" + "".join(f"{x if x % 10 else code};{2 * x},5\n" for x in range(31))
    frame, value = read(text), float(code.replace(",", "."))
    np.testing.assert_equal(frame.x.tolist(), [x if x % 10 else np.nan for x in range(31)])
    said = note("missing_code", column="x", codes=[f"{value:g}"], count=4, rows=31)
    assert frame.attrs["notes"][-1] == said
    kept = read(text, keep_codes=True)
    assert kept.x.tolist() == [x if x % 10 else value for x in range(31)]
    assert "code" not in " ".join(kept.attrs["notes"])


def test_a_lone_code_counts_only_if_the_file_repeats_it(read):
    frame = read("a,b,c\n1,5,1\n-999,6,2\n2,-999,9999\n-999,7,3\n")
    assert frame.isna().sum().tolist() == [2, 1, 0]
    assert frame.attrs["notes"][-1] == note("lone_code", column="c")


def test_a_workbook_has_codes_too_and_a_total_does_not_hide_them(workbook):
    rows = [[x if x % 4 else 9999, x] for x in range(1, 13)]
    total = [sum(column) for column in zip(*rows, strict=True)]
    frame = nbboot.read_table(workbook(data=[["a", "b"], *rows, total]))
    assert (len(frame), frame.a.max(), frame.a.isna().sum()) == (12, 11, 3)
