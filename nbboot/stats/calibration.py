"""Do predicted probabilities come true as often as they say?"""

import numpy as np
from scipy.special import expit, log_softmax, logit

from nbboot.stats.units import Units

PROBABILITIES = np.linspace(0, 1, 41)
# Keeps the line finite when the classes separate; far too weak to move it otherwise.
RIDGE = 1e-4
# Probabilities are kept this far from 0 and 1, so that their log odds are finite.
CERTAIN = 1e-6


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
    intercept, slope = np.zeros((*score.shape[:-1], 1)), np.zeros((*score.shape[:-2], 1, 1))

    def by_label(values: np.ndarray) -> np.ndarray:
        return np.asarray(values.sum(axis=-1, keepdims=True))

    def total(values: np.ndarray) -> np.ndarray:
        return np.asarray(values.sum(axis=(-2, -1), keepdims=True))

    for _ in range(30):
        p = expit(intercept + slope * score)
        miss, curve = weights * (outcome - p), weights * p * (1 - p)
        lever = curve * score
        own, shared = by_label(curve) + RIDGE, by_label(lever)
        pull = by_label(miss) - RIDGE * intercept
        information = np.maximum(total(lever * score) - total(shared**2 / own), 0) + RIDGE
        turn = (total(miss * score) - RIDGE * slope - total(shared * pull / own)) / information
        shift = (pull - shared * turn) / own
        size = np.maximum(np.abs(shift).max(axis=-2, keepdims=True), np.abs(turn))
        damping = 1 / np.maximum(1, size / (2 + np.abs(slope)))
        intercept, slope = intercept + damping * shift, slope + damping * turn
        if not (size > 1e-4).any():
            break
    return intercept[..., 0], slope[..., 0, 0]


def score_slope(scores: np.ndarray, is_label: np.ndarray) -> float:
    """The factor that turns (row, label) scores into the likeliest probabilities.

    Scores have no scale of their own: unscaled, a level that merely shrinks them would look worse.
    No intercept is fitted, so that decisions and ranks stay the model's.
    """
    spread = (scores - scores.mean(axis=1, keepdims=True)).std() or 1
    rows, labels = scores.shape
    softened = (is_label * rows + 1) / (rows + labels)  # keeps it finite where labels separate
    slopes = np.geomspace(0.02, 4, 30) / spread
    likelihood = (softened * log_softmax(slopes[:, None, None] * scores, axis=2)).sum(axis=(1, 2))
    return float(slopes[likelihood.argmax()])


def bandwidth(rows: int) -> float:
    return float(np.clip(0.35 * rows**-0.25, 0.04, 0.16))


def calibration_curve(
    outcome: np.ndarray, predicted: np.ndarray, units: Units
) -> tuple[np.ndarray, np.ndarray]:
    """The observed share at each of `PROBABILITIES`, and the effective rows behind it.

    `predicted` is (repeat, row). The misses are smoothed, not the outcomes, so that a calibrated
    model gives the diagonal even at the ends.
    """
    width = bandwidth(len(outcome))
    weights, misses = np.zeros((2, len(PROBABILITIES), len(outcome)))
    for p in predicted:
        near = np.exp(-0.5 * ((p - PROBABILITIES[:, None]) / width) ** 2)
        weights += near
        misses += near * (outcome - p)
    total = weights.sum(axis=1)
    low, high = np.quantile(predicted, [0.01, 0.99])
    step = PROBABILITIES[1]
    supported = (low - step < PROBABILITIES) & (high + step > PROBABILITIES)
    total = np.where(supported & (total > 2 * len(predicted)), total, np.nan)
    design_effect = units.design_effect(outcome - predicted.mean(axis=0))
    rows = total**2 / np.maximum((weights**2).sum(axis=1), 1e-300) / design_effect
    return np.clip(PROBABILITIES + misses.sum(axis=1) / total, 0, 1), rows
