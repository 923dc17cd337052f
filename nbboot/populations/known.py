"""A population that is known and not estimated: a whole table, or a true function."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nbboot.data.sample import Resamples, fit_seeds
from nbboot.populations.base import Source
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.rows import Urn, without_replacement


@dataclass(frozen=True, eq=False)
class KnownWorld:
    """Samples from a true function: at the inputs `x`, or at new ones uniform in `box`."""

    truth: Callable[[np.ndarray], np.ndarray]
    spread: Callable[[np.ndarray], np.ndarray]
    x: np.ndarray
    box: np.ndarray | None

    @property
    def size(self) -> int:
        return int(self.x.size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        shape = (len(replicates), *self.x.shape)
        fresh = None if self.box is None else rng.uniform(self.box[:, 0], self.box[:, 1], shape)
        x = self.x if fresh is None else fresh
        y = self.truth(x) + self.spread(x) * rng.standard_normal(shape[:2])
        return Resamples(fit_seeds(rng, len(replicates)), y=y, x=fresh)


class KnownSource(Source):
    """The data are the whole population, and samples of `n` are drawn without replacement."""

    is_known, studentizes = True, False

    def __init__(self, observed: Observed, n: int) -> None:
        super().__init__(observed)
        self.n = n
        self.facts = {"regime": self.regime}

    @property
    def regime(self) -> str:
        return "known"

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        return [Drawn(without_replacement(rng, len(self.observed), self.n, len(replicates)))]

    def urns(self, top_ups: list[np.ndarray]) -> list[Urn]:
        size = len(self.observed)
        return [Urn(np.arange(size), np.ones(size, dtype=int), np.arange(self.n))]
