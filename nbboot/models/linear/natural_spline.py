"""Natural cubic spline bases for a batch of resamples, each with its own knots."""

import numpy as np

from nbboot.models.blocks import slices

CACHE_BYTES = 2**20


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

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """(replicate, input, point) values, with each resample's range as [0, 1]."""
        return np.asarray((values - self.low) / self.span)

    def widths(self, df: int) -> np.ndarray:
        """How many columns each input needs."""
        return np.asarray(np.minimum(df, self.gaps.max(axis=0)))

    def write(self, df: int, scaled: np.ndarray, design: np.ndarray, starts: np.ndarray) -> None:
        """Write each input's basis into the (replicate, column, point) `design`, from its start.

        Column j is 0 up to knot j and 1 from the next knot on. A resample with too few distinct
        values has fewer knots, and its last columns are zero.
        """
        pieces, widths = np.minimum(df, self.gaps), self.widths(df)
        pieces = np.broadcast_to(pieces, scaled.shape[:2])
        for replicate, column in np.argwhere(pieces < widths):
            design[replicate, starts[column] : starts[column] + widths[column]] = 0
        for count in np.unique(pieces[pieces > 0]):
            replicate, column = np.nonzero(pieces == count)
            if count == 1:
                design[replicate, starts[column]] = scaled[replicate, column]
                continue
            knots = self._quantiles(replicate % len(self.gaps), column, count)
            coefficients = _coefficients(np.diff(knots)[..., None]).mT
            places = starts[column, None] + np.arange(count)
            for some in slices(len(knots), 32 * count * scaled.shape[2], CACHE_BYTES):
                powers = _powers(knots[some], scaled[replicate[some], column[some]])
                design[replicate[some, None], places[some]] = coefficients[some] @ powers

    def _quantiles(self, replicate: np.ndarray, column: np.ndarray, pieces: int) -> np.ndarray:
        some = replicate[:, None], column[:, None]
        place, rest = np.divmod(self.gaps[some] * np.arange(pieces + 1), pieces)
        below, above = self.distinct[*some, place], self.distinct[*some, place + (rest > 0)]
        return np.asarray(below + (above - below) * rest / pieces)


def _powers(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Powers of t, the share of each piece that lies below x, and how far x is past either end."""
    count, pieces = len(x), knots.shape[1] - 1
    powers = np.empty((3 * pieces + 2, count, x.shape[1]))  # each power in one stretch of memory
    t, square, cube = (powers[i * pieces : (i + 1) * pieces] for i in range(3))
    edges = knots.T[..., None]
    np.subtract(x, edges[:-1], out=t)
    t *= 1 / (edges[1:] - edges[:-1])
    np.minimum(t[0], 0, out=powers[-2])
    np.maximum(t[-1] - 1, 0, out=powers[-1])
    t.clip(0, 1, out=t)
    np.square(t, out=square)
    np.multiply(square, t, out=cube)
    return powers.swapaxes(0, 1)


def _coefficients(widths: np.ndarray) -> np.ndarray:
    """(replicate, power, column): of t, t^2 and t^3 on each piece, then of the straight tails."""
    count, pieces, _ = widths.shape
    rises, inner = np.eye(pieces), np.eye(pieces - 1)
    left, right = widths[:, :-1], widths[:, 1:]
    system = 2 * (left + right) * inner
    system += left * np.eye(pieces - 1, k=-1) + right * np.eye(pieces - 1, k=1)
    second = np.zeros((count, pieces + 1, pieces))  # second derivatives at the knots, over 6
    second[:, 1:-1] = np.linalg.solve(system, np.diff(rises / widths, axis=1))
    start, end = second[:, :-1] * widths**2, second[:, 1:] * widths**2
    linear = rises - 2 * start - end
    tails = [linear[:, :1], (rises + start + 2 * end)[:, -1:]]
    return np.concatenate([linear, 3 * start, end - start, *tails], axis=1)
