"""Splitters inside an estimator."""

import numpy as np
import pytest
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge, RidgeCV, SGDRegressor
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.user.adapter import as_family
from tests.models.user.once import fit_once

RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.arange(48) % 8)
X = np.c_[GROUPS, RNG.normal(size=48)]
Y = X[:, 1] + RNG.normal(size=48)
COUNTS = RNG.multinomial(48, np.ones(48) / 48, 1).astype(float)
ALPHAS = {"alpha": [0.1, 10]}


@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True), ShuffleSplit(2)], ids=repr)
@pytest.mark.parametrize("by_function", [False, True])
def test_a_splitter_follows_the_fits_seed(splitter, by_function):
    def make():
        return make_pipeline(StandardScaler(), LassoCV(cv=splitter))

    fitter = as_family(make if by_function else make()).bind(prepare(X, Y))
    first, other, again = (fit_once(fitter, seed).estimator[-1].mse_path_ for seed in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert splitter.random_state is None and fitter.splits_inside


class CheckedGroupKFold(GroupKFold):
    def split(self, X, y=None, groups=None):
        """The first input is the group, up to a scale."""
        pairs = np.unique(np.c_[X[:, 0], groups], axis=0)
        assert len(pairs) == len(np.unique(groups)) == len(np.unique(X[:, 0]))
        return super().split(X, y, groups)


class OwnFolds(Ridge):
    def fit(self, X, y, groups):
        cross_val_predict(Ridge(), X, y, groups=groups, cv=CheckedGroupKFold(2))
        return super().fit(X, y)


SPLITTER = CheckedGroupKFold(2)
GROUPED = {
    "search": GridSearchCV(Ridge(), ALPHAS, cv=SPLITTER),
    "in a pipeline": make_pipeline(StandardScaler(), GridSearchCV(Ridge(), ALPHAS, cv=SPLITTER)),
    "lasso": LassoCV(cv=SPLITTER),
    "leave one out": RidgeCV([1], cv=LeaveOneGroupOut()),
    "stacking": StackingRegressor([("a", Ridge())], cv=SPLITTER),
    "nested": GridSearchCV(RFECV(Ridge(), cv=SPLITTER), {"step": [1]}, cv=SPLITTER),
    "own fit": make_pipeline(StandardScaler(), OwnFolds()),
}


@pytest.mark.parametrize("name", GROUPED)
def test_a_group_splitter_gets_the_groups_of_the_resampled_rows(name):
    fitter = as_family(GROUPED[name]).bind(prepare(X, Y, groups=GROUPS))
    assert fitter.refit(Resamples(np.arange(1), COUNTS), X).error == ""
    with pytest.raises(nbboot.InputError, match=r"needs groups.*groups="):
        nbboot.validate(GROUPED[name], X, Y)


def test_a_grouped_search_scores_as_it_does_alone():
    search = GridSearchCV(Ridge(), ALPHAS, cv=LeaveOneGroupOut())
    found = fit_once(as_family(search).bind(prepare(X, Y, groups=GROUPS)), 0).estimator
    assert found.best_score_ == pytest.approx(search.fit(X, Y, groups=GROUPS).best_score_)


def test_rows_arrive_in_time_order():
    time = RNG.permutation(48)
    search, order = GridSearchCV(Ridge(), ALPHAS, cv=TimeSeriesSplit(3)), time.argsort()
    found = fit_once(as_family(search).bind(prepare(X, Y, time=time)), 0).estimator
    assert found.best_score_ == pytest.approx(search.fit(X[order], Y[order]).best_score_)


def test_only_many_trees_make_a_fitter_lean():
    models = Ridge(), RandomForestRegressor(10), make_pipeline(RandomForestRegressor())
    fitters = [as_family(model).bind(prepare(X, Y)) for model in models]
    assert [fitter.lean for fitter in fitters] == [False, False, True]
    assert not any(fitter.splits_inside for fitter in fitters)


@pytest.mark.parametrize(
    ("model", "splits"),
    [
        (GradientBoostingRegressor(n_iter_no_change=2), True),
        (GradientBoostingRegressor(), False),
        (SGDRegressor(early_stopping=True), True),
        (SGDRegressor(n_iter_no_change=2), False),
        (HistGradientBoostingRegressor(), False),
    ],
    ids=repr,
)
def test_stopping_on_held_out_rows_is_an_inner_split(model, splits):
    assert as_family(model).bind(prepare(X, Y)).splits_inside == splits
