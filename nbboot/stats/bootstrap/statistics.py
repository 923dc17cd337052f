"""The named statistics, computed on many resamples at once.

Each takes one (column, replicate, row) array for each sample, and may overwrite it. It returns
the (component, replicate) values and, if it is smooth, each sample's centred influence values
on the scale that it is studentized on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

POSITIVE = (0.0, math.inf)
Measured = tuple[np.ndarray, list[np.ndarray] | None]


@dataclass(frozen=True)
class Named:
    """`paired` statistics take two columns; most others give one value for each column."""

    function: Callable[..., Measured]
    scale: str = "identity"
    limits: tuple[float, float] = (-math.inf, math.inf)
    paired: bool = False
    shape: str = "smooth"
    is_share: bool = False


def _centre(x: np.ndarray) -> np.ndarray:
    means = x.sum(axis=-1) / x.shape[-1]
    x -= means[..., None]
    return np.asarray(means)


def _centre_exactly(x: np.ndarray) -> None:
    """Equal values become exact zeros, which a rounded mean alone would not give."""
    x -= x[..., :1].copy()
    _centre(x)


def _mean(x: np.ndarray) -> Measured:
    return _centre(x), [x]


def _mean_square(x: np.ndarray) -> Measured:
    return _mean(np.square(x, out=x))


def _mean_absolute(x: np.ndarray) -> Measured:
    return _mean(np.abs(x, out=x))


def _rms(x: np.ndarray) -> Measured:
    values, influence = _mean_square(x)
    return np.sqrt(values), influence


def _variance(x: np.ndarray) -> Measured:
    _centre_exactly(x)
    values, influence = _mean_square(x)
    return values * x.shape[-1] / (x.shape[-1] - 1), influence


def _deviation(x: np.ndarray) -> Measured:
    values, influence = _variance(x)
    return np.sqrt(values), influence


def _median(x: np.ndarray) -> Measured:
    x.sort(axis=-1)  # numpy's vectorised sort is faster than its partition
    rows = x.shape[-1]
    return (x[..., (rows - 1) // 2] + x[..., rows // 2]) / 2, None


def _minimum(x: np.ndarray) -> Measured:
    return x.min(axis=-1), None


def _maximum(x: np.ndarray) -> Measured:
    return x.max(axis=-1), None


def _correlation(x: np.ndarray) -> Measured:
    _centre_exactly(x)
    x /= np.sqrt(np.mean(x**2, axis=-1, keepdims=True))
    first, second = x[:1], x[1:]
    product = first * second
    r = np.clip(product.mean(axis=-1, keepdims=True), -1, 1)
    return r[..., 0], [(product - r * (first**2 + second**2) / 2) / (1 - r**2)]


def _ratio(x: np.ndarray, y: np.ndarray | None = None) -> Measured:
    top, bottom = (x[:1], x[1:]) if y is None else (x, y)
    above, below = _centre(top)[..., None], _centre(bottom)[..., None]
    ratio = above / below
    parts = [top / below, -ratio * (bottom / below)]
    return ratio[..., 0], [parts[0] + parts[1]] if y is None else parts


def _difference(x: np.ndarray, y: np.ndarray | None = None) -> Measured:
    if y is None:
        return _mean(x[:1] - x[1:])
    return _centre(x) - _centre(y), [x, -y]


def _auc(x: np.ndarray) -> Measured:
    """The columns are the class's code, then each score's ranks: one score, or one a class.

    Each class is set against the rest. Influence is DeLong's placement, on the logit scale.
    """
    rows, count = x.shape[-1], x.shape[1]
    values, influence = np.zeros((count, 1)), np.zeros(x.shape[1:])
    for label, ranks in enumerate(x[1:], start=int(len(x) == 2)):
        own, width = x[0] == label, int(ranks.max()) + 1
        cells = ranks.astype(int) + width * np.arange(count)[:, None]
        lower = []  # the share of the class, then of the rest, below each row; ties count half
        for side in (own, ~own):
            tied = np.bincount(cells[side], minlength=count * width).reshape(count, width)
            below = (tied.cumsum(axis=1) - tied / 2) / side.sum(axis=1, keepdims=True)
            lower.append(below.ravel()[cells])
        placement = np.where(own, lower[1], 1 - lower[0])
        size = own.sum(axis=1, keepdims=True)
        auc = (placement * own).sum(axis=1, keepdims=True) / size
        values += auc
        influence += (placement - auc) * rows / np.where(own, size, rows - size)
    values /= len(x) - 1
    return values.T, [influence[None] / (len(x) - 1) / (values * (1 - values))]


STATISTICS = {
    "mean": Named(_mean),
    "share": Named(_mean, limits=(0.0, 1.0), is_share=True),
    "median": Named(_median, shape="rough"),
    "std": Named(_deviation, "square", POSITIVE),
    "var": Named(_variance, limits=POSITIVE),
    "rms": Named(_rms, "square", POSITIVE),
    "min": Named(_minimum, shape="extreme"),
    "max": Named(_maximum, shape="extreme"),
    "corr": Named(_correlation, "fisher", (-1.0, 1.0), paired=True),
    "ratio": Named(_ratio, paired=True),
    "difference": Named(_difference, paired=True),
}
AUC = Named(_auc, "logit", (0.0, 1.0))
ERROR_METRICS = {
    "mse": Named(_mean_square, limits=POSITIVE),
    "rmse": Named(_rms, "square", POSITIVE),
    "mae": Named(_mean_absolute, limits=POSITIVE),
    "mean_error": Named(_mean),
}
