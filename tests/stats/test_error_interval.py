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
    centre, factor = sqrt(10 * 9), exp(1.05 * 2 * 1.25 * 0.2)
    found = forms.positive(evidence(10, 2, 9, inflation=1.25, tail=3))
    assert found == pytest.approx((centre / factor, centre * factor * 2))


@pytest.mark.parametrize("own", [0, 1, 10, 1000])
def test_the_bounds_hold_the_estimate_however_far_the_levels_own_is(own):
    lower, upper = forms.positive(evidence(10, 0.1, own))
    assert 0 <= lower <= 10 <= upper and lower < upper


def test_the_share_explained():
    lower, upper = (1 - sqrt(0.4 * 0.3) * exp(sign * 1.05 * 2 * 0.1) for sign in (1, -1))
    assert forms.explained(evidence(0.6, 0.04, 0.7)) == pytest.approx((lower, upper))


def wilson(successes, trials, z):
    level = 2 * stats.norm.cdf(z) - 1
    return stats.binomtest(successes, trials).proportion_ci(level, method="wilson")


def test_an_error_rate_has_wilsons_bounds():
    found = forms.error_share(evidence(0.2, 0.04, 0.16))
    assert found == pytest.approx(tuple(wilson(18, 100, 2 * 1.05)))


def test_an_auc_has_wilsons_bounds_on_the_trials_that_its_error_implies():
    found = forms.ranking(evidence(0.8, 0.04, 0.84))
    assert found == pytest.approx(tuple(wilson(82, 100, 2 * 1.05)))


def test_a_perfect_brier_score_leaves_room_for_misses():
    assert forms.brier(evidence(0, 0, 0)) == pytest.approx((0, 0.01))
    assert forms.brier(evidence(0.2, 0.02, 0.18)) == forms.positive(evidence(0.2, 0.02, 0.18))


def test_a_symmetric_interval():
    assert forms.plain(evidence(1.0, 0.1, 0.9)) == pytest.approx((0.9 - 0.224, 1.0 + 0.224))


def test_folds_that_move_each_other_widen_the_error():
    effects = np.array([[[0, 0.3, -0.3], [0.3, 0, 0], [-0.3, 0, 0]]])
    assert forms.shared_training_inflation(effects, 1.0) == pytest.approx(sqrt(1 + 4 * 0.09))
    assert forms.shared_training_inflation(10 * effects, 1.0) == pytest.approx(sqrt(2))
