"""Grids of settings, and lists of candidates."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR, LinearSVC

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.user.adapter import as_family

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X[:, 0] ** 2 + RNG.normal(0, 0.3, 40)
CLASSES = np.where(X[:, 0] + RNG.normal(0, 0.5, 40) > 0, "up", "down")
DRAWN = Resamples(np.arange(3), RNG.multinomial(40, np.ones(40) / 40, 3).astype(float))
QUICK = {"folds": 4, "repeats": 1, "replicates": 4, "rng": 0, "progress": False}
SCALED = Pipeline([("scale", StandardScaler()), ("svr", SVR())])


def test_a_grid_holds_every_combination_under_a_short_label():
    grid = nbboot.Sweep(SCALED, {"svr__C": [1.0, 1000.0], "svr__gamma": np.logspace(-1, 0, 3)})
    assert grid.levels[:4] == (
        "C=1, gamma=0.1",
        "C=1, gamma=0.316",
        "C=1, gamma=1",
        "C=1000, gamma=0.1",
    )
    assert (grid.ordered, grid.level_name, len(grid.levels)) == (False, "setting", 6)
    svr = grid.estimator(np.array("C=1000, gamma=0.316"))[-1]
    assert (svr.C, svr.gamma) == (1000, pytest.approx(10**-0.5))
    found = grid.bind(prepare(X, Y)).refit(Resamples(np.arange(1)), X).prediction[0, :, :, 0]
    np.testing.assert_allclose(found, [grid.estimator(n).fit(X, Y).predict(X) for n in grid.levels])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ({"svr__C": [1, 2], "svr__kernel": ["rbf"]}, ("C=1", "C=2")),
        ({"svr__C": [1.0001, 1.0002]}, ("C=1.0001", "C=1.0002")),
        ({"scale": [None, MinMaxScaler()]}, ("scale=None", "scale=MinMaxScaler")),
    ],
)
def test_a_grid_in_which_one_parameter_varies_keeps_its_order(values, levels):
    grid = nbboot.Sweep(SCALED, values)
    assert grid.levels == levels and grid.ordered


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({name: range(1, 101) for name in ("C", "gamma", "tol", "coef0")},), "100,000,000 sett"),
        (({"C": itertools.count(1)},), "1 to 200 levels"),
        (({"C": 1},), "C=1 is not a list"),
        (({"gama": [1]},), "Did you mean 'gamma'"),
        (({"C": [1, 1]},), "repeats a level"),
        (({"C": [1]}, [2]), "Leave it out"),
        (({},), "not valid"),
        (([{"C": [1]}],), "not valid"),
        (("C",), "not a list"),
    ],
)
def test_a_bad_grid(arguments, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.Sweep(SVR(), *arguments)


def test_a_dozen_settings_earn_nothing_on_noise():
    grid = nbboot.Sweep(SVR(), {"C": [0.1, 1, 10, 100], "gamma": [0.1, 1, 10]})
    results = [
        nbboot.validate(grid, X, np.random.default_rng(seed).normal(size=40), **QUICK)
        for seed in (1, 2)
    ]
    assert np.mean([ds.performance.sel(metric="r2") for ds in results]) < 0.02
    assert results[0].complexity.values.tolist() == list(grid.levels)


def test_each_candidate_predicts_what_it_does_alone_on_a_table_with_gaps_and_text():
    table = pd.DataFrame({"x": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "kind": CLASSES})
    sample = prepare(table, Y, missing="keep")
    models = {"line": nbboot.Ridge(1), "svr": SVR(), "made": lambda: Ridge()}
    fitter = nbboot.Candidates(models).bind(sample)
    alone = [as_family(m).bind(sample).refit(DRAWN, sample.x).prediction for m in models.values()]
    np.testing.assert_array_equal(fitter.refit(DRAWN, sample.x).prediction, np.hstack(alone))
    assert fitter.levels == ("line", "svr", "made")
    assert fitter.slow and fitter.preparation == ("filled", "coded")


def test_batched_candidates_stay_batched_and_agree_with_their_family():
    models = nbboot.Candidates({str(degree): nbboot.Polynomial(degree) for degree in (1, 2)})
    fitter = models.bind(prepare(X, Y))
    assert not (fitter.slow or models.foreign or models.ordered) and fitter.max_chunk > 100
    found, expected = (nbboot.select(m, X, Y, rng=0) for m in (models, nbboot.Polynomial([1, 2])))
    rules = {"criterion": ["cv", "loo"]}
    np.testing.assert_allclose(found.score.sel(rules), expected.score.sel(rules))


def test_the_winner_is_named_and_can_be_taken_home():
    models = nbboot.Candidates({"line": LinearRegression(), "parabola": nbboot.Polynomial(2)})
    ds = nbboot.validate(models, X, Y, **QUICK)
    assert ds.chosen == "parabola"
    expected = models.estimator(ds.chosen).fit(X, Y).predict(X)
    final = pickle.loads(pickle.dumps(nbboot.final_model(ds, models)))
    np.testing.assert_allclose(final.predict(X), expected)
    assert isinstance(models.estimator("line"), LinearRegression)


def test_a_candidate_that_fails_is_named_and_not_chosen():
    models = nbboot.Candidates({"broken": SVR(C=-1), "line": nbboot.Linear()})
    with pytest.warns(nbboot.FitWarning, match="broken: .*'C' parameter"):
        assert nbboot.select(models, X, Y, folds=3, repeats=1, rng=0).chosen == "line"


class Sign:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.where(X[:, 0] > 0, "up", "down")


def test_the_poorest_kind_of_output_is_the_familys():
    sample, logistic = prepare(X, CLASSES), nbboot.Logistic(1)
    own = logistic.bind(sample).refit(DRAWN, X).prediction
    for other, output in (LogisticRegression(), "probability"), (LinearSVC(), "score"):
        fitter = nbboot.Candidates({"a": logistic, "b": other}).bind(sample)
        assert fitter.output == output
        np.testing.assert_array_equal(fitter.refit(DRAWN, X).prediction[:, :1], own)
    labels = nbboot.Candidates({"a": logistic, "b": Sign()})
    np.testing.assert_array_equal(labels.bind(sample, ("a",)).refit(DRAWN, X).prediction, own > 0.5)
    assert "auc" not in nbboot.validate(labels, X, CLASSES, **QUICK).metric


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([SVR()], "Give a dict"),
        ({}, "1 to 200 models"),
        ({1: SVR(), "1": SVR()}, "twice"),
        ({"a": SVR}, "Candidate 'a'.*Give an instance"),
        ({"a": nbboot.Ridge([1, 2])}, "Candidate 'a': Ridge has 2 levels"),
        ({"a": nbboot.Sweep(SVR(), "C", [1, 2])}, "must have one"),
        ({"a": nbboot.Linear(), "b": LogisticRegression()}, "Candidate 'a'.*predicts numbers"),
    ],
)
def test_bad_candidates(models, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.select(nbboot.Candidates(models), X, Y.round())


def test_a_linear_winner_has_its_coefficients():
    models = nbboot.Candidates({"mean": nbboot.Constant(), "line": nbboot.Linear()})
    y = 3 * X[:, 1] + Y
    final = nbboot.final_model(nbboot.select(models, X, y, folds=4, repeats=1, rng=0))
    line = LinearRegression().fit(X, y)
    np.testing.assert_allclose(final.coefficients()["estimate"], [line.intercept_, *line.coef_])
