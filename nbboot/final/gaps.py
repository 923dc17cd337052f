"""What a model might have predicted for a row, had its empty cells been known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.data.layout import UNSEEN
from nbboot.data.sample import Sample
from nbboot.final.predictor import BLOCK, STAND_INS

# With this many empty cells in an input, a model has learnt what such a cell means.
LEARNT_GAPS = 20


@dataclass(frozen=True, eq=False)
class GapDoubt:
    """Both are (row, output), from putting known values in for gaps and unseen categories.

    spread: the standard deviation of those predictions
    centre: their mean, or the prediction itself as far as the model has learnt from such gaps
    """

    spread: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(
        cls,
        sample: Sample,
        predict: Callable[[np.ndarray], np.ndarray],
        x: np.ndarray,
        outputs: np.ndarray,
    ) -> Self:
        unknown = np.isnan(x) | ((x == UNSEEN) & ~sample.layout.numeric)
        spread, centre = np.zeros_like(outputs), outputs.copy()
        if not len(rows := np.flatnonzero(unknown.any(axis=1))):
            return cls(spread, centre)
        donors = _donors(sample.x)
        unlearnt = (1 - np.isnan(sample.x).sum(axis=0) / LEARNT_GAPS).clip(0)
        for start in range(0, len(rows), BLOCK // STAND_INS):
            some = rows[start : start + BLOCK // STAND_INS]
            tables = np.where(unknown[some], donors[:, None], x[some])
            found = predict(tables.reshape(-1, x.shape[1])).reshape(STAND_INS, len(some), -1)
            share = (np.isnan(x[some]) * unlearnt).max(axis=1, keepdims=True)
            spread[some] = found.std(axis=0)
            centre[some] += share * (found.mean(axis=0) - outputs[some])
        return cls(spread, centre)


def stretched(bounds: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """(2, row) bounds, widened to hold for a prediction that lay `shift` away as well."""
    return np.stack([bounds[0] + shift.clip(max=0), bounds[1] + shift.clip(0)])


def _donors(x: np.ndarray) -> np.ndarray:
    """(stand-in, input): each input's quantiles, paired as the inputs of real rows are."""
    rows = x[np.resize(np.random.default_rng(0).permutation(len(x)), STAND_INS)]
    ranks = rows.argsort(axis=0, kind="stable").argsort(axis=0)
    places = (ranks + 0.5) / STAND_INS * (~np.isnan(x)).sum(axis=0)
    return np.take_along_axis(np.sort(x, axis=0), places.astype(int), axis=0)
