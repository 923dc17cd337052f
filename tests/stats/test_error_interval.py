"""The interval's arithmetic, against values worked out apart from the code."""

from math import exp, sqrt

import numpy as np
import pytest
from scipy import stats

from nbboot.stats import error_interval as forms
from nbboot.stats.error_interval import Estimate, Evidence


def evidence(value, se, own, **more):
    nested = Estimate(value, np.array([0.6, 0.8]) * se, trials=100)
    return Evidence(nested, Estimate(own, np.array([se / 2]), trials=100), t=2.0, **more)


@pytest.mark.parametrize(("confidence", "units", "t"), [(0.95, 10, 2.262), (0.9, 31, 1.697)])
def test_the_critical_value_is_students(confidence, units, t):
    assert forms.critical_value(confidence, units) == pytest.approx(t, abs=5e-4)


def test_a_positive_loss():
    lower = sqrt(10 * 9) / 1.1 / exp(1.2 * 2 * 0.2)
    upper = 10 * exp(0.6 * (1.1 + 0.3))
    found = forms.positive(evidence(10, 2, 9, handicap=0.1, tail=1.5))
    assert found == pytest.approx((lower, upper))


@pytest.mark.parametrize("own", [0, 1, 10, 1000])
def test_the_bounds_hold_the_estimate_however_far_the_levels_own_is(own):
    lower, upper = forms.positive(evidence(10, 0.1, own))
    assert 0 <= lower < 10 < upper


def test_the_share_explained():
    lower = 1 - 0.4 * exp(0.2 * (1.1 + 0.1))
    upper = 1 - sqrt(0.4 * 0.3) / exp(1.2 * 2 * 0.1)
    assert forms.explained(evidence(0.6, 0.04, 0.7)) == pytest.approx((lower, upper))


def wilson(successes, trials, z):
    level = 2 * stats.norm.cdf(z) - 1
    return stats.binomtest(successes, trials).proportion_ci(level, method="wilson")


def test_an_error_rate_has_wilsons_bounds():
    found = forms.error_share(evidence(0.2, 0.04, 0.15))
    assert found == pytest.approx((wilson(15, 100, 2).low, wilson(20, 100, 2 * 1.18).high))


def test_an_auc_has_wilsons_bounds_on_the_trials_that_its_error_implies():
    z = 2 * 1.08 * 1.012
    found = forms.ranking(evidence(0.8, 0.04, 0.85))
    assert found == pytest.approx((wilson(80, 100, z).low, wilson(85, 100, z).high))


def test_a_perfect_brier_score_leaves_room_for_misses():
    assert forms.brier(evidence(0, 0, 0)) == pytest.approx((0, 0.01))
    assert forms.brier(evidence(0.2, 0.02, 0.18)) == forms.positive(evidence(0.2, 0.02, 0.18))


def test_a_symmetric_interval():
    assert forms.plain(evidence(1.0, 0.1, 0.9)) == pytest.approx((0.9 - 0.224, 1.0 + 0.224))


def test_folds_that_move_each_other_widen_the_error():
    effects = np.array([[[0, 0.3, -0.3], [0.3, 0, 0], [-0.3, 0, 0]]])
    assert forms.shared_training_inflation(effects, 1.0) == pytest.approx(sqrt(1 + 4 * 0.09))
    assert forms.shared_training_inflation(10 * effects, 1.0) == pytest.approx(sqrt(2))
    assert forms.training_handicap(np.abs(effects), 6.0) == pytest.approx(0.1)
