"""A bootstrap distribution: its standard error, bias, confidence intervals and histogram."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from nbboot.stats.bootstrap.shares import score_interval

# Blocks of this many numbers stay in the processor's cache.
CACHED_NUMBERS = 2**14
INTERVAL_TYPES = ("normal", "basic", "percentile", "bca", "studentized")
UNDEFINED = (math.nan, math.nan)
# A studentized interval this many times wider than the percentile one has divided by near-zeros.
UNSTABLE_WIDTH = 10
BINS = 48
# This share of the draws may lie beyond each end of the bins, so that no stray one sets the scale.
TAIL = 0.001
_NORMAL = NormalDist()

Transform = Callable[[np.ndarray], np.ndarray]
SCALES: dict[str, tuple[Transform, Transform]] = {
    "identity": (np.asarray, np.asarray),
    "square": (np.square, lambda values: np.sqrt(np.maximum(values, 0))),
    "fisher": (np.arctanh, np.tanh),
    "logit": (lambda share: np.log(share / (1 - share)), lambda odds: 1 / (1 + np.exp(-odds))),
}
# How fast each scale moves with the value.
SLOPES: dict[str, Transform] = {
    "identity": np.ones_like,
    "square": lambda values: 2 * values,
    "fisher": lambda values: 1 / (1 - values**2),
    "logit": lambda values: 1 / (values * (1 - values)),
}


def norm(values: np.ndarray) -> np.ndarray:
    """The root sum of squares along the last axis, even where the squares leave float range."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        squares = np.vecdot(values, values)
        if squares.size and squares.min() > 1e-280 and squares.max() < 1e300:
            return np.asarray(np.sqrt(squares))
        # Dividing by a power of two is exact, so both routes give the same digits.
        scale = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=-1, keepdims=True))[1])
        return np.asarray(scale[..., 0] * np.sqrt(np.vecdot(values / scale, values / scale)))


def unit_effects(
    influence: np.ndarray, starts: np.ndarray | None, strata: list[np.ndarray] | None
) -> list[np.ndarray]:
    """Centred (..., row) influence values as totals of units, centred within each stratum.

    A unit is a row, or the run of rows from one of `starts` to the next.
    """
    totals = influence if starts is None else np.add.reduceat(influence, starts, axis=-1)
    if strata is None:
        return [totals]
    parts = [totals[..., units] for units in strata]
    return [part - part.mean(axis=-1, keepdims=True) for part in parts]


def standard_error(effects: list[np.ndarray], rows: int) -> np.ndarray:
    """The sandwich standard error; for the mean of independent rows it is s / sqrt(n)."""
    sizes = [part.shape[-1] for part in effects]
    parts = [norm(p) * np.sqrt(n / max(n - 1, 1)) for p, n in zip(effects, sizes, strict=True)]
    return np.asarray(np.hypot.reduce(parts) / rows)


