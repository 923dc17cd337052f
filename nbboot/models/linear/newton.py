"""Penalised logistic regression for a batch of resamples, by Newton's method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nbboot.models import logits
from nbboot.stats.newton import Newton

# A step that promises less than this many nats is the last. It leaves an error of about as much.
TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Problem:
    """Columns (replicate, column, row), the intercept first; class `indicators`; row counts.

    Coefficients are (replicate, logit, column), or that with the last two flattened.
    """

    columns: np.ndarray
    targets: np.ndarray
    counts: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        columns, targets, counts = self.columns[which], self.targets[which], self.counts[which]
        return replace(self, columns=columns, targets=targets, counts=counts)

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the coefficients."""
        return len(self.columns), max(1, self.targets.shape[1] - 1), self.columns.shape[1]

    def _logits(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(coefficients.reshape(self.shape) @ self.columns)

    def loss(self, coefficients: np.ndarray) -> np.ndarray:
        losses = logits.log_loss(self._logits(coefficients), self.targets)
        return np.asarray(np.vecdot(losses, self.counts))

    def derivatives(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's gradient and Hessian, by the flattened coefficients."""
        count, depth, width = self.shape
        probability = logits.probabilities(self._logits(coefficients))
        residuals = logits.loss_gradient(probability, self.targets) * self.counts[:, None]
        curvature = logits.loss_hessian(probability) * self.counts[:, None, None]
        hessian = np.empty((count, depth, width, depth, width))
        for a in range(depth):
            rooted = self.columns * np.sqrt(np.abs(curvature[:, a, a, None]))
            hessian[:, a, :, a] = rooted @ rooted.mT  # a matrix times itself takes half the work
            for b in range(a):
                block = (self.columns * curvature[:, a, b, None]) @ self.columns.mT
                hessian[:, a, :, b] = hessian[:, b, :, a] = block
        gradient = residuals @ self.columns.mT
        return gradient.reshape(count, -1), hessian.reshape(count, depth * width, -1)

    def left_out(self, coefficients: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """For one replicate's fit: (logit, row) logits, and how a Newton step without each row
        moves its own (Rad and Maleki, 2020)."""
        (_, depth, width), columns, counts = self.shape, self.columns[0], self.counts[0]
        own = self._logits(coefficients)[0]
        probability = logits.probabilities(own)
        gradient = logits.loss_gradient(probability, self.targets[0]) * counts
        curvature = np.moveaxis(logits.loss_hessian(probability) * counts, -1, 0)
        hessian = self.derivatives(coefficients)[1][0] + np.diag(self.penalty(alpha))
        half = np.linalg.pinv(hessian, hermitian=True).reshape(-1, width) @ columns
        spread = np.einsum("aibr,ir->rab", half.reshape(depth, width, depth, -1), columns)
        room = np.eye(depth) * (1 + 1e-9) - spread @ curvature
        return own, np.linalg.solve(room, spread @ gradient.T[..., None])[..., 0].T

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        depth = self.shape[1]
        to_log_odds = 1 if depth == 1 else np.sqrt(2 * depth)
        return np.asarray(to_log_odds * np.abs(self._logits(step)).max(axis=(1, 2)))

    def penalty(self, alpha: float) -> np.ndarray:
        """On each flattened coefficient; intercepts are free."""
        _, depth, width = self.shape
        return np.tile(np.where(np.arange(width) > 0, alpha, 0.0), depth)


def penalty_path(
    problem: Problem, alphas: np.ndarray, start: np.ndarray | None = None
) -> Iterator[tuple[np.ndarray, int]]:
    """For each alpha, largest first: the coefficients, and how many did not converge."""
    start = np.zeros(problem.shape) if start is None else start
    newton = Newton(problem, start.reshape(len(start), -1))
    for alpha in alphas:
        # Where classes separate, the loss itself is as small as alpha.
        tolerance = TOLERANCE * min(1, 100 * alpha)
        solution, unconverged = newton.minimise(problem.penalty(alpha), tolerance)
        yield solution.reshape(problem.shape), unconverged
