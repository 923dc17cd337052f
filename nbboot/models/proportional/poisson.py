"""Poisson regression: proportional rates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nbboot.data.sample import Resamples, Sample
from nbboot.models.fitter import Fitter
from nbboot.models.linear.least_squares import weighted_grams
from nbboot.models.proportional.family import Problems, Proportional, ProportionalFitter
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.models.scaling import Scaling

# Keeps a rate finite, and its deviance too.
MOST_SCORE = 150
# Counts are overdispersed if a test is past this many standard errors, as 1 in 20 is by chance.
CRITICAL_VALUE = 1.645
# With more columns than this, sharing them gains nothing.
MOST_SHARED = 30


@dataclass(frozen=True, eq=False)
class PoissonLikelihood(Likelihood):
    """The log of a rate is the intercept plus the score."""

    events: np.ndarray
    exposure: np.ndarray

    free, ratio, most_beyond = 1, "rate", np.log(10)

    @classmethod
    def each(cls, outcome: Any, y: np.ndarray, counts: np.ndarray) -> list[Self]:
        return [cls(counts, counts, counts, counts * y[..., 0], counts * y[..., 1]).on()]

    @classmethod
    def predict(
        cls, outcome: Any, baselines: Sequence[np.ndarray], scores: Sequence[np.ndarray]
    ) -> np.ndarray:
        return np.asarray(
            np.exp((baselines[0] + scores[0]).clip(-MOST_SCORE, MOST_SCORE))[..., None]
        )

    @classmethod
    def free_names(cls, outcome: Any) -> tuple[str, ...]:
        return ("intercept",)

    def start(self) -> np.ndarray:
        point = super().start()
        events = np.maximum(self.events.sum(axis=1), 1e-8)
        point[:, 0] = np.log(events / self._expected(point)[1].sum(axis=1))
        return point

    def _expected(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log rates, and the expected events."""
        logs = point[:, :1] + self.scores(point)
        return logs, self.exposure * np.exp(np.minimum(logs, MOST_SCORE))

    def loss(self, point: np.ndarray) -> np.ndarray:
        logs, expected = self._expected(point)
        return np.asarray(expected.sum(axis=1) - np.vecdot(self.events, logs))

    def by_score(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = self._expected(point)[1]
        return expected - self.events, expected

    def _design(self) -> np.ndarray:
        return np.concatenate([np.ones_like(self.counts)[:, None], self.columns], axis=1)

    def by_row(self, point: np.ndarray) -> np.ndarray:
        return np.asarray(self._design() * self.by_score(point)[0][:, None])

    def walls(self) -> tuple[np.ndarray, np.ndarray]:
        """No rate may rise, and none with an event may fall."""
        design, some = self._design()[0].T, np.flatnonzero(self.events[0])
        return np.append(np.arange(len(design)), some), np.vstack([-design, design[some]])

    def dispersion(self, point: np.ndarray) -> float:
        """Pearson's. Dean's score tests (1992) look for a variance that is a multiple of the mean,
        and for one that grows as its square."""
        events, expected = self.events[0], self._expected(point)[1][0].clip(1e-6)
        leverage = np.square(np.linalg.qr((self._design()[0] * np.sqrt(expected)).T)[0]).sum(axis=1)
        squares = np.square(events - expected)
        excess = squares - events + leverage * expected
        tests = (excess @ w / np.linalg.norm(w * expected) for w in (1 / expected, expected**0))
        if max(tests) < CRITICAL_VALUE * np.sqrt(2):
            return 1.0
        pearson = (squares / expected).sum() / max(len(events) - point.shape[1], 1)
        return float(max(pearson, np.nextafter(1, 2)))

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (gradient, curvature), design = self.by_score(point), self._design()
        by_parameter = (design @ gradient[..., None])[..., 0]
        design *= np.sqrt(curvature)[:, None]
        return by_parameter, design @ design.mT

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(step[:, :1] + self.scores(step) - self.offset).max(axis=1))


@dataclass(frozen=True, eq=False)
class _OnSharedRows(PoissonLikelihood):
    """Its `columns` are (replicate, column, term) mixtures of one (term, row) `shared` design,
    which starts with the intercept. So a whole block's Hessians take one product."""

    shared: np.ndarray

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        parts = {name: part[which] for name, part in vars(self).items() if name != "shared"}
        return replace(self, **parts)

    def scores(self, point: np.ndarray) -> np.ndarray:
        return np.asarray((point[:, None, 1:] @ self.columns)[:, 0] @ self.shared)

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, curvature = self.by_score(point)
        mixtures = np.insert(self.columns, 0, np.arange(len(self.shared)) == 0, axis=1)
        hessian = mixtures @ weighted_grams(self.shared, curvature) @ mixtures.mT
        return np.vecdot(mixtures, (gradient @ self.shared.T)[:, None]), hessian


class PoissonFitter(ProportionalFitter):
    """Resamples that keep the sample's inputs need no columns of their own."""

    def _shares_rows(self, resamples: Resamples) -> bool:
        return resamples.x is None and self.width <= min(len(self.sample), MOST_SHARED)

    def _bytes_each(self, resamples: Resamples) -> int:
        if not self._shares_rows(resamples):
            return self.working_bytes()
        return 32 * (2 * len(self.sample) + self.size**2)

    def _problems(self, resamples: Resamples) -> Problems:
        if not self._shares_rows(resamples):
            return super()._problems(resamples)
        sample, counts = self.sample, resamples.weights(self.sample)
        wide = sample.layout.one_hot(sample.x)
        # Around the median, moments lose few digits even in a resample that omits an outlier.
        wide = wide - (origin := np.median(wide, axis=0))
        mean, square = (counts @ part / counts.sum(axis=1)[:, None] for part in (wide, wide**2))
        variance = square - mean**2
        factor = np.where(variance > 1e-12 * square, variance, np.inf)[..., None] ** -0.5
        mixtures = factor * np.eye(self.width, self.size, 1)
        mixtures[..., 0] = -mean * factor[..., 0]
        y = sample.y[None] if resamples.y is None else resamples.y
        [bare] = PoissonLikelihood.each(sample.outcome, y, counts)
        shared = np.vstack([np.ones(len(sample)), wide.T])
        problem = _OnSharedRows(mixtures, bare.offset, counts, bare.events, bare.exposure, shared)
        return (
            Scaling(sample.layout, origin[None, :, None], mean[..., None], factor),
            None,
            [problem],
        )


class Poisson(Proportional):
    """Poisson regression on standardised inputs, for counts with or without an `exposure`.

    It minimises half the summed deviance plus `alpha / 2` times the squared slopes. A predicted
    rate stays within a factor of 10 of those that it fitted.

    Parameters
    ----------
    alphas : float or iterable of float, optional
        The levels: penalties, where 0 is none. By default they run in steps of 1, 3, 10, ... from
        where little but one flat rate is left, down to where the penalty hardly matters.

    Examples
    --------
    >>> import nbboot
    >>> x, y = [0, 1, 2, 3, 4, 5, 6, 7], [1, 2, 4, 8, 16, 32, 64, 128]
    >>> nbboot.select(nbboot.Poisson([0, 100]), x, y, rng=0).chosen.item()
    0.0
    """

    tasks = ("counts",)
    likelihood = PoissonLikelihood

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return PoissonFitter(sample, levels, self.likelihood)
