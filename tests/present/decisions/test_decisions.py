"""The decisions against scikit-learn, statsmodels and closed forms, on the same predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from nbboot import pipeline
from nbboot.data.prepare import prepare
from nbboot.questions import decisions
from nbboot.questions.decisions import THRESHOLDS
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units

RATES = ("sensitivity", "specificity", "ppv", "npv")


def counted(y, p, threshold=0.5, units=None, output="probability"):
    """`p` is (repeat, row) for two classes, and (repeat, row, class) for more."""
    sample = prepare(np.arange(len(y), dtype=float), y, task="classification")
    p = p if p.ndim == 3 else p[..., None]
    units = Units(np.arange(len(y)) if units is None else units)
    held = HeldOut(sample.targets(), p, np.zeros(p.shape[:2], int), units, sample.x)
    found = decisions.answer(sample, held, output, threshold, 0.95)
    found.settings["confidence"] = 0.95
    return pipeline.as_result("validation", sample, found)


def two(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(-0.7, 1.5, rows)
    return (rng.random(rows) < expit(score + 0.5)) * 1, expit(score).round(2).clip(0.01, 0.99)


@pytest.mark.parametrize("threshold", [0.5, 0.123])
def test_two_classes_as_scikit_learn_counts_them(threshold):
    y, p = two()
    ds, decided = counted(y, p[None], threshold), (p > threshold) * 1
    matrix = metrics.confusion_matrix(y, decided)
    np.testing.assert_allclose(ds.confusion, matrix)
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, decided)
    expected = [recall[1], recall[0], precision[1], precision[0]]
    np.testing.assert_allclose([ds[name] for name in RATES], expected)
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, len(y) - 1))
    hits, trials = np.diag(matrix)[[1, 0, 1, 0]], [*matrix.sum(1)[::-1], *matrix.sum(0)[::-1]]
    wilson = np.transpose(proportion_confint(hits, trials, alpha, "wilson"))
    np.testing.assert_allclose([ds[f"{name}_interval"] for name in RATES], wilson)
    np.testing.assert_allclose(ds.confusion_interval[1, 1], wilson[0] * y.sum())
    assert ds.sensitivity_curve.sel(threshold=threshold) == ds.sensitivity


def test_more_classes_each_against_the_rest_over_the_repeats():
    rng = np.random.default_rng(1)
    y = rng.choice(4, 200, p=[0.5, 0.3, 0.15, 0.05])
    p = rng.dirichlet(np.ones(4), (3, 200)) * 0.7 + 0.3 * np.eye(4)[y]
    ds, truth, decided = counted(y, p), np.tile(y, 3), p.argmax(axis=2).ravel()
    np.testing.assert_allclose(ds.confusion, metrics.confusion_matrix(truth, decided) / 3)
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(truth, decided).reshape(4, 4).T
    expected = [tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)]
    np.testing.assert_allclose([ds[name] for name in RATES], expected)
    found = ds.sensitivity_curve.sel(label="2", threshold=0.4)
    assert found == pytest.approx((p[:, y == 2, 2] > 0.4).mean())


def test_the_roc_curve_is_scikit_learns_on_a_grid_that_ignores_the_data():
    y, p = two()
    ds = counted(y, p[None])
    np.testing.assert_array_equal(ds.threshold, THRESHOLDS)
    ours = np.column_stack([1 - ds.specificity_curve, ds.sensitivity_curve]).round(9)
    theirs = np.column_stack(metrics.roc_curve(y, p, drop_intermediate=False)[:2]).round(9)
    assert set(map(tuple, ours)) == set(map(tuple, theirs))


def test_net_benefit_by_its_definition():
    y, p = two(1_500)
    ds = counted(y, p[None])
    for threshold in (0.1, 0.3, 0.6):
        odds, here = threshold / (1 - threshold), ds.sel(threshold=threshold)
        each = (p > threshold) * np.where(y, 1, -odds)
        assert here.net_benefit == pytest.approx(each.mean())
        assert here.net_benefit_all == pytest.approx(np.where(y, 1, -odds).mean())
        width = float(np.ptp(here.net_benefit_interval.values))
        assert width == pytest.approx(2 * 1.96 * stats.sem(each), rel=0.02)
    lower, upper = ds.net_benefit_interval.sel(threshold=0.995).values  # which no row passes
    assert lower < 0 < upper


def test_the_intercept_is_a_logistic_fit_with_an_offset():
    y, p = two(1_500)
    fit = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=logit(p)).fit()
    ds = counted(y, p[None])
    assert ds.calibration_intercept == pytest.approx(fit.params[0], abs=1e-6)
    np.testing.assert_allclose(ds.calibration_intercept_interval, fit.conf_int()[0], atol=0.01)
    certain = counted(y, (p[None] > 0.5) * 1.0)
    assert np.isfinite(certain.calibration_intercept_interval).all()


def test_copies_within_a_group_add_no_certainty():
    y, p = two(120)
    alone = counted(y, p[None])
    copied = counted(y.repeat(8), p.repeat(8)[None], units=np.arange(120).repeat(8))
    for name in (*RATES, "calibration_intercept", "sensitivity_curve"):
        np.testing.assert_allclose(copied[f"{name}_interval"], alone[f"{name}_interval"], atol=0.02)
    middle = {"threshold": slice(0.1, 0.5)}
    np.testing.assert_allclose(
        copied.net_benefit_interval.sel(middle), alone.net_benefit_interval.sel(middle), atol=0.01
    )


def test_many_rows_keep_their_figures_and_widths():
    y, p = two(9_000)
    ds, found = counted(y, p[None]), (p[y == 1] > 0.5)
    assert ds.sensitivity == pytest.approx(found.mean())
    width = np.ptp(ds.sensitivity_interval.values)
    assert width == pytest.approx(2 * 1.96 * stats.sem(found), rel=0.06)


def test_a_class_that_is_never_predicted_has_no_predictive_value():
    y, p = two()
    ds = counted(y, p[None] / 3)
    assert ds.sensitivity == 0 and ds.specificity == 1 and ds.npv == pytest.approx(1 - y.mean())
    assert 0.02 < ds.sensitivity_interval[1] < 0.04
    assert pd.isna([ds.ppv.item(), *ds.ppv_interval.values]).all()


def test_scores_and_labels_get_only_what_they_support():
    y, p = two()
    scores, labels = (
        counted(y, p[None], output="score"),
        counted(y, p[None].round(), output="label"),
    )
    assert "sensitivity_curve" in scores and "sensitivity_curve" not in labels
    assert not {"net_benefit", "calibration_intercept"} & {*scores, *labels}
    assert labels.sensitivity == scores.sensitivity
