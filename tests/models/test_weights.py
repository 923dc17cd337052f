"""Every family honours weights: whole ones as repeated rows, and others as scikit-learn does."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.fitter import all_rows
from nbboot.models.forest import ForestRegressor
from nbboot.models.user.adapter import as_family

ROWS = 48
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 2))
Y = X[:, 0] + X[:, 1] ** 2 + RNG.normal(size=ROWS)
TARGETS = {1: Y, 2: Y > 1, 3: np.digitize(Y, [0, 1.5]).astype(str)}
AT = RNG.uniform(-0.7, 0.7, (7, 2))
# They follow the target, so that no model can ignore them unseen.
WHOLE = RNG.integers(1, 3, ROWS) * np.where(Y > 1, 3.0, 1.0)
QUARTERS = WHOLE / 4
# All rows, and a bootstrap resample.
CHUNKS = [
    all_rows(),
    Resamples(np.zeros(1, int), RNG.multinomial(ROWS, [1 / ROWS] * ROWS, 1) * 1.0),
]


class Kernel(nbboot.Family):
    def grid(self, sample):
        return (1.0,)

    def fit_predict(self, level, x, y, weights, at):
        near = weights[:, None] * np.exp(-np.square(at[:, :, None] - x[:, None]).sum(axis=3))
        return near @ y / near.sum(axis=2, keepdims=True)


def weighted(estimator, scale=False):
    def predict(y, weights):
        x, at = X, AT
        if scale:
            x, at = map(StandardScaler().fit(X, sample_weight=weights).transform, (X, AT))
        fitted = sklearn.clone(estimator).fit(x, y, sample_weight=weights)
        return getattr(fitted, "predict_proba", fitted.predict)(at)

    return predict


def parabola(y, weights):
    terms = PolynomialFeatures(2).fit_transform
    return LinearRegression().fit(terms(X), y, sample_weight=weights).predict(terms(AT))


def neighbours(y, weights):
    """scikit-learn's take no weights, so each quarter is a row."""
    rows = np.repeat(np.arange(ROWS), (4 * weights).astype(int))
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(4 * 5))
    return model.fit(X[rows], y[rows]).predict(AT)


def line_in_torch(alone):
    nn = pytest.importorskip("torch").nn

    def build(inputs, outputs):
        norm = [nn.BatchNorm1d(inputs, momentum=1.0, eps=1e3)] * alone
        return nn.Sequential(*norm, nn.Linear(inputs, outputs))

    family = nbboot.Torch(build, epochs=400, weight_decay=0, lr=0.1)
    assert family.bind(prepare(X, Y)).inner.methods[0].stack.takes_counts != alone
    return family


LINE, RIDGE = weighted(LinearRegression()), weighted(Ridge(9), scale=True)
LOGISTIC = weighted(LogisticRegression(tol=1e-10), scale=True)
PIPELINE = make_pipeline(StandardScaler(), "passthrough", make_pipeline(Ridge(9)))
# The model, its kind of target, and the same model in scikit-learn where that has it.
CASES = {
    "constant": (nbboot.Constant(), 1, weighted(DummyRegressor())),
    "class shares": (nbboot.Constant(), 3, weighted(DummyClassifier())),
    "linear": (nbboot.Linear(), 1, LINE),
    "polynomial": (nbboot.Polynomial(2), 1, parabola),
    "straight spline": (nbboot.Spline(1), 1, LINE),
    "spline": (nbboot.Spline(3), 1, None),
    "ridge": (nbboot.Ridge(9), 1, RIDGE),
    "logistic": (nbboot.Logistic(1), 2, LOGISTIC),
    "multinomial": (nbboot.Logistic(1), 3, LOGISTIC),
    "neighbours": (nbboot.Neighbors(5), 1, neighbours),
    "neighbours' classes": (nbboot.Neighbors([1, 5]), 3, None),
    "network": (nbboot.Network(2, decay=1), 1, None),
    "network's classes": (nbboot.Network(2, decay=1), 2, None),
    # The smooth kinds count weighted rows at their effective number, which repeats would overstate.
    "auto": (nbboot.Auto(["linear", "trees"]), 1, None),
    "auto's classes": (nbboot.Auto(["linear", "trees"]), 2, None),
    "torch": (lambda: line_in_torch(alone=False), 1, LINE),
    "torch, alone": (lambda: line_in_torch(alone=True), 1, LINE),
    "own family": (Kernel(), 1, None),
    "candidates": (nbboot.Candidates({"ours": nbboot.Ridge(9), "yours": PIPELINE}), 1, RIDGE),
    "estimator": (Ridge(9), 1, weighted(Ridge(9))),
    "classifier": (make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)), 3, LOGISTIC),
    "sweep": (nbboot.Sweep(PIPELINE, "pipeline__ridge__alpha", [9]), 1, RIDGE),
    "search": (GridSearchCV(PIPELINE, {}, cv=2), 1, RIDGE),
    "transformed target": (TransformedTargetRegressor(PIPELINE), 1, RIDGE),
}


