"""What the linear families of survival, counts and ordered classes share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.sample import Resamples, Sample
from nbboot.models.family import Family, Fits, Fitter, ordered_levels
from nbboot.models.fitter import Kept, in_blocks
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.models.scaling import Scaling, standardise
from nbboot.outcomes.base import Outcome

# The replicates that are fitted together stay in the cache.
DESIGN_BYTES = 4 * 2**20


class Proportional(Family):
    """A score that is linear in the standardised inputs, along a path of ridge penalties."""

    level_name = "alpha"
    likelihood: ClassVar[type[Likelihood]]

    def __init__(self, alphas: float | Iterable[float] | None = None) -> None:
        self.alphas = ordered_levels("alphas", alphas, partial(number, least=0), descending=True)

    def __repr__(self) -> str:
        return f"{self.name}({'' if self.alphas is None else list(self.alphas)})"

    def grid(self, sample: Sample) -> tuple[float, ...]:
        if self.alphas is not None:
            return self.alphas
        counts = np.ones((1, len(sample)))
        none, *_ = self.likelihood.each(sample.outcome, sample.y[None], counts)
        most = 30 * max(none.by_score(none.start())[1].sum(), 1)
        steps = (float(f"{digit}e{power}") for power in range(15, -2, -1) for digit in (3, 1))
        return tuple(alpha for alpha in steps if most / 1e5 < alpha <= most)

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return ProportionalFitter(sample, levels, self.likelihood)


@dataclass(frozen=True, eq=False)
class LinearFits:
    """One level's fits: for each score, its baseline and its (replicate, column) slopes."""

    likelihood: type[Likelihood]
    outcome: Outcome
    scaling: Scaling
    baselines: list[np.ndarray]
    slopes: list[np.ndarray]

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return self.at_columns(self.scaling.columns(at)[:, 1:])

    def at_columns(self, columns: np.ndarray) -> np.ndarray:
        scores = [(slopes[:, None] @ columns)[:, 0] for slopes in self.slopes]
        return self.likelihood.predict(self.outcome, self.baselines, scores)


class ProportionalFitter(Fitter):
    def __init__(
        self, sample: Sample, levels: tuple[Any, ...], likelihood: type[Likelihood]
    ) -> None:
        super().__init__(sample, levels)
        self.likelihood = likelihood

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        return in_blocks(self._refit_block, resamples, at, self.working_bytes(), DESIGN_BYTES)

    def keep(self, resamples: Resamples) -> Kept:
        return self.fit(resamples)[0][0]

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        levels, unconverged = self.fit(resamples)
        columns = levels[0].scaling.columns(at)[:, 1:]
        return Fits(np.stack([one.at_columns(columns) for one in levels], axis=1), unconverged)

    def fit(self, resamples: Resamples) -> tuple[list[LinearFits], int]:
        """Each level's fits, and how many did not converge."""
        sample, unconverged = self.sample, 0
        scaling, columns = standardise(sample, resamples)
        y = sample.y[None] if resamples.y is None else resamples.y
        levels = [LinearFits(self.likelihood, sample.outcome, scaling, [], []) for _ in self.levels]
        for bare in self.likelihood.each(sample.outcome, y, resamples.weights(sample)):
            problem = bare.on(columns[:, 1:])
            for level, (point, stopped) in zip(levels, problem.path(self.levels), strict=True):
                level.baselines.append(problem.baseline(point))
                level.slopes.append(point[:, problem.free :])
                unconverged += stopped
        return levels, unconverged
