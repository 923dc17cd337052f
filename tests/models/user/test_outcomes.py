"""Users' estimators with weights, and on counts and ordered classes."""

import copy

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.models.user.adapter import as_family
from nbboot.options.models import named_model
from tests.models.worlds import GRADES, draw, miss, sample_of, straight

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X[:, 0] + X[:, 1] ** 2 + RNG.normal(size=60)
WEIGHTS = np.where(Y > 1, 4.0, 1.0) * RNG.uniform(0.5, 1.5, 60)
WEIGHTS /= WEIGHTS.mean()
SCALED_RIDGE = make_pipeline(StandardScaler(), Ridge(9))


def fit(model, sample, at=X):
    fits = as_family(model).bind(sample).refit(all_rows(), at)
    assert not fits.error
    return fits.prediction[0, 0]


def scaled_ridge(alpha=9, rows=slice(None)):
    scaler = StandardScaler().fit(X[rows], sample_weight=WEIGHTS[rows])
    model = Ridge(alpha).fit(scaler.transform(X[rows]), Y[rows], WEIGHTS[rows])
    return model.predict(scaler.transform(X))


@pytest.mark.parametrize(
    "model",
    [
        VotingRegressor([("a", SCALED_RIDGE), ("b", SCALED_RIDGE)]),
        make_pipeline(ColumnTransformer([("all", StandardScaler(), [0, 1, 2])]), Ridge(9)),
        make_pipeline(StandardScaler(), RFE(Ridge(9), n_features_to_select=3)),
        GridSearchCV(GridSearchCV(SCALED_RIDGE, {}, cv=GroupKFold(2)), {}, cv=GroupKFold(2)),
    ],
    ids=["vote", "columns", "elimination", "searches by group"],
)
def test_weights_reach_every_step_inside_a_wrapper(model):
    found = fit(model, prepare(X, Y, weights=WEIGHTS, groups=np.arange(60) // 3))
    np.testing.assert_allclose(found[:, 0], scaled_ridge())


@pytest.mark.parametrize(
    "model",
    [
        BaggingRegressor(Ridge(), random_state=0),
        BaggingRegressor(KNeighborsRegressor(), random_state=0),
        AdaBoostRegressor(Ridge(), n_estimators=5, random_state=0),
        StackingRegressor([("a", Ridge()), ("b", Ridge(99))]),
        CalibratedClassifierCV(LinearSVC(random_state=0)),
    ],
    ids=repr,
)
def test_an_ensemble_is_fitted_as_its_user_would(model):
    y = Y > 1 if hasattr(model, "predict_proba") else Y
    twin = clone(model).fit(X, y, sample_weight=WEIGHTS)
    expected = twin.predict(X) if y is Y else twin.predict_proba(X)[:, 1]
    np.testing.assert_allclose(fit(model, prepare(X, y, weights=WEIGHTS))[:, 0], expected)


def test_one_against_the_rest_gets_weights():
    found = fit(OneVsRestClassifier(LogisticRegression()), prepare(X, Y > 1, weights=WEIGHTS))
    np.testing.assert_allclose(
        found[:, 0], LogisticRegression().fit(X, Y > 1, WEIGHTS).predict_proba(X)[:, 1]
    )


def test_a_search_scores_its_folds_with_the_weights():
    search = GridSearchCV(
        SCALED_RIDGE, {"ridge__alpha": [9]}, cv=3, scoring="neg_mean_squared_error"
    )
    kept = as_family(search).bind(prepare(X, Y, weights=WEIGHTS)).keep(all_rows())
    errors = [
        np.average((scaled_ridge(9, train) - Y)[test] ** 2, weights=WEIGHTS[test])
        for train, test in KFold(3).split(X)
    ]
    assert kept.fits[0].estimator.best_score_ == pytest.approx(-np.mean(errors))
    assert search.scoring == "neg_mean_squared_error"


class Shy(Ridge):
    def fit(self, X, y, sample_weight=None):
        if sample_weight is not None:
            raise NotImplementedError("not yet")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (CalibratedClassifierCV(KNeighborsClassifier()), "KNeighborsClassifier takes no sample_w"),
        (VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]), "KNeighborsRegressor"),
        (nbboot.Sweep(SCALED_RIDGE, "ridge", [Ridge(), KNeighborsRegressor()]), "KNeighborsR"),
        (nbboot.Candidates({"a": nbboot.Linear(), "b": KNeighborsRegressor()}), "Candidate 'b'"),
        (Shy(), "not yet"),
    ],
    ids=["calibrated", "vote", "sweep", "candidates", "fails"],
)
def test_a_model_that_would_drop_the_weights_is_refused_before_the_run(model, reason):
    y = Y > 1 if hasattr(model, "predict_proba") else Y
    with pytest.raises(nbboot.InputError, match=reason):
        as_family(model).bind(prepare(X, y, weights=WEIGHTS))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_regressor_learns_the_rate_as_poisson_regression_with_an_offset(weights):
    sample = sample_of("counts", 60, score=straight, weights=weights)
    model = make_pipeline(StandardScaler(), PoissonRegressor(alpha=0, tol=1e-9))
    np.testing.assert_allclose(fit(model, sample), fit(nbboot.Poisson(0), sample), rtol=1e-4)


