"""Measures of the probabilities of ordered classes."""

import numpy as np

from nbboot.stats import error_interval as forms
from nbboot.stats.class_metrics import ErrorRate
from nbboot.stats.metrics import Loss, MeanLoss, Metric


def ranked_probability_score(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The mean, over the cuts between classes, of the Brier score of lying below the cut."""
    return np.asarray(np.square((prediction - targets)[..., :-1].cumsum(axis=-1)).mean(axis=-1))


def steps_off(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(prediction.argmax(axis=-1) - targets.argmax(axis=-1)), dtype=float)


def ordinal_metrics(wrong: Loss, classes: int) -> list[Metric]:
    return [
        MeanLoss("rps", ranked_probability_score, forms.positive, limits=(0, 1)),
        ErrorRate("error_rate", wrong, forms.error_share),
        MeanLoss("mae", steps_off, forms.positive, limits=(0, classes - 1)),
    ]
