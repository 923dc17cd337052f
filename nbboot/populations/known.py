"""A population that is known, not estimated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nbboot.data.resamples import Resamples, fit_seeds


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
