"""Counts with a given mean, and more or less spread than Poisson's.

A `dispersion` d of 0 or more gives the negative binomial, whose variance is mean (1 + d mean). One
below 0 gives the binomial, whose variance is about mean (1 + d).
"""

import numpy as np
from scipy.special import digamma, gammaincinv

# Past this mean a rounded gamma stands in, since chances are summed one count at a time.
MOST_SUMMED = 40
# The last sliver of a long tail is not worth summing.
HIGHEST_SHARE = 1 - 1e-7
# Keeps the variance off the mean itself, where the formulas divide by zero.
NUDGE = 1e-9


def dispersion_of(mean: np.ndarray, misses: np.ndarray, weights: np.ndarray | None) -> float:
    """At which the squared misses have the size that is expected of them."""

    def excess(dispersion: float) -> float:
        squares = np.average(misses**2 / (1 + dispersion * mean), weights=weights)
        return float(squares / np.average(mean, weights=weights) - 1)

    if excess(0) <= 0:
        return max(excess(0), NUDGE - 1)
    tried = np.geomspace(1e-3 / mean.max(), 100, 60)
    return float(np.interp(0, [-excess(one) for one in tried], tried))


def variance_ratio(mean: np.ndarray, dispersion: float) -> np.ndarray:
    if dispersion >= 0:
        return np.asarray(1 + NUDGE + dispersion * mean)
    return np.asarray(np.clip(1 - mean / np.ceil(mean / -dispersion), NUDGE, 1 - NUDGE))


def chance_of_none(mean: np.ndarray, dispersion: float) -> np.ndarray:
    ratio = variance_ratio(mean, dispersion)
    return np.asarray(np.exp(-mean * np.log(ratio) / (ratio - 1)))


def quantile(mean: np.ndarray, dispersion: float, share: np.ndarray) -> np.ndarray:
    shape = share.shape
    mean, share = np.broadcast_to(mean, shape).ravel(), share.ravel().clip(max=HIGHEST_SHARE)
    ratio, chance = variance_ratio(mean, dispersion), chance_of_none(mean, dispersion)
    counts, large = np.zeros(len(mean)), mean > MOST_SUMMED
    counts[large] = np.rint(ratio[large] * gammaincinv(mean[large] / ratio[large], share[large]))
    left, places, count = share - chance, np.arange(len(mean)), 0
    going = ~large & (left > 0)
    while going.any():
        mean, ratio, chance, left, places = (a[going] for a in (mean, ratio, chance, left, places))
        chance *= (mean + (ratio - 1) * count) / ratio / (count + 1)  # Katz's recursion
        left, count = left - chance, count + 1
        counts[places] = count
        going = (left > 0) & (chance > 0)
    return counts.reshape(shape)


def rough_deviance(mean: np.ndarray, dispersion: float) -> np.ndarray:
    """The Poisson deviance that the true mean gets, were the counts a gamma of their spread."""
    shape = mean / variance_ratio(mean, dispersion)
    return np.asarray(2 * mean * np.maximum(digamma(shape + 1) - np.log(shape), 0))
