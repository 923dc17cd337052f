"""Measures of predicted rates. `targets` hold each row's count and its exposure."""

import numpy as np
from scipy.special import xlogy

from nbboot.stats import error_interval as forms
from nbboot.stats.metrics import HeldOut, MeanAbsolute, Metric, regression_metrics

# A model that expects nothing, or less, is charged as if it had expected this many.
LEAST_EXPECTED = 1e-10


def poisson_deviance(targets: np.ndarray, rate: np.ndarray) -> np.ndarray:
    count, expected = targets[..., 0], np.maximum(targets[..., 1] * rate[..., 0], LEAST_EXPECTED)
    return np.asarray(np.maximum(2 * (xlogy(count, count / expected) - count + expected), 0))


def counts_off(targets: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(targets[..., 0] - targets[..., 1] * rate[..., 0]))


class Deviance(MeanAbsolute):
    """It grows about as a large miss does, so a long tail moves it as it does the MAE."""

    def tail(self, held: HeldOut) -> float:
        """Small counts are skewed with no long tail, which shows only as overdispersion."""
        rate = held.prediction.mean(axis=0)
        expected = np.maximum(held.targets[:, 1] * rate[:, 0], LEAST_EXPECTED)
        dispersion = held.units.mean(counts_off(held.targets, rate) ** 2 / expected)
        return 1 + (super().tail(held) - 1) * float(np.clip(dispersion - 1, 0, 1))


def count_metrics() -> list[Metric]:
    return [
        Deviance("deviance", poisson_deviance, forms.positive),
        *regression_metrics(lambda targets, rate: counts_off(targets, rate) ** 2, counts_off),
    ]
