"""Class probabilities and their log loss, from (..., output, row) scores.

Two classes have one output, the log odds of the second. More have one score each.
"""

import numpy as np


def probabilities(scores: np.ndarray) -> np.ndarray:
    """(..., output, row): of two classes the second's probability, of more each one's."""
    if scores.shape[-2] == 1:
        odds = np.exp(np.minimum(-scores, 80))  # larger would overflow in single precision
        odds += 1
        return np.asarray(np.reciprocal(odds, out=odds))
    odds = scores - scores.max(axis=-2, keepdims=True)
    np.exp(odds, out=odds)
    return np.asarray(np.divide(odds, odds.sum(axis=-2, keepdims=True), out=odds))


def log_loss(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(..., row), where the targets are class indicators or probabilities."""
    if scores.shape[-2] == 1:
        odds = np.exp(-np.abs(scores))
        # In single precision log1p is six times as slow, and its digits are lost in the sum.
        tail = np.log(1 + odds) if odds.dtype == np.float32 else np.log1p(odds)
        return np.asarray(np.maximum(scores, 0) - scores * targets + tail)[..., 0, :]
    scores = scores - scores.max(axis=-2, keepdims=True)
    return np.asarray(np.log(np.exp(scores).sum(axis=-2)) - (scores * targets).sum(axis=-2))


def scores_of(shares: np.ndarray) -> np.ndarray:
    """The (output, 1) scores that give these shares."""
    return np.asarray(np.log(shares / (1 - shares) if len(shares) == 1 else shares)[:, None])
