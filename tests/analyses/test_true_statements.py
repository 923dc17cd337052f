"""Metrics, verdicts and cautions say what is so."""

from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer, recall_score

import nbboot
from tests.present.pages import found

FOLDS = {"folds": 5, "repeats": 1, "rng": 0}
FEW = FOLDS | {"replicates": 4}


def messages(ds):
    return {caution.code: caution.message for caution in ds.nbboot.cautions}


def figure(ds, metric):
    return ds.performance.sel(metric=metric).item()


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    return x, (3 * x[:, 0] + rng.normal(size=200) > 3.5) * 1


class Labels:
    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


def test_the_commonest_class_ignores_the_threshold(rare):
    ds = nbboot.validate(nbboot.Logistic([1]), *rare, threshold=0.05, **FEW)
    assert ds.estimates.sel(scheme="baseline", metric="error_rate") == pytest.approx(rare[1].mean())
    assert "'1' predicted above a probability of 0.05" in ds.nbboot.verdict()


def test_guessing_among_even_classes_misses_half(rare):
    ds = nbboot.validate(
        nbboot.Logistic([1]), rare[0][:50], np.arange(50) % 2, **FEW | {"folds": 10}
    )
    assert "commonest class would miss 50%" in ds.nbboot.verdict()


def test_scores_that_rank_well_are_a_signal(rare):
    ds = nbboot.validate(RidgeClassifier(), *rare, **FEW)
    assert ds.improvement_interval[0] > 0
    assert figure(ds, "auc") > 0.9
    assert "no_signal" not in messages(ds)
    ds["improvement_interval"][0] = -0.1
    assert "reason.ranks" in found(ds) and "no_signal" not in messages(ds)


@pytest.mark.parametrize(
    ("rival", "measure"), [(RidgeClassifier(), "AUC"), (Labels(), "error rate")]
)
def test_no_model_loses_for_lack_of_probabilities(rare, rival, measure):
    ds = nbboot.compare({"a": LogisticRegression(), "b": rival}, *rare, **FOLDS)
    assert "undecided" in found(ds)
    assert f"the {measure} to expect" in ds.nbboot.verdict()
    assert set(messages(ds)) == {"not_probabilities", "rare_class"}


@pytest.mark.parametrize("model", [RidgeClassifier(), Labels()])
def test_a_threshold_needs_probabilities(rare, model):
    with pytest.raises(nbboot.InputError, match=r"threshold=0\.2 is a probability"):
        nbboot.validate(model, *rare, threshold=0.2)
    with pytest.raises(nbboot.InputError, match=r"threshold=0\.2 is a probability"):
        nbboot.compare({"a": nbboot.Logistic(), "b": model}, *rare, threshold=0.2)


def test_a_built_in_metric_can_be_asked_for(sine):
    models = {"line": nbboot.Linear(), "curve": nbboot.Polynomial([5])}
    both = nbboot.compare(models, *sine(), metric="mae", **FOLDS)
    assert "the mean absolute error to expect" in both.nbboot.verdict()
    one = nbboot.validate(models["curve"], *sine(), metric="mae", **FEW)
    assert "Its mean absolute error is" in one.nbboot.verdict()


@pytest.mark.parametrize(("labels", "positive"), [((1, 0), 0), ((1, 2), None)])
def test_a_metric_scores_the_positive_label(rare, labels, positive):
    x, y = rare[0], np.array(labels)[rare[1]]
    metric = {
        "name": "recall",
        "function": recall_score,
        "scorer": make_scorer(recall_score),
        "other": partial(recall_score, pos_label=labels[0]),
    }
    ds = nbboot.validate(nbboot.Logistic([1]), x, y, positive=positive, metric=metric, **FEW)
    assert figure(ds, "name") == figure(ds, "function") == figure(ds, "scorer")
    missed = (1 - figure(ds, "name")) * rare[1].mean() + (1 - figure(ds, "other")) * (
        1 - rare[1].mean()
    )
    assert missed == pytest.approx(figure(ds, "error_rate"))


