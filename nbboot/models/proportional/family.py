"""What the linear families of survival, counts and ordered classes share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.gaps import filled
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models.family import Coefficients, Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.filling import FillingFitter
from nbboot.models.fitter import Kept, WeightingFitter, all_rows, in_blocks
from nbboot.models.linear.coefficients import read_coefficients, with_fixed_terms
from nbboot.models.linear.criteria import ROWS_A_COEFFICIENT, mend_most_moved
from nbboot.models.linear.logistic_fitter import (
    DESIGN_BYTES,
    LEAN_COEFFICIENTS,
    LEAN_ROWS,
    MAX_COEFFICIENTS,
    SLOW_COEFFICIENTS,
    SLOW_WORK,
)
from nbboot.models.proportional.free_fit import FreeFit
from nbboot.models.proportional.likelihood import LEAST_ALPHA, Likelihood
from nbboot.models.scaling import Scaling, standardise
from nbboot.outcomes.base import Outcome
from nbboot.stats.criteria.code_length import shortest_code
from nbboot.stats.criteria.evidence import laplace_evidence

# Past this many rows for all levels and scores together, the usual plan's fits take over a second.
SLOW_ROWS = 2_500

# The scaling, any (replicate, parameter, column) basis of the slopes, and each score's likelihood.
Problems = tuple[Scaling, np.ndarray | None, list[Likelihood]]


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
        most = 30 * max(_curvature(none), 1)
        steps = (float(f"{digit}e{power}") for power in range(15, -2, -1) for digit in (3, 1))
        return tuple(alpha for alpha in steps if min(most / 1e5, 1) <= alpha <= most)

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return ProportionalFitter(sample, levels, self.likelihood)

    def _estimator(self, level: Any, task: str) -> Any:
        return super()._estimator(number("level", level, least=0), task)

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        def bind(rows: Sample) -> Fitter:
            plain = replace(rows, weights=None)
            fitter = FillingFitter(plain, ScoreFitter(filled(plain), (level,), self.likelihood))
            return fitter if rows.weights is None else WeightingFitter(rows, fitter)

        chunk = all_rows() if resamples is None else resamples
        read = read_coefficients(bind, sample, chunk, shrunk=bool(level > 0))
        names = self.likelihood.free_names(sample.outcome)
        estimate = np.hstack([read.estimate[:, 1:, 0], read.estimate[:, 0, 1:]])[:, None]
        errors, robust, residual_df = None, None, np.inf
        if resamples is None and not read.shrunk and np.isfinite(estimate).any():
            fit = FreeFit(self.likelihood, with_fixed_terms(sample))
            errors, robust, residual_df = fit.errors()
            errors[np.isnan(estimate[0])] = np.nan
        return Coefficients(
            terms=(*names, *read.terms[1:]),
            sources=(*(None for _ in names), *read.sources[1:]),
            estimate=estimate,
            are_log_odds=False,
            shrunk=read.shrunk,
            standard_error=errors,
            residual_df=residual_df,
            robust_error=robust,
            ratio=self.likelihood.ratio,
        )


@dataclass(frozen=True, eq=False)
class LinearFits:
    """One level's fits. Each score has a baseline, (replicate, column) slopes, and the (replicate,
    2) least and most that it may be."""

    likelihood: type[Likelihood]
    outcome: Outcome
    scaling: Scaling
    baselines: list[np.ndarray] = field(default_factory=list)
    slopes: list[np.ndarray] = field(default_factory=list)
    limits: list[np.ndarray] = field(default_factory=list)

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return self.at_columns(self.scaling.columns(at)[:, 1:])

    def at_columns(self, columns: np.ndarray) -> np.ndarray:
        scores = [
            (slopes[:, None] @ columns)[:, 0].clip(limits[:, :1], limits[:, 1:])
            for slopes, limits in zip(self.slopes, self.limits, strict=True)
        ]
        return self.likelihood.predict(self.outcome, self.baselines, scores)


class ProportionalFitter(Fitter):
    def __init__(
        self, sample: Sample, levels: tuple[Any, ...], likelihood: type[Likelihood]
    ) -> None:
        super().__init__(sample, levels)
        self.likelihood, rows = likelihood, len(sample)
        bare = likelihood.each(sample.outcome, sample.y[None], np.ones((1, rows)))
        # Beside the curvature of large counts, a smaller penalty would be lost in rounding.
        least = LEAST_ALPHA * max(1, _curvature(bare[0]) / rows)
        self.alphas = [max(float(level), least) for level in levels]
        self.width, self.free = len(sample.layout.sources), bare[0].free
        self.size = self.free + min(self.width, rows)
        if self.size > MAX_COEFFICIENTS:
            raise InputError(
                f"The model would have {self.size:,} coefficients; the limit is "
                f"{MAX_COEFFICIENTS:,}. Give fewer inputs, or merge categories."
            )
        work = len(bare) * len(levels) * self.size**2 * (rows + self.size)
        self.slow = len(bare) * self.size > SLOW_COEFFICIENTS or work > SLOW_WORK
        self.slow |= len(bare) * len(levels) * rows > SLOW_ROWS
        self.lean = self.size > LEAN_COEFFICIENTS / (3 if rows > LEAN_ROWS else 1)
        self.max_chunk = int(np.clip(3e9 // max(work, 1), 1, Fitter.max_chunk))

    def working_bytes(self) -> int:
        return 32 * (len(self.sample) * (self.width + self.free + 1) + self.size**2)

    def _bytes_each(self, resamples: Resamples) -> int:
        return self.working_bytes()

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        size = self._bytes_each(resamples) + 8 * at.shape[-2] * (self.width + self.sample.outputs)
        return in_blocks(self._refit_block, resamples, at, size, DESIGN_BYTES)

    def keep(self, resamples: Resamples) -> Kept:
        return self.fit(resamples)[0][0]

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        levels, unconverged = self.fit(resamples)
        columns = levels[0].scaling.columns(at)[:, 1:]
        return Fits(np.stack([self._predict(one, columns) for one in levels], axis=1), unconverged)

    def _predict(self, fits: LinearFits, columns: np.ndarray) -> np.ndarray:
        return fits.at_columns(columns)

    def _problems(self, resamples: Resamples) -> Problems:
        sample, span = self.sample, None
        scaling, columns = standardise(sample, resamples)
        columns = columns[:, 1:]
        if self.width > len(sample):
            # The penalty keeps the slopes in the span of the rows, the smaller space.
            span = np.linalg.qr(columns)[0].mT
            columns = span @ columns
        y = sample.y[None] if resamples.y is None else resamples.y
        bare = self.likelihood.each(sample.outcome, y, resamples.weights(sample))
        return scaling, span, [one.on(columns) for one in bare]

    def fit(self, resamples: Resamples) -> tuple[list[LinearFits], int]:
        """Each level's fits, and how many did not converge."""
        (scaling, span, problems), unconverged = self._problems(resamples), 0
        levels = [LinearFits(self.likelihood, self.sample.outcome, scaling) for _ in self.levels]
        for problem in problems:
            for level, (point, stopped) in zip(levels, problem.path(self.alphas), strict=True):
                slopes, scores = (
                    point[:, problem.free :],
                    problem.scores(point) * (problem.counts > 0),
                )
                level.baselines.append(problem.baseline(point))
                level.slopes.append(slopes if span is None else (slopes[:, None] @ span)[:, 0])
                # A row that is left out counts as having the mean score.
                low, high, beyond = scores.min(axis=1), scores.max(axis=1), problem.most_beyond
                level.limits.append(np.column_stack([low - beyond, high + beyond]))
                unconverged += stopped
        return levels, unconverged

    def nearly_left_out(self, weights: np.ndarray) -> np.ndarray | None:
        sample, whole = self.sample, Resamples(np.zeros(1, int), weights[None])
        if ROWS_A_COEFFICIENT * self.size > len(sample):
            return None
        columns = standardise(sample, whole)[1][:, 1:]
        bare = self.likelihood.each(sample.outcome, sample.y[None], weights[None])
        problems, held_out, moves = [one.on(columns) for one in bare], [], []
        for alpha, *fits in zip(self.alphas, *(p.path(self.alphas) for p in problems), strict=True):
            each = (
                p.left_out(f, alpha, columns[0]) for p, (f, _) in zip(problems, fits, strict=True)
            )
            baselines, scores, moved = zip(*each, strict=True)
            found = self.likelihood.predict(sample.outcome, baselines, scores)
            held_out.append(found.reshape(len(sample), -1))
            moves.append(moved)
        return mend_most_moved(self, weights, np.array(held_out), np.array(moves))

    def describe(self, seed: int) -> Description:
        return describe(self._problems(all_rows())[2][0], self.sample, self.alphas)


