"""How far a mean squared error may lie above what a sample with a long tail shows.

The squared error of such a table rests on rows that a small sample mostly lacks. Misses that are
more peaked than normal ones are a sign of that, and so is a skewed target once the misses agree.
The numbers were set on the tuning tables of the scoreboard.
"""

import numpy as np

# The mean square of normal misses, over the square of their mean size.
NORMAL_PEAK = np.pi / 2
# Targets with no long tail have up to about this L-skewness.
USUAL_SKEW = 0.12
# What each unit of the target's further skewness counts for, beside the misses' own evidence.
SKEW_WEIGHT = 3.5
# A skewed target that the model explains is harmless, so it counts at most this many times that.
MOST_FROM_TARGET = 2
# Under 5% of samples from tables with no long tail show this much evidence.
OPEN = 0.8
# With a smaller relative standard error, the sample holds enough of the tail to measure it.
WELL_MEASURED = 0.13


def l_skewness(values: np.ndarray) -> float:
    """Hosking's third L-moment ratio, which one wild value moves far less than the usual skew."""
    count = len(values)
    if count < 3 or not np.ptp(values):
        return 0.0
    ordered, rank = np.sort(values - values.mean()), np.arange(count)
    first = (ordered * rank / (count - 1)).mean()
    second = (ordered * rank * (rank - 1) / (count - 1) / (count - 2)).mean()
    return float(3 * second / first - 3)


def tail_factor(y: np.ndarray, misses: np.ndarray) -> float:
    """What the top of the interval is multiplied by; infinite where the sample cannot bound it.

    `misses` are (repeat, row) targets minus held-out predictions.
    """
    if not misses.any():
        return 1.0
    misses = misses / np.abs(misses).max()
    squares, skew = (misses**2).mean(axis=0), l_skewness(y)
    if squares.std() / squares.mean() / np.sqrt(len(y)) < WELL_MEASURED:
        return 1.0
    peak = squares.mean() / np.abs(misses).mean() ** 2 - NORMAL_PEAK
    own = max(peak + max(np.sign(skew) * l_skewness(misses.mean(axis=0)), 0), 0)
    from_target = min(SKEW_WEIGHT * max(abs(skew) - USUAL_SKEW, 0), MOST_FROM_TARGET * own)
    return np.inf if own + from_target > OPEN else float(np.exp(from_target))
