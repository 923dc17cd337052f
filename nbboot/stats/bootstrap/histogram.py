"""Bins with round edges, so that no edge gives away a value in the data."""

import math
from collections.abc import Sequence

import numpy as np

from nbboot.stats.bootstrap.intervals import Quantiles

BINS = 48
# This share of the draws may lie beyond each end, so that wild ones do not set the scale.
TAIL = 0.001


def round_edges(lower: float, upper: float) -> np.ndarray:
    """BINS + 1 edges that cover the range, a round step apart."""
    size = max(abs(lower), abs(upper)) or 1.0
    span = max(upper - lower, 1e-12 * size) if upper > lower else size / 2
    power = 10.0 ** math.floor(math.log10(span / (BINS - 2)))
    step = next(m * power for m in (1, 1.5, 2, 2.5, 4, 5, 8, 10) if m * power * (BINS - 2) >= span)
    return np.asarray((round((lower + upper) / 2 / step) + np.arange(BINS + 1) - BINS // 2) * step)


def binned(
    draws: Sequence[tuple[np.ndarray, np.ndarray | None]],
) -> tuple[np.ndarray, np.ndarray]:
    """Shared edges, and the (distribution, bin) shares of some values with their weights.

    The furthest thousandth on each side may fall outside, so that a stray draw hides nothing.
    """
    quantiles = [Quantiles(values, weight) for values, weight in draws]
    edges = round_edges(min(q(TAIL) for q in quantiles), max(q(1 - TAIL) for q in quantiles))
    # Whole-number statistics land on edges; the nudge keeps rounding from splitting them.
    nudge = 1e-6 * (edges[1] - edges[0])
    shares = [
        np.histogram(values + nudge, edges, weights=weight)[0]
        / (len(values) if weight is None else 1)
        for values, weight in draws
    ]
    return edges, np.array(shares)
