import numpy as np
import pytest
import xarray as xr
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.results.schema import facts_of

DEGREES = nbboot.Polynomial(range(11))


@pytest.mark.parametrize(("slope", "degree"), [(0, 0), (4, 1)])
def test_the_true_degree_is_usually_chosen(slope, degree):
    rng = np.random.default_rng(0)
    chosen = []
    for seed in range(60):
        x = rng.uniform(0, 5, 50)
        chosen.append(nbboot.select(DEGREES, x, slope * x + rng.normal(size=50), rng=seed).chosen)
    assert np.mean(np.equal(chosen, degree)) >= 0.85


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (2000, 1), (0, 1e-80), (0, 1e80)])
def test_units_and_origins_change_nothing(sine, shift, scale):
    x, y = sine(60)
    x = np.round(64 * x)
    plain = nbboot.validate(DEGREES, x, y, replicates=50, rng=0)
    moved = nbboot.validate(DEGREES, shift + scale * x, scale * y, replicates=50, rng=0)
    xr.testing.assert_equal(moved.choice, plain.choice)
    np.testing.assert_allclose(moved.posterior, plain.posterior, atol=1e-6)
    np.testing.assert_allclose(moved.bias2 / scale**2, plain.bias2, atol=1e-4)
    for name in ("performance", "performance_interval"):
        np.testing.assert_allclose(
            moved[name].loc["rmse"] / scale, plain[name].loc["rmse"], rtol=1e-6
        )


def test_ridge_leaves_each_row_out_of_the_scaling_too():
    rng = np.random.default_rng(0)
    x, y, ridge = rng.exponential(size=(25, 3)), rng.normal(size=25), nbboot.Ridge([0.1, 10])
    ds = nbboot.select(ridge, x, y, rng=0)
    assert ds.complexity.values.tolist() == [10, 0.1]
    twin = cross_val_predict(ridge.estimator(10), x, y, cv=LeaveOneOut())
    assert ds.score.sel(criterion="loo", complexity=10) == pytest.approx(np.mean((twin - y) ** 2))


@pytest.mark.parametrize("analysis", [nbboot.select, nbboot.validate])
def test_held_out_rows_touch_nothing_but_the_test_error(sine, analysis):
    x, y = sine()
    before = analysis(DEGREES, x, y, holdout=0.3, rng=0)
    test = before.is_test.values
    assert test.sum() == 30
    twin = DEGREES.estimator(before.chosen.item()).fit(x[~test], y[~test])
    assert before.test_error == pytest.approx(np.mean((twin.predict(x[test]) - y[test]) ** 2))
    after = analysis(DEGREES, np.where(test, 3 * x, x), y + 50 * test, holdout=0.3, rng=0)
    assert after.test_error > 100 * before.test_error
    xr.testing.assert_equal(
        *(ds.drop_vars(["test_error", "y", "row_inputs"]) for ds in (before, after))
    )


def test_a_thousand_rows_split_into_700_and_folds_of_630():
    sizes = []

    class Mean:
        def fit(self, X, y):
            sizes.append(len(y))

        def predict(self, X):
            return np.zeros(len(X))

    nbboot.select(Mean(), np.arange(1000), np.arange(1000) % 7, holdout=0.3, rng=0)
    assert set(sizes) == {700, 630}


def test_validate_holds_the_same_selection(sine):
    selection = nbboot.select(DEGREES, *sine(), rng=5)
    validation = nbboot.validate(DEGREES, *sine(), rng=5)
    for name in selection.data_vars:
        xr.testing.assert_equal(selection[name], validation[name])
    assert selection.tied.sel(complexity=selection.chosen)
    assert selection.chosen <= selection.choice.sel(rule="cv")
    assert selection.win_share.sum() == pytest.approx(1)


def test_penalty_and_prior_are_the_users(sine):
    ds = nbboot.select(DEGREES, *sine(), penalty=50, prior=lambda degree: degree in (2, 3), rng=0)
    train, regularized = ds.score.sel(criterion=["train", "regularized"])
    np.testing.assert_allclose(regularized - train, 50 * np.arange(1, 12))
    assert (ds.choice.sel(rule="regularized"), ds.choice.sel(rule="bayes")) == (0, 3)
    assert ds.posterior.sel(complexity=[2, 3]).sum() == pytest.approx(1)
    assert (np.diff(ds.penalty_choice) <= 0).all()


def test_a_grid_that_stops_short_is_flagged(sine):
    edges = [
        facts_of(nbboot.select(nbboot.Polynomial(degrees), *sine(), rng=0))["grid_edge"]
        for degrees in (range(6), range(13), range(14, 18))
    ]
    assert edges == ["complex", None, "simple"]


def test_a_sweep_keeps_its_order_and_says_which_criteria_it_lacks(sine):
    sweep = nbboot.Sweep(DecisionTreeRegressor(), "max_depth", [1, 4, None])
    ds = nbboot.select(sweep, *sine(60), repeats=2, rng=0)
    assert ds.complexity.values.tolist() == ["1", "4", "None"]
    assert sweep.estimator(ds.chosen).max_depth in (4, None)
    assert set(ds.criterion.values) == {"train", "cv", "loo"}
    assert set(facts_of(ds)["absent"]) == {"aic", "bic", "regularized", "mdl", "bayes"}


def test_levels_are_scored_by_the_outcomes_own_loss(monkeypatch):
    def absolute(self, targets, prediction):
        return np.abs(targets - prediction)[..., 0]

    monkeypatch.setattr("nbboot.outcomes.numbers.Numbers.loss", absolute)
    y = np.random.default_rng(0).normal(size=12)
    ds = nbboot.select(nbboot.Constant(), np.arange(12), y, folds=12, repeats=1, rng=0)
    left_out = np.abs(y - (y.sum() - y) / 11).mean()
    scores = ds["score"].sel(criterion=["train", "cv", "loo"]).values.ravel()
    np.testing.assert_allclose(scores, [np.abs(y - y.mean()).mean(), left_out, left_out])
