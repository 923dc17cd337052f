"""The fitter of a family that only writes `fit_predict`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.blocks import in_blocks
from nbboot.models.fitter import Fits, Fitter
from nbboot.models.user.isolation import seeded

FitPredict = Callable[[Any, np.ndarray, np.ndarray, np.ndarray, np.ndarray], Any]

# A block is sized as if each fit held a number for every pair of a row and a row or point, as a
# kernel method does, within this many bytes.
PAIR_BYTES = 32 * 2**20


class ArrayFitter(Fitter):
    """Spells out each block of resamples as plain arrays, which all start with the replicate."""

    def __init__(self, sample: Sample, levels: tuple[Any, ...], fit_predict: FitPredict) -> None:
        super().__init__(sample, levels)
        self.fit_predict = fit_predict

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        size = 8 * len(self.sample) * (len(self.sample) + at.shape[-2])
        return in_blocks(self._refit_block, resamples, at, size, PAIR_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        sample, count = self.sample, len(resamples)

        def each(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, (count, *values.shape[-2:]))  # a read-only view

        x = each(sample.layout.one_hot(sample.x if resamples.x is None else resamples.x))
        y, points = each(sample.targets(resamples.y)), each(sample.layout.one_hot(at))
        weights = np.broadcast_to(resamples.weights(sample), x.shape[:2])
        shape = (count, at.shape[-2], sample.outputs)
        prediction = np.empty((count, len(self.levels), *shape[1:]))
        for place, level in enumerate(self.levels):
            with seeded(int(resamples.seeds[0])):
                found = np.asarray(self.fit_predict(level, x, y, weights, points), dtype=float)
            if found.shape != shape and (*found.shape, 1) != shape:
                raise InputError(
                    f"fit_predict returned an array of shape {found.shape}. "
                    f"Return (replicate, point, output), here {shape}."
                )
            prediction[:, place] = found.reshape(shape)
        failed = ~np.isfinite(prediction).all(axis=(2, 3))
        prediction[failed] = np.nan
        return Fits(prediction, error="the model predicted NaN or infinity" if failed.any() else "")
