"""`assess` on predicted probabilities, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import nbboot
from nbboot import InputError, assess
from nbboot.results.schema import settings_of

RNG = np.random.default_rng(0)
RISK = expit(RNG.normal(0, 1.5, 120)).round(2).clip(0.01, 0.99)  # rounding makes ties
ILL = RNG.random(120) < RISK
TWINS = {"auc": roc_auc_score, "brier": brier_score_loss, "log_loss": log_loss}


@pytest.mark.parametrize("metric", TWINS)
@pytest.mark.parametrize(
    ("y", "predicted", "positive"),
    [
        (ILL, RISK, None),
        (ILL + 1, RISK, None),
        (np.where(ILL, "ill", "well"), RISK, "ill"),
        (pd.Categorical(np.where(ILL, "ill", "well")), 1 - RISK, None),
        (np.where(ILL, "ill", "well"), np.column_stack([RISK, 1 - RISK]), "ill"),
        (np.where(ILL, "ill", "well"), pd.DataFrame({"well": 1 - RISK, "ill": RISK}), None),
    ],
)
def test_two_classes(metric, y, predicted, positive):
    ds = assess(y, predicted, metric=metric, positive=positive, replicates=20, rng=0)
    assert ds.estimate == pytest.approx(TWINS[metric](ILL, RISK))


@pytest.mark.parametrize("metric", TWINS)
def test_three_classes(metric):
    y = np.arange(90) % 3
    p = softmax(np.random.default_rng(1).normal(np.eye(3)[y]), axis=1)
    options = {"multi_class": "ovr"} if metric == "auc" else {}
    ds = assess(np.array(list("abc"))[y], p, metric=metric, replicates=400, rng=0)
    assert ds.estimate == pytest.approx(TWINS[metric](y, p, **options))
    stretch = ds.estimate * (1 - ds.estimate) if metric == "auc" else 1
    assert ds.se == pytest.approx(float(ds.pivot_se * stretch), rel=0.12)


def test_the_aucs_standard_error_is_delongs():
    wins = (np.sign(RISK[ILL, None] - RISK[~ILL]) + 1) / 2
    auc, sides = wins.mean(), (wins.mean(axis=0), wins.mean(axis=1))
    delong = np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))
    ds = assess(ILL, 10 * logit(RISK), metric="auc", rng=0)
    assert ds.pivot_se * auc * (1 - auc) == pytest.approx(delong)
    assert ds.se == pytest.approx(delong, rel=0.06)
    textbook = expit(logit(auc) + np.array([-1.96, 1.96]) * delong / (auc * (1 - auc)))
    np.testing.assert_allclose(ds.interval, textbook, atol=0.015)


def test_every_resample_holds_a_rare_class():
    ds = assess(np.arange(120) < 2, RISK, metric="auc", replicates=200, rng=0)
    assert np.isfinite(ds.draws).all()


def test_the_default_metric_of_probabilities_is_the_brier_score():
    y = np.where(ILL, "ill", "well")
    ds = assess(y, RISK, positive="ill", side_by_side=True, replicates=20)
    assert ds.estimate == pytest.approx(brier_score_loss(ILL, RISK))
    assert ds.population.values.tolist() == ["nonparametric"]
    assert (settings_of(ds)["statistic"], settings_of(ds)["positive"]) == ("brier", "ill")
    names = {"nbboot": nbboot, "y": y, "predicted": RISK}
    assert eval(settings_of(ds)["call"], names).identical(ds)


@pytest.mark.parametrize(
    ("message", "y", "predicted", "options"),
    [
        ("outside 0 to 1", ILL, RISK * 100, {}),
        ("holds labels", ILL, np.where(ILL, "a", "b"), {}),
        ("do not add up", ILL, np.column_stack([RISK, RISK]), {}),
        ("holds 3 classes", np.arange(120) % 3, RISK, {}),
        ("y holds one", np.zeros(120), RISK, {}),
        ("is not a label", ILL, RISK, {"positive": "ill"}),
        ("describes labels", ILL, RISK, {"population": "parametric"}),
        ("only applies to the metrics", ILL, RISK, {"metric": "mae", "positive": True}),
    ],
)
def test_refusals(message, y, predicted, options):
    with pytest.raises(InputError, match=message):
        assess(y, predicted, **{"metric": "brier"} | options)