def acceleration(strata: Iterable[tuple[np.ndarray, int]]) -> np.ndarray:
    """Efron and Tibshirani (1993), equation 15.36; NaN where nothing has any influence.

    Each stratum gives centred (component, unit) influence values and the units in a sample.
    """
    effects = [(values / units, units) for values, units in strata]
    scale = np.max([np.abs(values).max(axis=-1, keepdims=True) for values, _ in effects], axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        scaled = [(values / scale, units) for values, units in effects]
        second = sum(units * np.mean(values * values, axis=-1) for values, units in scaled)
        third = sum(units * np.mean(values * values * values, axis=-1) for values, units in scaled)
        return np.asarray(third / (6 * second**1.5))


def resampled_means(centred: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its standard error for each of the (replicate, row) resamples of a vector.

    This is the commonest case, so it takes one pass, in pieces that stay in the cache. The
    values are centred and of about unit size, which makes one pass accurate.
    """
    count, n = rows.shape
    step = max(1, CACHED_NUMBERS // n)
    sums, squares = np.empty(count), np.empty(count)
    for start in range(0, count, step):
        piece = slice(start, start + step)
        values = centred.take(rows[piece], mode="clip")
        sums[piece], squares[piece] = np.einsum("ij->i", values), np.vecdot(values, values)
    means = sums / n
    spread = squares - sums * means
    return means, np.sqrt(np.where(spread > 1e-14 * squares, spread, 0) / (n * (n - 1)))


class Quantiles:
    """Order statistic (B + 1)p of random draws; the exact quantile when `weight` is given."""

    def __init__(self, values: np.ndarray, weight: np.ndarray | None) -> None:
        self.ends = None
        if weight is None:
            self.values = np.sort(values)
        else:
            order = np.argsort(values)
            self.values, self.ends = values[order], np.cumsum(weight[order])

    def __call__(self, share: float) -> float:
        last = len(self.values) - 1
        if self.ends is not None:
            place = np.searchsorted(self.ends, share, side="left" if share < 0.5 else "right")
            return float(self.values[min(int(place), last)])
        whole, part = divmod(min(max((last + 2) * share - 1, 0), last), 1)
        low, high = float(self.values[int(whole)]), float(self.values[min(int(whole) + 1, last)])
        return low if low == high or not part else (1 - part) * low + part * high


class Distribution:
    """One component's draws, each as its `deviation` from its own population's parameter.

    It is made from a result's variables by name, and leaves out the draws that failed. Every
    interval adds deviations to the sample's `estimate`, so a population whose parameter is not the
    estimate shifts nothing. `weight` holds probabilities when every sample was enumerated. `pivot`
    is the deviation on `scale` over each resample's own standard error, and `pivot_se` is the
    sample's. A share, or a difference of two, has `shares` and their `trials`.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        weight: np.ndarray | None,
        scale: str = "identity",
        limits: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        kept = np.isfinite(variables["deviation"])
        self.variables, self.scale, self.limits = variables, scale, limits
        self.estimate, self.deviation = float(variables["estimate"]), variables["deviation"][kept]
        self.weight = None if weight is None else weight[kept] / weight[kept].sum()
        self.pivot = variables["pivot"][kept] if "pivot" in variables else None

    def _root_mean_square(self, values: np.ndarray) -> float:
        if self.weight is None:
            return float(norm(values)) / math.sqrt(len(values))
        return float(norm(values * np.sqrt(self.weight)))

    @cached_property
    def bias(self) -> float:
        return float(np.average(self.deviation, weights=self.weight))

    @cached_property
    def se(self) -> float:
        """Divides by B - 1, or by M when every sample is enumerated."""
        count = len(self.deviation)
        if not np.ptp(self.deviation):
            return 0.0
        spread = self._root_mean_square(self.deviation - self.bias)
        return spread * math.sqrt(count / (count - 1)) if self.weight is None else spread

    @cached_property
    def rms(self) -> float:
        return self._root_mean_square(self.deviation)

    def figures(self, preferred: str, confidence: float) -> dict[str, Any]:
        """What sums it up, by the names of a result's variables."""
        kind = self._recommend(preferred, confidence)
        se_mc, bias_mc, rms_mc = self._monte_carlo_errors()
        return {
            "se": self.se,
            "bias": self.bias,
            "rms": self.rms,
            "bias_negligible": abs(self.bias) <= self.se / 4,
            "se_mc": se_mc,
            "bias_mc": bias_mc,
            "rms_mc": rms_mc,
            "recommended": kind,
            "interval": self.interval(kind, confidence),
            "interval_mc": self._interval_error(kind, confidence),
        }

    def histogram(self, edges: np.ndarray) -> np.ndarray:
        """The share of estimate plus deviation in each bin."""
        # Whole-number statistics land on edges; the nudge keeps rounding from splitting them.
        values = self.estimate + self.deviation + 1e-6 * (edges[1] - edges[0])
        counts = np.histogram(values, edges, weights=self.weight)[0]
        return np.asarray(counts / len(values) if self.weight is None else counts)

    def _monte_carlo_errors(self) -> tuple[float, float, float]:
        """How much `se`, `bias` and `rms` would vary from one seed to another."""
        if self.weight is not None or not self.se:
            return 0.0, 0.0, 0.0
        root = math.sqrt(len(self.deviation))
        centred = float(np.std(((self.deviation - self.bias) / self.se) ** 2))
        raw = float(np.std((self.deviation / self.rms) ** 2))
        return self.se * centred / (2 * root), self.se / root, self.rms * raw / (2 * root)

    def interval(self, kind: str, confidence: float) -> tuple[float, float]:
        """NaN twice where this kind is undefined."""
        if not self.rms and kind != "score":
            return self.estimate, self.estimate
        with np.errstate(all="ignore"):
            lower, upper = getattr(self, f"_{kind}")((1 - confidence) / 2)
        if not (math.isfinite(lower) and math.isfinite(upper)):
            return UNDEFINED
        if kind in ("normal", "basic"):  # as defined, even past the statistic's range
            return lower, upper
        least, most = self.limits
        return min(max(lower, least), most), min(max(upper, least), most)

    def _interval_error(self, kind: str, confidence: float) -> tuple[float, float]:
        """Each bound's Monte Carlo error: its move when its tail share moves by a binomial SE."""
        if self.weight is not None or kind == "score":
            return 0.0, 0.0
        tail = (1 - confidence) / 2
        step = math.sqrt(tail * (1 - tail) / len(self.deviation))
        tails = (max(tail - step, tail / 10), tail, min(tail + step, 0.5))
        bounds = np.array([self.interval(kind, 1 - 2 * share) for share in tails])
        moves = np.abs(np.diff(bounds, axis=0))
        lower, upper = np.nansum(moves, axis=0) / np.maximum(np.isfinite(moves).sum(axis=0), 1)
        return float(lower), float(upper)

    def _recommend(self, preferred: str, confidence: float) -> str:
        """`preferred`, or the next best kind where that is undefined or unstable."""
        lower, upper = self.interval(preferred, confidence)
        if preferred == "studentized":
            low, high = self.interval("percentile", confidence)
            stable = upper - lower <= UNSTABLE_WIDTH * (high - low)
            return preferred if stable else self._recommend("bca", confidence)
        return "percentile" if math.isnan(lower) else preferred

    @cached_property
    def _quantile(self) -> Quantiles:
        return Quantiles(self.deviation, self.weight)

    @cached_property
    def _pivot_quantile(self) -> Quantiles | None:
        return None if self.pivot is None else Quantiles(self.pivot, self.weight)

    def _normal(self, tail: float) -> tuple[float, float]:
        centre, half = self.estimate - self.bias, -_NORMAL.inv_cdf(tail) * self.se
        return centre - half, centre + half

    def _basic(self, tail: float) -> tuple[float, float]:
        return self.estimate - self._quantile(1 - tail), self.estimate - self._quantile(tail)

    def _percentile(self, tail: float) -> tuple[float, float]:
        return self.estimate + self._quantile(tail), self.estimate + self._quantile(1 - tail)

    def _bca(self, tail: float) -> tuple[float, float]:
        """Efron (1987). Ties count half, so that negating the statistic mirrors the interval."""
        side = np.sign(self.deviation) * (np.abs(self.deviation) > 1e-9 * self.se)
        below = float(1 - np.average(side, weights=self.weight)) / 2
        acceleration = float(self.variables["acceleration"])
        if math.isnan(acceleration) or not 0 < below < 1:
            return UNDEFINED
        z0, z = _NORMAL.inv_cdf(below), _NORMAL.inv_cdf(tail)

        def bound(shifted: float) -> float:
            stretch = 1 - acceleration * shifted
            share = _NORMAL.cdf(z0 + shifted / stretch) if stretch > 0 else math.nan
            return math.nan if math.isnan(share) else self.estimate + self._quantile(share)

        return bound(z0 + z), bound(z0 - z)

    def _score(self, tail: float) -> tuple[float, float]:
        shares, trials = self.variables["shares"], self.variables["trials"]
        return score_interval(shares, trials, -_NORMAL.inv_cdf(tail))

    def _studentized(self, tail: float) -> tuple[float, float]:
        if self._pivot_quantile is None or not self.variables["pivot_se"] > 0:
            return UNDEFINED
        pivots = np.array([self._pivot_quantile(1 - tail), self._pivot_quantile(tail)])
        if not np.isfinite(pivots).all():
            return UNDEFINED
        forward, back = SCALES[self.scale]
        lower, upper = back(forward(np.array(self.estimate)) - self.variables["pivot_se"] * pivots)
        return float(lower), float(upper)


def bin_edges(distributions: Sequence[Distribution]) -> np.ndarray:
    """Edges that cover them all, a round step apart, so that none gives away a value of a row."""
    ends = [own.estimate + own._quantile(p) for own in distributions for p in (TAIL, 1 - TAIL)]
    lower, upper = min(ends), max(ends)
    size = max(abs(lower), abs(upper)) or 1.0
    span = max(upper - lower, 1e-12 * size) if upper > lower else size / 2
    power = 10.0 ** math.floor(math.log10(span / (BINS - 2)))
    step = next(m * power for m in (1, 1.5, 2, 2.5, 4, 5, 8, 10) if m * power * (BINS - 2) >= span)
    return np.asarray((round((lower + upper) / 2 / step) + np.arange(BINS + 1) - BINS // 2) * step)


def pivots(
    draws: np.ndarray, parameter: np.ndarray, errors: np.ndarray, own: np.ndarray, scale: str
) -> np.ndarray:
    """Deviations on `scale` over their standard `errors`; infinite where a resample has none."""
    forward, _ = SCALES[scale]
    with np.errstate(all="ignore"):
        moved = forward(draws) - forward(parameter)
        usable = errors > 1e-7 * own
        still = np.abs(moved) <= 1e-7 * own
        return np.where(usable, moved / errors, np.where(still, 0, np.sign(moved) * np.inf))
