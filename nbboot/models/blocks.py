"""Cut a chunk of resamples into blocks that stay in the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.models.fitter import Fits

BLOCK_BYTES = 4 * 2**20


def slices(count: int, bytes_each: int, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    size = max(1, budget // bytes_each)
    return (slice(start, start + size) for start in range(0, count, size))


def points_of(at: np.ndarray, replicates: int | slice | np.ndarray) -> np.ndarray:
    """The points of some replicates, whether `at` is shared or given for each."""
    return at if at.ndim == 2 else at[replicates]


def in_blocks(
    refit: Callable[[Resamples, np.ndarray], Fits],
    resamples: Resamples,
    at: np.ndarray,
    bytes_each: int,
    budget: int = BLOCK_BYTES,
) -> Fits:
    blocks = slices(len(resamples), bytes_each, budget)
    fits = [refit(resamples[s], points_of(at, s)) for s in blocks]
    if len(fits) == 1:
        return fits[0]
    prediction = np.concatenate([fit.prediction for fit in fits])
    error = next((fit.error for fit in fits if fit.error), "")
    return Fits(prediction, sum(fit.unconverged for fit in fits), error)


def targets_of(sample: Sample, resamples: Resamples) -> np.ndarray:
    """(replicate, row) targets, the sample's own included."""
    y = sample.y if resamples.y is None else resamples.y
    return np.broadcast_to(y, (len(resamples), len(sample)))


def all_rows(seed: int = 0) -> Resamples:
    return Resamples(np.array([seed]))
