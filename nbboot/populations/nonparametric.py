"""The population as copies of the sample."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import whole
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError
from nbboot.populations.base import Design, FindPilot, Population, Source, Truth, World
from nbboot.populations.known import KnownSource
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.rows import RowSampler, Urn, members
from nbboot.populations.splits import units_of

# Below this many rows of a class, a plain resample too often holds next to none of it.
RARE_CLASS_ROWS = 20


@dataclass(frozen=True)
class Nonparametric(Population):
    """The population as copies of the sample, so that resamples are made of its own rows.

    Parameters
    ----------
    size : int, optional
        The number of rows N in a finite population. If it is under 20 times the sample's,
        resamples are drawn without replacement from that many copied rows.
    refresh : int, default 100
        Where `size` is no multiple of the sample's rows, random rows complete the population.
        They are drawn afresh after this many resamples.

    Examples
    --------
    >>> import nbboot
    >>> half_seen = nbboot.Nonparametric(size=8)
    >>> ds = nbboot.bootstrap([1, 2, 3, 4], "mean", population=half_seen, replicates="exact")
    >>> round(float(ds.se), 3)
    0.423
    """

    name: ClassVar[str] = "nonparametric"
    copies_rows: ClassVar[bool] = True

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

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        if self.size is None and self.refresh != Nonparametric.refresh:
            raise InputError(
                f"refresh={self.refresh} only applies to a finite population. "
                "Give its size as well, or leave refresh out."
            )
        if design.n is not None:
            if self.size is not None:
                raise InputError(
                    f"size={self.size} does not apply with n, where the data are the whole "
                    "population. Leave one of them out."
                )
            return KnownSource(observed, design.n)
        sampler = RowSampler(
            len(observed),
            size=self.size,
            refresh=self.refresh,
            strata=design.strata,
            groups=design.groups,
            block=design.block,
            seed=seed,
        )
        design.require_choice(max(len(units) for units in sampler.strata))
        return RowSource(observed, sampler)

    @property
    def table_option(self) -> str | None:
        return None if self.size is None else f"size={self.size}"

    def settings(self) -> dict[str, Any]:
        return {"size": self.size, "refresh": self.refresh}

    def objection_to(self, other: Population) -> str | None:
        return None if self.size is None else "Only the nonparametric population can be finite."


@dataclass(frozen=True, eq=False)
class RowWorld:
    rows: RowSampler
    size: int

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        return Resamples(fit_seeds(rng, len(replicates)), self.rows.counts(rng, replicates))


class RowSource(Source):
    copies_rows = True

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
        self.is_finite = sampler.regime != "large"
        self.sampled = sampler.n / sum(sampler.stratum_sizes()) if self.is_finite else 0.0
        self.is_plain = not (self.groups or self.strata or self.is_finite or sampler.block)
        self.facts = {"regime": self.regime}

    @property
    def regime(self) -> str:
        return self.sampler.regime

    def batches(self, picks: np.ndarray) -> list[Drawn]:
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

    def exchangeable(self) -> list[np.ndarray]:
        return self.sampler.strata if self.groups is None else super().exchangeable()

    def finite_populations(self, replicates: int) -> tuple[list[Drawn], np.ndarray]:
        epochs = self.sampler.epochs(range(replicates))
        made = map(self.sampler.population, range(epochs[-1] + 1))
        return [Drawn(np.sort(np.concatenate(strata))[None]) for strata in made], epochs

    def jackknife_rows(self, rng: np.random.Generator) -> Drawn:
        return self.sample()

    def acceleration(self, jackknifed: np.ndarray) -> np.ndarray:
        # The skewness of a mean drawn without replacement, over that with replacement.
        share = self.sampled
        return np.asarray(jackknifed * ((1 - 2 * share) / np.sqrt(1 - share) if share < 1 else 0))

    def top_up_urns(self) -> list[Urn]:
        if not self.is_finite:
            return []
        return [
            Urn(rows, np.ones(len(rows), int), np.arange(size % len(rows)))
            for rows, size in zip(self.sampler.strata, self.sampler.stratum_sizes(), strict=True)
        ]

    def urns(self, top_ups: list[np.ndarray]) -> list[Urn]:
        strata = self.sampler.strata
        if not self.is_finite:
            return [Urn(units, None, units) for units in strata]
        return [
            Urn(rows, size // len(rows) + np.isin(rows, more), rows)
            for rows, size, more in zip(strata, self.sampler.stratum_sizes(), top_ups, strict=True)
        ]
