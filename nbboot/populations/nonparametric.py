"""The population as copies of the sample."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nbboot.checks.arguments import whole
from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.populations.base import Population, Truth, World
from nbboot.populations.rows import RowSampler
from nbboot.populations.splits import units_of

# Below this many rows of a class, a plain resample too often holds next to none of it.
RARE_CLASS_ROWS = 20


@dataclass(frozen=True)
class Nonparametric(Population):
    """Copies of the sample.

    `size` is the N of a finite population. When N is under 20n and no multiple of n, the rows
    that complete the population are drawn afresh every `refresh` replicates.
    """

    name: ClassVar[str] = "nonparametric"

    size: int | None = None
    refresh: int = 100

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", whole("size", self.size))
        object.__setattr__(self, "refresh", whole("refresh", self.refresh))

    def check(self, sample: Sample) -> None:
        self.plain_world(sample)

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        return self.plain_world(sample, int(rng.integers(2**32)))

    def plain_world(self, sample: Sample, seed: int = 0) -> "RowWorld":
        """Resamples of the sample's own rows, which need no truth."""
        strata = sample.outcome.strata(sample.y)
        rare = strata is not None and np.unique_counts(strata).counts.min() < RARE_CLASS_ROWS
        rows = RowSampler(
            len(sample),
            size=self.size,
            refresh=self.refresh,
            strata=strata if rare and sample.independent and self.size is None else None,
            groups=None if sample.independent else units_of(sample).codes,
            seed=seed,
        )
        return RowWorld(rows, len(sample))


@dataclass(frozen=True, eq=False)
class RowWorld:
    rows: RowSampler
    size: int

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        return Resamples(fit_seeds(rng, len(replicates)), self.rows.counts(rng, replicates))
