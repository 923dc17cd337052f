"""The headline, on the inputs that other tools get wrong."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, RidgeCV, SGDRegressor
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.results.schema import facts_of
from nbboot.stats.choice import LEAN


def codes(ds):
    return {caution.code for caution in ds.nbboot.cautions}


def test_the_headline_is_the_error_of_a_plain_nested_loop(sine):
    """The slow twin: leave each group out, and choose by leaving out each of the others."""
    x, y = sine(60)
    groups, family = np.arange(60) % 6, nbboot.Polynomial([0, 3, 5])

    def losses(degree, train, test):
        return (family.estimator(degree).fit(x[train], y[train]).predict(x[test]) - y[test]) ** 2

    outer = []
    for k in range(6):
        rest = [g for g in range(6) if g != k]
        inner = [
            [losses(d, (groups != k) & (groups != g), groups == g).mean() for g in rest]
            for d in family.degrees
        ]
        gaps = np.array(inner) - inner[np.mean(inner, axis=1).argmin()]
        near = gaps.mean(axis=1) <= LEAN * gaps.std(axis=1, ddof=1) / np.sqrt(5)
        outer.append(losses(family.degrees[near.argmax()], groups != k, groups == k))
    ds = nbboot.validate(family, x, y, groups=groups, rng=0)
    assert ds.performance.sel(metric="mse") == pytest.approx(np.mean(outer))


def test_every_interval_holds_its_estimate_and_widens_with_confidence(sine):
    narrow, wide = (
        nbboot.validate(nbboot.Polynomial(), *sine(), confidence=c, rng=0) for c in (0.8, 0.99)
    )
    for name in ("performance", "share", "gain", "improvement"):
        lower, upper = narrow[f"{name}_interval"].transpose("bound", ...)
        outer_lower, outer_upper = wide[f"{name}_interval"].transpose("bound", ...)
        assert ((outer_lower <= lower) & (lower <= narrow[name])).all()
        assert ((narrow[name] <= upper) & (upper <= outer_upper)).all()
        assert (outer_upper - outer_lower > 1.2 * (upper - lower)).any()
    for ds, level in (narrow, 0.8), (wide, 0.99):
        bounded = [v for name, v in ds.items() if "bound" in v.dims and name != "local_bounds"]
        assert {variable.attrs["confidence"] for variable in bounded} == {level}
    np.testing.assert_allclose(
        wide.performance_interval.loc["rmse"] ** 2, wide.performance_interval.loc["mse"]
    )


def test_the_batched_path_and_the_adapter_agree(sine, quick):
    ours, theirs = (
        nbboot.validate(m, *sine(40), **quick) for m in (nbboot.Linear(), LinearRegression())
    )
    for name in ("performance", "performance_interval", "estimates", "prediction", "fitted"):
        xr.testing.assert_allclose(ours[name], theirs[name], atol=1e-8)
    assert (ours.sizes["population"], theirs.sizes["population"]) == (4, 1)


def test_a_column_of_targets_is_a_vector(sine):
    x, y = sine(40)
    flat, column = (nbboot.validate(nbboot.Linear(), x, t, rng=0) for t in (y, y[:, None]))
    xr.testing.assert_identical(flat, column)


def test_sorted_rows_give_the_answer_of_shuffled_ones(sine):
    x, y = sine()
    found = [
        nbboot.validate(nbboot.Polynomial([5, 6]), x[rows], y[rows], rng=0).performance.loc["mse"]
        for rows in (np.arange(100), np.argsort(x))
    ]
    assert found[0] == pytest.approx(found[1].item(), rel=0.05)


def test_frames_pass_through_and_rows_go_by_position(quick):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"kind": rng.choice(["a", "b"], 40), "size": rng.integers(9, size=40)})
    y = 3 * (table.kind == "a") + table["size"] + rng.normal(size=40)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["size"]))
    odd = table.set_axis(np.arange(40)[::-1] // 2)
    ds = nbboot.validate(make_pipeline(columns, LinearRegression()), odd, y, **quick)
    xr.testing.assert_allclose(
        ds.performance, nbboot.validate(nbboot.Linear(), table, y, **quick).performance
    )


def test_a_fitted_warm_estimator_starts_afresh_and_is_left_alone(sine, quick):
    x, y = sine(40)
    used = SGDRegressor(warm_start=True, max_iter=3, tol=None).fit(x[:, None], 100 + y)
    before = used.intercept_.copy()
    ds = nbboot.validate(used, x, y, **quick)
    fresh = nbboot.validate(SGDRegressor(warm_start=True, max_iter=3, tol=None), x, y, **quick)
    xr.testing.assert_equal(ds, fresh)
    assert used.intercept_ == before
    assert used.random_state is None


def test_picking_among_noise_columns_earns_nothing(quick):
    rng = np.random.default_rng(0)
    model = make_pipeline(SelectKBest(f_regression, k=5), LinearRegression())
    ds = nbboot.validate(model, rng.normal(size=(60, 50)), rng.normal(size=60), **quick)
    assert ds.estimates.loc["apparent", "r2"] > 0.15
    assert ds.performance.loc["mse"] > 0.95 * ds.estimates.loc["baseline", "mse"]
    assert "no_signal" in codes(ds)


def test_schemes_that_mislead_are_flagged(sine, quick):
    tree = nbboot.validate(DecisionTreeRegressor(), *sine(40), **quick)
    assert set(facts_of(tree)["misleading"]) == {"apparent", "632", "optimism_corrected"}
    assert "oob" in facts_of(nbboot.validate(RidgeCV(), *sine(40), **quick))["misleading"]


def test_a_users_metric_equals_the_built_in_one(sine):
    mine = {"own": lambda y, p: np.abs(y - p).mean(), "scorer": make_scorer(mean_absolute_error)}
    ds = nbboot.validate(nbboot.Polynomial([5]), *sine(), metric=mine, replicates=30, rng=0)
    for name in mine:
        assert ds.performance.loc[name] == pytest.approx(ds.performance.loc["mae"].item())
        np.testing.assert_allclose(
            ds.performance_interval.loc[name], ds.performance_interval.loc["mae"], rtol=0.15
        )
        schemes = ["apparent", "cv", "optimism_corrected", "baseline"]
        np.testing.assert_allclose(
            ds.estimates.loc[schemes, name], ds.estimates.loc[schemes, "mae"]
        )
    assert facts_of(ds)["higher_is_better"] == ["r2"]


def test_more_rows_help_where_variance_is_large():
    rng = np.random.default_rng(0)
    for inputs in (1, 30):
        x = rng.normal(size=(100, inputs))
        ds = nbboot.validate(nbboot.Linear(), x, x.sum(axis=1) + rng.normal(size=100), rng=0)
        error = [(1 + 1 / n) * (n - 2) / (n - inputs - 2) for n in (100, 200)]
        gain = 1 - error[1] / error[0]
        assert ds.gain == pytest.approx(gain, rel=0.5)
        assert ds.gain_interval[0] <= gain <= ds.gain_interval[1]
        assert ds.learning_curve[0] > ds.learning_curve[-1]


def test_local_error_follows_the_noise(sine):
    ds = nbboot.validate(nbboot.Polynomial([7]), *sine(800, noise=lambda x: 0.5 + x), rng=0)
    middle = ds.local_bounds[0].clip(0, 5).mean("bound")
    np.testing.assert_allclose(ds.local_error[0], (0.5 + middle) ** 2, rtol=0.4)
    assert (ds.local_error * ds.local_rows).sum() / 800 == pytest.approx(
        ds.performance.loc["mse"].item()
    )


def test_the_bootstrap_distribution_of_the_error(sine):
    ds = nbboot.validate(nbboot.Polynomial([7]), *sine(800), rng=0)
    assert ds.error_se == pytest.approx(np.sqrt(2 / 800), rel=0.2)
    assert abs(ds.error_bias) < ds.error_se / 4
    assert ds.error_rms == pytest.approx(np.hypot(ds.error_se, ds.error_bias).item(), rel=1e-3)


class Flaky(LinearRegression):
    def __init__(self, share=0.2):
        super().__init__()
        self.share = share

    def fit(self, X, y):
        if 1e4 * y.sum() % 1 < self.share:
            raise RuntimeError("the solver gave up")
        return super().fit(X, y)


def test_failed_fits_are_counted_left_out_and_reported_once(sine, quick):
    x, y = sine(40)
    y[0] += (0.9 - 1e4 * y.sum() % 1) / 1e4  # so that the fit to all rows works
    with pytest.warns(nbboot.FitWarning, match="the solver gave up") as caught:
        ds = nbboot.validate(nbboot.Sweep(Flaky(), "share", [0.2, 1.0]), x, y, **quick)
    assert len([w for w in caught if w.category is nbboot.FitWarning]) == 1
    assert ds.chosen == 0.2
    at = ds.sel(complexity=0.2)
    assert 0 < at.prediction[:, 0].isnull().sum() < 10
    np.testing.assert_allclose(at.variance, at.prediction.var("replicate", ddof=1))
    sound = nbboot.validate(nbboot.Linear(), x, y, **quick)
    np.testing.assert_allclose(ds.performance.loc["mse"], sound.performance.loc["mse"], rtol=0.15)
    assert facts_of(ds)["failed_fits"] > facts_of(ds)["fits"] / 3
    assert "failed_fits" in codes(ds)


def test_a_model_that_never_fits_says_why(sine):
    with pytest.raises(nbboot.FitError, match="the solver gave up"):
        nbboot.validate(Flaky(1.0), *sine(20))


def test_a_slow_model_gets_a_bounded_number_of_fits_announced_from_the_start(sine):
    class Mean:
        def fit(self, X, y):
            self.mean = y.mean()

        def predict(self, X):
            return np.full(len(X), self.mean)

    told = []
    ds = nbboot.validate(Mean(), *sine(200), progress=lambda *step: told.append(step), rng=0)
    assert facts_of(ds)["fits"] <= 750
    assert told[0][1] == pytest.approx(facts_of(ds)["fits"], abs=3)


def test_copies_leaks_and_identifiers_are_noticed(sine):
    x, y = sine(60)
    table = pd.DataFrame({"x": x, "y": y, "y_in_cm": 100 * y + 0.01 * x, "number": np.arange(60)})
    inputs = ["x", "y_in_cm", "number"]
    ds = nbboot.validate(nbboot.Ridge([1]), table, "y", inputs=inputs, replicates=20, rng=0)
    assert (facts_of(ds)["leaks"], facts_of(ds)["identifiers"]) == (["y_in_cm"], ["number"])
    assert "leak" in codes(ds)
    twice = nbboot.validate(
        nbboot.Polynomial([5]), np.tile(x, 2), np.tile(y, 2), groups=False, rng=0
    )
    assert codes(twice) == {"duplicate_rows"}
    assert codes(nbboot.validate(nbboot.Polynomial([5]), x, y, rng=0)) == set()
