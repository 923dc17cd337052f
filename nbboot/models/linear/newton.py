"""Penalised logistic regression for a batch of resamples, by Newton's method."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nbboot.models import logits

MAX_STEPS = 100
MAX_HALVINGS = 30
# A step that promises less than this many nats is the last. It leaves an error of about as much.
TOLERANCE = 1e-7
# The loss is self-concordant, so a step that moves no logit further than this always lowers it
# (the bound is the root of exp(m) = 1 + m + m^2, 1.79). Only longer steps pay for a line search.
SAFE_MOVE = 1.5


@dataclass(frozen=True, eq=False)
class Problem:
    """Columns (replicate, column, row), the intercept first; class `indicators`; row counts.

    Coefficients are (replicate, logit, column).
    """

    columns: np.ndarray
    targets: np.ndarray
    counts: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Problem":
        return Problem(self.columns[which], self.targets[which], self.counts[which])

    def derivatives(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and Hessian of the unpenalised loss, by the flattened coefficients."""
        count, depth, width = coefficients.shape
        probability = logits.probabilities(coefficients @ self.columns)
        slope = logits.loss_slope(probability, self.targets) * self.counts[:, None]
        curvature = logits.loss_curvature(probability) * self.counts[:, None, None]
        hessian = np.empty((count, depth, width, depth, width))
        for a in range(depth):
            rooted = self.columns * np.sqrt(np.abs(curvature[:, a, a, None]))
            hessian[:, a, :, a] = rooted @ rooted.mT  # a matrix times itself takes half the work
            for b in range(a):
                block = (self.columns * curvature[:, a, b, None]) @ self.columns.mT
                hessian[:, a, :, b] = hessian[:, b, :, a] = block
        gradient = slope @ self.columns.mT
        return gradient.reshape(count, -1), hessian.reshape(count, depth * width, -1)

    def objective(self, coefficients: np.ndarray, alpha: float) -> np.ndarray:
        loss = logits.log_loss(coefficients @ self.columns, self.targets)
        penalty = alpha / 2 * np.square(coefficients[..., 1:]).sum(axis=(1, 2))
        return np.asarray(np.vecdot(loss, self.counts) + penalty)

    def shorten(self, coefficients: np.ndarray, step: np.ndarray, alpha: float) -> None:
        """Halve, in place, each step that would raise the objective."""
        depth = step.shape[1]
        reach = 1 if depth == 1 else np.sqrt(2 * depth)  # from logits to gaps between classes
        risky = np.flatnonzero(reach * np.abs(step @ self.columns).max(axis=(1, 2)) > SAFE_MOVE)
        if not len(risky):
            return
        problem = self[risky]
        before = problem.objective(coefficients[risky], alpha)
        for _ in range(MAX_HALVINGS):
            worse = problem.objective(coefficients[risky] + step[risky], alpha) > before
            if not worse.any():
                return
            risky, problem, before = risky[worse], problem[worse], before[worse]
            step[risky] /= 2


def penalty_path(problem: Problem, alphas: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """For each alpha, largest first: the coefficients, and how many did not converge."""
    count, width, _ = problem.columns.shape
    coefficients = np.zeros((count, max(1, problem.targets.shape[1] - 1), width))
    derivatives = problem.derivatives(coefficients)
    for alpha in alphas:
        yield _minimise(problem, alpha, coefficients, *derivatives)


def finish(problem: Problem, alpha: float, start: np.ndarray) -> tuple[np.ndarray, int]:
    """The coefficients from a start that is near them, and how many did not converge."""
    return _minimise(problem, alpha, start.copy(), *problem.derivatives(start))


def _minimise(
    problem: Problem, alpha: float, anchor: np.ndarray, gradient: np.ndarray, hessian: np.ndarray
) -> tuple[np.ndarray, int]:
    """Start at `anchor`, where the derivatives are known, and leave all three at the last point
    evaluated, so that the next penalty's first step is free."""
    count, depth, width = anchor.shape
    penalty = np.tile(np.where(np.arange(width) > 0, alpha, 0), depth)
    # Where classes separate, the loss itself is as small as alpha.
    tolerance = TOLERANCE * min(1, 100 * alpha)
    solution, active = np.empty_like(anchor), np.arange(count)
    point, slope, curvature = anchor.copy(), gradient, hessian
    for _ in range(MAX_STEPS):
        downhill = -slope - penalty * point.reshape(len(active), -1)
        system = curvature + np.diag(np.maximum(penalty, 1e-12))
        step = np.linalg.solve(system, downhill[..., None])[..., 0]
        done = np.abs(np.vecdot(step, downhill)) < tolerance
        step = step.reshape(point.shape)
        if done.any():
            ended = active[done]
            solution[ended] = point[done] + step[done]
            anchor[ended], gradient[ended] = point[done], slope[done]
            hessian[ended] = curvature[done]
            if done.all():
                return solution, 0
            active, problem, point, step = active[~done], problem[~done], point[~done], step[~done]
        problem.shorten(point, step, alpha)
        point += step
        slope, curvature = problem.derivatives(point)
    solution[active] = point
    return solution, len(active)
