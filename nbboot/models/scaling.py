"""Inputs one-hot coded and standardised by each resample's own rows."""

from dataclasses import dataclass

import numpy as np

from nbboot.data.layout import Layout
from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample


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


def standardise(sample: Sample, resamples: Resamples) -> tuple[Scaling, np.ndarray]:
    """The scaling, and the training rows' `columns`; rows that a resample omits are zero."""
    x = sample.x[None] if resamples.x is None else resamples.x
    wide = np.ascontiguousarray(sample.layout.one_hot(x).mT)
    weights = np.ones((1, len(sample))) if resamples.counts is None else resamples.counts
    share = (weights / weights.sum(axis=1, keepdims=True))[..., None]
    # Measured from one of the resample's own rows, a constant column is exactly zero.
    origin = np.take_along_axis(wide, share.argmax(axis=1)[:, None], axis=2)
    centred = wide - origin
    mean = centred @ share
    centred -= mean
    spread = np.sqrt(np.square(centred) @ share)
    factor = 1 / np.where(spread > 0, spread, np.inf)
    centred *= factor
    columns = np.concatenate([np.ones_like(centred[:, :1]), centred], axis=1)
    if resamples.counts is not None:
        columns *= np.sign(weights)[:, None]
    return Scaling(sample.layout, origin, mean, factor), columns
