"""Gaps, text and dates reach an estimator that takes them, and are prepared for any other."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.data.layout import LEAST_GAPS
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.user.adapter import as_family
from tests.models.user.once import fit_once

RNG = np.random.default_rng(0)
ROWS = 61
FULL = pd.DataFrame({"kind": RNG.choice(list("abc"), ROWS), "size": RNG.normal(size=ROWS)})
Y = 3 * FULL["size"].to_numpy() + (FULL.kind == "a").to_numpy() + RNG.normal(0, 0.1, ROWS)
TABLE = FULL.mask(RNG.random(FULL.shape) < 0.2)
QUICK = {"folds": 3, "repeats": 1, "replicates": 4, "rng": 0, "progress": False}


def bind(model, table=TABLE, y=Y):
    return as_family(model).bind(prepare(table, y, missing="keep"))


def encoded(*steps):
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, *steps)


@pytest.mark.parametrize(
    ("model", "table", "preparation"),
    [
        (SVR(), TABLE, ("filled", "coded")),
        (SVR(), TABLE.to_numpy(), ("filled", "coded")),
        (SVR(), TABLE.set_axis([0, 1], axis=1), ("filled", "coded")),
        (SVR(), TABLE[["size"]], ("filled",)),
        (SVR(), TABLE[["size"]].set_axis([7], axis=1), ("filled",)),
        (SVR(), FULL, ("coded",)),
        (SVR(), FULL[["size"]], ()),
        (DecisionTreeRegressor(), TABLE, ("coded",)),
        (make_pipeline(SimpleImputer(), SVR()), TABLE, ("coded",)),
        (encoded(SVR()), TABLE, ("filled",)),
        (encoded(SimpleImputer(), SVR()), TABLE, ()),
        (HistGradientBoostingRegressor(max_iter=2), TABLE.astype({"kind": "category"}), ()),
        (nbboot.Sweep(SVR(), "C", [1, 2]), TABLE, ("filled", "coded")),
    ],
)
def test_only_what_is_needed_is_done(model, table, preparation):
    fitter = bind(model, table)
    assert fitter.preparation == preparation
    counts = np.random.default_rng(1).multinomial(ROWS, np.ones(ROWS) / ROWS, 2).astype(float)
    fits = fitter.refit(Resamples(np.arange(2), counts), fitter.sample.x)
    assert fits.error == "" and np.isfinite(fits.prediction).all()


def test_a_pipeline_with_its_own_imputer_and_encoder_gets_the_raw_frame():
    model = encoded(SimpleImputer(), LinearRegression())
    fitter = bind(model)
    predictor = fit_once(fitter, 0)
    pd.testing.assert_frame_equal(predictor.table(fitter.sample.x), TABLE)
    np.testing.assert_allclose(predictor(fitter.sample.x)[:, 0], model.fit(TABLE, Y).predict(TABLE))


def test_filling_comes_from_the_fits_own_rows_and_marks_the_gaps():
    train = np.arange(ROWS) < 52
    assert TABLE[train].isna().sum().min() >= LEAST_GAPS
    wide = pd.get_dummies(TABLE.kind, dummy_na=True).to_numpy(float)
    median = TABLE["size"][train].quantile(0.5, interpolation="lower")
    wide = np.c_[wide, TABLE["size"].fillna(median), TABLE["size"].isna()]
    expected = SVR(gamma=1, tol=1e-9).fit(wide[train], Y[train]).predict(wide)
    fitter = bind(SVR(gamma=1, tol=1e-9))
    found = fitter.refit(Resamples(np.arange(1), train[None] * 1.0), fitter.sample.x)
    np.testing.assert_allclose(found.prediction.ravel(), expected, atol=1e-6)


def test_a_class_that_only_the_gaps_tell_is_learnt():
    ds = nbboot.validate(LogisticRegression(), TABLE, TABLE["size"].isna(), **QUICK)
    assert ds.performance.sel(metric="auc") > 0.99


@pytest.mark.parametrize("alone", [True, False])
def test_dates_become_days(alone):
    days = np.arange(ROWS, dtype=float)
    table = FULL.assign(when=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"))
    table.loc[:LEAST_GAPS, "when"], days[: LEAST_GAPS + 1] = pd.NaT, 5
    fitter = bind(LinearRegression(), table[["when"] if alone else ["when", "size"]], 2 * days + 1)
    np.testing.assert_allclose(fit_once(fitter, 0)(fitter.sample.x)[:, 0], 2 * days + 1)


def test_an_estimator_of_fixed_width_is_filled_without_markers():
    class Line:
        def fit(self, X, y):
            self.w = np.linalg.solve(X.T @ X, X.T @ y).reshape(1)

        def predict(self, X):
            return X @ self.w

    fitter = bind(Line(), TABLE[["size"]].to_numpy())
    assert fitter.preparation == ("filled",)
    assert fit_once(fitter, 0).estimator.w == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("table", [TABLE, FULL, FULL[["size"]]])
def test_one_fit_predicts_many_times_survives_pickling_and_takes_new_gaps(table):
    fitter = bind(SVR(), table)
    predictor, x = pickle.loads(pickle.dumps(fit_once(fitter, 3))), fitter.sample.x
    assert isinstance(predictor.estimator, SVR)
    np.testing.assert_allclose(
        predictor(x), fitter.refit(Resamples(np.array([3])), x).prediction[0, 0]
    )
    assert np.isfinite(predictor(np.full((2, x.shape[1]), np.nan))).all()


def test_a_gap_that_only_the_held_out_rows_have_is_filled_with_the_median():
    fitter = bind(LinearRegression(), FULL[["size"]])
    at = np.array([[np.nan], [FULL["size"].median()]])
    gap, median = fitter.refit(Resamples(np.arange(1)), at).prediction.ravel()
    assert gap == pytest.approx(median)


class Broken(SVR):
    def fit(self, X, y):
        super().fit(X, y)
        raise RuntimeError("the solver gave up")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVR(C=-1), "'C' parameter"),
        (Broken(), "gave up"),
        (encoded(Broken()), "gave up"),
        (encoded(SimpleImputer(), Broken()), "gave up"),
        (
            make_pipeline(make_column_transformer((OneHotEncoder(), ["knid"])), SVR()),
            "knid",
        ),
    ],
)
def test_a_failure_for_another_reason_keeps_its_own_error(model, message):
    with pytest.raises(nbboot.FitError, match=message):
        nbboot.validate(model, TABLE, Y, **QUICK)


def test_a_column_of_names_is_not_coded():
    table = pd.DataFrame({"name": [f"n{i}" for i in range(600)]})
    with pytest.raises(nbboot.InputError, match="'name' has 600 categories"):
        bind(SVR(), table, np.arange(600.0))


@pytest.mark.parametrize(
    ("model", "target", "metric", "least"),
    [
        (RandomForestRegressor(5), "body_mass_g", "r2", 0.75),
        (SVR(), "bill_length_mm", "r2", 0.15),
        (LogisticRegression(), "species", "accuracy", 0.85),
    ],
    ids=repr,
)
def test_penguins_as_the_table_comes(reference_table, model, target, metric, least):
    table = reference_table("penguins")
    ds = nbboot.validate(model, table, target, **QUICK)
    assert ds.sizes["row"] == table[target].notna().sum() > len(table.dropna())
    found = ds.performance.to_series()
    assert (1 - found["error_rate"] if metric == "accuracy" else found[metric]) > least
