"""Tutorial 4 runs once, and its outputs bear out each claim of its text."""

from html import unescape

import numpy as np
import pytest
from scipy import stats

from nbboot.results.bootstrap_intervals import intervals_at
from tests.notebooks.running import Tutorial

HOURS = np.random.default_rng(3).exponential(100, 20).round()


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    kept = {name: name for name in ("ds", "known", "share", "longest")}
    return Tutorial("4-bootstrap.ipynb", tmp_path_factory.mktemp("tutorial"), **kept)


def test_it_runs_without_a_warning_and_its_widget_leaves_a_chart(tutorial):
    tutorial.check_outputs()


def test_skewed_lives_part_five_methods_and_tilt_the_recommended_one(tutorial):
    ds = tutorial.results["ds"]
    assert ds.estimate == pytest.approx(HOURS.mean()) and stats.skew(HOURS) > 1
    assert ds.sizes["interval_type"] == 5 and np.ptp(ds.intervals.sel(bound="upper").values) > ds.se
    lower, upper = ds.interval.values
    assert upper - ds.estimate > 1.5 * (ds.estimate - lower)


def test_50_draws_are_too_few_and_2000_enough(tutorial):
    ds = tutorial.results["ds"]
    assert abs(ds.draws[:50].std(ddof=1) / ds.se - 1) > 0.1
    for first in (2000, 3000, 5000, 7000):
        assert ds.draws[:first].std(ddof=1).item() == pytest.approx(ds.se.item(), rel=0.03)
        interval = intervals_at(ds, 0.95, first).sel(interval_type=ds.recommended.item())
        np.testing.assert_allclose(interval, ds.interval, rtol=0.03)


def test_the_populations_agree_on_the_standard_error_and_the_normal_one_misses_the_skew(tutorial):
    ds = tutorial.results["ds"]
    widths = ds.side_interval.diff("bound")
    assert ds.sizes["population"] == 4
    assert ds.side_se.max() / ds.side_se.min() < 1.05 < widths.max() / widths.min()
    lower, upper = ds.side_interval.sel(population="parametric").values - HOURS.mean()
    assert upper == pytest.approx(-lower, rel=0.06)


def test_an_exponential_population_comes_close_to_theory(tutorial):
    exact = 2 * HOURS.sum() / stats.chi2.ppf([0.975, 0.025], 2 * len(HOURS))
    assert tutorial.says("which is {:.0f} to {:.0f}.".format(*exact))
    np.testing.assert_allclose(tutorial.results["known"].interval, exact, rtol=0.04)


def test_the_share_of_early_failures(tutorial):
    assert tutorial.says(f"which {(HOURS < 50).sum()} of the 20 did")
    assert tutorial.results["share"].estimate == pytest.approx((HOURS < 50).mean())


def test_the_maximums_interval_only_mirrors_the_draws_and_has_a_caution(tutorial):
    ds = tutorial.results["longest"]
    assert ds.draws.max() == HOURS.max() < ds.interval[1]
    mirrored = 2 * HOURS.max() - np.quantile(ds.draws, 0.025)
    assert ds.interval[1].item() == pytest.approx(mirrored, rel=0.01)
    [caution] = [one for one in ds.nbboot.cautions if one.code == "extreme_statistic"]
    assert caution.message in unescape(tutorial.cell_with('"max"').outputs[-1].data["text/html"])
