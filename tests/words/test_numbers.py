import doctest
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbboot.words import numbers
from nbboot.words.messages import listed
from nbboot.words.names import level_labels


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((23.412, 20.13, 27.31), "23 (20 to 27)"),
        ((3012, 2500, 3700), "3,000 (2,500 to 3,700)"),
        ((2.34e-9, 1.9e-9, 3e-9), "2.3e-9 (1.9e-9 to 3.0e-9)"),
        ((1e9 + 3.21, 1e9 + 2.1, 1e9 + 4), "1,000,000,003.2 (1,000,000,002.1 to 1,000,000,004.0)"),
        ((1.5, 1.2, 213.47), "1.5 (1.2 to 210)"),
        ((0.5, -0.003, 0.9), "0.50 (-0.003 to 0.90)"),
        ((-0.001, -0.5, 0.5), "0.00 (-0.50 to 0.50)"),
        ((7, 7, 7), "7 (7 to 7)"),
        ((1, 0.5, math.inf), "1.00 (0.50 or more)"),
        ((1, math.nan, math.nan), "1 (n/a to n/a)"),
    ],
)
def test_an_interval_is_rounded_to_its_width(figures, text):
    assert str(numbers.Estimate(*figures)) == text


@given(st.floats(-100, 100), st.floats(0.01, 50), st.floats(0.01, 50), st.integers(-30, 30))
def test_rounding_keeps_order_and_stays_within_the_interval(centre, below, above, power):
    exact = [value * 10.0**power for value in (centre, centre - below, centre + above)]
    shown = [float(text.replace(",", "")) for text in numbers.interval_figures(*exact)]
    assert shown[1] <= shown[0] <= shown[2]
    assert shown == pytest.approx(exact, rel=0, abs=(exact[2] - exact[1]) / 10)


def test_shares():
    assert [numbers.percent(v) for v in (0, 0.003, 0.5, 0.997)] == ["0%", "0.3%", "50%", "99.7%"]
    assert str(numbers.Share(0.002, 0.001, 0.052)) == "under 1% (0% to 5%)"
    assert numbers.confidence_text(0.975) == "97.5%"


def test_levels_get_the_digits_that_tell_them_apart():
    assert level_labels([1000.0, 0.31622, 0.1]) == ["1000", "0.316", "0.1"]
    assert level_labels([0.10001, 0.10002]) == ["0.10001", "0.10002"]


def test_a_long_list_is_cut():
    assert listed("abcdefgh", most=4) == "a, b, c and 5 more"


def test_examples():
    outcome = doctest.testmod(numbers)
    assert outcome.attempted and not outcome.failed
