"""Class probabilities from logits, which are (..., logit, row) with one logit fewer than classes.

Two classes have the log odds of the second. More have their scores in an orthonormal basis of
the vectors that sum to zero: the same fit and penalty as one score a class, with none redundant.
"""

from functools import cache

import numpy as np
from scipy.linalg import helmert

from nbboot.stats import softmax


@cache
def contrasts(classes: int, dtype: np.dtype) -> np.ndarray:
    """(logit, class): the basis."""
    return np.asarray(helmert(classes), dtype=dtype)


def class_scores(logits: np.ndarray) -> np.ndarray:
    """(..., class, row) from (..., logit, row): scores whose softmax gives the probabilities."""
    if logits.shape[-2] == 1:
        return np.concatenate([np.zeros_like(logits), logits], axis=-2)
    return np.asarray(contrasts(logits.shape[-2] + 1, logits.dtype).T @ logits)


def _output_scores(logits: np.ndarray) -> np.ndarray:
    return logits if logits.shape[-2] == 1 else class_scores(logits)


def probabilities(logits: np.ndarray) -> np.ndarray:
    return softmax.probabilities(_output_scores(logits))


def indicators(y: np.ndarray, classes: int) -> np.ndarray:
    """(..., output, row): the perfect `probabilities` for class positions (..., row)."""
    return np.asarray(y[..., None, :] == np.arange(classes == 2, classes)[:, None], dtype=float)


def log_loss(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return softmax.log_loss(_output_scores(logits), targets)


def loss_gradient(probability: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(..., logit, row): the derivative of `log_loss` by the logits."""
    error, outputs = probability - targets, probability.shape[-2]
    return np.asarray(error if outputs == 1 else contrasts(outputs, error.dtype) @ error)


def loss_hessian(probability: np.ndarray) -> np.ndarray:
    """(..., logit, logit, row): the second derivative of `log_loss` by the logits."""
    outputs = probability.shape[-2]
    if outputs == 1:
        return np.asarray((probability * (1 - probability))[..., None, :])
    basis = contrasts(outputs, probability.dtype)
    mean = basis @ probability
    curvature = (basis[:, None] * basis) @ probability[..., None, :, :]
    curvature -= mean[..., None, :] * mean[..., None, :, :]
    return np.asarray(curvature)


def hessian_root(probability: np.ndarray) -> np.ndarray:
    """(..., logit, output, row): R such that R R' is `loss_hessian`."""
    outputs = probability.shape[-2]
    if outputs == 1:
        return np.asarray(np.sqrt(loss_hessian(probability)))
    basis = contrasts(outputs, probability.dtype)
    centred = basis[..., None] - (basis @ probability)[..., None, :]
    return np.asarray(centred * np.sqrt(probability)[..., None, :, :])
