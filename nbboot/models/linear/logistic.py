"""Logistic regression, binary and multinomial, along a path of penalties."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.blocks import all_rows, in_blocks, targets_of
from nbboot.models.family import Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.scaling import standardise
from nbboot.stats.criteria.code_length import shortest_code
from nbboot.stats.criteria.evidence import laplace_evidence

# Stands in for alpha=0, which has no solution when classes separate or columns are dependent.
LEAST_ALPHA = 1e-8
MAX_COEFFICIENTS = 2_500


class Logistic(Family):
    """Logistic regression on standardised inputs, by scikit-learn's 1/`C`; 0 is unpenalised.

    By default 0.01, 0.1, 0.3, 1, 3, ... up to 10 times the rows, where little but the class
    shares is left.
    """

    level_name = "alpha"
    tasks = ("classification",)

    def __init__(self, alphas: float | Iterable[float] | None = None) -> None:
        self.alphas = ordered_levels("alphas", alphas, partial(number, least=0), descending=True)

    def __repr__(self) -> str:
        return f"Logistic({'' if self.alphas is None else list(self.alphas)})"

    def grid(self, sample: Sample) -> tuple[float, ...]:
        if self.alphas is not None:
            return self.alphas
        steps = (float(f"{digit}e{power}") for power in range(7, -2, -1) for digit in (3, 1))
        return (*(alpha for alpha in steps if alpha <= 10 * len(sample)), 0.01)

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return LogisticFitter(sample, levels)

    def estimator(self, level: Any) -> Any:
        from nbboot.models.twins import logistic_twin

        return logistic_twin(max(number("level", level, least=0), LEAST_ALPHA))


class LogisticFitter(Fitter):
    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.alphas = np.maximum(np.array(levels, dtype=float), LEAST_ALPHA)
        self.classes = len(sample.labels or ())
        self.width = len(sample.layout.sources) + 1
        self.size = (self.classes - 1) * min(self.width, len(sample) + 1)
        if self.size > MAX_COEFFICIENTS:
            raise InputError(
                f"Logistic would have {self.size:,} coefficients; the limit is "
                f"{MAX_COEFFICIENTS:,}. Give fewer inputs, or merge classes."
            )
        work = len(levels) * self.size**2 * (len(sample) + self.size)
        self.slow = work > 3e7
        self.max_chunk = int(np.clip(3e9 // work, 1, Fitter.max_chunk))

    def working_bytes(self) -> int:
        return 8 * (len(self.sample) * (3 * self.width + 2 * self.classes**2) + 4 * self.size**2)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        points = 8 * at.shape[-2] * (self.width + len(self.levels) * self.classes)
        return in_blocks(self._refit_block, resamples, at, self.working_bytes() + points)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        """Like scikit-learn, each fit knows only the classes that its resample holds."""
        count = len(resamples)
        columns, points = self._designs(resamples, at)
        y, counts = targets_of(self.sample, resamples).astype(int), resamples.weights(self.sample)
        places = y + self.classes * np.arange(count)[:, None]
        held = np.bincount(places.ravel(), counts.ravel(), count * self.classes) > 0
        held = held.reshape(count, -1)
        prediction = np.zeros((count, len(self.levels), self.sample.outputs, at.shape[-2]))
        unconverged = 0
        for present in held[:1] if held.all() else np.unique(held, axis=0):
            some, classes = np.flatnonzero((held == present).all(axis=1)), np.flatnonzero(present)
            if len(classes) == 1:
                prediction[some] = logits.indicators(classes, self.classes)
                continue
            targets = logits.indicators((np.cumsum(present) - 1)[y[some]], len(classes))
            problem = Problem(columns[some], targets, counts[some])
            path, stopped = zip(*penalty_path(problem, self.alphas), strict=True)
            found = logits.probabilities(np.stack(path, axis=1) @ points[some, None])
            prediction[some] = found if present.all() else self._widen(found, classes)
            unconverged += sum(stopped)
        return Fits(prediction.mT, unconverged)

    def _widen(self, found: np.ndarray, classes: np.ndarray) -> np.ndarray:
        if len(classes) == 2:
            found = np.concatenate([1 - found, found], axis=-2)
        return np.asarray(np.eye(self.classes)[:, classes] @ found)

    def _designs(self, resamples: Resamples, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows' columns and the points', one matrix a replicate."""
        scaling, columns = standardise(self.sample, resamples)
        designs = [columns, scaling.columns(at)]
        if self.width > len(self.sample) + 1:
            # The penalty keeps the slopes in the span of the rows, the smaller space.
            span = np.linalg.qr(columns[:, 1:])[0].mT
            designs = [np.concatenate([d[:, :1], span @ d[:, 1:]], axis=1) for d in designs]
        rows, points = (np.broadcast_to(d, (len(resamples), *d.shape[1:])) for d in designs)
        return rows, points

    def describe(self, seed: int) -> Description:
        columns = self._designs(all_rows(), self.sample.x[:1])[0]
        targets = logits.indicators(self.sample.y[None], self.classes)
        problem = Problem(columns, targets, np.ones((1, len(self.sample))))
        path = zip(self.alphas, penalty_path(problem, self.alphas), strict=True)
        return Description.of([_describe(problem, fit, alpha) for alpha, (fit, _) in path])


def _describe(problem: Problem, coefficients: np.ndarray, alpha: float) -> tuple[float, ...]:
    def loss(values: np.ndarray) -> float:
        return float(problem.objective(values.reshape(coefficients.shape), 0)[0])

    precision = np.full_like(coefficients, alpha)
    precision[..., 0] = 0
    weights, hessian = coefficients.ravel(), problem.derivatives(coefficients)[1][0]
    df, evidence = laplace_evidence(-loss(weights), hessian, weights, precision.ravel())
    return df, evidence, *shortest_code(weights, lambda values: loss(values) / np.log(2))
