"""The four ways to draw a model's errors from its residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.data.sample import Sample
from nbboot.outcomes.base import Draw, Outcome
from nbboot.populations.kernels import Smoothing
from nbboot.populations.splits import units_of
from nbboot.stats.units import Units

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
    return np.asarray(Smoothing.fit(pool[None]).jittered(drawn[None], rng)[0])


@dataclass(frozen=True, eq=False)
class Chance:
    """Chance that is shared within a unit as far as the sample's residuals are (`alike`)."""

    units: Units
    alike: float
    outcome: Outcome

    @classmethod
    def of(cls, sample: Sample, residuals: np.ndarray) -> Self:
        units = units_of(sample)
        return cls(units, units.correlation(residuals), sample.outcome)

    @property
    def clusters(self) -> np.ndarray | None:
        return self.units.codes if self.alike else None

    def normal(self, rng: np.random.Generator, count: int) -> np.ndarray:
        own = rng.standard_normal((count, len(self.units.codes)))
        if not self.alike:
            return own
        shared = rng.standard_normal((count, self.units.count))[:, self.units.codes]
        return np.asarray(np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * own)

    def targets(
        self, truth: np.ndarray, errors: Draw, rng: np.random.Generator, count: int
    ) -> np.ndarray:
        """(count, row) new targets around `truth`; `errors` draws in the target's units."""
        return self.outcome.draw(truth, errors, lambda: self.normal(rng, count))
