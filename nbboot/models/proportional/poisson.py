"""Poisson regression: proportional rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nbboot.models.proportional.family import Proportional
from nbboot.models.proportional.likelihood import Likelihood

# Keeps a rate finite, and its deviance too.
MOST_SCORE = 150


@dataclass(frozen=True, eq=False)
class PoissonLikelihood(Likelihood):
    """The log of a rate is the intercept plus the score."""

    events: np.ndarray
    exposure: np.ndarray

    free = 1

    @classmethod
    def each(cls, outcome: Any, y: np.ndarray, counts: np.ndarray) -> list[Self]:
        return [cls(counts, counts, counts, counts * y[..., 0], counts * y[..., 1]).on()]

    @classmethod
    def predict(
        cls, outcome: Any, baselines: Sequence[np.ndarray], scores: Sequence[np.ndarray]
    ) -> np.ndarray:
        return np.asarray(np.exp(np.minimum(baselines[0] + scores[0], MOST_SCORE))[..., None])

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

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, curvature = self.by_score(point)
        design = np.concatenate([np.ones_like(gradient)[:, None], self.columns], axis=1)
        by_parameter = (design @ gradient[..., None])[..., 0]
        design *= np.sqrt(curvature)[:, None]
        return by_parameter, design @ design.mT

    def longest_move(self, step: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(step[:, :1] + self.scores(step) - self.offset).max(axis=1))


class Poisson(Proportional):
    """Poisson regression on standardised inputs, for counts with or without an `exposure`.

    It minimises half the summed deviance plus `alpha / 2` times the squared slopes.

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
