"""What is read from a classifier, and what is made of it."""

from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.models.user.adapter import as_family
from nbboot.stats.class_metrics import Auc
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.user_metric import user_metrics

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = (X[:, 0] + RNG.normal(size=60) > 0.8).astype(int)
SAMPLE, LOGIT = prepare(X, Y), LogisticRegression()
KEEN = FixedThresholdClassifier(LOGIT, threshold=0.2)


class Own(ClassifierMixin, BaseEstimator):
    def __init__(self, cut=0.5, spoil=None):
        self.cut, self.spoil = cut, spoil

    def fit(self, X, y):
        self.model_, self.classes_ = LogisticRegression().fit(X, y), np.unique(y)
        return self

    def predict_proba(self, X):
        return (self.spoil or np.asarray)(self.model_.predict_proba(X))

    def predict(self, X):
        return (self.model_.predict_proba(X)[:, 1] > self.cut).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(KEEN, {"estimator__max_iter": [99]}, cv=2),
        make_pipeline(GridSearchCV(make_pipeline(KEEN), {}, cv=2)),
        GridSearchCV(Pipeline([("m", LOGIT)]), {"m": [KEEN]}, cv=2),
        RFE(KEEN, n_features_to_select=2),
        Own(0.2),
        nbboot.Sweep(Own(), "cut", [0.2, 0.5]),
    ],
    ids=["search", "nested", "in the grid", "wrapper", "own class", "sweep"],
)
def test_a_threshold_is_kept_wherever_it_is_set(model):
    found = as_family(model).bind(SAMPLE).refit(all_rows(), X).prediction[0, 0, :, 0]
    np.testing.assert_array_equal(found, LOGIT.fit(X, Y).predict_proba(X)[:, 1] > 0.2)


@pytest.mark.parametrize("model", [Own(), StackingClassifier([("a", KEEN)], cv=2)])
def test_a_threshold_that_decides_nothing_leaves_the_probabilities(model):
    assert as_family(model).bind(SAMPLE).output == "probability"


def test_a_candidate_is_read_the_same_without_the_one_that_has_a_threshold():
    models = nbboot.Candidates({"plain": LOGIT, "keen": Own(0.2)})
    assert models.bind(SAMPLE).output == models.bind(SAMPLE, ("plain",)).output == "label"


class Line(nbboot.Family):
    tasks = ("classification",)

    def grid(self, sample):
        return (0,)

    def fit_predict(self, level, x, y, weights, at):
        return at[..., :1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Own(spoil=np.log), "a probability of -"),
        (Own(spoil=lambda p: 100 * p), "between 0 and 1"),
        (Own(spoil=lambda p: p / 2), "add up to 0.5"),
        (Line(), "between 0 and 1"),
    ],
)
def test_what_is_no_probability_is_refused(model, message):
    with pytest.raises(nbboot.InputError, match=message):
        nbboot.select(model, X, Y, folds=3, repeats=1, rng=0)


@pytest.mark.parametrize("squeeze", [lambda p: p * 1e-30, lambda p: p**60, lambda p: 1 - p / 1e13])
def test_the_auc_tells_extreme_probabilities_apart(squeeze):
    scores, fold = squeeze(1 / (1 + np.exp(-X[:, 0]))), np.arange(60) % 2
    held = HeldOut(Y[:, None] * 1.0, scores[None, :, None], fold[None], Units(np.arange(60)), X)
    pairs = [Y[fold == k].sum() * (1 - Y[fold == k]).sum() for k in (0, 1)]
    each = [roc_auc_score(Y[fold == k], scores[fold == k]) for k in (0, 1)]
    assert Auc().estimate(held).value == pytest.approx(np.average(each, weights=pairs))


def older_log_loss(y_true, y_pred, labels=None):
    """Its name for the probabilities up to scikit-learn 1.8."""
    return log_loss(y_true, y_pred, labels=labels)


@pytest.mark.parametrize("labels", [["no", "yes"], ["a", "b", "c"]])
def test_a_proper_score_gets_probabilities_whatever_it_calls_them(labels):
    y, chances = np.arange(60) % len(labels), RNG.dirichlet(np.ones(len(labels)), 60)
    sample, prediction = prepare(X, np.array(labels)[y]), chances[:, int(len(labels) == 2) :]
    for function in older_log_loss, partial(older_log_loss, labels=labels):
        [metric] = user_metrics({"mine": function}, sample, 0.5, [])
        expected = -np.log(chances[np.arange(60), y]).mean()
        assert metric.value(sample.targets(), prediction) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "soft"),
    [
        (lambda y, p: brier_score_loss(y, p), True),
        (lambda y, p: np.abs(y - p).mean(), False),
        (lambda y, p: (y * p).sum() / y.sum(), False),
        (lambda y, p: abs(y.mean() - p.mean()), False),
    ],
)
def test_arithmetic_on_labels_still_gets_labels(function, soft):
    chances = RNG.random(60)
    [metric] = user_metrics({"mine": function}, SAMPLE, 0.5, [])
    expected = function(Y, chances if soft else chances > 0.5)
    assert metric.value(SAMPLE.targets(), chances[:, None]) == pytest.approx(expected)
