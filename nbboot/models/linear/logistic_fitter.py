"""Fit a path of penalties to a chunk of resamples, by the route that suits the problem's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from nbboot.data.layout import UNSEEN, Layout
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.family import Description, Fits, Fitter
from nbboot.models.fitter import Kept, all_rows, in_blocks, slices, targets_of
from nbboot.models.linear.criteria import ROWS_A_COEFFICIENT, mend_most_moved
from nbboot.models.linear.guide import Guide
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.scaling import Scaling, standardise
from nbboot.stats.criteria.code_length import shortest_code
from nbboot.stats.criteria.evidence import laplace_evidence
from nbboot.stats.softmax import probabilities

# Stands in for alpha=0, which has no solution when classes separate or columns are dependent.
LEAST_ALPHA = 1e-8
MAX_COEFFICIENTS = 2_500
# Below these rows, or rows times squared coefficients, Newton's method is about as fast.
GUIDED_ROWS, GUIDED_WORK = 50, 1e4
# Under a weaker penalty the optimum can be too flat for single precision to find.
LEAST_GUIDED_ALPHA = 0.01
# Past these coefficients, or this work for Newton's method, a fit takes over a millisecond.
SLOW_COEFFICIENTS, SLOW_WORK = 24, 3e7
# Past this many levels times coefficients times rows, the usual plan's fits take over a second.
SLOW_CELLS = 60_000
# Fits are dear past these coefficients, and past a third of them in a table of over these rows.
LEAN_COEFFICIENTS, LEAN_ROWS = 150, 600
# The replicates that are fitted together. Fewer would spend more time in Python than on arithmetic.
DESIGN_BYTES = 12 * 2**20


class LogisticFitter(Fitter):
    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.alphas = np.maximum(np.array(levels, dtype=float), LEAST_ALPHA)
        self.classes, rows = len(sample.labels or ()), len(sample)
        self.width = len(sample.layout.sources) + 1
        self.size = (self.classes - 1) * min(self.width, rows + 1)
        if self.size > MAX_COEFFICIENTS:
            raise InputError(
                f"Logistic would have {self.size:,} coefficients; the limit is "
                f"{MAX_COEFFICIENTS:,}. Give fewer inputs, or merge classes."
            )
        self.guide = self._guide()
        work = len(levels) * self.size**2 * (rows + self.size)
        self.slow = self.size > SLOW_COEFFICIENTS or work > SLOW_WORK
        self.slow |= len(levels) * self.size * rows > SLOW_CELLS
        self.lean = self.size > LEAN_COEFFICIENTS / (3 if rows > LEAN_ROWS else 1)
        self.max_chunk = int(np.clip((3e10 if self.guide else 3e9) // work, 1, Fitter.max_chunk))

    def _guide(self) -> Guide | None:
        """Where a problem is large enough to gain, for the levels that are penalised enough."""
        rows, alphas = len(self.sample), self.alphas[self.alphas >= LEAST_GUIDED_ALPHA]
        is_small = rows < GUIDED_ROWS or rows * self.size**2 < GUIDED_WORK
        lacks_class = len(np.unique(self.sample.y)) < self.classes
        if is_small or lacks_class or self.width > rows + 1 or not len(alphas):
            return None
        self.factor = standardise(self.sample, all_rows())[0].factor[..., 0]
        return Guide.fit(self._whole_problem(), alphas)

    def _whole_problem(self, weights: np.ndarray | None = None) -> Problem:
        whole = Resamples(np.zeros(1, int), None if weights is None else weights[None])
        targets = logits.indicators(self.sample.y[None], self.classes)
        return Problem(
            self._designs(whole, self.sample.x[:1])[1], targets, whole.weights(self.sample)
        )

    def working_bytes(self) -> int:
        if self.guide is not None and len(self.guide.alphas) == len(self.alphas):
            return 8 * (len(self.sample) * (self.width + self.classes) + 12 * self.size)
        return self._newton_bytes()

    def _newton_bytes(self) -> int:
        return 8 * (len(self.sample) * (3 * self.width + 2 * self.classes**2) + 4 * self.size**2)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        size = self.working_bytes() + 8 * at.shape[-2] * (self.width + self.classes)
        return in_blocks(self._refit_block, resamples, at, size, DESIGN_BYTES)

    def keep(self, resamples: Resamples) -> Kept:
        if len(np.unique(self.sample.y)) < self.classes:  # a class without rows has no log odds
            return super().keep(resamples)
        return _LogOdds.fit(self, resamples)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        """Like scikit-learn, each fit knows only the classes that its resample holds."""
        count = len(resamples)
        scaling, columns, points = self._designs(resamples, at)
        y, counts = targets_of(self.sample, resamples).astype(int), resamples.weights(self.sample)
        places = y + self.classes * np.arange(count)[:, None]
        held = np.bincount(places.ravel(), counts.ravel(), count * self.classes) > 0
        held = held.reshape(count, -1)
        scores = np.zeros((count, len(self.levels), self.classes, columns.shape[1]))
        # How many levels of each replicate are solved. Newton's method takes on the rest.
        solved = np.zeros(count, dtype=int)
        if self.guide is not None:
            guided = len(self.guide.alphas)
            if resamples.counts is resamples.y is resamples.x is None:
                path = self.guide.path.reshape(guided, self.classes - 1, -1)
                done = np.ones(count, dtype=bool)
            else:
                problem = Problem(columns, logits.indicators(y, self.classes), counts)
                path, done = self.guide.follow(problem, self._spreads(scaling, count))
            scores[:, :guided] = logits.class_scores(path)
            # Two classes out of more are penalised as a problem of two.
            solved[done & (held.sum(axis=1) >= min(self.classes, 3))] = guided
        unconverged = 0
        for some, first, present in _alike(solved, held, len(self.levels), self._newton_bytes()):
            targets = logits.indicators((np.cumsum(present) - 1)[y[some]], present.sum())
            problem = Problem(columns[some], targets, counts[some])
            paths, stopped = zip(*penalty_path(problem, self.alphas[first:]), strict=True)
            found = logits.class_scores(np.stack(paths, axis=1))
            scores[some, first:] = np.eye(self.classes)[:, present] @ found
            unconverged += sum(stopped)
        return Fits(self._predict(scores, points, held).mT, unconverged)

    def _spreads(self, scaling: Scaling, count: int) -> np.ndarray:
        """(replicate, column): each resample's standard deviations over the sample's."""
        spreads, own = np.ones((count, self.width)), scaling.factor[..., 0]
        np.divide(self.factor, own, out=spreads[:, 1:], where=(own > 0) & (self.factor > 0))
        return spreads

    def _predict(self, scores: np.ndarray, points: np.ndarray, held: np.ndarray) -> np.ndarray:
        """(replicate, level, output, point) from (replicate, level, class, column) scores."""
        if self.classes == 2:
            probability = probabilities(((scores[:, :, 1] - scores[:, :, 0]) @ points)[:, :, None])
            alone = ~held.all(axis=1)
            probability[alone] = held[alone, 1, None, None, None]
            return probability
        scores[..., 0] += np.where(held, 0, -1e300)[:, None]
        at_points = scores.reshape(len(scores), -1, scores.shape[-1]) @ points
        found = np.asarray(at_points.reshape(*scores.shape[:3], -1))
        for one in found:  # one at a time stays in the cache
            one[:] = probabilities(one)
        return found

    def _designs(
        self, resamples: Resamples, at: np.ndarray
    ) -> tuple[Scaling, np.ndarray, np.ndarray]:
        """The scaling, and the training rows' columns and the points', one matrix a replicate."""
        scaling, columns = standardise(self.sample, resamples)
        designs = [columns, scaling.columns(at)]
        if self.width > len(self.sample) + 1:
            # The penalty keeps the slopes in the span of the rows, the smaller space.
            span = np.linalg.qr(columns[:, 1:])[0].mT
            designs = [np.concatenate([d[:, :1], span @ d[:, 1:]], axis=1) for d in designs]
        rows, points = (np.broadcast_to(d, (len(resamples), *d.shape[1:])) for d in designs)
        return scaling, rows, points

    def nearly_left_out(self, weights: np.ndarray) -> np.ndarray | None:
        lacks_class = len(np.unique(self.sample.y)) < self.classes
        if lacks_class or ROWS_A_COEFFICIENT * self.size > len(self.sample):
            return None
        problem = self._whole_problem(weights)
        path = zip(penalty_path(problem, self.alphas), self.alphas, strict=True)
        own, moves = np.stack([problem.left_out(fit, alpha) for (fit, _), alpha in path], axis=1)
        return mend_most_moved(self, weights, logits.probabilities(own + moves).mT, moves)

    def describe(self, seed: int) -> Description:
        problem = self._whole_problem()
        shape = (1, self.classes - 1, -1)
        path = [] if self.guide is None else [fit.reshape(shape) for fit in self.guide.path]
        path += [fit for fit, _ in penalty_path(problem, self.alphas[len(path) :])]
        return Description.of(map(partial(_describe, problem), path, self.alphas))


class LogOddsFitter(LogisticFitter):
    """Predicts the log odds of each class but the first, against that one."""

    def _predict(self, scores: np.ndarray, points: np.ndarray, held: np.ndarray) -> np.ndarray:
        scores = np.where(held[:, None, :, None], scores, np.nan)
        return np.asarray((scores[:, :, 1:] - scores[:, :, :1]) @ points[:, None])


@dataclass(frozen=True, eq=False)
class _LogOdds:
    """Logistic fits, read off their log odds at a base row and one step along each column.

    `at_base` is (replicate, 1, class) and `slopes` (replicate, column, class), against the first.
    """

    layout: Layout
    base: np.ndarray
    at_base: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(cls, fitter: Fitter, resamples: Resamples) -> Self:
        x, layout = fitter.sample.x, fitter.sample.layout
        base, sources = np.where(layout.numeric, x[0], UNSEEN), layout.sources
        spans, is_number = np.ptp(x, axis=0)[sources], layout.numeric[sources]
        columns = np.arange(len(sources))
        steps = np.where(is_number & (spans > 0), spans, 1)
        probes = np.tile(base, (len(sources) + 1, 1))
        category = columns - np.searchsorted(sources, sources)
        probes[columns + 1, sources] = np.where(is_number, base[sources] + steps, category)
        found = (
            LogOddsFitter(fitter.sample, fitter.levels).refit(resamples, probes).prediction[:, 0]
        )
        slopes = (found[:, 1:] - found[:, :1]) / steps[:, None]
        return cls(layout, layout.one_hot(base), found[:, :1], slopes)

    def __call__(self, at: np.ndarray) -> np.ndarray:
        odds = self.at_base + (self.layout.one_hot(at) - self.base) @ self.slopes
        scores = odds if odds.shape[-1] == 1 else np.pad(odds, [(0, 0), (0, 0), (1, 0)])
        return probabilities(scores.mT).mT


def _alike(
    solved: np.ndarray, held: np.ndarray, levels: int, bytes_each: int
) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Blocks of unsolved replicates, with the first level and the classes that they share."""
    left = np.flatnonzero((solved < levels) & (held.sum(axis=1) > 1))
    kinds = np.column_stack([solved, held])[left]
    for kind in kinds[:1] if (kinds == kinds[:1]).all() else np.unique(kinds, axis=0):
        some = left[(kinds == kind).all(axis=1)]
        for block in slices(len(some), bytes_each):
            yield some[block], int(kind[0]), kind[1:] > 0


def _describe(problem: Problem, coefficients: np.ndarray, alpha: float) -> tuple[float, ...]:
    def loss(values: np.ndarray) -> float:
        return float(problem.loss(values)[0])

    weights, hessian = coefficients.ravel(), problem.derivatives(coefficients)[1][0]
    df, evidence = laplace_evidence(-loss(weights), hessian, weights, problem.penalty(alpha))
    return df, evidence, *shortest_code(weights, lambda values: loss(values) / np.log(2))
