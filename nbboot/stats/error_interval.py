"""The interval around a nested cross-validation estimate. docs/methods.md has the reasoning."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from nbboot.stats.calibration import wilson
from nbboot.stats.units import length

PAIRED_MARGIN = 1.1


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric on held-out rows.

    deviations: a vector whose length is the naive standard error; two models' subtract
    trials:     the rows that it rests on
    least_se:   a floor, for samples that happen to look too tame
    """

    value: float
    deviations: np.ndarray
    trials: float
    least_se: float = 0.0
    ceiling: float = np.inf

    @property
    def se(self) -> float:
        return max(float(length(self.deviations)), self.least_se)


def critical_value(confidence: float, units: float) -> float:
    return float(stdtrit(max(units - 1, 1), (1 + confidence) / 2))


def shared_training_inflation(effects: np.ndarray, naive_se: float) -> float:
    """The factor by which folds that train on each other's rows widen the standard error.

    `effects[repeat, k, l]` is what leaving fold l out of training adds to the mean loss through
    fold k. Where k's effect on l goes with l's effect on k, the folds' losses covary.
    """
    if not effects.size or not naive_se:
        return 1.0
    off_diagonal = ~np.eye(effects.shape[1], dtype=bool)
    scaled = np.nan_to_num(effects / naive_se).clip(-1e6, 1e6)
    scaled = (scaled - scaled[:, off_diagonal].mean(axis=1)[:, None, None]) * off_diagonal
    covariance = np.median((scaled * scaled.mT).sum(axis=(1, 2)))
    return float(np.sqrt(1 + np.clip(covariance, 0, 1)))


def error_interval(
    scale: str, nested: Estimate, own: Estimate, reach: float
) -> tuple[float, float]:
    """`reach` standard errors beyond the pessimistic `nested` and the winner's optimistic `own`."""
    low, high = sorted([nested.value, own.value])
    if scale == "plain":
        return low - reach * nested.se, high + reach * nested.se
    if scale == "complement":
        factor = np.exp(reach * min(nested.se / max(1 - nested.value, 1e-300), 1))
        return 1 - (1 - low) * factor, 1 - (1 - high) / factor
    if scale == "log":
        factor = np.exp(reach * min(nested.se / max(nested.value, 1e-300), 1))
        return low / factor, min(high * factor, nested.ceiling)
    trials = nested.trials
    bounds = wilson(np.array([low, high]).clip(0, 1), np.array(trials), reach)
    return bounds[0, 0], bounds[1, 1]
