"""Intervals for new cases, in worlds whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import nbboot
from nbboot.stats.metrics import HeldOut
from nbboot.stats.new_cases import Misses
from nbboot.stats.units import Units
from tests.benchmarks import kinds_of_case as kinds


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


@pytest.mark.parametrize(
    ("shape", "at", "expected"),
    [
        (lambda y: (y - 3).clip(0), -20, 0),
        (lambda y: np.rint(y / 3).clip(0), -20, 0),
        (lambda y: np.exp(y / 2), -20, 0),
        (lambda y: y.clip(max=7.5), 30, 7.5),
        (lambda y: 100 * expit(2 * y - 10), 30, 100),
    ],
    ids=["pile of zeros", "counts", "prices", "top of a scale", "percentages"],
)
def test_a_prediction_stops_at_a_limit_that_the_data_show(shape, at, expected):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 150)
    model = model_of(nbboot.Linear(), x, shape(x + rng.normal(0, 0.5, 150)))
    new = np.array([at, 0, 2, 5, 10])
    found = model.predict_interval(new)
    assert found["prediction"][0] == expected in found.loc[0, ["lower", "upper"]].tolist()
    assert inside(found, model.predict(new)).all()
    error = model.evaluate(new, np.ones(5))["performance"].sel(metric="mae")
    assert error == pytest.approx(np.abs(found["prediction"] - 1).mean())


@pytest.mark.parametrize("whole", [False, True])
def test_a_profit_that_happened_to_be_positive_can_become_a_loss(whole):
    rng = np.random.default_rng(0)
    sales = rng.uniform(35, 150, 200)
    table = pd.DataFrame({"sales": sales, "costs": sales * rng.uniform(0.3, 0.8, 200)})
    profit = table["sales"] - table["costs"] + rng.normal(0, 3, 200)
    assert profit.min() > 0
    model = model_of(nbboot.Linear(), table, profit.round() if whole else profit)
    [found] = model.predict_interval(pd.DataFrame({"sales": [40], "costs": [70]})).itertuples()
    assert found.prediction == pytest.approx(-30, abs=2) and found.lower < -30 < found.upper
    assert found.extrapolated


def test_values_that_happened_to_stay_under_one_can_pass_it():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (100, 2))
    x = x[x.sum(axis=1) < 1.3]
    y = 0.05 + 0.7 * x.sum(axis=1) + rng.normal(0, 0.02, len(x))
    assert 0 < y.min() < y.max() < 1
    found = model_of(nbboot.Linear(), x, y).predict_interval([[0.8, 0.8], [0.5, 0.5]])
    assert found["prediction"].tolist() == pytest.approx([1.17, 0.75], abs=0.02)
    assert found["extrapolated"].tolist() == [True, False]


def shares_covered(world, samples=6):
    """Coverage of the hard rows and of the others, and the others' width over the ideal one."""
    found = []
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        (rows, _), (new, hard) = world(rng, 200, False), world(rng, 1_000, True)
        covered, width = kinds.covered(model_of(nbboot.Linear(), rows, "y"), new, "y")
        found.append(
            [covered[hard == 1].mean(), covered[hard == 0].mean(), width[hard == 0].mean()]
        )
    return np.mean(found, axis=0) / [1, 1, kinds.IDEAL_WIDTH]


@pytest.mark.parametrize(
    ("world", "widest"),
    [
        (kinds.gaps(0), 1.15),
        (kinds.gaps(0.03), 1.15),
        (kinds.gaps(0.15), 1.25),
        (kinds.meter(0.15, 6), 1.25),
        (kinds.noisy_end, 1.4),
        (kinds.noisy_past_a_cut, 1.3),
        (kinds.new_site, 1.15),
    ],
    ids=["no gaps seen", "few gaps", "many gaps", "meter", "noisy end", "cut", "unseen category"],
)
def test_a_hard_kind_of_row_is_covered_and_costs_the_others_little(world, widest):
    hard, others, width = shares_covered(world)
    assert 0.84 < hard < 0.96 and 0.87 < others < 0.94 and width < widest


def test_a_gap_whose_meaning_was_learnt_is_narrow_and_says_nothing_of_other_gaps():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["area", "garage"])
    table.loc[::3, "garage"] = np.nan
    y = 5 * table["area"] + 5 * table["garage"].fillna(-3) + rng.normal(size=300)
    new = pd.DataFrame({"area": [0, np.nan], "garage": [np.nan, np.nan]})
    found = model_of(nbboot.Linear(), table, y).predict_interval(new, 0.9)
    widths = (found["upper"] - found["lower"]) / kinds.IDEAL_WIDTH
    assert widths[0] == pytest.approx(1, abs=0.3) and widths[1] > 5


def test_a_probability_allows_for_a_gap_that_training_never_had():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2_000, 2))
    y = rng.random(2_000) < expit(x @ [3, 1])
    found = model_of(nbboot.Logistic(1), x, y).predict_interval([[np.nan, 2], [0, 2]])
    truth = expit(3 * rng.normal(size=100_000) + 2).mean()
    assert inside(found, truth).tolist() == [True, False]


def misses_of(y, prediction, fold):
    rows = np.arange(len(y))
    held = HeldOut(
        y[:, None], prediction[None, :, None], fold[None], Units(rows), 0.0 * rows[:, None]
    )
    misses = Misses.learn(held, np.ones(1, bool), 0.0 * rows, (-np.inf, np.inf))
    return lambda at, level: misses.bounds(np.array([at]), np.zeros((1, 1)), np.zeros(1), level)[
        :, 0
    ]


def test_a_quantile_of_few_misses_is_the_conformal_one_and_goes_on_past_the_largest():
    y = np.arange(-9.0, 10)
    bounds = misses_of(y, np.zeros(19), np.zeros(19, int))
    uppers = [bounds(0.0, level)[1] for level in (0.8, 0.9, 0.99, 0.999)]
    # The second largest and the largest of 19; a size fitted without them is a little smaller.
    assert uppers[:2] == pytest.approx([8, 9], 0.06)
    assert np.isfinite(uppers).all() and (np.diff(uppers) > 0.5).all()


def test_they_cover_for_a_model_that_learns_nothing():
    rng, rows, covered = np.random.default_rng(6), np.arange(40), []
    for y in rng.normal(size=(300, 40)):
        lower, upper = misses_of(y, (y.sum() - y) / 39, rows)(y.mean(), 0.9)
        covered.append(ndtr(upper) - ndtr(lower))
    assert np.mean(covered) == pytest.approx(0.91, abs=0.015)


def test_with_groups_they_are_for_a_new_group():
    rng = np.random.default_rng(3)
    group = np.arange(240) // 6
    x, y = group + rng.normal(0, 0.01, 240), rng.normal(0, 3, 40)[group] + rng.normal(0, 0.1, 240)
    widths = [
        model_of(nbboot.Neighbors(3), x, y, **options).predict_interval(x).eval("upper - lower")
        for options in ({"groups": False}, {"groups": group})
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
