"""Natural cubic spline bases for a batch of resamples, each with its own knots."""

import numpy as np

from nbboot.models.blocks import slices

CACHE_BYTES = 2**21


class Knots:
    """Evenly spaced quantiles of each input's distinct values, which no ties can merge.

    `values` is (replicate, input, row) and `present` (replicate, 1, row); either may be shared.
    """

    def __init__(self, values: np.ndarray, present: np.ndarray) -> None:
        ordered = np.sort(np.where(present, values, np.inf))
        ordered[..., 1:][ordered[..., 1:] == ordered[..., :-1]] = np.inf
        ordered.sort()
        self.gaps = np.isfinite(ordered).sum(axis=2) - 1
        self.low = ordered[..., :1]
        span = np.take_along_axis(ordered, self.gaps[..., None], axis=2) - self.low
        self.span = np.where(span > 0, span, 1)
        self.distinct = (ordered - self.low) / self.span

    def bases(self, df: int, values: np.ndarray) -> list[np.ndarray]:
        """For each input, (replicate, column, point) at `values` (replicate, input, point).

        Column j is 0 up to knot j and 1 from the next knot on. A resample with too few distinct
        values has fewer knots, and its last columns are zero.
        """
        scaled = (values - self.low) / self.span
        pieces = np.broadcast_to(np.minimum(df, self.gaps), scaled.shape[:2])
        basis = np.zeros((*pieces.shape, pieces.max(initial=0), scaled.shape[2]))
        for count in np.unique(pieces[pieces > 0]):
            replicate, column = np.nonzero(pieces == count)
            knots = self._quantiles(replicate % len(self.gaps), column, count)
            for some in slices(len(knots), 32 * count * scaled.shape[2], CACHE_BYTES):
                places = replicate[some], column[some]
                basis[*places, :count] = _steps(knots[some], scaled[places])
        return [basis[:, i, :count] for i, count in enumerate(pieces.max(axis=0))]

    def _quantiles(self, replicate: np.ndarray, column: np.ndarray, pieces: int) -> np.ndarray:
        some = replicate[:, None], column[:, None]
        place, rest = np.divmod(self.gaps[some] * np.arange(pieces + 1), pieces)
        below, above = self.distinct[*some, place], self.distinct[*some, place + (rest > 0)]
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
