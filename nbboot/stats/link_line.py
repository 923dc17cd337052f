"""A shift and a slope for predictions, on their outcome's link scale (Cox, 1958)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads `optimize` on first use
from scipy.special import exp1, expit, logit, logsumexp, softmax

from nbboot.stats.units import Units, length

# The prior standard deviation of a slope: in a new population, few lie outside 0 to 2.
SLOPE_SPREAD = 0.5
# A penalty that only keeps a slope finite.
SLIGHT = 1e-8

Map = Callable[[np.ndarray], np.ndarray]


class Link(NamedTuple):
    """`mean` undoes `score`, and is the derivative of `integral`. That makes a convex loss, at
    whose least the predictions add up to what was observed, whatever the link."""

    score: Map
    mean: Map
    integral: Map


def _rate(score: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(score.clip(-300, 300)))


_LOGIT = Link(logit, expit, lambda score: np.logaddexp(0, score))
LINKS = {
    "identity": Link(np.asarray, np.asarray, lambda score: score**2 / 2),
    "log": Link(np.log, _rate, _rate),
    "logit": _LOGIT,
    "cumulative": _LOGIT,
    "softmax": Link(
        np.log,
        lambda score: softmax(score, axis=-1),
        lambda score: logsumexp(score, axis=-1, keepdims=True),
    ),
    "hazard": Link(
        lambda risk: np.log(-np.log1p(-risk)),
        lambda score: -np.expm1(-_rate(score)),
        lambda score: score + exp1(_rate(score)),
    ),
}
_OF_QUANTITIES = ("identity", "log")


@dataclass(frozen=True, eq=False)
class LinkLine:
    """From (..., row, output) predictions to others. There is an intercept for each output, or
    for each cut between ordered classes. A rate or a chance is first kept `least` from its end."""

    link: str
    intercepts: np.ndarray
    slope: float = 1.0
    least: float = 0.0
    limits: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, prediction: np.ndarray) -> np.ndarray:
        mean = self._mean(self._scores(prediction))
        if self.link == "cumulative":
            return np.diff(np.sort(mean), prepend=0, append=1)
        return np.asarray(mean.clip(*self.limits))

    def _mean(self, scores: np.ndarray) -> np.ndarray:
        return LINKS[self.link].mean(self.intercepts + self.slope * scores)

    def _parts(self, values: np.ndarray) -> np.ndarray:
        return values[..., :-1].cumsum(axis=-1) if self.link == "cumulative" else values

    def _scores(self, prediction: np.ndarray) -> np.ndarray:
        return self._scores_of(self._parts(prediction))

    def _scores_of(self, parts: np.ndarray) -> np.ndarray:
        low = -np.inf if self.link == "identity" else self.least
        high = np.inf if self.link in _OF_QUANTITIES else 1 - self.least
        return LINKS[self.link].score(parts.astype(float).clip(low, high))

    def refitted(
        self, prediction: np.ndarray, observed: np.ndarray, exposure: np.ndarray, units: Units
    ) -> Self:
        """The line that these rows bear out, its slope drawn toward this one's.

        `observed` is the prediction that would be perfect, as a rate where rows have an `exposure`.
        """
        scores, observed = self._scores(prediction), self._parts(observed)
        weights = (units.counts * exposure)[:, None]
        level = np.average(observed, axis=0, weights=weights[:, 0])
        if self.link != "identity" and np.isin(level, (0, 1)).any():
            # As if one row agreed with this line, so that what the rows lack stays possible.
            observed = observed + (self._mean(scores) - observed) / (len(scores) + 1)
        mean = self._solved(scores, observed, weights, SLIGHT)._mean(scores)
        misses = (observed - mean) * exposure[:, None]
        # By how much the loss overstates what the rows tell; each cut counts them again.
        noise = scores.shape[1] if self.link == "cumulative" else 1.0
        if self.link == "identity":
            noise = float(units.mean(misses[:, 0] ** 2)) * len(scores) / (len(scores) - 2)
        elif self.link == "log":
            noise = max(1, float((units.counts @ misses**2).sum() / (weights * mean).sum()))
        noise *= units.design_effect(misses[:, 0])
        return self._solved(scores, observed, weights, noise / SLOPE_SPREAD**2)

    def free_slope(
        self, prediction: np.ndarray, observed: np.ndarray, exposure: np.ndarray, units: Units
    ) -> tuple[float, float]:
        """The slope with no prior, and its sandwich standard error; not for a softmax."""
        scores, weights = self._scores(prediction), (units.counts * exposure)[:, None]
        line = self._solved(scores, observed := self._parts(observed), weights, 0)
        mean = line._mean(scores)
        variance = {"identity": 1, "log": mean}.get(self.link, mean * (1 - mean))
        information = weights * variance + np.finfo(float).tiny
        centred = scores - np.average(scores, axis=0, weights=information)
        total = (information * centred**2).sum()
        leverage = information * (1 / information.sum(axis=0) + centred**2 / total)
        moves = (observed - mean) * centred * exposure[:, None] / (1 - leverage).clip(SLIGHT)
        return line.slope, float(length(units.sums(moves.sum(axis=1))) / total)

    def _solved(
        self, scores: np.ndarray, observed: np.ndarray, weights: np.ndarray, penalty: float
    ) -> Self:
        link, total = LINKS[self.link], weights.sum()
        shares = weights / total
        centre, level = (shares * scores).sum(axis=0), (shares * observed).sum(axis=0)
        centred, start = scores - centre, self._scores_of(level)
        spread = float((shares * centred**2).sum())
        if self.link == "identity":
            pull = penalty / total + np.finfo(float).eps * (spread + centre[0] ** 2 * SLIGHT or 1)
            together = float((shares * centred * (observed - level)).sum())
            slope = (together + pull * self.slope) / (spread + pull)
            return replace(self, intercepts=level - slope * centre, slope=slope)
        # In these units the loss curves about alike, whatever the rate and the scores' spread.
        size, unit = float(level.sum()) or 1, np.sqrt(spread + penalty / total) or 1

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            slope = point[0] / unit
            moved, away = start + point[1:] + slope * centred, slope - self.slope
            value = (shares * link.integral(moved)).sum() - (shares * observed * moved).sum()
            misses = shares * (link.mean(moved) - observed)
            by_slope = ((misses * centred).sum() + penalty / total * away) / unit
            value += penalty / total * away**2 / 2
            return value / size, np.append(by_slope, misses.sum(axis=0)) / size

        origin = np.zeros(1 + len(start))
        point = scipy.optimize.minimize(loss, origin, jac=True, method="BFGS", tol=1e-8).x
        slope = float(point[0] / unit)
        return replace(self, intercepts=start + point[1:] - slope * centre, slope=slope)
