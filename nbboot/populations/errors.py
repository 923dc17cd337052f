"""The four ways to draw a model's errors from its residuals."""

import numpy as np

from nbboot.populations.kernels import automatic_bandwidth, kernel_noise

ERROR_KINDS = ("wild", "nonparametric", "parametric", "smoothed")


def random_signs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return 2.0 * rng.integers(2, size=shape, dtype=np.bool_) - 1


def draw_errors(
    kind: str,
    residuals: np.ndarray,
    rng: np.random.Generator,
    count: int,
    *,
    clusters: np.ndarray | None = None,
) -> np.ndarray:
    """(count, n) errors of mean zero, from residuals that are already adjusted for leverage.

    Wild errors keep each row's residual and flip its sign, one sign for each of `clusters`
    (codes from 0). The other kinds pool the centred residuals and keep the pool's variance.
    """
    shape = (count, len(residuals))
    if kind == "wild":
        if clusters is None:
            return np.asarray(residuals * random_signs(rng, shape))
        return np.asarray(residuals * random_signs(rng, (count, clusters.max() + 1))[:, clusters])
    pool = residuals - residuals.mean()
    if kind == "parametric":
        return np.asarray(pool.std() * rng.standard_normal(shape))
    drawn: np.ndarray = pool[rng.integers(len(pool), size=shape)]
    if kind == "nonparametric":
        return drawn
    bandwidth = automatic_bandwidth(pool)
    drawn += bandwidth * pool.std() * kernel_noise("gaussian", rng, shape)
    return np.asarray(drawn / np.hypot(1, bandwidth))
