"""Held-out loss in bins of one input."""

import numpy as np

# More bins than this cannot be labelled on a small chart.
BINS = 8
# With fewer rows, a bin's mean loss is mostly chance.
ROWS_A_BIN = 15
# A figure about fewer people would all but show them. `results/people.py` does the counting.
LEAST_ROWS = 5


def inner_range(values: np.ndarray) -> tuple[float, float]:
    """From the fifth lowest value to the fifth highest; of under twenty, the middle half."""
    outer = min(LEAST_ROWS - 1, len(values) // 4)
    low, high = np.partition(values, [outer, -1 - outer])[[outer, -1 - outer]]
    return float(low), float(high)


def bin_input(column: np.ndarray, numeric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bin (-1 for none), and each bin's bounds.

    Edges are round, and the end bins are open, so that none gives away the least or greatest value.
    """
    values, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if not numeric or len(values) == 1 or (len(values) <= BINS and sizes.min() >= LEAST_ROWS):
        common = np.sort(np.argsort(-sizes, kind="stable")[:BINS])
        place = np.full(len(values), -1)
        place[common] = np.arange(len(common))
        return place[codes], np.column_stack([values[common]] * 2)
    shares = np.linspace(0, 1, np.clip(len(column) // ROWS_A_BIN, 2, BINS) + 1)
    quantiles = np.quantile(column.clip(*inner_range(column)), shares)
    gaps = np.diff(quantiles)
    step = 10.0 ** np.floor(np.log10(np.median(gaps[gaps > 0]))) if gaps.any() else 1.0
    nudged, edges, below = np.sort(column) + 1e-9 * step, [-np.inf], 0
    for edge in step * np.unique(np.rint(quantiles[1:-1] / step)) + 0.0:
        rows = int(np.searchsorted(nudged, edge))
        if min(rows - below, len(column) - rows) >= LEAST_ROWS:
            edges, below = [*edges, edge], rows
    place = np.searchsorted(edges[1:], column + 1e-9 * step, side="right")
    return place, np.column_stack([edges, [*edges[1:], np.inf]])


def local_error(
    place: np.ndarray, losses: np.ndarray, counts: np.ndarray, critical: float, bins: int = BINS
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's rows, mean loss, and that mean's bounds at `critical` standard errors."""
    scale = losses.max() or 1
    rows, known, weight, total, squares = (
        np.bincount(place + 1, weights, bins + 1)[1:]
        for weights in (None, counts > 0, *(counts * (losses / scale) ** k for k in range(3)))
    )
    count, weight = np.where(known >= LEAST_ROWS, [rows, weight], np.nan)
    mean = total / weight
    spread = np.sqrt(np.maximum(squares / weight / np.maximum(mean**2, 1e-300) - 1, 1))
    factor = np.exp(critical * spread / np.sqrt(count - 2))
    bounds = scale * np.column_stack([mean / factor, mean * factor])
    return np.nan_to_num(count).astype(int), scale * mean, bounds
