"""Measures of the probabilities of ordered classes."""

import numpy as np

from nbboot.stats import error_interval as forms
from nbboot.stats.class_metrics import ErrorRate
from nbboot.stats.metrics import HeldOut, Loss, MeanLoss, Metric


def below_cuts(probability: np.ndarray) -> np.ndarray:
    """(..., cut): the chance of lying below each cut. Along so few classes, `cumsum` is slower."""
    classes = probability.shape[-1]
    return np.tensordot(probability, np.tri(classes - 1, classes).T, 1)


def ranked_probability_score(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The mean, over the cuts between classes, of the Brier score of lying below the cut."""
    misses = below_cuts(prediction - targets)
    return np.asarray(np.vecdot(misses, misses) / misses.shape[-1])


def steps_off(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(prediction.argmax(axis=-1) - targets.argmax(axis=-1)), dtype=float)


class MeanSteps(MeanLoss):
    def without_model(self, guesses: HeldOut, ordered: bool) -> float:
        """The median class is the guess that is fewest steps off. See `ErrorRate` for its rows."""
        shares = guesses.prediction if ordered else guesses.mean_target
        median = shares.cumsum(axis=-1) >= 0.5
        return float(guesses.units.mean(steps_off(guesses.targets, median)).mean())


def ordinal_metrics(wrong: Loss, classes: int) -> list[Metric]:
    return [
        MeanLoss("rps", ranked_probability_score, forms.brier, limits=(0, 1)),
        ErrorRate("error_rate", wrong, forms.error_share),
        MeanSteps("mae", steps_off, forms.brier, limits=(0, classes - 1)),
    ]
