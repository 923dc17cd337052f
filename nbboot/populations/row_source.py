"""Populations made of the data's own rows: the sample's copies, or a known population."""

import numpy as np

from nbboot.populations.observed import Drawn, Observed, Source
from nbboot.populations.rows import RowSampler, members, without_replacement


class RowSource(Source):
    def __init__(self, observed: Observed, sampler: RowSampler) -> None:
        super().__init__(observed)
        self.sampler = sampler
        self.strata = sampler.strata if len(sampler.strata) > 1 else None
        self.groups = None if sampler.unit_of_row is None else members(sampler.unit_of_row)
        # Runs of about one block are nearly independent, so they serve as a series' units.
        self.starts = None
        if sampler.block is not None:
            runs = max(2, round(sampler.n / sampler.block))
            self.starts = np.arange(runs) * sampler.n // runs
        self.facts = {"regime": sampler.regime}

    @property
    def is_finite(self) -> bool:
        return self.sampler.regime != "large"

    @property
    def is_plain(self) -> bool:
        """Whether single rows are drawn with replacement from the whole sample."""
        return self.groups is None and self.starts is None and not (self.strata or self.is_finite)

    def batches(self, picks: np.ndarray) -> list[Drawn]:
        """The resamples made of these (replicate, unit) picks."""
        if self.groups is None:
            return [Drawn(picks, starts=self.starts)]
        sizes = np.array([len(rows) for rows in self.groups])
        by_group, firsts, batches = np.concatenate(self.groups), np.cumsum(sizes) - sizes, []
        for units in picks:
            lengths = sizes[units]
            starts = np.cumsum(lengths) - lengths
            shifts = np.repeat(firsts[units] - starts, lengths)
            batches.append(Drawn(by_group[shifts + np.arange(len(shifts))][None], starts=starts))
        return batches

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        return self.batches(self.sampler.picks(rng, replicates))

    def sample(self) -> Drawn:
        return self.batches(np.arange(self.sampler.units)[None])[0]

    def population(self, epoch: int) -> Drawn:
        """One finite population in full."""
        return Drawn(np.sort(np.concatenate(self.sampler.population(epoch)))[None])


class KnownSource(Source):
    """The data are the whole population, and samples of `n` are drawn without replacement."""

    def __init__(self, observed: Observed, n: int) -> None:
        super().__init__(observed)
        self.n = n
        self.facts = {"regime": "known"}

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        return [Drawn(without_replacement(rng, len(self.observed), self.n, len(replicates)))]
