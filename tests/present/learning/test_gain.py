"""The gain from more rows, against least squares and against running on more rows."""

import numpy as np
import pytest

import nbboot
from nbboot.questions.learning import gain_from_cube, gain_from_curve, gain_range, growth_needed
from nbboot.words.numbers import Estimate
from tests.present.pages import Read, found

QUICK = {"folds": 10, "repeats": 2, "replicates": 50, "rng": 0}


def least_squares_loss(rows, inputs):
    return (1 + 1 / rows) * (rows - 2) / (rows - inputs - 2)


def least_squares(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(100, 30))
    return nbboot.validate(nbboot.Linear(), x, x.sum(axis=1) + rng.normal(size=100), **QUICK)


@pytest.fixture(scope="module")
def wide():
    return least_squares(0)


def test_a_richer_level_counts_once_its_variance_is_halved():
    parts = np.array([[0.3, 0.0, 0.7], [0.0, 0.5, 0.7], [np.nan] * 3])
    assert gain_from_cube(np.array([1.0, 1.2, np.nan]), parts, 0) == pytest.approx(0.05)


def test_a_curve_in_one_over_the_rows_is_carried_on():
    sizes = np.array([0.25, 0.5, 0.75, 1])
    assert gain_from_curve(sizes, 1 + 0.5 / sizes) == pytest.approx(1 - 1.25 / 1.5)


def test_the_range_widens_with_the_confidence_and_leaves_some_loss():
    for gain in 0, 0.2, 1:
        (same, low, high), (also, lower, higher) = gain_range(gain, 0.8), gain_range(gain, 0.99)
        assert lower < low < same == also < high < higher < 1


def test_the_gain_itself_needs_twice_the_rows_and_the_floor_is_out_of_reach():
    needed = growth_needed(np.array([0.1, 0.2, 0.5]), np.array([0.2, 0.1, 0.3]))
    assert needed[0, 2] == pytest.approx(2) and needed[1, 0] == pytest.approx(2)
    assert needed[1, 1] < 2 and needed[1, 2] > 8 and np.isnan(needed[2]).all()


def test_the_rows_needed_are_those_of_least_squares(wide):
    now, results = least_squares_loss(100, 30), [wide, *map(least_squares, range(1, 5))]
    for goal in (0.05, 0.1):
        rows = next(n for n in range(100, 999) if least_squares_loss(n, 30) < now * (1 - goal) ** 2)
        needed = [ds.rows_needed.sel(goal=goal).item() for ds in results]
        assert np.median(needed) == pytest.approx(rows, rel=0.2)
        for ds in results:
            fewest, most = ds.rows_needed_interval.sel(goal=goal).values
            assert fewest <= rows <= most


def test_the_page_gives_the_gain_and_the_rows_for_more(wide):
    page, now = Read(wide), float(wide.performance.sel(metric="rmse"))
    assert wide.error_at_twice == pytest.approx(now * np.sqrt(1 - wide.gain))
    assert page.found["gain"]["gain"] == wide.gain
    needed = wide.rows_needed.dropna("goal")[-1]
    rows = Estimate(needed, *wide.rows_needed_interval.sel(goal=needed.goal))
    assert f"by {needed.goal.item():.0%} takes about {rows.point} rows" in page.text


def test_a_flat_curve_supports_no_number_of_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    ds = nbboot.validate(nbboot.Linear(), x, x + rng.normal(size=300), **QUICK)
    assert ds.gain_interval[1] < 0.05 and ds.rows_needed.isnull().all()
    assert "more_data.little" in found(ds) and "gain" not in found(ds)


def test_the_gain_counts_the_levels_that_twice_the_rows_allow():
    """On 70 rows of 12 inputs Spline can only fit lines, and on 140 it can bend."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (140, 12))
    y = 8 * x[:, 0] ** 2 + rng.normal(size=140)
    few, more = (nbboot.validate(nbboot.Spline(), x[:n], y[:n], **QUICK) for n in (70, 140))
    gain = 1 - (more.performance / few.performance).sel(metric="mse")
    assert few.sizes["complexity"] == 1 and gain > 0.7
    assert few.gain_interval[0] < gain < few.gain_interval[1]
    assert few.gain == pytest.approx(gain.item(), abs=0.2)
    assert nbboot.validate(nbboot.Spline(1), x[:70], y[:70], **QUICK).gain < 0.2
