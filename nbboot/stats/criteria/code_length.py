"""Two-part code lengths, in bits: a rounded model, then the targets given that model.

The receiver knows the inputs and the family, and for a quantity its mean, its standard deviation
and the grain to which it is sent; these are the same for every level. The model part names a step
from a fixed list, then each parameter as a whole number of steps in Elias's gamma code. The data
part is the Shannon length of the targets under the rounded model, which an arithmetic coder meets
within two bits. The sender takes the step that makes the whole message shortest.
"""

from collections.abc import Callable

import numpy as np

from nbboot.stats.criteria.evidence import resolution

# In units of the target's standard deviation, as is the noise, which is also named from a list.
LINEAR_STEPS = 2.0 ** (-np.arange(128) / 2)
NOISE_LEVELS = 256
NOISE_LEVELS_AN_OCTAVE = 4
# For weights on standardised inputs.
WEIGHT_STEPS = 2.0 ** (2 - np.arange(32) / 2)


def integer_bits(values: np.ndarray) -> np.ndarray:
    """Lengths in Elias's gamma code, with 0, 1, -1, 2, -2, ... numbered 1, 2, 3, 4, 5, ..."""
    return np.asarray(2 * np.frexp(np.abs(values))[1] + 1)


def grain(y: np.ndarray, least_rss: float) -> float:
    """How finely targets are sent: as finely as they differ, and well within any fit's noise."""
    gaps = np.diff(np.unique(y))
    finest = min(gaps.min(initial=np.inf), np.sqrt(least_rss / len(y)) / 16)
    return float(max(finest, resolution(y)))


def residual_bits(mean_square: np.ndarray, rows: int, cell: float) -> np.ndarray:
    """Bits for the noise level and the residuals; all in units of the target's deviation.

    A normal density no narrower than the cells sums over them to 1, to eight digits.
    """
    place = np.log2(np.maximum(mean_square, cell**2)) / 2 * NOISE_LEVELS_AN_OCTAVE
    place = np.maximum(np.rint(place), np.ceil(np.log2(cell) * NOISE_LEVELS_AN_OCTAVE))
    highest = NOISE_LEVELS // 4
    noise = 2 ** (np.clip(place, highest - NOISE_LEVELS + 1, highest) / NOISE_LEVELS_AN_OCTAVE)
    each = np.log2(np.sqrt(2 * np.pi) * noise / cell) + mean_square / noise**2 / (2 * np.log(2))
    return np.asarray(np.log2(NOISE_LEVELS) + rows * each)


def linear_code(
    y: np.ndarray, rss: float, projection: np.ndarray, slopes: np.ndarray, cell: float
) -> tuple[float, float]:
    """Model and data bits of a linear fit, with `slopes` in an orthonormal basis of the inputs.

    `projection` is the centred target in that basis, and `rss` what the basis leaves of it.
    """
    length = y.std() * np.sqrt(len(y))
    steps = LINEAR_STEPS[:, None]
    whole = np.rint(slopes / length / steps)
    mean_square = rss / length**2 + np.square(projection / length - whole * steps).sum(axis=1)
    model = np.log2(len(steps)) + integer_bits(whole).sum(axis=1)
    return _shortest(model, residual_bits(mean_square, len(y), cell / y.std()))


def shortest_code(
    weights: np.ndarray, data_bits: Callable[[np.ndarray], float]
) -> tuple[float, float]:
    """Model and data bits of any fit; `data_bits` takes the rounded weights."""
    whole = np.rint(weights / WEIGHT_STEPS[:, None])
    model = np.log2(len(WEIGHT_STEPS)) + integer_bits(whole).sum(axis=1)
    return _shortest(model, np.array([data_bits(row) for row in whole * WEIGHT_STEPS[:, None]]))


def _shortest(model: np.ndarray, data: np.ndarray) -> tuple[float, float]:
    best = np.argmin(model + data)
    return float(model[best]), float(data[best])
