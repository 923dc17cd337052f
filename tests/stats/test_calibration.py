import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from nbboot.stats.calibration import RIDGE, CalibrationLines, parallel_lines


@pytest.mark.parametrize(("lines", "outputs"), [(1, 1), (3, 1), (1, 3), (2, 3)])
def test_derivatives_match_differences(lines, outputs):
    rng = np.random.default_rng(0)
    scores, offset = rng.normal(size=(2, 1, lines, outputs, 20))
    targets = rng.dirichlet(np.ones(max(outputs, 2)), (1, lines, 20)).mT[:, :, :outputs]
    problem = CalibrationLines(scores, targets, rng.random((1, lines, 1, 20)), offset)
    point = rng.normal(size=1 + lines * outputs)
    gradient, hessian = problem.derivatives(point[None])
    first = approx_fprime(point, lambda p: problem.loss(p[None])[0])
    second = approx_fprime(point, lambda p: problem.derivatives(p[None])[0][0])
    np.testing.assert_allclose(gradient[0], first, atol=1e-5)
    np.testing.assert_allclose(hessian[0], second, atol=1e-5)


def test_parallel_lines_are_one_weighted_logistic_regression_a_replicate():
    rng = np.random.default_rng(0)
    score, weights = rng.normal(size=(4, 3, 50)), rng.random((4, 1, 50))
    outcome = rng.random((4, 3, 50)) < expit(np.arange(4)[:, None, None] * score - 1)
    intercepts, slopes = parallel_lines(score, outcome * 1.0, weights)
    for b in range(4):
        design = np.column_stack([score[b].ravel(), np.eye(3).repeat(50, axis=0)])
        twin = LogisticRegression(C=1 / RIDGE, fit_intercept=False, solver="newton-cg", tol=1e-12)
        twin.fit(design, outcome[b].ravel(), np.tile(weights[b, 0], 3))
        np.testing.assert_allclose([slopes[b], *intercepts[b]], twin.coef_[0], atol=1e-6)


def test_a_replicate_that_failed_leaves_the_others_alone():
    score = np.array([[[-1.0, 0, 1, 2]], [[np.nan] * 4]])
    outcome = np.array([[0.0, 1, 0, 1]])
    slopes = parallel_lines(score, outcome)[1]
    assert slopes[0] == parallel_lines(score[0], outcome)[1] > 0
    assert np.isnan(slopes[1])