class ScoreFitter(ProportionalFitter):
    """Predicts the first score, and then each of the baseline's parameters as that moves it."""

    def _predict(self, fits: LinearFits, columns: np.ndarray) -> np.ndarray:
        score = (fits.slopes[0][:, None] @ columns).mT
        free = fits.baselines[0][:, : self.free].reshape(len(score), 1, self.free)
        moved = np.where(np.isfinite(free), free, np.nan) + self.likelihood.sign * score
        return np.concatenate([score, moved], axis=-1)


def describe(problem: Likelihood, sample: Sample, alphas: Sequence[float]) -> Description:
    """The criteria's view of the fit to all rows."""
    if not problem.is_whole:
        return Description.lacking("censored")
    start = problem.start()
    fitted = problem.predict(sample.outcome, [problem.baseline(start)], [problem.scores(start)])
    # The loss leaves out what no parameter moves.
    rest = sample.outcome.deviance(sample.targets(), fitted, 0.0) / 2 - problem.loss(start)

    def loss(values: np.ndarray) -> float:
        return float((problem.loss(values[None]) + rest)[0])

    def one(point: np.ndarray, alpha: float) -> tuple[float, ...]:
        hessian, penalty = problem.derivatives(point)[1][0], problem.penalty(alpha)
        df, evidence = laplace_evidence(-loss(point[0]), hessian, point[0], penalty)
        return df, evidence, *shortest_code(point[0], lambda values: loss(values) / np.log(2))

    return Description.of(map(one, (point for point, _ in problem.path(alphas)), alphas))


def _curvature(bare: Likelihood) -> float:
    """Along a standardised input, before anything is fitted."""
    return float(bare.by_score(bare.start())[1].sum())
