"""Rules that pick a level. Levels run simplest first; NaN marks one that cannot be picked."""

from dataclasses import dataclass

import numpy as np

from nbboot.stats.units import Units

# `chosen` is the simplest level within this many paired standard errors of the best.
# A whole one underfits on small samples, and none at all chases luck.
LEAN = 0.55
# A presumed level yields to a simpler one whose loss is at most this share higher, by this many
# paired standard errors: a one-sided test of non-inferiority at 95%.
MARGIN, SURE = 0.01, 1.65
# One wild row gives a hopeless level a standard error as large as its loss. It is no tie.
WIDEST_TIE = 0.5
# This many resamples give each win share to within about 0.035, which is enough to read it.
WIN_DRAWS = 200
# Figures closer than this share of their size differ by rounding alone.
TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Contest:
    """(..., level): each level's mean loss, its excess over the best, and that excess's SE."""

    mean: np.ndarray
    excess: np.ndarray
    paired_se: np.ndarray

    def within(self, standard_errors: float) -> np.ndarray:
        return np.asarray(self.excess <= standard_errors * self.paired_se)

    @property
    def chosen(self) -> np.ndarray:
        return np.asarray(self.within(LEAN).argmax(axis=-1))


def contest(
    sums: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    rounding: float,
    against: int | None = None,
) -> Contest:
    """Compare levels by their summed losses (..., level, unit), with `weights` (..., unit).

    Losses closer than `rounding` are equal. The level `against` takes the place of the best.
    """
    rows, units = (weights * sizes).sum(-1)[..., None], weights.sum(-1)[..., None]
    mean = (sums @ weights[..., None])[..., 0] / rows
    best = (lowest(mean) if against is None else np.full(mean.shape[:-1], against))[..., None]
    least = np.take_along_axis(mean, best, axis=-1)
    # Losses are squares already, and theirs could overflow, even in units of no weight.
    scale = np.where(mean > 0, mean, np.fmax.reduce(sums, axis=None) or 1)
    sums = np.broadcast_to(sums, (*mean.shape, sums.shape[-1]))
    gaps = sums - np.take_along_axis(sums, best[..., None], axis=-2)
    gaps -= (mean - least)[..., None] * sizes[..., None, :]
    gaps /= scale[..., None]
    spread = (np.square(gaps, out=gaps) @ weights[..., None])[..., 0]
    se = scale * np.sqrt(spread * units / np.maximum(units - 1, 1)) / rows
    excess = np.where(np.abs(mean - least) <= rounding + TIE * least, 0, mean - least)
    return Contest(mean, excess, np.minimum(se, WIDEST_TIE * least))


def contest_of(losses: np.ndarray, units: Units, rounding: float) -> Contest:
    """From (level, row) losses."""
    return contest(units.sums(losses), units.sizes, np.ones(units.count), rounding)


@dataclass(frozen=True)
class Rule:
    """How a level is chosen. A `presumed` one stands unless a simpler one is clearly as good,
    but neither is taken if it is clearly worse than the best."""

    rounding: float
    presumed: int | None = None

    def __call__(self, sums: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(...) places, from what `contest` takes."""
        best = contest(sums, sizes, weights, self.rounding)
        if self.presumed is None:
            return best.chosen
        found = contest(sums, sizes, weights, self.rounding, self.presumed)
        limit = MARGIN * found.mean[..., self.presumed, None] + self.rounding
        good = found.excess + SURE * found.paired_se <= limit
        good &= best.excess - SURE * best.paired_se <= limit
        return np.where(good.any(axis=-1), good.argmax(axis=-1), best.chosen)


def win_shares(
    losses: np.ndarray, units: Units, rule: Rule, rng: np.random.Generator
) -> np.ndarray:
    """How often each level is chosen when the units behind (level, row) losses are resampled."""
    units = units.batched(rng)
    sums, counts = units.sums(losses), units.resample(rng, WIN_DRAWS)
    parts = np.array_split(counts, min(WIN_DRAWS, 1 + counts.size * len(sums) // 2**17))
    chosen = np.concatenate([rule(sums, units.sizes, part) for part in parts])
    return np.bincount(chosen, minlength=len(losses)) / WIN_DRAWS


def lowest(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.where(np.isnan(scores), np.inf, scores).argmin(axis=-1))


def one_se(scores: np.ndarray, se: np.ndarray) -> int:
    """The simplest level within the best level's own standard error of it."""
    best = lowest(scores)
    return int(np.argmax(scores <= scores[best] + se[best]))


def elbow(scores: np.ndarray, se: np.ndarray) -> int:
    """Where the curve, once it stops counting rises, lies furthest below its chord."""
    usable = np.flatnonzero(~np.isnan(scores))
    curve = np.minimum.accumulate(scores[usable])
    if curve[0] - curve[-1] <= se[lowest(scores)]:
        return int(usable[0])
    below = np.linspace(curve[0], curve[-1], len(curve)) - curve
    return int(usable[below.argmax() if below.max() > 0 else curve.argmin()])


def first_largest(values: np.ndarray) -> np.ndarray:
    """`argmax` along the last axis, except that rounding decides no tie."""
    largest = values.max(axis=-1, keepdims=True)
    return np.asarray((values >= largest - TIE * np.abs(largest)).argmax(axis=-1))
