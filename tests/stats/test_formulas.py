import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from nbboot.outcomes.classes import Classes
from nbboot.questions.error import point632_plus
from nbboot.stats import choice
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import logistic_line
from nbboot.stats.class_metrics import Auc
from nbboot.stats.decomposition import zero_one_terms
from nbboot.stats.metrics import HeldOut, regression_metrics
from nbboot.stats.units import Units

SEEDS = st.integers(0, 10_000)


def test_632plus_by_hand():
    assert point632_plus(0.1, 1.3, 0.5) == pytest.approx(1.0056)
    assert point632_plus(0.3, 0.2, 0.5) == pytest.approx(0.368 * 0.3 + 0.632 * 0.2)


def test_one_se_picks_the_simplest_level_near_the_best():
    penalties, errors = [10, 1, 0.1, 0.01], np.array([1.50, 1.08, 1.00, 1.05])
    assert penalties[choice.one_se(errors, np.full(4, 0.1))] == 1


def test_the_elbow_ignores_a_wild_tail_and_a_flat_curve():
    se = np.full(7, 0.1)
    assert choice.elbow(np.array([9, 5, 1.2, 1.1, 1.0, 1.3, 1e6]), se) == 2
    assert choice.elbow(np.array([1, 1.01, 0.97, 1, 1, 1, 2]), se) == 0


def test_variance_helps_where_the_usual_prediction_is_wrong():
    prediction = np.array([0.0] * 7 + [1.0] * 3).reshape(10, 1, 1)
    np.testing.assert_allclose(zero_one_terms(prediction, np.ones((1, 1)), 0.5), [1, -0.3, 0, 0.7])


@given(SEEDS)
def test_the_paired_standard_error_is_the_t_tests(seed):
    losses = 5 + np.random.default_rng(seed).normal(size=(3, 20))
    result = choice.contest_of(losses, Units(np.arange(20)), 0.0)
    best = losses.mean(axis=1).argmin()
    np.testing.assert_allclose(result.paired_se, stats.sem(losses - losses[best], axis=1))


def test_copies_within_a_unit_add_no_certainty():
    values = np.random.default_rng(0).normal(size=10)
    units = Units(np.tile(np.arange(10), 5))
    assert units.standard_error(np.tile(values, 5)) == pytest.approx(stats.sem(values))
    assert units.design_effect(np.tile(values, 5)) == pytest.approx(5)


@given(SEEDS)
def test_weighted_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, p, w = np.arange(30) % 2, rng.integers(1, 10, 30) / 10, rng.integers(4, size=30) * 1.0
    twins = {
        "mse": sk.mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "brier": sk.brier_score_loss,
        "log_loss": sk.log_loss,
        "auc": sk.roc_auc_score,
        "error_rate": lambda y, p, sample_weight: sk.zero_one_loss(
            y, p > 0.5, sample_weight=sample_weight
        ),
    }
    ours = {metric.name: metric for metric in regression_metrics() + Classes((0, 1)).metrics(0.5)}
    for name, twin in twins.items():
        found = ours[name].value(y[:, None] * 1.0, p[:, None], w)
        assert found == pytest.approx(twin(y, p, sample_weight=w))


def test_auc_and_its_error_are_delongs():
    rng = np.random.default_rng(0)
    y = np.arange(200) < 60
    p = stats.norm.cdf(y + rng.normal(size=200)).round(1)
    held = HeldOut(
        y[:, None] * 1.0, p[None, :, None], np.zeros((1, 200), int), Units(np.arange(200)), y
    )
    wins = np.sign(p[y, None] - p[~y]) / 2 + 0.5
    found = Auc().estimate(held)
    assert found.value == pytest.approx(wins.mean())
    delong = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert np.linalg.norm(found.deviations) == pytest.approx(delong, rel=0.01)


def test_auc_compares_rows_of_one_fold_only():
    y, fold = np.array([0.0, 1, 0, 1]), np.array([[0, 0, 1, 1]])
    held = HeldOut(
        y[:, None], np.array([[[0.1], [0.2], [0.8], [0.9]]]), fold, Units(np.arange(4)), y
    )
    assert Auc().estimate(held).value == 1


def test_the_logistic_line_and_the_wilson_interval():
    rng = np.random.default_rng(0)
    score = 3 * rng.normal(size=200)
    y = score / 2 - 1 + rng.logistic(size=200) > 0
    twin = LogisticRegression(C=np.inf, tol=1e-10).fit(score[:, None], y)
    np.testing.assert_allclose(
        logistic_line(score, y * 1.0), [*twin.intercept_, *twin.coef_[0]], atol=1e-4
    )
    expected = stats.binomtest(3, 20).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson(np.array(0.15), np.array(20), 1.959964), expected, atol=1e-6)
