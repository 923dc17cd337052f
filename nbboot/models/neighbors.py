"""Nearest neighbours. One search a resample serves every k."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from nbboot.checks.arguments import whole
from nbboot.data.sample import Resamples, Sample, as_rows
from nbboot.models.family import Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.fitter import in_blocks, slices, targets_of
from nbboot.models.scaling import standardise

DEFAULT_KS = (100, 70, 50, 30, 20, 15, 10, 7, 5, 3, 2, 1)
# With more rows and fewer columns than these, a tree beats measuring every distance.
TREE_ROWS, TREE_COLUMNS = 3_000, 8


class Neighbors(Family):
    """The mean target, or the class shares, of the k nearest rows on standardised inputs.

    Parameters
    ----------
    ks : int or iterable of int, optional
        The levels: numbers of neighbours. By default 1, 2, 3, 5, 7, 10, ... up to 100 or half the
        rows. A k above the rows takes them all.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(0, 6, 40)
    >>> nbboot.select(nbboot.Neighbors([2, 20]), x, np.sin(x), rng=0).chosen.item()
    2
    """

    level_name = "neighbours"
    tasks = ("regression", "classification", "ordinal")

    def __init__(self, ks: int | Iterable[int] | None = None) -> None:
        self.ks = ordered_levels("ks", ks, whole, descending=True)

    def __repr__(self) -> str:
        return f"Neighbors({'' if self.ks is None else list(self.ks)})"

    def grid(self, sample: Sample) -> tuple[int, ...]:
        return self.ks or tuple(k for k in DEFAULT_KS if k <= max(1, len(sample) / 2))

    def is_limit(self, level: Any) -> bool:
        return bool(level == 1)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return NeighborsFitter(sample, levels)

    def _estimator(self, level: Any, task: str) -> Any:
        return super()._estimator(whole("level", level), task)


def tie_order(rows: int) -> np.ndarray:
    """The order in which equally near rows count. It is shuffled, since a table's own order
    often follows the target."""
    return np.random.default_rng(0).permutation(rows)


class NeighborsFitter(Fitter):
    scales: Any = 1  # in an older pickle

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.ks = np.array(levels, dtype=float)
        self.order = tie_order(len(sample))
        # A date's calendar counts as one input in a distance, or its many columns would swamp it.
        dates = [sample.layout.inputs[place].date_place for place in sample.layout.sources]
        self.scales = np.array([1 if date is None else dates.count(date) ** -0.5 for date in dates])
        self.slow = len(sample) > 500
        self.max_chunk = int(np.clip(5e7 // len(sample) ** 2, 1, Fitter.max_chunk))

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        size = 24 * (len(self.sample) + at.shape[-2]) * (len(self.sample.layout.sources) + 1)
        return in_blocks(self._refit_block, resamples, at, size)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        scaling, columns = standardise(self.sample, resamples)
        points, counts = scaling.columns(at), resamples.weights(self.sample)
        targets = self.sample.targets(targets_of(self.sample, resamples))
        prediction = np.empty((len(resamples), len(self.levels), at.shape[-2], self.sample.outputs))
        # Replicates that differ only in their targets share one search.
        for search, replicates in enumerate(np.array_split(range(len(resamples)), len(points))):
            places, weights = as_rows(counts[search, self.order])
            rows, ks = self.order[places], np.minimum(self.ks, counts[search].sum())
            known = columns[search % len(columns), 1:].T[rows] * self.scales
            asked = points[search, 1:].T * self.scales
            for some, nearest in _nearest(known, asked, _enough(ks.max(), weights)):
                shares = _shares(nearest, ks, weights)
                for replicate in replicates:
                    near = targets[replicate, rows].T.take(nearest, axis=1)
                    sums = near @ shares if weights is None else (near[..., None] * shares).sum(2)
                    prediction[replicate, :, some] = (sums / ks).T
        return Fits(prediction)

    def describe(self, seed: int) -> Description:
        absent = {
            "log_evidence": "no_parameters",
            "bits": "keeps_rows",
        }
        # Each row is one of its own k neighbours, so the smoother's trace is rows / k.
        df = max(1, self.sample.outputs - 1) * np.maximum(len(self.sample) / self.ks, 1)
        return Description(df=df, absent=absent)


def _enough(k: float, weights: np.ndarray | None) -> int:
    """How many rows surely weigh k together."""
    if weights is None:
        return int(k)
    return min(int(np.searchsorted(np.sort(weights).cumsum(), k)) + 1, len(weights))


def _shares(nearest: np.ndarray, ks: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """([point,] neighbour, level): the nearest rows count until their weights add up to k."""
    if weights is None:
        return (np.arange(nearest.shape[1])[:, None] < ks).astype(float)
    own = weights[nearest]
    before = own.cumsum(axis=-1) - own
    return np.asarray(np.clip(ks - before[..., None], 0, own[..., None]))


def _nearest(known: np.ndarray, points: np.ndarray, k: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Some points at a time, with their k nearest rows (point, k), nearest first."""
    rows, width = known.shape
    if rows > TREE_ROWS and width < TREE_COLUMNS:
        tree = KDTree(known)
        for some in slices(len(points), 16 * k):
            yield some, tree.query(points[some].clip(-1e150, 1e150), k)[1].reshape(-1, k)
        return
    # Positive floats sort as their bits do. With the row's number in the last bits, a plain sort
    # stands in for the far slower argsort, and ties go to the earlier row.
    last_bits, numbers = (1 << rows.bit_length()) - 1, np.arange(rows)
    for some in slices(len(points), 8 * rows):
        keys = cdist(points[some], known, "sqeuclidean").view(np.int64)
        keys &= ~last_bits
        keys |= numbers
        if 4 * k < rows:
            keys.partition(k, axis=1)
            keys = keys[:, :k]
        keys.sort(axis=1)
        yield some, keys[:, :k] & last_bits
