"""Class probabilities from logits, which are (..., logit, row) with one logit fewer than classes.

Two classes have the log odds of the second. More have their scores in an orthonormal basis of
the vectors that sum to zero: the same fit and penalty as one score a class, with none redundant.
"""

from functools import cache

import numpy as np
from scipy.linalg import helmert


@cache
def contrasts(classes: int, dtype: np.dtype) -> np.ndarray:
    """(logit, class): the basis."""
    return np.asarray(helmert(classes), dtype=dtype)


def class_scores(logits: np.ndarray) -> np.ndarray:
    """(..., class, row) from (..., logit, row): scores whose softmax is each class's chance."""
    if logits.shape[-2] == 1:
        return np.concatenate([np.zeros_like(logits), logits], axis=-2)
    return np.asarray(contrasts(logits.shape[-2] + 1, logits.dtype).T @ logits)


def _scores(logits: np.ndarray) -> np.ndarray:
    scores = class_scores(logits)
    return np.asarray(scores - scores.max(axis=-2, keepdims=True))


def probabilities(logits: np.ndarray) -> np.ndarray:
    """(..., output, row): of two classes the second's probability, of more each one's."""
    if logits.shape[-2] == 1:
        odds = np.exp(np.minimum(-logits, 80))  # larger would overflow in single precision
        odds += 1
        return np.asarray(np.reciprocal(odds, out=odds))
    scores = np.exp(_scores(logits))
    return np.asarray(scores / scores.sum(axis=-2, keepdims=True))


def indicators(y: np.ndarray, classes: int) -> np.ndarray:
    """(..., output, row): the perfect `probabilities` for class positions (..., row)."""
    return np.asarray(y[..., None, :] == np.arange(classes == 2, classes)[:, None], dtype=float)


def log_loss(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(..., row): minus the log of the true class's probability."""
    if logits.shape[-2] == 1:
        wrong = (logits * (1 - 2 * targets))[..., 0, :]
        odds = np.exp(-np.abs(wrong))
        # In single precision log1p is six times as slow, and its digits are lost in the sum.
        tail = np.log(1 + odds) if odds.dtype == np.float32 else np.log1p(odds)
        return np.asarray(np.maximum(wrong, 0) + tail)
    scores = _scores(logits)
    return np.asarray(np.log(np.exp(scores).sum(axis=-2)) - (scores * targets).sum(axis=-2))


def loss_slope(probability: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(..., logit, row): the derivative of `log_loss` by the logits."""
    error, outputs = probability - targets, probability.shape[-2]
    return np.asarray(error if outputs == 1 else contrasts(outputs, error.dtype) @ error)


def loss_curvature(probability: np.ndarray) -> np.ndarray:
    """(..., logit, logit, row): the second derivative of `log_loss` by the logits."""
    outputs = probability.shape[-2]
    if outputs == 1:
        return np.asarray((probability * (1 - probability))[..., None, :])
    basis = contrasts(outputs, probability.dtype)
    mean = basis @ probability
    curvature = (basis[:, None] * basis) @ probability[..., None, :, :]
    curvature -= mean[..., None, :] * mean[..., None, :, :]
    return np.asarray(curvature)


def curvature_root(probability: np.ndarray) -> np.ndarray:
    """(..., logit, output, row): R such that R R' is `loss_curvature`."""
    outputs = probability.shape[-2]
    if outputs == 1:
        return np.asarray(np.sqrt(loss_curvature(probability)))
    basis = contrasts(outputs, probability.dtype)
    centred = basis[..., None] - (basis @ probability)[..., None, :]
    return np.asarray(centred * np.sqrt(probability)[..., None, :, :])
