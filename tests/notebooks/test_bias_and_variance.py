"""Tutorial 2 runs once, and its outputs bear out each claim of its text."""

import numpy as np
import pytest

from tests.notebooks.running import Tutorial


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    kept = {name: name for name in ("five", "mean", "polynomials", "choice", "few")}
    return Tutorial("2-bias-and-variance.ipynb", tmp_path_factory.mktemp("tutorial"), **kept)


def test_it_runs_without_a_warning_and_each_widget_leaves_a_chart(tutorial):
    tutorial.check_outputs()


def test_the_mean_trades_bias_for_variance(tutorial):
    five, mean = tutorial.results["five"], tutorial.results["mean"]
    assert five.variance.max() == 0 < mean.variance.mean()
    assert five.bias2.mean() > 3 * mean.bias2.mean()


def test_bias_falls_and_variance_grows_to_the_textbooks_wild_polynomials(tutorial):
    ds = tutorial.results["polynomials"].sel(complexity=[1, 3, 5, 15])
    assert (np.diff(ds.bias2.mean("point")) < 0).all()
    assert (np.diff(ds.variance.mean("point")) > 0).all()
    strays = abs(ds.curves.isel(curve=slice(20)) - ds.curve_truth).max(["curve", "input", "step"])
    assert strays.sel(complexity=15) > 2 * strays.sel(complexity=5)


def test_most_is_gained_by_the_elbow_and_nothing_past_the_choice(tutorial):
    ds = tutorial.results["choice"]
    elbow, held_out = ds.choice.sel(rule="elbow").item(), ds.score.sel(criterion="cv")
    assert held_out.sel(complexity=0) > 5 * held_out.sel(complexity=elbow)
    assert ds.chosen > elbow and held_out.min() > 0.98 * held_out.sel(complexity=ds.chosen)
    assert ds.test_error.item() == pytest.approx(1, abs=0.15)


def test_with_30_rows_too_much_complexity_does_real_harm(tutorial):
    held_out = tutorial.results["few"].score.sel(criterion="cv")
    assert held_out.sel(complexity=12) > 20 * held_out.min()
