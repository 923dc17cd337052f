"""The closed forms against their slow, obvious twins."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression

from nbboot.models.auto import smoothers
from nbboot.models.auto.preparation import FitRows
from nbboot.stats.ridge import with_ones
from nbboot.stats.softmax import probabilities

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(40, 3)), RNG.normal(size=40)
UNITS = [None, np.arange(40) // 4]


def left_out_with(rows, row):
    return np.arange(40) == row if rows.units is None else rows.fold == rows.fold[row]


@pytest.mark.parametrize("units", UNITS)
def test_held_out_ridge_predictions_are_those_of_refits(units):
    rows = FitRows.of(X, Y, np.arange(40) % 3 + 1.0, units)
    found = smoothers.solve(rows.x.T, np.array([1.0, 2, 3]), rows.y[None], rows, 0)
    for row in range(40):
        weighted = rows.x.T * rows.weights * ~left_out_with(rows, row)
        slopes = np.linalg.solve(weighted @ rows.x + np.diag([1, 2, 3]), weighted @ rows.y)
        assert found.held_out[0, row] == pytest.approx(rows.x[row] @ slopes)


def test_whitening_undoes_shared_noise():
    rows = FitRows.of(X, Y, np.ones(40), UNITS[1])
    covariance = 0.6 * (rows.units[:, None] == rows.units) + 0.4 * np.eye(40)
    whiten = rows.whiten(np.eye(40), 0.6)
    np.testing.assert_allclose(whiten.T @ covariance @ whiten, 0.4 * np.eye(40), atol=1e-12)


@pytest.mark.parametrize("units", UNITS)
def test_held_out_kernel_predictions_are_those_of_refits(units):
    rows = FitRows.of(X, Y, np.arange(40) % 3 + 1.0, units)
    process = smoothers.Process(None, rows.x.T, np.ones(3), rows, 0.0)
    found, _ = process._exact(rows.x.T, 2.0, np.ones(3), rows.y[None])
    prior = 2 * Matern(5**0.5, nu=2.5)(rows.x) + rows.x @ rows.x.T
    for row in range(40):
        rest = ~left_out_with(rows, row)
        covariance = (prior + np.diag(1 / rows.weights))[rest][:, rest]
        expected = prior[row, rest] @ np.linalg.solve(covariance, rows.y[rest])
        assert found.held_out[0, row] == pytest.approx(expected)


def test_the_logistic_descent_agrees_with_scikit_learn():
    labels = np.digitize(X[:, 0] + Y, [-0.5, 0.5])
    design, targets = with_ones(X.T), np.eye(3)[labels].T
    preconditioner, penalties = np.tile(np.eye(4) / 10, (3, 1, 1)), np.array([1e-6, 2, 2, 2])
    found = smoothers._descend(
        design, targets, np.ones(40), penalties, np.zeros((3, 4)), preconditioner
    )
    expected = LogisticRegression(C=0.5, tol=1e-8).fit(X, labels).predict_proba(X)
    np.testing.assert_allclose(probabilities(found @ design).T, expected, atol=0.02)
