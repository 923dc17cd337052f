"""Leave-one-out predictions of a linear smoother."""

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.models.family import Fitter, Smoother
from nbboot.stats.ridge import left_out

# Past this leverage the closed form divides by rounding error.
MAX_LEVERAGE = 1 - 1e-6
ROWS_AT_ONCE = 16


def closed_form(fitter: Fitter, fitted: np.ndarray, leverage: np.ndarray) -> Smoother:
    """From the (level, row) fit to all rows; rows that decide their own fit are refitted."""
    sample = fitter.sample
    held_out = left_out(sample.y, fitted, leverage)
    decisive = np.flatnonzero((leverage > MAX_LEVERAGE).any(axis=0))
    for start in range(0, len(decisive), ROWS_AT_ONCE):
        rows = decisive[start : start + ROWS_AT_ONCE]
        counts = (np.arange(len(sample)) != rows[:, None]).astype(float)
        fits = fitter.refit(Resamples(np.zeros(len(rows), int), counts), sample.x[rows, None])
        held_out[:, rows] = fits.prediction[:, :, 0, 0].T
    return Smoother(leverage, held_out)
