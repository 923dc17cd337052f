"""Held-out loss in bins of one input."""

import numpy as np

BINS = 8
ROWS_A_BIN = 15
# A smaller bin would all but show single rows.
LEAST_ROWS = 5


def bin_input(column: np.ndarray, numeric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bin (-1 for none), and each bin's bounds. Edges are round, never a row's value."""
    values, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if not numeric or len(values) == 1 or (len(values) <= BINS and sizes.min() >= LEAST_ROWS):
        common = np.sort(np.argsort(-sizes, kind="stable")[:BINS])
        place = np.full(len(values), -1)
        place[common] = np.arange(len(common))
        return place[codes], np.column_stack([values[common]] * 2)
    quantiles = np.quantile(
        column, np.linspace(0, 1, np.clip(len(column) // ROWS_A_BIN, 2, BINS) + 1)
    )
    gaps = np.diff(quantiles)
    step = 10.0 ** np.floor(np.log10(np.median(gaps[gaps > 0])))
    inner = np.rint(quantiles[1:-1] / step)
    edges = step * np.unique([np.floor(values[0] / step), *inner, np.floor(values[-1] / step) + 1])
    place = np.searchsorted(edges[1:-1], column + 1e-9 * step, side="right")
    return place, np.column_stack([edges[:-1], edges[1:]])


def local_error(
    place: np.ndarray, losses: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each of `BINS` bins' rows, mean loss, and that mean's bounds at `reach` standard errors."""
    scale = losses.max() or 1
    rows, total, squares = (
        np.bincount(place + 1, weights, BINS + 1)[1:]
        for weights in (None, losses / scale, (losses / scale) ** 2)
    )
    count = np.where(rows >= LEAST_ROWS, rows, np.nan)
    mean = total / count
    spread = np.sqrt(np.maximum(squares / count / np.maximum(mean**2, 1e-300) - 1, 1))
    factor = np.exp(reach * spread / np.sqrt(count - 2))
    bounds = scale * np.column_stack([mean / factor, mean * factor])
    return np.nan_to_num(count).astype(int), scale * mean, bounds
