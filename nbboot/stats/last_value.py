"""The guess that needs no model in time: each stretch gets the target just before it.

The average is a poor guess for a target that wanders, and any other wanderer may beat it.
"""

import numpy as np


def last_value_errors(
    y: np.ndarray, time: np.ndarray, scored: np.ndarray, folds: int, classes: bool
) -> dict[str, float]:
    """Its mean squared error on the `scored` rows, and the shares that it puts too high and low."""
    times, misses = np.unique(time[scored]), []
    for stretch in np.array_split(times, min(len(times), folds)):
        known = y[time == time[time < stretch[0]].max()]
        guess = np.bincount(known.astype(int)).argmax() if classes else known.mean()
        misses.append(y[np.isin(time, stretch)] - guess)
    miss = np.concatenate(misses)
    found = {"mse": miss**2, "too_high": miss < 0, "too_low": miss > 0}
    return {name: float(values.mean()) for name, values in found.items()}
