"""Intervals for new cases, in worlds whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import nbboot
from nbboot.stats.metrics import HeldOut
from nbboot.stats.new_cases import Misses
from nbboot.stats.units import Units


def model_of(family, X, y, **options):
    return nbboot.final_model(nbboot.select(family, X, y, repeats=1, rng=0, **options))


def inside(found, y):
    return ((found["lower"] <= y) & (y <= found["upper"])).to_numpy()


def test_they_are_wider_where_the_model_is_worse_and_cover_throughout():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 4_600)
    y = 3 * x + rng.normal(0, 1 + 0.4 * x)
    found = model_of(nbboot.Linear(), x[:600], y[:600]).predict_interval(x[600:], 0.9)
    thirds = pd.qcut(x[600:], 3, labels=False)
    widths = (found["upper"] - found["lower"]).groupby(thirds).mean()
    assert widths.tolist() == pytest.approx(3.29 * (1 + 0.4 * np.array([1, 3, 5]) * 5 / 3), 0.15)
    assert pd.Series(inside(found, y[600:])).groupby(thirds).mean().between(0.86, 0.94).all()


def test_they_are_lopsided_as_the_misses_are():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1, 1_000)
    model = model_of(nbboot.Linear(), x, 5 * x - 3 + rng.exponential(1, 1_000))
    found = model.predict_interval([0.5], 0.9).iloc[0]
    # The exponential's 5% and 95% points.
    assert [found["lower"], found["upper"]] == pytest.approx([-0.5 + 0.05, -0.5 + 3.0], abs=0.3)


def test_they_keep_to_the_limits_of_a_share():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, 80)
    model = model_of(nbboot.Linear(), x, (1.4 * x - 0.2 + rng.normal(0, 0.1, 80)).clip(0, 1))
    found = model.predict_interval(np.linspace(-1, 2, 61))
    assert (found["lower"].min(), found["upper"].max()) == (0, 1)
    assert inside(found, found["prediction"]).all()
    assert (found["upper"] > found["lower"]).all()


@pytest.mark.parametrize(("offset", "at_zero"), [(0, 0), (-30, -50)])
def test_a_prediction_stops_at_zero_only_for_a_target_that_does(offset, at_zero):
    x = np.linspace(11, 30, 40)
    y = 2 * x - 20 + offset + np.tile([0.5, -0.5, -0.5, 0.5], 10)
    model, new = model_of(nbboot.Linear(), x, y), np.array([0.0, 5, 12, 20, 40])
    found = model.predict_interval(new)
    assert found["prediction"].iloc[[0, -1]].tolist() == pytest.approx([at_zero, 60 + offset])
    assert inside(found, model.predict(new)).all()
    assert (found["prediction"] == model.predict(new)).all()
    error = model.evaluate(new, np.ones(5))["performance"].sel(metric="mae")
    assert error == pytest.approx(np.abs(found["prediction"] - 1).mean())


def test_a_quantile_of_few_misses_is_the_conformal_one_and_goes_on_past_the_largest():
    y = np.arange(-9.0, 10)
    held = HeldOut(
        y[:, None], np.zeros((1, 19, 1)), np.zeros((1, 19), int), Units(np.arange(19)), y
    )
    misses = Misses.learn(held, (-np.inf, np.inf))
    uppers = [misses.bounds(np.zeros(1), level)[1].item() for level in (0.8, 0.9, 0.99, 0.999)]
    # The second largest and the largest of 19; a size fitted without them is a little smaller.
    assert uppers[:2] == pytest.approx([8, 9], 0.06)
    assert np.isfinite(uppers).all() and (np.diff(uppers) > 0.5).all()


def test_they_cover_for_a_model_that_learns_nothing():
    rng, rows, covered = np.random.default_rng(6), np.arange(40), []
    for y in rng.normal(size=(300, 40)):
        others = (y.sum() - y)[None, :, None] / 39
        misses = Misses.learn(HeldOut(y[:, None], others, rows[None], Units(rows), y), (-9, 9))
        lower, upper = misses.bounds(y.mean(keepdims=True), 0.9)
        covered.append(ndtr(upper) - ndtr(lower))
    assert np.mean(covered) == pytest.approx(0.91, abs=0.015)


def test_with_groups_they_are_for_a_new_group():
    rng = np.random.default_rng(3)
    group = np.arange(240) // 6
    x, y = group + rng.normal(0, 0.01, 240), rng.normal(0, 3, 40)[group] + rng.normal(0, 0.1, 240)
    widths = [
        model_of(nbboot.Neighbors(3), x, y, **options).predict_interval(x).eval("upper - lower")
        for options in ({}, {"groups": group})
    ]
    assert widths[0].mean() < 1 and widths[1].mean() > 12


def test_with_time_they_are_for_a_later_row():
    time = np.arange(200)
    y = np.random.default_rng(4).normal(size=200).cumsum() - 50
    widths = [
        model_of(nbboot.Neighbors(2), time, y, **options)
        .predict_interval([100])
        .eval("upper-lower")
        for options in ({}, {"time": time})
    ]
    assert widths[1].item() > 2.5 * widths[0].item()


def test_bounds_hold_the_true_probability_without_being_idle():
    covered, widths = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(400, 2))
        truth = expit(1.5 * x[:, 0] - 0.5)
        y = np.where(rng.random(400) < truth, "yes", "no")
        found = model_of(nbboot.Logistic(1), x[:200], y[:200], folds=5).predict_interval(x[200:])
        assert inside(found, found["probability"]).all()
        assert ((found["prediction"] == "yes") == (found["probability"] > 0.5)).all()
        assert (found["probability_of"] == "yes").all()
        covered.append(inside(found, truth[200:]).mean())
        widths.append((found["upper"] - found["lower"]).mean())
    assert np.mean(covered) > 0.9 and np.mean(widths) < 0.3


def test_with_more_classes_the_bounds_are_those_of_the_predicted_one():
    x = np.random.default_rng(5).normal(size=90) + np.arange(90) % 3 * 2
    model = model_of(nbboot.Logistic(1), x, np.array(list("abc"))[np.arange(90) % 3], folds=4)
    found = model.predict_interval([-1, 2, 5])
    assert found["prediction"].tolist() == found["probability_of"].tolist() == list("abc")
    np.testing.assert_allclose(found["probability"], model.predict_proba([-1, 2, 5]).max(axis=1))
    assert ((found["lower"] < found["probability"]) & (found["probability"] < found["upper"])).all()
    with pytest.raises(nbboot.InputError, match="confidence=95"):
        model.predict_interval([0], 95)
