"""Inputs one-hot coded and standardised by each resample's own rows."""

from dataclasses import dataclass

import numpy as np

from nbboot.data.layout import Layout
from nbboot.data.sample import Resamples, Sample


@dataclass(frozen=True, eq=False)
class Scaling:
    """What `StandardScaler` would learn from each resample. A constant column becomes zero.

    `origin`, `mean` and `factor` are (replicate, column, 1), with one replicate if all agree.
    """

    layout: Layout
    origin: np.ndarray
    mean: np.ndarray
    factor: np.ndarray

    def columns(self, x: np.ndarray) -> np.ndarray:
        """(replicate, column, point) from coded inputs, with ones for the intercept first."""
        wide = self.layout.one_hot(x).mT
        count = max(len(self.mean), len(x) if x.ndim == 3 else 1)
        columns = np.empty((count, wide.shape[-2] + 1, wide.shape[-1]))
        columns[:, 0] = 1
        scaled = np.subtract(np.ascontiguousarray(wide), self.origin, out=columns[:, 1:])
        scaled -= self.mean
        scaled *= self.factor
        return columns


def standard_scores(
    values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(replicate, column, row) values standardised by (replicate, row) weights; a constant is zero.

    Then, each (replicate, column, 1): an origin, the mean's distance from it, and the spread.
    """
    share = (weights / weights.sum(axis=1, keepdims=True))[..., None]
    # Measured from one of the resample's own rows, a constant column is exactly zero.
    origin = np.take_along_axis(values, share.argmax(axis=1)[:, None], axis=2)
    centred = values - origin
    mean = centred @ share
    centred -= mean
    spread = np.sqrt(np.square(centred) @ share)
    centred *= _factor(spread)
    return centred, origin, mean, spread


def _factor(spread: np.ndarray) -> np.ndarray:
    return np.asarray(1 / np.where(spread > 0, spread, np.inf))


def standardise(sample: Sample, resamples: Resamples) -> tuple[Scaling, np.ndarray]:
    """The scaling, and the training rows' `columns`; rows that a resample omits are zero."""
    x = sample.x[None] if resamples.x is None else resamples.x
    wide = np.ascontiguousarray(sample.layout.one_hot(x).mT)
    weights = np.ones((1, len(sample))) if resamples.counts is None else resamples.counts
    scores, origin, mean, spread = standard_scores(wide, weights)
    columns = np.concatenate([np.ones_like(scores[:, :1]), scores], axis=1)
    if resamples.counts is not None:
        columns *= np.sign(weights)[:, None]
    return Scaling(sample.layout, origin, mean, _factor(spread)), columns