@pytest.mark.parametrize(
    "metric", ["neg_mean_absolute_percentage_error", lambda y, guess: np.mean(abs(1 - guess / y))]
)
def test_a_percentage_of_zero_is_refused(sine, metric):
    x, y = sine()
    with pytest.raises(nbboot.InputError, match="zero, as in row 4"):
        nbboot.validate(nbboot.Linear(), x, np.where(np.arange(100) == 3, 0, y), metric=metric)


def test_a_deviance_takes_counts_of_zero_and_says_when_it_fails(sine):
    x, y = sine(40)
    counts, name = y.clip(0).round(), "neg_mean_poisson_deviance"
    ds = nbboot.validate(nbboot.Constant(), x, counts, metric=name, **FEW)
    assert ds.performance_interval.sel(metric=name)[0] < figure(ds, name) < 0
    assert "undefined_metric" not in messages(ds)
    negative = nbboot.validate(nbboot.Constant(-1), x, counts, metric=name, **FEW)
    assert name in messages(negative)["undefined_metric"]
    models = {"a": nbboot.Constant(-1), "b": nbboot.Constant()}
    both = nbboot.compare(models, x, counts, metric=name, **FOLDS)
    assert found(both)["better"]["model"] == "b"
    assert "n/a" not in both.nbboot.verdict()


def test_cautions_count_what_a_holdout_leaves(sine, classes):
    ds = nbboot.select(nbboot.Linear(), *sine(), groups=np.arange(100) % 10, holdout=0.5, **FOLDS)
    assert "only 5 groups to learn from" in messages(ds)["few_groups"]
    x, y = classes(40)[0], np.arange(40) < 12
    ds = nbboot.select(nbboot.Logistic([1]), x, y, holdout=0.5, **FOLDS)
    assert found(ds)["rare_class"]["classes"] == [f"'True' ({y[~ds.is_test.values].sum()})"]


def test_one_large_group_is_few_groups(sine):
    ds = nbboot.select(nbboot.Linear(), *sine(), groups=np.arange(100).clip(69), **FOLDS)
    assert found(ds)["few_groups.uneven"]["effective"] == 2


def test_coarse_columns_repeat_without_being_copies(classes):
    x, y = classes(100)
    assert "duplicate_rows" not in messages(nbboot.select(nbboot.Logistic([1]), x > 0, y, **FOLDS))
    twice = np.tile(x.round(1), (2, 1)), np.tile(y, 2)
    apart = nbboot.select(nbboot.Logistic([1]), *twice, groups=False, **FOLDS)
    assert "duplicate_rows" in messages(apart)


def test_a_leak_need_not_be_a_line(sine):
    x, y = sine()
    assert (
        "'x1'" in messages(nbboot.select(nbboot.Linear(), np.c_[x, np.exp(y)], y, **FOLDS))["leak"]
    )
    cut = nbboot.select(nbboot.Logistic([1]), np.c_[x, y], y > 1, **FOLDS)
    assert "given away by 'x1'" in messages(cut)["leak"]
    sorted_by_class = np.c_[x, np.ones(100)], np.arange(100) < 50
    assert "leak" not in messages(nbboot.select(nbboot.Logistic([1]), *sorted_by_class, **FOLDS))


def test_a_calibration_line_is_no_leak(sine):
    x, y = sine()
    assert "leak" not in messages(nbboot.select(nbboot.Linear(), x, 100 * x + y, **FOLDS))
    assert "leak" in messages(nbboot.select(nbboot.Linear(), y.round(1), y, **FOLDS))


def test_more_rows_do_little_for_the_nearest_neighbour(sine):
    """Its loss is twice the noise at any size, so the true gain is near 0."""
    model, options = nbboot.Neighbors([1]), {"repeats": 3, "replicates": 20, "rng": 0}
    gains = [nbboot.validate(model, *sine(200, seed), **options).gain for seed in range(5)]
    assert np.median(gains) < 0.08