def family_of(name):
    model = CASES[name][0]
    return model() if name.startswith("torch") else as_family(model)


def tolerance(name):
    """Networks train in single precision, and stop near their optimum."""
    return 0.01 if name.startswith(("torch", "network")) else 1e-5


def fit(family, sample, chunk=CHUNKS[0], at=AT):
    fits = family.bind(sample).refit(chunk, at)
    assert not fits.error
    return fits.prediction[0]


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("name", CASES)
def test_whole_weights_equal_repeated_rows(name):
    family, sample = family_of(name), prepare(X, TARGETS[CASES[name][1]])
    for chunk in CHUNKS:
        rows = np.repeat(np.arange(ROWS), (chunk.weights(sample)[0] * WHOLE).astype(int))
        found = fit(family, replace(sample, weights=WHOLE), chunk)
        np.testing.assert_allclose(found, fit(family, sample.take(rows)), atol=tolerance(name))


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("name", CASES)
def test_fractional_weights_equal_weighted_scikit_learn(name):
    """Where that lacks the model, weights just short of whole ones must act as those."""
    _, kind, twin = CASES[name]
    family, sample = family_of(name), prepare(X, TARGETS[kind])
    for chunk in CHUNKS:
        if twin is None:
            found, whole = (
                fit(family, replace(sample, weights=w), chunk) for w in (WHOLE - 1e-9, WHOLE)
            )
            np.testing.assert_allclose(found, whole, atol=tolerance(name))
            continue
        found = fit(family, replace(sample, weights=QUARTERS), chunk)
        expected = twin(TARGETS[kind], chunk.weights(sample)[0] * QUARTERS).reshape(len(AT), -1)
        for level in found:
            np.testing.assert_allclose(level, expected[:, -sample.outputs :], atol=tolerance(name))


def test_a_forest_that_cannot_split_gives_the_weighted_mean():
    sample = replace(prepare(X, Y), x=0 * X, weights=QUARTERS)
    found = fit(as_family(ForestRegressor()), sample)
    np.testing.assert_allclose(found, np.average(Y, weights=QUARTERS), rtol=0.05)


@pytest.mark.parametrize("model", [nbboot.Linear(), LinearRegression()], ids=repr)
def test_gaps_are_filled_by_weight_and_a_kept_fit_is_weighted_too(model):
    x, at = (np.where(np.arange(t.size).reshape(t.shape) % 10, t, np.nan) for t in (X, AT))
    sample, family = prepare(x, Y, missing="keep", time=-np.arange(ROWS)), as_family(model)
    at[1, 1] = np.nan  # no marker makes up for what fills this gap
    expected = fit(family, sample.take(np.repeat(np.arange(ROWS), WHOLE.astype(int))), at=at)
    sample = replace(sample, weights=QUARTERS)
    kept = pickle.loads(pickle.dumps(family.bind(sample).keep(all_rows())))
    for found in fit(family, sample, at=at), kept(at):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsRegressor(),
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2]}),
    ],
    ids=repr,
)
def test_an_estimator_that_takes_no_weights_is_refused(model):
    fitter, weighted = as_family(model).bind(prepare(X, Y)), Resamples(np.arange(1), QUARTERS[None])
    for run in (
        lambda: as_family(model).bind(replace(prepare(X, Y), weights=QUARTERS)),
        lambda: fitter.refit(weighted, AT),
        lambda: fitter.keep(weighted),
    ):
        with pytest.raises(nbboot.InputError, match="KNeighborsRegressor takes no sample_weight"):
            run()


@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_weights_go_with_groups_and_by_the_users_own_routing():
    sample = replace(prepare(X, Y, groups=np.arange(ROWS) // 4), weights=QUARTERS)
    expected = RIDGE(Y, QUARTERS)
    search = GridSearchCV(PIPELINE, {}, cv=GroupKFold(2))
    np.testing.assert_allclose(fit(as_family(search), sample).ravel(), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in (StandardScaler(), Ridge(9)))
        np.testing.assert_allclose(fit(as_family(make_pipeline(*steps)), sample).ravel(), expected)


def test_fractional_counts_are_never_cut_to_copies():
    with pytest.raises(nbboot.InputError, match="fractional weights"):
        Resamples(np.arange(1), QUARTERS[None]).materialise(prepare(X, Y), 0)


def test_penalised_log_odds_take_whole_weights_as_repeated_rows():
    rng = np.random.default_rng(0)
    x, y, counts = rng.normal(size=(40, 2)), rng.random(40) < 0.5, np.arange(40) % 3 + 1
    weighted = replace(prepare(x, y), weights=counts * 1.0)
    repeated = prepare(x.repeat(counts, axis=0), y.repeat(counts))
    found, expected = (nbboot.Logistic().coefficients(s, 1).estimate for s in (weighted, repeated))
    np.testing.assert_allclose(found, expected, atol=1e-6)
