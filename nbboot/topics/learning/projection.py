"""What more rows would bring. A gain is a share of the present loss."""

import numpy as np

# These were set on the tuning tables and on least squares, whose gain has a closed form.
# The learning curve's weight beside the cube's, and the most that it may claim over the cube.
CURVE_WEIGHT, CURVE_REACH = 0.35, 2.0
# The share of the pilot's overfit that more rows turn into pattern found.
FOUND = 0.05
# The range, in log loss: multiples of the estimate, and margins for pattern that may be hidden.
LEAST, MOST, BELOW, ABOVE = 0.35, 1.5, 0.025, 0.15
# A richer level's promise is noisy, so the estimate counts it less this much, and the top in full.
LUCK = 0.1
# Under a long tail, more rows also bring wild ones to learn from, and may gain this much less.
LONG_TAIL = 0.04
# No curve measured on fewer rows supports a larger estimate.
LARGEST = 0.85
# Past twice the rows, the removable loss is taken to fall as rows to minus this power.
DECAY = 0.8
# No figure is given for more than this many times the rows, or if the gain may be less than that.
FURTHEST, LEAST_SURE_GAIN = 8, 0.02


def gain_from_cube(losses: np.ndarray, parts: np.ndarray, chosen: int) -> float:
    """Twice the rows halve each level's variance, and the best level is then taken.

    `losses` are the levels' held-out ones and `parts` is (level, part).
    """
    whole = parts.sum(axis=1)
    left = losses * (1 - parts[:, 1] / np.where(whole > 0, whole, 1) / 2)
    best = np.fmin.reduce(left)
    return float(1 - best / losses[chosen]) if losses[chosen] and best <= losses[chosen] else 0.0


def gain_from_curve(sizes: np.ndarray, curve: np.ndarray) -> float | None:
    """If the loss goes on falling as 1 / rows; `sizes` are shares of the rows at hand."""
    slopes = (curve[:-1] - curve[-1]) / (1 / sizes[:-1] - 1 / sizes[-1])
    return float(slopes[-2:].min() / (curve[-1] or 1) / 2) if len(slopes) else None


def loss_at_twice(training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """As for least squares, where the two losses' ratio is (1 - parameters / rows) squared."""
    free = np.sqrt(training / np.where(held_out > 0, held_out, 1)).clip(1 / 4, 1)
    return np.asarray(held_out * 2 * free / (1 + free))


def gain_range(
    cube: float, curve: float | None, hidden: float, overfit: float, richer: float, by_heart: bool
) -> np.ndarray:
    """The gain at twice the rows, and its bounds.

    The cube measures it steadily but at the observed inputs, the curve noisily on new ones. Where
    a share of the noise may be `hidden` pattern, more rows find some, the more so the more the
    pilot can `overfit`. `richer` is the gain that a level beyond the present grid promises.
    On dense inputs, a model that learns `by_heart` may keep its variance at any size, and only
    the curve tells.
    """
    curve = cube if curve is None else curve
    seen = np.clip(curve, cube / 2, CURVE_REACH * cube + FOUND * hidden)
    estimate = min(cube + CURVE_WEIGHT * (seen - cube) + FOUND * hidden * overfit, LARGEST)
    most = MOST * -np.log1p(-estimate) + 0.02 + ABOVE * hidden
    if by_heart:
        estimate = min(estimate, max(curve, 0) + hidden * estimate)
    estimate = min(max(estimate, richer - LUCK), LARGEST)
    least = max(LEAST * -np.log1p(-estimate) - BELOW * max(hidden, 0.2), -BELOW * hidden)
    top = max(1 - np.exp(-most), min(richer + LUCK / 2, 1) if richer else 0)
    return np.array([estimate, 1 - np.exp(-least), top])


def growth_needed(cuts: np.ndarray, gains: np.ndarray, removable: float) -> np.ndarray:
    """(cut, 3): the multiple of the rows that removes each share of the loss, and its bounds.

    `gains` are the gain and its bounds, and no number of rows removes more than `removable`.
    """
    multiples = np.full((len(cuts), 3), np.inf)
    for place, gain in enumerate(gains[[0, 2, 1]]):
        limit = min(gain / (1 - 2**-DECAY), max(removable, 2 * gain), 1)
        if gain > 0:
            within = cuts < limit
            multiples[within, place] = 2 ** (
                np.log1p(-cuts[within] / limit) / np.log1p(-gain / limit)
            )
    multiples[(multiples[:, 0] > FURTHEST) | (gains[1] < LEAST_SURE_GAIN)] = np.nan
    return multiples