def test_only_an_exposure_needs_sample_weight():
    x, y, options, _ = draw("counts", 60)
    found = fit(KNeighborsRegressor(20), prepare(x, y, task="counts"))
    np.testing.assert_allclose(found[:, 0], KNeighborsRegressor(20).fit(x, y).predict(X))
    with pytest.raises(nbboot.InputError, match=r"exposure.*takes no sample_weight"):
        fit(KNeighborsRegressor(), prepare(x, y, **options))
    with pytest.raises(nbboot.InputError, match="Use a regressor"):
        fit(LogisticRegression(), prepare(x, y, **options))


@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor()], ids=repr)
def test_a_rate_of_zero_or_less_becomes_half_an_event_in_all_the_exposure(model):
    sample = sample_of("counts", 60, score=straight)
    assert fit(model, sample).min() == pytest.approx(0.5 / sample.y[:, 1].sum())


class ByRank(ClassifierMixin, BaseEstimator):
    """Like any ordinal classifier, it takes the classes' order from how they sort."""

    def fit(self, X, y):
        self.classes_, ranks = np.unique(y, return_inverse=True)
        self.line_ = LinearRegression().fit(X, ranks)
        return self

    def predict(self, X):
        return self.classes_[self.line_.predict(X).round().clip(0, 3).astype(int)]


def test_ordered_classes_keep_their_order():
    x, y, options, _ = draw("ordinal", 60, score=straight)
    sample, ranks = prepare(x, y, **options), [GRADES.index(one) for one in y]
    expected = LogisticRegression().fit(x, ranks).predict_proba(X)
    np.testing.assert_allclose(fit(LogisticRegression(), sample), expected, atol=1e-6)
    assert (fit(ByRank(), sample).argmax(axis=1) == ByRank().fit(x, ranks).predict(X)).all()


@pytest.mark.parametrize("kind", ["counts", "ordinal"])
def test_the_forest(kind):
    sample, (at, _, _, truth) = sample_of(kind, 400), draw(kind, 300, seed=9)
    assert miss(fit(named_model("forest", None, sample)[0].value, sample, at), truth) < 0.5


def test_the_forest_says_what_to_use_for_survival():
    with pytest.raises(nbboot.InputError, match="RandomSurvivalForest"):
        named_model("forest", None, sample_of("survival", 60))


class Remembers:
    def __init__(self, x, values):
        self.tree = DecisionTreeRegressor().fit(x, values)

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return self.tree.predict(X)


class RemembersTimes(Remembers):
    def predict_survival_function(self, X):
        raise ValueError


@pytest.mark.parametrize("kind", ["counts", "survival", "competing"])
def test_a_model_that_has_learnt_the_rows_is_refused(kind):
    sample = sample_of(kind, 60, weights=WEIGHTS)
    if kind == "counts":
        trained = Remembers(sample.x, sample.y[:, 0] / sample.y[:, 1])
    else:
        trained = RemembersTimes(sample.x, (sample.y[:, 1] == 1) / sample.y[:, 0])
    with pytest.raises(nbboot.InputError, match="learnt them already"):
        as_family(lambda: copy.deepcopy(trained)).bind(sample)
