"""Do predicted probabilities come true as often as they say?"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from nbboot.stats.newton import Newton
from nbboot.stats.softmax import log_loss, probabilities
from nbboot.stats.units import Units

PROBABILITIES = np.linspace(0, 1, 41)
# Keeps the line finite when the classes separate; far too weak to move it otherwise.
RIDGE = 1e-4
# Probabilities are kept this far from 0 and 1, so that their log odds are finite.
CERTAIN = 1e-6
# A step that promises less than this many nats is the last.
TOLERANCE = 1e-8


def log_odds(probability: np.ndarray) -> np.ndarray:
    return np.asarray(logit(np.clip(probability, CERTAIN, 1 - CERTAIN)))


def logistic_line(
    score: np.ndarray, outcome: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Intercept and slope of the logistic regression of `outcome` on `score`, on the last axis."""
    score, outcome, weights = (np.atleast_1d(a)[..., None, :] for a in (score, outcome, weights))
    intercepts, slope = parallel_lines(score, outcome, weights)
    return intercepts[..., 0], slope


def parallel_lines(
    score: np.ndarray, outcome: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic lines through (..., label, row): an intercept a label, and one slope for all."""
    *batch, labels, rows = score.shape
    count = math.prod(batch)
    score, outcome, weights = (
        np.broadcast_to(part, score.shape).reshape(count, labels, 1, rows)
        for part in (score, outcome, weights)
    )
    lines = CalibrationLines(score, outcome, weights, np.zeros((count, 1, 1, 1)))
    newton = Newton(lines, np.tile(np.eye(1, 1 + labels), (count, 1)))  # from the ideal line
    found = newton.minimise(np.full(1 + labels, RIDGE), TOLERANCE)[0].reshape(*batch, 1 + labels)
    return found[..., 1:], found[..., 0]


@dataclass(frozen=True, eq=False)
class CalibrationLines:
    """The log loss of `offset` + slope x `scores` + an intercept for each line and output.

    Arrays are (replicate, line, output, row), and `weights` has one output. The lines are separate
    classifiers that share the slope. A point is the slope and then the intercepts.
    """

    scores: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(*(part[which] for part in vars(self).values()))

    def _moved(self, point: np.ndarray) -> np.ndarray:
        intercepts = point[:, 1:].reshape(*self.scores.shape[:3], 1)
        return np.asarray(point[:, 0, None, None, None] * self.scores + intercepts)

    def loss(self, point: np.ndarray) -> np.ndarray:
        losses = log_loss(self.offset + self._moved(point), self.targets)
        return np.asarray(np.vecdot(losses, self.weights[:, :, 0]).sum(axis=1))

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count, lines, outputs, _ = self.scores.shape
        size = lines * outputs
        p = probabilities(self.offset + self._moved(point))
        residuals, weighted = self.weights * (p - self.targets), self.weights * p
        mixed = weighted * (self.scores - (p * self.scores).sum(axis=2, keepdims=True))
        gradient, hessian = np.empty((count, 1 + size)), np.empty((count, 1 + size, 1 + size))
        for by_scores, row in (residuals, gradient), (mixed, hessian[:, 0]):
            row[:, 0] = np.vecdot(by_scores, self.scores).sum(axis=(1, 2))
            row[:, 1:] = by_scores.sum(axis=3).reshape(count, size)
        hessian[..., 0] = hessian[:, 0]
        blocks = weighted.sum(axis=3, keepdims=True) * np.eye(outputs) - weighted @ p.mT
        apart = np.einsum("blij,lm->blimj", blocks, np.eye(lines))
        hessian[:, 1:, 1:] = apart.reshape(count, size, size)
        return gradient, hessian

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.asarray(
            min(self.scores.shape[2], 2) * np.abs(self._moved(step)).max(axis=(1, 2, 3))
        )


def score_slope(
    scores: np.ndarray, is_label: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The factor that turns (row, label) scores into the likeliest probabilities.

    Scores have no scale of their own: unscaled, a level that merely shrinks them would look worse.
    No intercept is fitted, so that decisions and ranks stay the model's.
    """
    spread = (scores - scores.mean(axis=1, keepdims=True)).std() or 1
    rows, labels = scores.shape
    softened = (is_label * rows + 1) / (rows + labels)  # keeps it finite where labels separate
    slopes = np.geomspace(0.02, 4, 30) / spread
    losses = log_loss(slopes[:, None, None] * scores.T, softened.T)
    return float(slopes[np.average(losses, axis=1, weights=weights).argmin()])


def bandwidth(rows: float) -> float:
    return float(np.clip(0.35 * rows**-0.25, 0.04, 0.16))


def calibration_curve(
    outcome: np.ndarray, predicted: np.ndarray, units: Units
) -> tuple[np.ndarray, np.ndarray]:
    """The observed share at each of `PROBABILITIES`, and the effective rows behind it.

    `predicted` is (repeat, row). The residuals are smoothed, not the outcomes, so that a calibrated
    model gives the diagonal even at the ends.
    """
    width = bandwidth(units.effective_rows)
    weights, residuals = np.zeros((2, len(PROBABILITIES), len(outcome)))
    for p in predicted:
        near = units.counts * np.exp(-0.5 * ((p - PROBABILITIES[:, None]) / width) ** 2)
        weights += near
        residuals += near * (outcome - p)
    total = weights.sum(axis=1)
    low, high = np.quantile(predicted, [0.01, 0.99])
    step = PROBABILITIES[1]
    supported = (low - step < PROBABILITIES) & (high + step > PROBABILITIES)
    total = np.where(supported & (total > 2 * len(predicted)), total, np.nan)
    # The squared weights below already allow for the rows' own.
    design_effect = units.design_effect(outcome - predicted.mean(axis=0)) / np.mean(units.counts**2)
    rows = total**2 / np.maximum((weights**2).sum(axis=1), 1e-300) / design_effect
    return np.clip(PROBABILITIES + residuals.sum(axis=1) / total, 0, 1), rows
