"""The guess that needs no model in time: each stretch gets the target just before it.

The average is a poor guess for a target that wanders, and any other wanderer may beat it.
"""

import numpy as np


def last_value_errors(
    y: np.ndarray,
    time: np.ndarray,
    scored: np.ndarray,
    folds: int,
    classes: bool,
    weights: np.ndarray | None,
    exposure: np.ndarray,
) -> dict[str, float]:
    """Its errors on the `scored` rows, and the shares that it puts too high and low.

    `y` is for each unit of `exposure`, and the errors are at each row's own.
    """
    weights = np.ones(len(y)) if weights is None else weights
    times, miss = np.unique(time[scored]), np.full(len(y), np.nan)
    for stretch in np.array_split(times, min(len(times), folds)):
        last, own = time == time[time < stretch[0]].max(), np.isin(time, stretch)
        known, counts = y[last], (weights * exposure)[last]
        guess = (
            np.bincount(known.astype(int), counts).argmax()
            if classes
            else known @ counts / counts.sum()
        )
        miss[own] = (y[own] - guess) * exposure[own]
    miss, weights = miss[~np.isnan(miss)], weights[~np.isnan(miss)]
    found = {"mse": miss**2, "mae": np.abs(miss), "too_high": miss < 0, "too_low": miss > 0}
    return {name: float(np.average(values, weights=weights)) for name, values in found.items()}
