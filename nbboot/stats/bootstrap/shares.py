"""Score intervals for a share, and for the difference of two.

Resamples of a sample with few or no events say little about how many there could have been, so
near 0 and 1 an interval has to come from the binomial itself.
"""

import numpy as np


def wilson(share: np.ndarray, trials: np.ndarray, z: float) -> np.ndarray:
    """(..., bound): the shares from which `share` is within `z` standard errors (Wilson, 1927)."""
    shrinkage = z * z / trials
    half = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    lower, upper = ((share + shrinkage / 2 + side) / (1 + shrinkage) for side in (-half, half))
    # Rounding must not lift a bound off a share of exactly 0 or 1.
    bounds = np.minimum(lower, share), np.maximum(upper, share)
    return np.asarray(np.stack(bounds, axis=-1).clip(0, 1))


def score_interval(shares: np.ndarray, trials: np.ndarray, z: float) -> tuple[float, float]:
    """Of one share, or of the first minus the second by Newcombe's (1998) method."""
    lower, upper = wilson(shares, trials, z).T
    if len(shares) == 1:
        return float(lower[0]), float(upper[0])
    down, up, difference = shares - lower, upper - shares, shares[0] - shares[1]
    below, above = np.hypot(down[0], up[1]), np.hypot(up[0], down[1])
    return float(difference - below), float(difference + above)


def effective_trials(shares: np.ndarray, rows: np.ndarray, se: float, units: int) -> np.ndarray:
    """As many independent rows as would give the standard error `se`, from `units` that are.

    Few units tell `se` poorly, which Student's t allows for (Korn and Graubard, 1998). Where
    nothing varies, the rows of a unit are taken to be copies of one another.
    """
    from scipy.special import ndtri, stdtrit

    independent = np.sum(shares * (1 - shares) / rows)
    if not independent:
        return np.asarray(rows * units / rows.sum())
    doubt = 1.0
    if units < rows.sum():
        doubt = units / (units - 1) * (stdtrit(units - 1, 0.975) / ndtri(0.975)) ** 2
    with np.errstate(divide="ignore"):
        return np.asarray(rows * independent / (doubt * np.float64(se) ** 2))
