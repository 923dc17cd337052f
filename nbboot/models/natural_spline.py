"""Natural cubic spline bases for a batch of resamples, each with its own knots."""

import numpy as np


class Knots:
    """Evenly spaced quantiles of the distinct values of one input (replicate, row).

    Distinct values keep the knots apart, however many rows are tied.
    """

    def __init__(self, values: np.ndarray, present: np.ndarray) -> None:
        ordered = np.sort(np.where(present, values, np.inf), axis=1)
        ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = np.inf
        ordered.sort(axis=1)
        self.gaps = np.isfinite(ordered).sum(axis=1) - 1
        self.low = ordered[:, :1]
        span = np.take_along_axis(ordered, self.gaps[:, None], axis=1) - self.low
        self.span = np.where(span > 0, span, 1)
        self.distinct = (ordered - self.low) / self.span

    def basis(self, df: int, values: np.ndarray) -> np.ndarray:
        """(replicate, column, point) at `values` (replicate, point).

        Column j is 0 up to knot j and 1 from the next knot on. A resample with too few distinct
        values has fewer knots, and its last columns are zero.
        """
        scaled, pieces = (values - self.low) / self.span, np.minimum(df, self.gaps)
        if pieces.min() == df:
            return _steps(self._quantiles(slice(None), df), scaled)
        basis = np.zeros((len(scaled), pieces.max(), scaled.shape[1]))
        for count in np.unique(pieces[pieces > 0]):
            some = slice(None) if len(pieces) == 1 else pieces == count
            basis[some, :count] = _steps(self._quantiles(some, count), scaled[some])
        return basis

    def _quantiles(self, some: slice | np.ndarray, pieces: int) -> np.ndarray:
        place, rest = np.divmod(self.gaps[some, None] * np.arange(pieces + 1), pieces)
        below = np.take_along_axis(self.distinct[some], place, axis=1)
        above = np.take_along_axis(self.distinct[some], place + (rest > 0), axis=1)
        return np.asarray(below + (above - below) * rest / pieces)


def _steps(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A sum over pieces of cubics in t, the share of the piece that lies below x."""
    pieces = knots.shape[1] - 1
    if pieces == 1:
        return x[:, None]
    widths = np.diff(knots)[..., None]
    powers = np.empty((len(x), 3 * pieces + 2, x.shape[1]))
    t, square, cube = (powers[:, i * pieces : (i + 1) * pieces] for i in range(3))
    np.subtract(x[:, None], knots[:, :-1, None], out=t)
    t /= widths
    powers[:, -2], powers[:, -1] = np.minimum(t[:, 0], 0), np.maximum(t[:, -1] - 1, 0)
    np.clip(t, 0, 1, out=t)
    np.multiply(t, t, out=square)
    np.multiply(square, t, out=cube)
    return np.asarray(_coefficients(widths).mT @ powers)


def _coefficients(widths: np.ndarray) -> np.ndarray:
    """(replicate, power, column): of t, t^2 and t^3 on each piece, then of the straight tails."""
    count, pieces, _ = widths.shape
    rises, inner = np.eye(pieces), np.eye(pieces - 1)
    left, right = widths[:, :-1], widths[:, 1:]
    system = 2 * (left + right) * inner
    system += left * np.eye(pieces - 1, k=-1) + right * np.eye(pieces - 1, k=1)
    bends = np.zeros((count, pieces + 1, pieces))  # second derivatives at the knots, over 6
    bends[:, 1:-1] = np.linalg.solve(system, np.diff(rises / widths, axis=1))
    start, end = bends[:, :-1] * widths**2, bends[:, 1:] * widths**2
    linear = rises - 2 * start - end
    tails = [linear[:, :1], (rises + start + 2 * end)[:, -1:]]
    return np.concatenate([linear, 3 * start, end - start, *tails], axis=1)
