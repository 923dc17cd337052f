"""Nothing that was learnt before the analysis may reach a fit."""

import copy
import pickle
import sys
import threading
from collections import deque
from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.engine.checkpoint import Fingerprints
from nbboot.models.user.adapter import as_family
from nbboot.models.user.isolation import quiet
from nbboot.options.models import own_model
from nbboot.options.user_code import load_reference
from tests.models.user.once import fit_once

RNG = np.random.default_rng(0)
X = RNG.normal(size=(48, 30))
Y = X[:, 0] + RNG.normal(size=48)
COINS = RNG.integers(2, size=48)
SAMPLE = prepare(X, Y)
TREE = DecisionTreeClassifier(random_state=0).fit(X, COINS)
FROZEN, LOGIT = FrozenEstimator(TREE), LogisticRegression()


class KeepsItsFit(LogisticRegression):
    def __sklearn_clone__(self):
        return copy.deepcopy(self)


class Centre(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self

    def transform(self, X):
        return X - self.mean_


class Weigh(Centre):
    def fit(self, X, y=None):
        self.mean_ = X[y == 1].mean(axis=0)
        return self


class AsksTheTree:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return TREE.predict(X)


def before_logit(step):
    return make_pipeline(step, LOGIT)


NEVER_REFITTED = {
    "calibrated": lambda: CalibratedClassifierCV(FROZEN),
    "voting": lambda: VotingClassifier([("a", LOGIT), ("b", make_pipeline(FROZEN))]),
    "stacking": lambda: StackingClassifier([("a", FROZEN)]),
    "prefit stacking": lambda: StackingClassifier([("a", TREE)], cv="prefit"),
    "prefit selection": lambda: before_logit(SelectFromModel(TREE, prefit=True)),
    "selector": lambda: before_logit(FrozenEstimator(SelectKBest(k=2).fit(X, COINS))),
    "target encoder": lambda: before_logit(
        make_union(FrozenEstimator(TargetEncoder().fit(X, COINS)))
    ),
    "own transformer": lambda: before_logit(FrozenEstimator(Weigh().fit(X, COINS))),
    "search": lambda: GridSearchCV(Pipeline([("m", LOGIT)]), {"m": [LOGIT, FROZEN]}),
    "own clone": lambda: CalibratedClassifierCV(KeepsItsFit().fit(X, COINS)),
    "method": lambda: before_logit(FunctionTransformer(TREE.predict_proba)),
    "lambda": lambda: before_logit(FunctionTransformer(lambda x: TREE.predict_proba(x))),
    "global": AsksTheTree,
    "sweep": lambda: nbboot.Sweep(Pipeline([("m", LOGIT)]), "m", [LOGIT, FROZEN]),
    "grid": lambda: nbboot.Sweep(CalibratedClassifierCV(), {"estimator": [LOGIT, FROZEN]}),
    "candidate": lambda: nbboot.Candidates({"a": LOGIT, "b": CalibratedClassifierCV(FROZEN)}),
    "function": lambda: lambda: CalibratedClassifierCV(FROZEN),
}


@pytest.mark.parametrize("name", NEVER_REFITTED)
def test_what_is_never_refitted_is_refused_at_any_depth(name):
    with pytest.raises(nbboot.InputError, match=r"frozen.*assess"):
        nbboot.validate(NEVER_REFITTED[name](), X, COINS)


@pytest.mark.parametrize("step", [StandardScaler(), PCA(2), KMeans(2), Centre()], ids=repr)
def test_a_frozen_step_that_saw_no_target_is_used_as_it_is(step):
    step.fit(X[:20])
    model = make_pipeline(FrozenEstimator(step), LinearRegression())
    expected = LinearRegression().fit(step.transform(X), Y).predict(step.transform(X))
    np.testing.assert_allclose(fit_once(as_family(model).bind(SAMPLE), 0)(X)[:, 0], expected)
    assert getattr(step, "random_state", None) is None


class Descent:
    def __init__(self, width=30, steps=30, resets=False, seed=None):
        self.steps, self.resets = steps, resets
        self.w = np.random.default_rng(seed).normal(0, width**-0.5, width)

    def fit(self, X, y):
        if self.resets:
            self.w = np.random.default_rng().normal(0, 0.05, X.shape[1])
        for _ in range(self.steps):
            self.w = self.w - 0.1 * X.T @ (X @ self.w - y) / len(y)
        return self

    def predict(self, X):
        return X @ self.w


class Hoard:
    def __init__(self):
        self.rows, self.targets = [], []

    def fit(self, X, y):
        self.rows += X.tolist()
        self.targets += y.tolist()
        return self

    def predict(self, X):
        distances = ((X[:, None] - np.array(self.rows)) ** 2).sum(axis=2)
        return np.array(self.targets)[distances.argmin(axis=1)]


class Boosts:
    def __init__(self):
        self.model = GradientBoostingRegressor(n_estimators=1, learning_rate=0.3, warm_start=True)

    def fit(self, X, y):
        self.model.n_estimators += 5
        self.model.fit(X, y)
        return self

    def predict(self, X):
        return self.model.predict(X)


class Restarts(Boosts):
    def fit(self, X, y):
        self.model = DecisionTreeRegressor().fit(X, y)
        return self


class Wraps(RegressorMixin, BaseEstimator):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner_ = self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


class Formula:
    def __init__(self, learns):
        self.slope, self.learns = 1.0, learns

    def fit(self, X, y):
        self.slope += self.learns * np.mean((y - self.predict(X)) * X[:, 0])

    def predict(self, X):
        return self.slope * X[:, 0]


TRAINED = {
    "descent": lambda: Descent(seed=0).fit(X, Y),
    "hoard": lambda: Hoard().fit(X, Y),
    "boosting": lambda: Boosts().fit(X, Y),
    "in a pipeline": lambda: make_pipeline(StandardScaler(), Descent(seed=0).fit(X, Y)),
    "in a vote": lambda: VotingRegressor([("a", Wraps(Descent(seed=0).fit(X, Y)))]),
}
PREDICT_AT_ONCE = TRAINED | {
    "random weights": Descent,
    "a first guess": lambda: Formula(learns=1),
    "trained on a few rows": lambda: Hoard().fit(X[:3], Y[:3]),
    "starts afresh": lambda: Restarts().fit(X, Y),
    "in a sweep": lambda: nbboot.Sweep(Descent(seed=0).fit(X, Y), "steps", [1, 5]),
    "a candidate": lambda: nbboot.Candidates({"a": nbboot.Ridge(1), "b": Hoard().fit(X, Y)}),
}


@pytest.mark.parametrize("name", PREDICT_AT_ONCE)
def test_an_instance_that_predicts_before_any_fit_must_come_as_a_function(name):
    with pytest.raises(nbboot.InputError, match=r"can predict before any fit.*lambda: \w+\("):
        nbboot.validate(PREDICT_AT_ONCE[name](), X, Y)


@pytest.mark.parametrize("name", TRAINED)
def test_a_function_may_neither_train_an_object_nor_copy_a_trained_one(name):
    trained = TRAINED[name]()
    for function in TRAINED[name], lambda: copy.deepcopy(trained), lambda: Wraps(trained):
        with pytest.raises(nbboot.InputError, match=r"too well before any fit.*function"):
            nbboot.validate(function, X, Y)


def test_a_classifier_that_remembers_coin_tosses_is_refused():
    with pytest.raises(nbboot.InputError, match="too well before any fit"):
        nbboot.validate(lambda: Hoard().fit(X, COINS), X, COINS)


@pytest.mark.parametrize(
    "model",
    [
        Hoard(),
        Boosts(),
        DecisionTreeRegressor().fit(X, Y),
        lambda: Restarts().fit(X, Y),
        lambda: Descent(resets=True).fit(X, Y),
        lambda: Wraps(Restarts().fit(X, Y)),
        lambda: Formula(learns=0),
        lambda: Formula(learns=1),
        lambda: DecisionTreeRegressor().fit(X, Y),
    ],
)
def test_an_untrained_object_or_one_that_starts_afresh_passes(model):
    assert as_family(model).bind(SAMPLE).refit(Resamples(np.arange(1)), X).error == ""


@pytest.mark.parametrize("width", [1, 2, 30])
def test_lucky_starting_weights_raise_no_alarm(width):
    sample = prepare(X[:, :width], Y)
    for seed in range(15):
        assert as_family(partial(Descent, width, seed=seed)).bind(sample).levels == (0,)


class Tanh:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.inner, self.outer = rng.normal(0, 3**-0.5, (3, 16)), rng.normal(0, 0.25, 16)

    def fit(self, X, y):
        for _ in range(50):
            hidden = np.tanh(X @ self.inner)
            miss = (hidden @ self.outer - y) / len(y)
            self.inner -= 0.1 * X.T @ (np.outer(miss, self.outer) * (1 - hidden**2))
            self.outer -= 0.1 * hidden.T @ miss
        return self

    def predict(self, X):
        return np.tanh(X @ self.inner) @ self.outer


def test_a_network_on_few_inputs_is_refused_only_once_it_is_trained():
    sample = prepare(X[:, :3], Y)
    for seed in range(40):
        assert as_family(partial(Tanh, seed)).bind(sample).levels == (0,)
    with pytest.raises(nbboot.InputError, match="too well before any fit"):
        as_family(lambda: Tanh(0).fit(X[:, :3], Y)).bind(sample)


class Averages(Hoard):
    """It knows these rows less well than a straight line does."""

    def __init__(self, count):
        self.count, self.rows, self.targets = count, deque(), deque()

    def predict(self, X):
        distances = ((X[:, None] - np.array(self.rows)) ** 2).sum(axis=2)
        return np.array(self.targets)[distances.argsort(axis=1)[:, : self.count]].mean(axis=1)


class Creeps(Descent):
    """It has too few numbers to be taken for more than a guess, and stops short of the best."""

    def __init__(self, steps):
        self.steps, self.resets, self.w = steps, False, np.zeros(5)


@pytest.mark.parametrize("make", [lambda: Averages(1), lambda: Averages(4), lambda: Creeps(8)])
def test_what_a_new_one_of_its_class_would_not_know_is_no_luck(make):
    sample = prepare(X[:, :5], 4 * X[:, 0] + Y)
    assert as_family(make).bind(sample).levels == (0,)
    with pytest.raises(nbboot.InputError, match="too well before any fit"):
        as_family(lambda: make().fit(sample.x, sample.y)).bind(sample)


def test_an_object_whose_copies_share_their_rows_is_refused_trained_or_not():
    class Common(Hoard):
        rows, targets = [], []

        def __init__(self):
            pass

        def fit(self, X, y):
            self.rows.extend(X.tolist())
            self.targets.extend(y.tolist())

    for model, message in (Common(), "teaches every other"), (lambda: Common(), "too well before"):
        with pytest.raises(nbboot.InputError, match=message):
            nbboot.validate(model, X, Y)


class Uncopyable(Descent):
    def __init__(self):
        super().__init__(seed=np.random.randint(99))  # noqa: NPY002
        self.lock = threading.Lock()


def test_a_function_is_called_for_each_fit_under_that_fits_seed():
    with pytest.raises(nbboot.InputError, match="Give a function"):
        as_family(Uncopyable())
    family = as_family(lambda: Uncopyable())
    fitter = family.bind(SAMPLE)
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, other, again = fitter.refit(Resamples(np.array([1, 2, 1])), X).prediction
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert state == pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert repr(family) == "lambda: Uncopyable()"


def test_a_function_gives_what_its_estimator_gives():
    def make():
        return DecisionTreeRegressor(splitter="random")

    quick = {"folds": 3, "repeats": 1, "rng": 0}
    made, given = (
        nbboot.select(nbboot.Sweep(model, "max_depth", [1, 2]), X, Y, **quick)
        for model in (make, make())
    )
    np.testing.assert_array_equal(made.score, given.score)
    assert repr(as_family(make)) == "make"
    assert isinstance(as_family(lambda: nbboot.Ridge(1)), nbboot.Ridge)


def test_a_checkpoint_knows_a_function_by_its_code_and_not_by_its_random_weights():
    def make():
        return Descent()

    assert Fingerprints().take(as_family(make)) == Fingerprints().take(as_family(make))


def test_steps_that_a_function_shares_between_fits_are_copied():
    shared = Hoard()
    fitter = as_family(lambda: Wraps(shared)).bind(SAMPLE)
    assert len(fit_once(fitter, 0).estimator.inner.rows) == len(X)
    assert shared.rows == []


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: LOGIT, "same object twice"),
        (lambda depth: LOGIT, "without arguments"),
        (lambda: 3, "returns 3, which has no fit"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_function(function, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.validate(function, X, COINS)


def test_the_command_line_keeps_a_function_as_the_model(tmp_path, monkeypatch):
    (tmp_path / "makers.py").write_text(
        "from sklearn.linear_model import Ridge\n"
        "one = Ridge()\n"
        "def make(): return Ridge()\n"
        "def same(): return one\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    swept = own_model(load_reference("model", "makers:make"), "1,2", "alpha")
    assert swept.source == "nbboot.Sweep(makers.make, 'alpha', [1, 2])"
    assert swept.value.estimator(2).alpha == 2
    with pytest.raises(nbboot.InputError, match="same object twice"):
        nbboot.validate(
            own_model(load_reference("model", "makers:same"), None, None).value, X, COINS
        )
    del sys.modules["makers"]


def test_what_an_estimator_prints_is_dropped(capsys):
    class Talks(LinearRegression):
        def fit(self, X, y):
            print(X)
            return super().fit(X, y)

        def predict(self, X):
            print(X, file=sys.stderr)
            return super().predict(X)

    streams = sys.stdout, sys.stderr
    fitter = as_family(Talks()).bind(prepare(np.where(X > 2, np.nan, X), Y, missing="keep"))
    assert fitter.refit(Resamples(np.arange(2)), X).error == ""
    fit_once(fitter, 0)(X)
    assert capsys.readouterr() == ("", "")
    assert (sys.stdout, sys.stderr) == streams


def test_fits_that_overlap_in_threads_silence_only_themselves(capsys):
    stream, inside, leave = sys.stdout, threading.Event(), threading.Event()

    def fit():
        with quiet():
            inside.set()
            leave.wait(30)
            print("late fit")

    with quiet():
        thread = threading.Thread(target=fit)
        thread.start()
        inside.wait(30)
        print("early fit")
    print("the user")
    leave.set()
    thread.join()
    assert capsys.readouterr().out == "the user\n"
    assert sys.stdout is stream


class Smoother:
    """It keeps every row that it has met, and gives NaN far from all of them."""

    def __init__(self):
        self.x, self.y = np.empty(0), np.empty(0)

    def fit(self, X, y):
        self.x, self.y = np.r_[self.x, np.ravel(X)], np.r_[self.y, y]
        return self

    def predict(self, X):
        weights = np.exp(-((np.ravel(X)[:, None] - self.x) ** 2) / 0.01)
        return weights @ self.y / weights.sum(axis=1)


@pytest.mark.parametrize("as_function", [False, True])
def test_one_row_that_it_cannot_predict_does_not_hide_a_trained_model(as_function):
    x, y = np.r_[-99.0, :39], np.random.default_rng(0).normal(size=40)

    def trained():
        return Smoother().fit(x[1:], y[1:])

    with pytest.raises(nbboot.InputError, match="before any fit"):
        nbboot.select(trained if as_function else trained(), x, y, folds=3, repeats=1, rng=0)
