"""Any estimator through the adapter. What whole analyses make of them is in tests/analyses."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor, StackingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.user.adapter import as_family

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X[:, 0] + RNG.normal(size=40)
ONCE = Resamples(np.arange(1))
QUICK = {"folds": 4, "repeats": 1, "replicates": 10, "rng": 0, "progress": False}


def refit(model, sample, resamples=ONCE):
    return as_family(model).bind(sample).refit(resamples, sample.x)


class CopySpotter(RegressorMixin, BaseEstimator):
    """Far off whenever its rows hold copies, as a model tuned on its own inner split may be."""

    def fit(self, X, y):
        self.value_ = y.mean() + 1e3 * (len(np.unique(X, axis=0)) < len(X))
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


class Bare:
    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.mean = y.mean()
        X[:], y[:] = 0, 0

    def predict(self, X):
        return [[self.mean + self.shift]] * len(X)


def test_the_headline_comes_from_splits_without_copies():
    ds = nbboot.validate(CopySpotter(), X, Y, **QUICK)
    assert ds.performance.sel(metric="mse") < 1.3 * Y.var()
    assert ds.estimates.sel(scheme="oob", metric="mse") > 1e5


def test_a_search_inside_the_estimator_earns_nothing_on_noise():
    inner = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 10]}, cv=inner)
    noise = np.random.default_rng(1).normal(size=40)
    ds = nbboot.validate(search, X, noise, **QUICK | {"folds": 3})
    assert -0.5 < ds.performance.sel(metric="r2") < 0.1


def test_each_fit_is_fresh_and_the_callers_estimator_is_untouched():
    warm = GradientBoostingRegressor(n_estimators=3, warm_start=True, random_state=0).fit(X, -Y)
    before = warm.predict(X)
    found = refit(warm, prepare(X, Y), Resamples(np.arange(2))).prediction[:, 0, :, 0]
    fresh = GradientBoostingRegressor(n_estimators=3, random_state=0).fit(X, Y).predict(X)
    np.testing.assert_allclose(found, [fresh, fresh])
    np.testing.assert_array_equal(warm.predict(X), before)


def test_an_object_with_only_fit_and_predict_can_be_swept_and_cannot_spoil_the_sample():
    sample = prepare(X, Y)
    found = refit(nbboot.Sweep(Bare(), "shift", [5, 1]), sample).prediction[0, :, 0, 0]
    np.testing.assert_allclose(found, Y.mean() + np.array([5, 1]))
    assert sample.x.all() and sample.y.all()


def test_an_unseeded_estimator_follows_the_resamples_seed():
    tree = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=2, splitter="random"))
    first, other, again = refit(tree, prepare(X, Y), Resamples(np.array([1, 2, 1]))).prediction
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_estimator_gets_the_frame_with_its_own_types():
    when = pd.date_range("2020-01-01", periods=40, tz="Europe/Madrid", unit="ns")
    table = pd.DataFrame({"n": range(40), "kind": pd.Categorical(list("ba" * 20)), "when": when})
    table["flag"], table["word"] = Y > 0, list("wxyz" * 10)

    class Inspector(Bare):
        def fit(self, X, y):
            pd.testing.assert_frame_equal(X, table)
            self.mean = 0

    assert refit(Inspector(), prepare(table, Y)).error == ""


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=repr)
def test_probabilities_land_on_their_labels_when_a_resample_lacks_some(model):
    labels = np.repeat(["b", "c", "a"], 10)
    sample = prepare(10 * (labels[:, None] == np.unique(labels)), labels)
    counts = np.array([labels != "", labels != "b", labels == "c"], dtype=float)
    found = refit(model, sample, Resamples(np.arange(3), counts)).prediction[:, 0]
    np.testing.assert_allclose(found.sum(axis=2), 1)
    assert (found.argmax(axis=2) == sample.y)[counts > 0].all()
    assert not found[1, :, 1].any()


def test_the_positive_label_is_the_one_predicted():
    labels = np.where(Y > 0, "up", "down")
    up, down = (refit(LogisticRegression(), prepare(X, labels, positive=p)) for p in ("up", "down"))
    expected = LogisticRegression().fit(X, labels).predict_proba(X)
    np.testing.assert_allclose(up.prediction.ravel(), expected[:, 1])
    np.testing.assert_allclose(down.prediction.ravel(), expected[:, 0])


def test_a_stack_with_the_default_final_estimator_gives_probabilities():
    stack = make_pipeline(StackingClassifier([("a", RidgeClassifier())], cv=2))
    found = refit(stack, prepare(X, Y > 0)).prediction.ravel()
    np.testing.assert_allclose(found, stack.fit(X, Y > 0).predict_proba(X)[:, 1])


def test_failed_and_unconverged_fits_are_told_apart():
    fits = refit(nbboot.Sweep(LogisticRegression(), "max_iter", [-1, 1, 99]), prepare(X, Y > 0))
    assert np.isnan(fits.prediction[0]).all(axis=(1, 2)).tolist() == [True, False, False]
    assert fits.unconverged == 1
    assert "max_iter" in fits.error


def test_a_sweep_hands_back_the_value_behind_a_level():
    sweep = nbboot.Sweep(DecisionTreeRegressor(), "max_depth", [4, 2, None])
    assert sweep.grid(prepare(X, Y)) == ("4", "2", "None")
    assert sweep.estimator(np.array("None")).max_depth is None
    assert sweep.estimator(2).max_depth == 2


@pytest.mark.parametrize(
    "family", [nbboot.Constant(), nbboot.Neighbors(5), nbboot.Logistic(1)], ids=repr
)
def test_a_twin_passed_back_in_predicts_the_probabilities_of_its_family(family):
    sample = prepare(X, np.where(Y > 0, "up", "down"))
    twin = family.estimator(family.grid(sample)[0])
    expected = refit(family, sample).prediction
    np.testing.assert_allclose(refit(twin, sample).prediction, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_family(LinearRegression), r"Give an instance: LinearRegression\(\)"),
        (lambda: as_family(nbboot.Ridge), r"Give an instance: Ridge\(\)"),
        (lambda: as_family("ridge"), "has no fit and predict"),
        (lambda: nbboot.Sweep(LogisticRegression(), "maxiter", [1]), "Did you mean 'max_iter'"),
        (lambda: nbboot.Sweep(LogisticRegression(), "C", [1, 1.0]), "repeats a level"),
        (lambda: nbboot.Sweep(LogisticRegression(), "C", []), "1 to 200 levels"),
        (lambda: refit(LinearRegression(), prepare(X, Y > 0)), "task='regression'"),
        (lambda: refit(nbboot.Ridge(), prepare(X, Y > 0)), "Use Logistic"),
    ],
)
def test_bad_models_are_named(make, message):
    with pytest.raises(nbboot.InputError, match=message):
        make()
